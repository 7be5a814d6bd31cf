// A card whose chart runs over the generations. It shows the slider's place, and a click moves the slider.

import { card } from "bohta/charts/card";
import { textWidth } from "bohta/charts/names";
import { label, plot } from "bohta/charts/plot";
import { changeDetector, svg } from "bohta/dom";
import { count } from "bohta/format";
import { lastGeneration, seek, state } from "bohta/state";

/**
 * @typedef {ReturnType<typeof plot>} Plot
 * @typedef {object} TimeChart
 * @property {import("bohta/charts/scale").Axis} y
 * @property {import("bohta/charts/plot").Key[]} [keys]
 * @property {(plot: Plot) => SVGElement[]} marks
 * @property {(generation: number) => string[]} describe The lines of the tooltip.
 * @property {() => import("bohta/charts/save").Rows} rows
 */

/** @type {(run: Run, generation: number) => Span} */
export const spanAt = ({ timeline }, generation) =>
  timeline.spans.find((span) => span.last >= generation) ?? timeline.spans[timeline.spans.length - 1];

/** @param {{ first: number, last: number }} span */
export const spanName = ({ first, last }) =>
  first === last ? `Generation ${count(first)}` : `Generations ${count(first)} to ${count(last)}`;

/** The starts of continuation stages and of forks. @type {(run: Run, plot: Plot) => SVGElement[]} */
function milestones(run, { x, top, bottom, right }) {
  const stages = run.timeline.stages.map((at, place) => ({ at, name: `stage ${place + 1}` })).slice(1);
  const { origin } = run.status;
  const changes = new Set([...run.eras.slice(1).map((era) => era.after), ...(origin ? [origin.at] : [])]);
  const forks = [...changes].map((at) => ({ at, name: "fork" }));
  const all = [...stages, ...forks].filter(({ at }) => at <= lastGeneration()).sort((a, b) => a.at - b.at);
  return all.flatMap(({ at, name }, place) => {
    const room = (all[place + 1] ? x.at(all[place + 1].at) : right) - x.at(at) - 6;
    const text = [name, name.replace("stage ", "")].find((text) => textWidth(text) < room) ?? "";
    const line = svg("path", { class: "milestone", d: `M${x.at(at)} ${top - 10}V${bottom}` });
    return [line, label(text, [x.at(at) + 4, top - 6], "start", { class: "small" })];
  });
}

/** @type {(look: import("bohta/charts/card").Look, chartOf: (run: Run) => TimeChart | string) => ReturnType<typeof card> & { update(run: Run, ...inputs: unknown[]): void }} */
export function timeCard(look, chartOf) {
  const panel = card(look);
  const hasChanged = changeDetector();
  const veil = svg("rect", { class: "veil unsaved" });
  const cursor = svg("path", { class: "cursor unsaved" });
  let placeCursor = () => {};

  /** @type {(run: Run, chart: TimeChart, width: number, height: number) => SVGSVGElement} */
  function draw(run, chart, width, height) {
    const x = { values: [0, lastGeneration()], label: "Generation", exact: true, whole: true };
    const axes = plot({ width, height, x, y: chart.y, keys: chart.keys });
    const { root, left, right, top, bottom } = axes;
    const point = (/** @type {PointerEvent} */ event) => {
      const generation = Math.round(axes.x.valueAt(event.clientX - root.getBoundingClientRect().left));
      surface.setAttribute("data-tip", chart.describe(generation).join("\n"));
      if (event.type === "click" || (event.buttons === 1 && event.pointerType === "mouse")) seek(generation);
    };
    const area = { x: left, y: top, width: right - left, height: bottom - top };
    const surface = svg("rect", { ...area, class: "surface unsaved", onpointermove: point, onclick: point });
    root.append(...chart.marks(axes), veil, ...milestones(run, axes), cursor, surface);
    placeCursor = () => {
      // A chart that is out of sight can be behind the slider.
      const at = Math.min(right, axes.x.at(state.generation));
      for (const [name, value] of Object.entries({ ...area, x: at, width: right - at })) {
        veil.setAttribute(name, String(value));
      }
      cursor.setAttribute("d", state.generation < lastGeneration() ? `M${at} ${top}V${bottom}` : "");
    };
    placeCursor();
    return root;
  }

  return {
    ...panel,
    update(run, ...inputs) {
      // A live run's times change with every answer, and its charts only with a generation or a save.
      const version = [
        run.identity,
        run.status.state,
        run.status.generations,
        lastGeneration(),
        run.vitals?.laps?.length,
      ];
      if (!hasChanged(...version, ...inputs)) return placeCursor();
      const chart = chartOf(run);
      if (typeof chart === "string") panel.say(chart);
      else panel.show((width, height) => draw(run, chart, width, height), chart.rows);
    },
  };
}
