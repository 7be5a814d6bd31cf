// The frame around a chart or a table: its title, its save buttons, and redrawing it to fit.

import { saveCsv, savePng, saveSvg } from "bohta/charts/save";
import { fill, html } from "bohta/dom";

/** `columns` are twelfths of the page. @typedef {{ name: string, title: string, columns: number, height: number }} Look */

/** @param {Look} look */
export function card({ name, title, columns, height }) {
  /** @type {(width: number, height: number) => Element} */
  let draw = () => html("div");
  /** @type {() => import("bohta/charts/save").Rows} */
  let rows = () => [];
  let [width, isNear, isStale] = [0, true, false];
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let later;

  const body = html("div", { class: "body", style: `height: ${height}px` });
  const [heading, about] = [html("h3", {}, title), html("p", { class: "about" })];
  const chart = () => /** @type {SVGSVGElement} */ (body.firstElementChild);
  /** @type {(format: string, save: () => unknown) => HTMLElement} */
  const button = (format, save) =>
    html("button", { "data-format": format, title: `Save as ${format}`, onclick: save }, format);
  const saves = html(
    "div",
    { class: "saves", role: "group", "aria-label": `Save ${name}` },
    button("SVG", () => saveSvg(name, chart())),
    button("PNG", () => savePng(name, chart())),
    button("CSV", () => saveCsv(name, rows())),
  );
  const header = html("header", {}, heading, saves);
  const element = html("section", { id: name, class: "card", "data-columns": columns }, header, about, body);

  /** A live page shares the machine with the search, so what is out of sight waits until it stops changing. */
  function redraw() {
    clearTimeout(later);
    isStale = true;
    if (isNear || (element.dataset.holds ?? "p") === "p") drawNow();
    else later = setTimeout(drawNow, 3000);
  }

  function drawNow() {
    if (width === 0) return;
    isStale = false;
    const [content, { scrollTop }] = [draw(width, height), body];
    if (content instanceof SVGElement) content.setAttribute("aria-label", heading.textContent);
    element.dataset.holds = content.tagName.toLowerCase();
    fill(body, content);
    if (scrollTop) body.scrollTop = scrollTop;
  }
  new ResizeObserver(([{ contentRect }]) => {
    width = Math.floor(contentRect.width);
    redraw();
  }).observe(body);
  new IntersectionObserver((entries) => {
    isNear = entries[entries.length - 1].isIntersecting;
    if (isStale) redraw();
  }).observe(element);

  return {
    element,
    heading,
    about,
    body,
    /** @type {(content: typeof draw, data: typeof rows) => void} */
    show(content, data) {
      [draw, rows] = [content, data];
      redraw();
    },
    /** Words in place of a chart. @param {string} text */
    say(text) {
      draw = () => html("p", { class: "placeholder" }, text);
      redraw();
    },
  };
}
