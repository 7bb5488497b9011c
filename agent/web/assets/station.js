// Keeps a station's page current, says so when it cannot, and sends what a person does to the API.
const floor = document.getElementById("floor");
const patience = 4000; // for the station's answer
const reaction = 600; // a button that has been in its place for less was not the one aimed at
const hold = 5000; // how long the lists stand still for a hand that is at them
let heldUntil = 0;
let turn = 0;
const places = new WeakMap(); // of each button: where it is on the page, and since when

function setLost(lost) {
  document.getElementById("lost").hidden = !lost;
  floor.classList.toggle("stale", lost);
  floor.inert = lost;
}

let toastTimer;
function say(text, tone) {
  const toast = Object.assign(document.getElementById("toast"), { textContent: text, className: "toast marked " + tone, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), tone === "critical" ? 15000 : 4000);
}

// Tiles that have not changed stay the same elements, so that their pictures are fetched once.
function renew(region, fresh) {
  if (region.isEqualNode(fresh)) return;
  const keyOf = (tile) => tile.parentElement.id + "/" + tile.dataset.key;
  const old = new Map([...region.querySelectorAll("[data-key]")].map((tile) => [keyOf(tile), tile]));
  const focused = document.activeElement;
  const kept = [];
  for (const tile of fresh.querySelectorAll("[data-key]")) {
    const same = old.get(keyOf(tile));
    if (!same?.isEqualNode(tile)) continue;
    kept.push([tile, same]);
    tile.replaceChildren();
  }
  region.replaceChildren(...fresh.childNodes);
  for (const [tile, same] of kept) tile.replaceWith(same);
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function notePlaces(since) {
  for (const button of floor.querySelectorAll("[data-label]")) {
    const box = button.getBoundingClientRect();
    const [x, y] = [box.x + scrollX, box.y + scrollY];
    const before = places.get(button);
    if (!before || Math.hypot(x - before.x, y - before.y) > 8) places.set(button, { x, y, since });
  }
}

async function refresh(evenIfHeld) {
  const mine = ++turn;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(patience) });
    if (response.status === 401 || response.redirected) return location.reload();
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (mine !== turn) return;
    setLost(!page.getElementById("floor"));
    notePlaces(-Infinity);
    for (const region of floor.querySelectorAll("[data-live]")) {
      const held = "holds" in region.dataset && !evenIfHeld && performance.now() < heldUntil;
      const fresh = page.getElementById(region.id);
      if (fresh && !held) renew(region, fresh);
    }
    notePlaces(performance.now());
  } catch {
    if (mine === turn) setLost(true);
  }
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, 1000 * floor.dataset.every);
}
setTimeout(poll, 1000 * floor.dataset.every);
// A tablet that wakes must not show the lamp of an hour ago.
document.addEventListener("visibilitychange", () => (document.hidden ? setLost(true) : refresh(true)));

async function post(path, body, done) {
  try {
    const response = await fetch(path, { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(2 * patience) });
    say(response.ok ? done : "Not saved: " + (await response.json()).error, response.ok ? "ok" : "critical");
    await refresh(true);
    return response.ok;
  } catch {
    say("The station did not answer, so this may not be saved. Check when it is back.", "critical");
    return false;
  }
}

for (const type of ["pointerdown", "pointermove", "keydown"]) {
  floor.addEventListener(type, (event) => {
    if (event.target.closest("[data-holds]")) heldUntil = performance.now() + hold;
  });
}

let sending = false;
floor.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-label]");
  if (!button || sending) return;
  if (performance.now() - places.get(button)?.since < reaction) {
    return say("The parts had just moved, so nothing was saved. They stand still now: tap again.", "warning");
  }
  const { label, disposition } = button.dataset;
  const tile = button.closest("[data-key]");
  const part = "The part of " + tile.querySelector("time").textContent;
  sending = true;
  await post("/api/v1/labels", { inspection: tile.dataset.key, label, disposition, by: floor.dataset.by },
    `${part} is on record as ${{ release: "released", scrap: "scrapped" }[disposition] ?? (label === "good" ? "good" : "a defect")}.`);
  sending = false;
});

floor.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const fields = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value));
  for (const box of form.querySelectorAll(":checked")) fields[box.name] = true;
  if (!Object.keys(fields).length) return say("Fill in what is to change.", "warning");
  if (await post(form.dataset.post, form.dataset.under ? { [form.dataset.under]: fields } : fields, form.dataset.done)) {
    form.reset();
    form.closest("details").open = false;
  }
});
