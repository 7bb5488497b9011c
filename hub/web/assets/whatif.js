// Moves the thresholds, and fetches what they would have done.
const form = document.getElementById("move");
const fields = [form.elements.review_at, form.elements.reject_at];
const sliders = [...form.querySelectorAll("[type=range]")];
const trouble = document.getElementById("trouble");
const valueOf = (field) => field.value.trim().toLowerCase() === "never" ? Infinity : Number(field.value.replace(",", "."));
let busy = false;

function address() {
  const url = new URL(location);
  for (const field of fields) url.searchParams.set(field.name, field.value);
  return url.href;
}

async function update() {
  const [reviewAt, rejectAt] = fields.map(valueOf);
  const sound = fields.every((field) => field.value.trim()) && reviewAt <= rejectAt;
  Object.assign(trouble, { hidden: sound, textContent: "Both must be numbers, and review must not begin above reject." });
  if (busy || !sound) return;
  busy = true;
  const asked = address();
  const text = await fetch(asked).then((response) => response.text()).catch(() => "");
  const outcome = new DOMParser().parseFromString(text, "text/html").getElementById("outcome");
  if (outcome) {
    document.getElementById("outcome").replaceChildren(...outcome.children);
    history.replaceState(null, "", asked);
  } else {
    Object.assign(trouble, { hidden: false, textContent: "The hub did not replay these thresholds. The figures below are for earlier ones." });
  }
  busy = false;
  if (address() !== asked) update();
}

function follow() { sliders.forEach((slider, i) => { slider.value = Math.min(valueOf(fields[i]), slider.max); }); }

sliders.forEach((slider, i) => {
  slider.addEventListener("input", () => {
    fields[i].value = Number(slider.valueAsNumber.toPrecision(3));
    if (valueOf(fields[0]) > valueOf(fields[1])) fields[1 - i].value = fields[i].value;
    follow();
    update();
  });
  fields[i].addEventListener("input", () => { follow(); update(); });
});
follow();
