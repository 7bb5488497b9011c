import { show } from "./viewer.js";

// The frame may come later, when it has been pulled.
function showFrame() {
  const viewing = JSON.parse(document.getElementById("picture").dataset.viewing);
  if (viewing.frame) show(viewing);
}
new MutationObserver(showFrame).observe(document.getElementById("picture").parentNode, { childList: true });
showFrame();
