// Shows one frame, with zoom, the model's boxes or heat map, and a known-good part on demand.

export function element(name, text = "", properties = {}) {
  return Object.assign(document.createElement(name), { textContent: text }, properties);
}

export function addressOf(frame) {
  return `/api/v1/inspections/${encodeURIComponent(frame.station)}/${encodeURIComponent(frame.id)}`;
}

// Starts loading a frame's picture. Frames are never cached, so the element is what is kept.
export function load(frame) {
  frame.image ??= element("img", "", { src: frame.frame, alt: "The part to judge" });
  frame.image.decode().catch(() => {});
  return frame;
}

const actions = {};

// Binds an action to a key, and to the buttons that name that key.
export function onKey(key, action) { actions[key] = action; }

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-key]");
  // With the focus left on it, a later space bar would press it again.
  if (button && event.detail) button.blur();
  actions[button?.dataset.key]?.();
});
document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase(), moves = key.startsWith("arrow");
  const typing = event.target.closest("input, select, textarea, dialog[open]");
  // A key that is held down must not label one frame after another.
  if (!actions[key] || typing || event.ctrlKey || event.metaKey || event.altKey || (moves ? !on.z : event.repeat)) return;
  event.preventDefault();
  actions[key]();
});

const on = { z: false, b: false, h: false, k: false };
const focus = { x: 50, y: 50 };
const find = (selector) => document.querySelector(selector);
let shown;

// Boxes and heat are asked for anew for each frame: they give away what the model thought.
export function show(frame) {
  shown = load(frame);
  on.b = on.h = on.z = false;
  draw();
}

function draw() {
  if (!shown) return;
  for (const key in on) find(`[data-key=${key}]`).setAttribute("aria-pressed", on[key]);
  find(".viewer").classList.toggle("zoomed", on.z);
  find("#subject .stage").replaceChildren(shown.image);
  find("#reference").hidden = !(on.k && shown.known_good);
  const reference = find("#reference .stage");
  if (on.k && shown.known_good && reference.firstChild?.getAttribute("src") !== shown.known_good) {
    reference.replaceChildren(element("img", "", { src: shown.known_good, alt: "A part that was labelled good" }));
  }
  hint(on.k && !shown.known_good ? "No other part of this kind has been labelled good yet." : on.z ? "Move with the pointer or the arrow keys." : "");
  pan(0, 0);
  if (on.h) drawHeat(shown).catch(() => hint("There is no heat map. The model must give one, and the hub must hold it: upload it under Models."));
  else if (on.b) drawBoxes(shown).catch(() => hint("The boxes could not be fetched."));
}

async function drawHeat(frame) {
  frame.heat ??= element("img", "", { src: `${addressOf(frame)}/heat`, alt: "The part, from blue where it looks good to red where it does not" });
  await frame.heat.decode();
  if (frame === shown && on.h) find("#subject .stage").replaceChildren(frame.heat);
}

function hint(text) { find("#hint").textContent = text; }

async function drawBoxes(frame) {
  frame.record ??= (await (await fetch(addressOf(frame))).json()).record ?? {};
  await frame.image.decode();
  if (frame !== shown || !on.b || on.h) return;
  const shape = (name, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const key in attributes) made.setAttribute(key, attributes[key]);
    return made;
  };
  // Boxes are in the source's pixels, of which the frame shows the crop.
  const [left, top, right, bottom] = frame.record.crop ?? [0, 0, frame.image.naturalWidth, frame.image.naturalHeight];
  const size = Math.max(right - left, bottom - top) / 32;
  const boxes = shape("svg", { viewBox: `${left} ${top} ${right - left} ${bottom - top}`, "font-size": size });
  for (const { box: [x1, y1, x2, y2], class: name, score } of frame.record.detections ?? []) {
    const caption = shape("text", { x: x1, y: Math.max(y1 - size / 3, top + size) });
    caption.textContent = `${name} ${score.toFixed(2)}`;
    boxes.append(shape("rect", { x: x1, y: y1, width: x2 - x1, height: y2 - y1 }), caption);
  }
  find("#subject .stage").replaceChildren(frame.image, boxes);
  if (!boxes.firstChild) hint("The model marked nothing here.");
}

function pan(dx, dy) {
  for (const [axis, step] of [["x", dx], ["y", dy]]) {
    focus[axis] = Math.min(100, Math.max(0, focus[axis] + step));
    find(".viewer").style.setProperty(`--${axis}`, `${focus[axis]}%`);
  }
}

for (const key in on) onKey(key, () => { on[key] = !on[key]; draw(); });
for (const [key, dx, dy] of [["left", -10, 0], ["right", 10, 0], ["up", 0, -10], ["down", 0, 10]]) onKey(`arrow${key}`, () => pan(dx, dy));
for (const type of ["pointermove", "click"]) {
  document.addEventListener(type, (event) => {
    const pane = event.target.closest?.(".pane")?.getBoundingClientRect();
    if (!pane) return;
    pan(100 * (event.clientX - pane.left) / pane.width - focus.x, 100 * (event.clientY - pane.top) / pane.height - focus.y);
    if (type === "click") actions.z();
  });
}
