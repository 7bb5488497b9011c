// The live picture, its focus meters, and drawing on it. It asks for pictures only while it is in sight.
const live = document.getElementById("live");
const canvas = live.querySelector("canvas");
const best = new Map();
let inSight = true;
let shownTime;
new IntersectionObserver((entries) => (inSight = entries.at(-1).isIntersecting)).observe(live);

function showFocus(sharpness) {
  for (const row of live.querySelectorAll(".focus")) {
    const now = sharpness[row.dataset.rule];
    const usual = Number(row.dataset.usual ?? 0);
    const peak = Math.max(best.get(row) ?? 0, now ?? 0);
    best.set(row, peak);
    row.querySelector("output").textContent = now?.toFixed(1) ?? "none";
    Object.assign(row.querySelector("meter"), { max: 1.1 * Math.max(peak, usual) || 1, value: now ?? 0 });
    row.querySelector("small").textContent = `best ${peak.toFixed(1)}` + (usual ? `, baseline ${usual.toFixed(1)}` : "");
  }
}

async function showPicture() {
  const view = await fetch(live.dataset.source, { signal: AbortSignal.timeout(5000) })
    .then((response) => response.json()).catch(() => ({ problem: "the station does not answer" }));
  if (view.picture && view.time !== shownTime) {
    const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(view.picture), (c) => c.charCodeAt(0))]));
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height }).getContext("2d").drawImage(bitmap, 0, 0);
    bitmap.close();
  }
  shownTime = view.time;
  Object.assign(document.getElementById("blank"), { hidden: !!view.picture, textContent: `No picture: ${view.problem ?? view.error}.` });
  document.getElementById("taken").textContent = view.picture ? `Taken at ${new Date(view.time).toLocaleTimeString("en-GB")}.` : "";
  showFocus(view.sharpness ?? {});
  return view.picture ? 200 : 1000;
}

async function watch() {
  let pause = 300;
  try {
    if (inSight && !document.hidden) pause = await showPicture();
  } finally {
    setTimeout(watch, pause);
  }
}
watch();
document.getElementById("forget").addEventListener("click", () => best.clear());

let corners = [];
function showCorners() {
  const [a, b] = corners;
  const box = corners.length === 2 && [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[0], b[0]), Math.max(a[1], b[1])];
  const outline = box ? [[box[0], box[1]], [box[2], box[1]], [box[2], box[3]], [box[0], box[3]]] : corners;
  document.querySelector("#sketch path").setAttribute("d", a ? `M${outline.join("L")}Z` : "M0,0");
  document.getElementById("corners").textContent = b ? JSON.stringify(box || corners).replaceAll(",", ", ") : a ? "Tap the next corner." : "Tap the picture.";
}
canvas.addEventListener("click", (event) => {
  if (!document.getElementById("draw").open) return;
  const box = canvas.getBoundingClientRect();
  const share = (x) => Number(Math.min(Math.max(x, 0), 1).toFixed(3));
  corners.push([share((event.clientX - box.x) / box.width), share((event.clientY - box.y) / box.height)]);
  showCorners();
});
document.getElementById("again").addEventListener("click", () => { corners = []; showCorners(); });
