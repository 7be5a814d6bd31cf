// A pair of labelled axes with a legend, as SVG. Everything is inside it, so that a saved chart is whole.

import { shortened, shortenedAll, textWidth } from "bohta/charts/names";
import { scale } from "bohta/charts/scale";
import { svg } from "bohta/dom";
import { tick } from "bohta/format";

/** @typedef {import("bohta/charts/scale").Axis} Axis */
/** A name, and a sample drawn around the origin. @typedef {[string, SVGElement]} Key */

/** @type {(text: string, at: [number, number], anchor?: string, attributes?: import("bohta/dom").Attributes) => SVGElement} */
export const label = (text, [x, y], anchor = "middle", attributes = {}) =>
  svg("text", { x, y, dy: "0.35em", "text-anchor": anchor, ...attributes }, text);

/** @param {[number, number][]} points */
export const through = (points) => (points.length ? `M${points.join("L")}` : "");

/** @type {(attributes: import("bohta/dom").Attributes) => SVGElement} */
export const lineSample = (attributes) => svg("path", { d: "M-7 0H7", class: "line", ...attributes });

/** An empty drawing, and where its legend ends. @type {(width: number, height: number, keys?: Key[]) => { root: SVGSVGElement, top: number }} */
export function drawing(width, height, keys = []) {
  const root = svg("svg", { class: "chart", width, height, viewBox: `0 0 ${width} ${height}` });
  let x = 0;
  let y = 9;
  const shown = shortenedAll(
    keys.map(([name]) => name),
    width - 20,
  );
  for (const [place, [, sample]] of keys.entries()) {
    const length = 20 + textWidth(shown[place]);
    if (x > 0 && x + length > width) {
      x = 0;
      y += 18;
    }
    root.append(svg("g", { transform: `translate(${x + 8} ${y})` }, sample, label(shown[place], [12, 0], "start")));
    x += length + 14;
  }
  return { root, top: keys.length ? y + 23 : 8 };
}

/** @param {{ width: number, height: number, x: Axis, y: Axis, keys?: Key[] }} layout */
export function plot({ width, height, keys, ...axes }) {
  const { root, top } = drawing(width, height, keys);
  const bottom = height - 40;
  const right = width - 12;
  const writeX = axes.x.format ?? tick;
  const writeY = axes.y.format ?? tick;
  const y = scale(axes.y, [bottom, top], 36);
  const left = Math.round(26 + Math.max(32, ...y.ticks.map((value) => textWidth(writeY(value)))));
  const x = scale(axes.x, [left, right], 64);
  const title = (/** @type {Axis} */ axis, /** @type {boolean} */ isLog, /** @type {number} */ room) =>
    shortened(axis.label + (isLog ? ", log scale" : ""), room);
  const upright = { class: "title", transform: `translate(7 ${(top + bottom) / 2}) rotate(-90)` };
  const inside = (/** @type {number} */ value) => Math.min(x.at(value), width - textWidth(writeX(value)) / 2);
  // On a narrow chart, a number that would run into the one before it is left out.
  let taken = -Infinity;
  const named = x.ticks.filter((value) => {
    const reach = textWidth(writeX(value)) / 2 + 3;
    if (inside(value) - reach < taken) return false;
    taken = inside(value) + reach;
    return true;
  });
  root.append(
    svg("path", { class: "grid", d: y.ticks.map((value) => `M${left} ${y.at(value)}H${right}`).join("") }),
    svg("path", {
      class: "axis",
      d: `M${left} ${bottom}H${right}${x.ticks.map((at) => `M${x.at(at)} ${bottom}v4`).join("")}`,
    }),
    ...y.ticks.map((value) => label(writeY(value), [left - 7, y.at(value)], "end")),
    ...named.map((value) => label(writeX(value), [inside(value), bottom + 14])),
    label(title(axes.x, x.isLog, right - left), [(left + right) / 2, height - 8], "middle", { class: "title" }),
    label(title(axes.y, y.isLog, height - 16), [0, 0], "middle", upright),
  );
  return { root, x, y, left, right, top, bottom };
}
