// What the reader has picked is kept in the page's address, so that it outlasts a reload and can be sent on.

import { fill, html } from "bohta/dom";

const picks = new URLSearchParams(location.hash.slice(1));
let isResting = false;

/** Browsers refuse a flood of new addresses, such as a drag of the slider would make. */
function write() {
  const hash = picks.size ? `#${picks}` : "";
  if (isResting || hash === location.hash) return;
  history.replaceState(null, "", hash || location.href.split("#")[0]);
  isResting = true;
  setTimeout(() => {
    isResting = false;
    write();
  }, 300);
}

/** @param {string} name */
export const recall = (name) => picks.get(name);

/** @type {(name: string, value: string | number | null) => void} */
export function remember(name, value) {
  if (value === null) picks.delete(name);
  else picks.set(name, String(value));
  write();
}

/** A menu. Until the reader picks an entry, it follows the usual one. @type {(name: string, onchange: () => unknown) => { element: HTMLSelectElement, among(names: string[], usual?: number): number }} */
export function menu(name, onchange) {
  const element = html("select", { name, "aria-label": name });
  element.addEventListener("change", () => {
    remember(name, element.value);
    onchange();
  });
  let known = "";
  return {
    element,
    among(names, usual = 0) {
      if (known !== JSON.stringify(names)) fill(element, ...names.map((name) => html("option", { value: name }, name)));
      known = JSON.stringify(names);
      const picked = names.indexOf(recall(name) ?? "");
      element.selectedIndex = picked < 0 ? usual : picked;
      return element.selectedIndex;
    },
  };
}
