// The review queue. The next frames are loaded ahead and labels are sent behind, so a key never
// waits for the network.
import { addressOf, element, load, onKey, show } from "./viewer.js";

const ahead = 12;
const random = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
const desk = random();
const query = new URLSearchParams(location.search);
const only = { station: query.get("station") ?? "", rule: query.get("rule") ?? "" };
const find = (id) => document.getElementById(id);
const keyOf = (frame) => `${frame.station}/${frame.id}`;

let frames = []; // the first is on the screen
let onScreen, shownAt, waiting, lastKey = Date.now();
const done = []; // for undo
const unsent = []; // labels and undos, in order
let busy = false, changes = 0;

async function post(path, body, options = {}) {
  const response = await fetch(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), ...options });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

function complain(text) { Object.assign(find("trouble"), { textContent: text, hidden: !text }); }

// Sends what is unsent, then tops the frames up. Only one runs at a time.
async function exchange() {
  if (busy) return;
  busy = true;
  let refused = "";
  try {
    for (let settled = false; !settled; ) {
      while (unsent.length) {
        await post(...unsent[0]).catch((error) => {
          if (error.status !== 400 && error.status !== 404) throw error;
          refused = `The hub did not take a label: ${error.message}`;
        });
        unsent.shift();
      }
      const before = changes;
      const claimed = await post("/api/v1/queue/claim", { ...only, desk, count: ahead });
      // An answer from before the last key may lack a frame that an undo has brought back.
      settled = changes === before;
      take(claimed, settled);
    }
    complain(refused);
  } catch (error) {
    const cause = error.status === 401 ? "Your session has ended. Sign in again in another tab." : "The hub does not answer.";
    complain(`${cause} ${unsent.length ? `Keep this page open: ${unsent.length} of your answers are not stored yet.` : ""}`);
  }
  busy = false;
  draw();
}

function take(claimed, current) {
  const held = new Set(claimed.frames.map(keyOf));
  if (current) {
    frames = frames.filter((frame) => held.has(keyOf(frame)));
    waiting = claimed.waiting;
  }
  const known = new Set([...frames, ...(current ? [] : done.map((d) => d.frame))].map(keyOf));
  frames.push(...claimed.frames.filter((frame) => !known.has(keyOf(frame))).map(load));
  draw();
}

function draw() {
  const [frame] = frames, last = done.at(-1);
  find("desk").hidden = !frame;
  find("cleared").hidden = !!frame || waiting === undefined;
  find("progress").textContent = waiting === undefined ? "" : `${done.length} done, ${waiting.toLocaleString("en")} waiting`;
  find("progress").dataset.unsent = unsent.length;
  find("last").hidden = !last;
  if (last) find("last").lastChild.replaceChildren("Last: ", element("span", last.label, { className: `tag ${last.label}` }), ` ${last.name}`);
  if (frame === onScreen) return;
  [onScreen, shownAt] = [frame, Date.now()];
  find("desk").dataset.inspection = frame?.id ?? "";
  if (!frame) return;
  show(frame);
  find("about").replaceChildren(element("b", frame.camera_name), element("small", [frame.rule, frame.sku].filter(Boolean).join(" · ")));
  find("known").replaceChildren(...frame.classes.map((value) => element("option", "", { value })));
  find("classes").replaceChildren(...frame.classes.slice(0, 9).map((name, i) => {
    const button = element("button", "", { type: "button" });
    button.dataset.key = i + 1;
    button.append(element("span", name), element("kbd", i + 1));
    return button;
  }));
}

function changed(request) {
  unsent.push(request);
  [changes, lastKey] = [changes + 1, Date.now()];
  draw();
  exchange();
}

function label(label, name = "") {
  const [frame] = frames;
  // Nobody can judge a picture that has not loaded, though they can say that they cannot.
  if (!frame || !frame.image.complete || (!frame.image.naturalWidth && label !== "unsure")) return;
  const id = random();
  frames.shift();
  done.push({ frame, id, label, name });
  delete done.at(-30)?.frame.image; // loaded again if undo ever comes this far
  for (const next of frames) {
    if (name && next.station === frame.station && next.rule === frame.rule && !next.classes.includes(name)) next.classes.push(name);
  }
  waiting = Math.max(waiting - 1, 0);
  changed([`${addressOf(frame)}/labels`, { id, label, class: name, desk, seconds: (Date.now() - shownAt) / 1000 }]);
}

onKey("g", () => label("good"));
onKey("d", () => label("defect"));
onKey("c", () => label("unsure"));
for (let i = 0; i < 9; i++) onKey(`${i + 1}`, () => onScreen?.classes[i] && label("defect", onScreen.classes[i]));
onKey("u", () => {
  const last = done.pop();
  if (!last) return;
  frames.unshift(last.frame);
  waiting++;
  changed([`${addressOf(last.frame)}/labels/${last.id}/undo?desk=${desk}`, {}]);
});

const naming = find("naming");
let named;
onKey("n", () => {
  if (!(named = onScreen)) return;
  naming.firstChild.reset();
  naming.showModal();
});
naming.addEventListener("submit", (event) => {
  if (event.submitter.value && named === onScreen) label("defect", event.target.elements.class.value.trim());
});
find("only").addEventListener("change", (event) => location.assign(event.target.value));

// Asking keeps the lease. A desk that nobody sits at lets it run out, so that others get its frames.
const atDesk = () => Date.now() - lastKey < 4 * 60_000;
setInterval(() => (unsent.length || (!document.hidden && (atDesk() || !frames.length))) && exchange(), 3000);
for (const type of ["pointermove", "keydown"]) {
  addEventListener(type, () => { const back = !atDesk(); lastKey = Date.now(); if (back) exchange(); }, { capture: true });
}
addEventListener("beforeunload", (event) => unsent.length && event.preventDefault());
addEventListener("pagehide", () => post("/api/v1/queue/claim", { desk, count: 0 }, { keepalive: true }).catch(() => {}));
exchange();
