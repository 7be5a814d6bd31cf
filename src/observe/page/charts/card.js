// The frame around a chart or a table: its title, its save buttons, and redrawing it to fit.

import { noticingCuts } from "bohta/charts/names";
import { saveCsv, savePng, saveSvg, standalone } from "bohta/charts/save";
import { fill, html } from "bohta/dom";
import { count } from "bohta/format";

/**
 * `columns` are twelfths of the page. Without a `height`, it is as high as its table. A chart that `grows` is scrolled.
 * @typedef {{ name: string, title: string, columns: number, height?: number, grows?: boolean }} Look
 * @typedef {import("bohta/charts/save").Rows} Rows
 */

/** A saved chart is enlarged by this factor, up to this many times, until no name in it is cut. */
const ENLARGEMENT = 1.25;
const MOST_ENLARGEMENTS = 10;

/** @param {Look} look */
export function card({ name, title, columns, height, grows }) {
  /** @type {(width: number, height: number) => Element} */
  let draw = () => html("div");
  /** @type {() => Rows | Promise<Rows>} */
  let rows = () => [];
  /** @type {number | undefined} */
  let generation;
  let width = 0;
  let isNear = true;
  let isStale = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let later;

  const body = html("div", { class: grows ? "body grows" : "body", style: height && `height: ${height}px` });
  const heading = html("h3", {}, title);
  const about = html("p", { class: "about" });
  const fileName = () => (generation === undefined ? name : `${name}-at-${generation}`);
  /** @type {(format: string, save: () => unknown) => HTMLElement} */
  const button = (format, save) =>
    html("button", { "data-format": format, title: `Save as ${format}`, onclick: save }, format);
  const saves = html(
    "div",
    { class: "saves", role: "group", "aria-label": `Save ${name}` },
    button("SVG", () => saveSvg(fileName(), figure())),
    button("PNG", () => savePng(fileName(), figure())),
    button("CSV", saveRows),
  );
  const header = html("header", {}, heading, saves);
  const element = html("section", { id: name, class: "card", "data-columns": columns }, header, about, body);

  async function saveRows() {
    const file = fileName();
    try {
      saveCsv(file, await rows());
    } catch (error) {
      fill(about, error instanceof Error && error.message);
    }
  }

  /** The chart with its names whole, its title and its caption. */
  function figure() {
    for (let times = 0; ; times++) {
      const enlarged = (/** @type {number} */ length) => Math.round(length * ENLARGEMENT ** times);
      const { drawn, isCut } = noticingCuts(() => draw(enlarged(width), enlarged(height ?? 0)));
      if (isCut && times < MOST_ENLARGEMENTS) continue;
      // Its styles can be read only while it is on the page.
      body.append(drawn);
      const moment = generation === undefined ? "" : `, at generation ${count(generation)}`;
      const whole = standalone(/** @type {SVGSVGElement} */ (drawn), heading.textContent + moment, about.textContent);
      drawNow();
      return whole;
    }
  }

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
    const content = draw(width, height ?? 0);
    const { scrollTop } = body;
    const hasFocus = body.contains(document.activeElement);
    if (content instanceof SVGElement) content.setAttribute("aria-label", heading.textContent);
    element.dataset.holds = content.tagName.toLowerCase();
    fill(body, content);
    if (hasFocus) body.focus({ preventScroll: true });
    if (scrollTop) body.scrollTop = scrollTop;
    const row = content.querySelector("[data-kept-in-view]");
    if (row instanceof HTMLElement) {
      const margin = 2 * row.offsetHeight;
      body.scrollTop = Math.min(
        row.offsetTop - margin,
        Math.max(scrollTop, row.offsetTop + margin - body.clientHeight),
      );
    }
  }
  new ResizeObserver(([{ contentRect }]) => {
    if (width === Math.floor(contentRect.width)) return;
    width = Math.floor(contentRect.width);
    redraw();
  }).observe(body);
  new IntersectionObserver((entries) => {
    isNear = entries[entries.length - 1].isIntersecting;
    if (isStale) redraw();
  }).observe(element);
  addEventListener("beforeprint", () => isStale && drawNow());

  return {
    element,
    heading,
    about,
    body,
    /** @type {(content: typeof draw, data: typeof rows) => void} */
    show(content, data) {
      draw = content;
      rows = data;
      redraw();
    },
    /** Words in place of a chart. They never wait, since the chart may be of another run. @param {string} text */
    say(text) {
      draw = () => html("p", { class: "placeholder" }, text);
      drawNow();
    },
    /** Says which generation it shows, for the title and the name of what is saved. @param {number | undefined} shown */
    dateAt(shown) {
      generation = shown;
    },
  };
}
