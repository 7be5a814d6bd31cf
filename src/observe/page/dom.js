// Building elements. Children are nodes or plain text and never markup, so users' text stays text.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @type {<E extends Element>(element: E, attributes: Attributes, children: Child[]) => E} */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  return fill(element, ...children);
}

/** @type {<E extends Element>(element: E, ...children: Child[]) => E} */
export function fill(element, ...children) {
  const kept = children.filter((child) => child !== false && child != null);
  // The same words again would cost a layout and a paint.
  const isText = !element.firstElementChild && !kept.some((child) => child instanceof Node);
  if (isText && element.textContent === kept.join("")) return element;
  element.replaceChildren(...kept.map((child) => (child instanceof Node ? child : String(child))));
  return element;
}

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, attributes?: Attributes, ...children: Child[]) => HTMLElementTagNameMap[K]} */
export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

/** @type {<K extends keyof SVGElementTagNameMap>(tag: K, attributes?: Attributes, ...children: Child[]) => SVGElementTagNameMap[K]} */
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} path On a grid of 16. */
export const icon = (path) =>
  svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: path }));

/** @type {(titles: Child[], rows: HTMLTableRowElement[]) => HTMLTableElement} */
export function table(titles, rows) {
  const head = html("tr", {}, ...titles.map((title) => html("th", { scope: "col" }, title)));
  return html("table", {}, html("thead", {}, head), html("tbody", {}, ...rows));
}

/** @type {(cells: Child[], attributes?: Attributes) => HTMLTableRowElement} */
export const row = (cells, attributes) => html("tr", attributes, ...cells.map((cell) => html("td", {}, cell)));

/** Labelled figures. @type {(facts: [string, Child][]) => HTMLElement[]} */
export const facts = (facts) =>
  facts.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", { "data-fact": name }, value)));

/** One large figure. @type {(name: string, value: string, about: string, kind?: string) => HTMLElement} */
export const tile = (name, value, about, kind) =>
  html(
    "div",
    { class: kind },
    html("dt", {}, name),
    html("dd", { "data-fact": name }, value),
    html("dd", { class: "about" }, about),
  );

/** Gives a function that says whether its arguments differ from those of its last call. */
export function changeDetector() {
  /** @type {unknown[] | undefined} */
  let last;
  return (/** @type {unknown[]} */ ...values) => {
    const hasChanged = !last || values.some((value, place) => value !== last?.[place]);
    last = values;
    return hasChanged;
  };
}

/** Shows the `data-tip` of whatever is under the pointer. */
export function tooltip() {
  const tip = html("div", { class: "tip", role: "tooltip", hidden: true });
  const follow = (/** @type {PointerEvent} */ { target, clientX, clientY }) => {
    const text = target instanceof Element && target.closest("[data-tip]")?.getAttribute("data-tip");
    tip.hidden = !text;
    if (!text) return;
    tip.textContent = text;
    const beside = (/** @type {number} */ at, /** @type {number} */ length, /** @type {number} */ room) =>
      Math.max(4, at + 14 + length < room ? at + 14 : at - 14 - length);
    const x = beside(clientX, tip.offsetWidth, innerWidth);
    const y = beside(clientY, tip.offsetHeight, innerHeight);
    tip.style.translate = `${x}px ${y}px`;
  };
  addEventListener("pointermove", follow);
  addEventListener("scroll", () => tip.toggleAttribute("hidden", true));
  return tip;
}
