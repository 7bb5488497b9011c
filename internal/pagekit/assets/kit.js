// An element with an id and data-refresh="SECONDS" is replaced by its fresh self, until that comes
// without the attribute.
async function refresh(id) {
  const region = document.getElementById(id);
  if (!region?.dataset.refresh) return;
  await new Promise((done) => setTimeout(done, 1000 * region.dataset.refresh));
  const inUse = () => document.activeElement.matches("input, select, textarea, :focus-visible") && region.contains(document.activeElement);
  if (!document.hidden && !inUse()) {
    const text = await fetch(location.href).then((response) => response.text()).catch(() => "");
    const fresh = new DOMParser().parseFromString(text, "text/html").getElementById(id);
    document.getElementById("stale").hidden = !!fresh;
    if (fresh && !inUse()) {
      for (const open of region.querySelectorAll("details[id][open]")) fresh.querySelector("#" + open.id)?.setAttribute("open", "");
      if (!fresh.isEqualNode(region)) region.replaceWith(fresh);
    }
  }
  refresh(id);
}
for (const region of document.querySelectorAll("[data-refresh]")) refresh(region.id);
