// A sub-algorithm has one colour and one shape, in every panel and in every run.

import { svg } from "bohta/dom";

/** Places in the style sheet's palette, which is Okabe and Ito's. Those that seldom meet share one. */
const USUAL = [
  ["nsga2", "tune"],
  ["nsde", "firefly", "prune"],
  ["omopso", "pso", "grow"],
  ["adam", "perturb"],
  ["cma", "enlarge"],
  ["sgd", "cuckoo"],
  ["rmsprop"],
];

/** Each has about the area of a circle of radius 4. */
const SHAPES = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "M-3.6-3.6h7.2v7.2h-7.2z",
  "M0-5.2 5 3.6H-5z",
  "M0-5.2 5.2 0 0 5.2-5.2 0z",
  "M0 5.2 5-3.6H-5z",
  "M-1.7-5h3.4v3.3H5v3.4H1.7V5h-3.4V1.7H-5v-3.4h3.3z",
  "M5.2 0-3.6 5V-5z",
];

/** @typedef {{ colour: string, shape: string }} Look */

/**
 * One for each name. A name without a usual place, or whose place is taken, gets the first free one.
 * @type {(names: string[]) => Look[]}
 */
export function looks(names) {
  const usual = names.map((name) => USUAL.findIndex((sharers) => sharers.includes(name)));
  const places = usual.map((place, own) => (usual.indexOf(place) === own ? place : -1));
  for (const own of places.keys()) {
    if (places[own] < 0) places[own] = [...names.keys()].find((place) => !places.includes(place)) ?? own;
  }
  // Past the palette's end the colours come round again, with other shapes.
  const shape = (/** @type {number} */ place) => SHAPES[(place + Math.floor(place / USUAL.length)) % SHAPES.length];
  return places.map((place) => ({ colour: `var(--series-${place % USUAL.length})`, shape: shape(place) }));
}

/** By maker, where 0 is the coordinator. @param {Run} run */
export const makerLooks = (run) => [{ colour: "var(--faint)", shape: SHAPES[0] }, ...looks(run.roster)];

/** @type {(look: Look, at: [number, number], size?: number, attributes?: import("bohta/dom").Attributes) => SVGElement} */
export const marker = ({ colour, shape }, [x, y], size = 1, attributes = {}) =>
  svg("path", { d: shape, fill: colour, transform: `translate(${x} ${y}) scale(${size})`, ...attributes });

/** For use in a line of text. @param {Look} look */
export const swatch = (look) =>
  svg("svg", { class: "swatch", viewBox: "-6 -6 12 12", "aria-hidden": "true" }, marker(look, [0, 0]));
