// Saving a chart as SVG or PNG, and its data as CSV.

import { textWidth, wrapped } from "bohta/charts/names";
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
const LINE = 17;

let subject = { stem: "", source: "" };

/** Each file's name begins with `stem`, and each figure ends with the sentence `source`. @type {(stem: string, source: string) => void} */
export function describeFigures(stem, source) {
  subject = { stem: stem.replace(/[^\p{L}\p{N}=.]+/gu, "-").slice(0, 150), source };
}

/** @type {(name: string, contents: Blob) => void} */
function download(name, contents) {
  const href = URL.createObjectURL(contents);
  html("a", { href, download: `${subject.stem}-${name}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Puts a title above a chart and a caption below it, and gives the size of it all. @type {(chart: SVGSVGElement, title: string, about: string) => DOMRect} */
function addCaption(chart, title, about) {
  const width = Math.max(chart.width.baseVal.value, 1.15 * textWidth(title));
  const bottom = chart.height.baseVal.value + 4;
  // Another program may set the text in a wider font.
  const lines = wrapped(`${about} ${subject.source}`, 0.95 * width);
  chart.append(
    svg("text", { class: "heading", y: -10 }, title),
    ...lines.map((line, place) => svg("text", { y: bottom + LINE * (place + 1) }, line)),
  );
  return new DOMRect(
    -MARGIN,
    -24 - MARGIN,
    Math.ceil(width) + 2 * MARGIN,
    24 + bottom + LINE * lines.length + 4 + 2 * MARGIN,
  );
}

/** A chart that is on the page, as a figure that needs neither the page nor its style sheet. @type {(chart: SVGSVGElement, title: string, about: string) => string} */
export function standalone(chart, title, about) {
  const { x, y, width, height } = addCaption(chart, title, about);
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
  const fill = getComputedStyle(chart.closest(".card") ?? chart).backgroundColor;
  const paper = svg("rect", { x, y, width, height, fill });
  const whole = svg("svg", { width, height, viewBox: `${x} ${y} ${width} ${height}` }, paper);
  whole.append(...copy.children);
  // XML has no way to write most control characters.
  return new XMLSerializer().serializeToString(whole).replace(/\p{Cc}/gu, " ");
}

/** @type {(name: string, figure: string) => void} */
export const saveSvg = (name, figure) => download(`${name}.svg`, new Blob([figure], { type: "image/svg+xml" }));

/** At three times the size on screen, for print. @type {(name: string, figure: string) => Promise<void>} */
export async function savePng(name, figure) {
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(figure)}` });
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
