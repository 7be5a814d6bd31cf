// Saving a chart as SVG or PNG, and its data as CSV.

import { html, svg } from "bohta/dom";

/** The first row has the titles. @typedef {(string | number | boolean | null | undefined)[][]} Rows */

const STYLES = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-opacity",
  "stroke-dasharray",
  "stroke-linejoin",
  "opacity",
];
const TEXT_STYLES = ["font-family", "font-size", "font-weight"];
const MARGIN = 12;

/** @type {(name: string, contents: Blob) => void} */
function download(name, contents) {
  const href = URL.createObjectURL(contents);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The chart with its styles written in, so that it needs no style sheet. @param {SVGSVGElement} chart */
function standalone(chart) {
  const copy = /** @type {SVGSVGElement} */ (chart.cloneNode(true));
  const originals = chart.querySelectorAll("*");
  for (const [place, part] of copy.querySelectorAll("*").entries()) {
    if (part.classList.contains("unsaved")) part.remove();
    const style = getComputedStyle(originals[place]);
    for (const name of part.tagName === "text" ? [...STYLES, ...TEXT_STYLES] : STYLES) {
      // A reference to a pattern is right as it stands.
      if (!part.getAttribute(name)?.startsWith("url(")) part.setAttribute(name, style.getPropertyValue(name));
    }
    for (const name of ["class", "data-tip"]) part.removeAttribute(name);
  }
  const [width, height] = [chart.width, chart.height].map((length) => length.baseVal.value + 2 * MARGIN);
  const fill = getComputedStyle(chart.closest(".card") ?? chart).backgroundColor;
  const paper = svg("rect", { x: -MARGIN, y: -MARGIN, width, height, fill });
  const whole = svg("svg", { width, height, viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}` }, paper);
  whole.append(...copy.children);
  // XML has no way to write most control characters.
  return new XMLSerializer().serializeToString(whole).replace(/\p{Cc}/gu, " ");
}

/** @type {(name: string, chart: SVGSVGElement) => void} */
export const saveSvg = (name, chart) =>
  download(`${name}.svg`, new Blob([standalone(chart)], { type: "image/svg+xml" }));

/** At three times the size on screen, for print. @type {(name: string, chart: SVGSVGElement) => Promise<void>} */
export async function savePng(name, chart) {
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(standalone(chart))}` });
  await image.decode();
  const canvas = html("canvas", { width: 3 * image.width, height: 3 * image.height });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((picture) => picture && download(`${name}.png`, picture));
}

/** @param {Rows[number][number]} value */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  // A spreadsheet would run text that begins like a formula.
  const text = /^\s*[=+\-@]/.test(value) && Number.isNaN(Number(value)) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @type {(name: string, rows: Rows) => void} */
export const saveCsv = (name, rows) =>
  download(
    `${name}.csv`,
    new Blob(
      rows.map((row) => `${row.map(cell).join(",")}\n`),
      { type: "text/csv" },
    ),
  );
