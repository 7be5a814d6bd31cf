// Numbers as people read them. A missing or non-finite one is a dash.

/** @typedef {(value: number | null | undefined) => string} Format */

/** @type {(format: (value: number) => string) => Format} */
const orDash = (format) => (value) => (value != null && Number.isFinite(value) ? format(value) : "–");

const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = orDash(grouped.format);
export const compact = orDash(short.format);
export const score = orDash((value) => value.toFixed(3).replace("-0.000", "0.000"));

/** @type {(share: number | null | undefined, decimals?: number) => string} */
export const percent = (share, decimals = 0) => orDash((share) => `${Number((100 * share).toFixed(decimals))}%`)(share);

/** Four significant digits, whatever the units. */
export const figure = orDash((value) => {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-3 || size >= 1e7) return value.toExponential(3);
  return size < 1000 ? value.toPrecision(4) : count(value);
});

/** As few digits as an axis needs. */
export const tick = orDash((value) => {
  const size = Math.abs(value);
  const exact = Number(value.toPrecision(10));
  if (size !== 0 && (size < 1e-4 || size >= 1e15)) return exact.toExponential();
  return size >= 1e4 && exact === Number(value.toPrecision(3)) ? compact(value) : String(exact);
});

/** @type {(units: [number, string][]) => Format} */
const inUnits = (units) =>
  orDash((value) => {
    const [size, name] = units.findLast(([size]) => (value || 1) >= size) ?? units[0];
    return `${Number((value / size).toPrecision(3))} ${name}`;
  });

export const duration = inUnits([
  [1e-6, "µs"],
  [1e-3, "ms"],
  [1, "s"],
  [60, "min"],
  [3600, "h"],
]);
export const bytes = inUnits([
  [1, "B"],
  [1e3, "kB"],
  [1e6, "MB"],
  [1e9, "GB"],
  [1e12, "TB"],
]);

/** @type {(number: number, noun: string) => string} */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);
