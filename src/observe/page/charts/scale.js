// From values to pixels, with round ticks.

/**
 * `log: "auto"` is logarithmic if the values span decades. `exact` leaves no margin around them.
 * @typedef {{ values: number[], label: string, log?: boolean | "auto", exact?: boolean, whole?: boolean, ticks?: number[], format?: import("bohta/format").Format }} Axis
 * @typedef {{ at(value: number): number, valueAt(pixel: number): number, ticks: number[], isLog: boolean }} Scale
 */

/** @type {(low: number, high: number, most: number, isWhole?: boolean) => number[]} */
function linearTicks(low, high, most, isWhole) {
  const least = Math.max((high - low) / most, isWhole ? 1 : 0);
  const decade = 10 ** Math.floor(Math.log10(least));
  const gap = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  const first = Math.ceil(low / gap - 1e-9);
  const length = Math.floor(high / gap + 1e-9) - first + 1;
  if (length < 3 && most < 6) return linearTicks(low, high, most + 1, isWhole);
  return Array.from({ length }, (_, place) => (first + place) * gap);
}

/** @type {(low: number, high: number, most: number, isWhole?: boolean) => number[]} */
function logTicks(low, high, most, isWhole) {
  const powers = linearTicks(Math.floor(Math.log10(low)), Math.log10(high), most + 1, true);
  const within = (/** @type {number[]} */ factors) =>
    powers.flatMap((power) => factors.map((factor) => factor * 10 ** power)).filter((at) => at >= low && at <= high);
  const ticks = [within([1, 2, 5]), within([1, 3])].find((ticks) => ticks.length <= most + 1) ?? within([1]);
  return ticks.length < 3 && high < 20 * low ? linearTicks(low, high, most, isWhole) : ticks;
}

/** @type {(axis: Axis, pixels: [number, number], pixelsPerTick: number) => Scale} */
export function scale({ values, log, exact, whole, ticks: given }, [from, to], pixelsPerTick) {
  const finite = values.filter(Number.isFinite);
  const [least, most] = finite.length ? [Math.min(...finite), Math.max(...finite)] : [0, 1];
  const isLog = least > 0 && (log === "auto" ? most > 12 * least : Boolean(log));
  const [warp, unwarp] = isLog ? [Math.log, Math.exp] : [Number, Number];
  let low = warp(least);
  let high = warp(most);
  if (exact) {
    high = high > low ? high : low + 1;
  } else {
    const margin = 0.06 * (high - low) || (whole ? 1 : 0.1 * Math.abs(low) || 1);
    low -= margin;
    high += margin;
  }
  const room = Math.max(3, Math.abs(to - from) / pixelsPerTick);
  const ticks = given ?? (isLog ? logTicks : linearTicks)(unwarp(low), unwarp(high), room, whole);
  return {
    isLog,
    ticks: ticks.filter((tick) => tick >= 0 || least < 0),
    at: (value) => Math.round(10 * (from + ((warp(value) - low) / (high - low)) * (to - from))) / 10,
    valueAt: (pixel) => unwarp(low + ((pixel - from) / (to - from)) * (high - low)),
  };
}
