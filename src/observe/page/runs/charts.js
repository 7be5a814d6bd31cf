// Several runs in one chart, each in the colour of its group.

import { card } from "bohta/charts/card";
import { lines } from "bohta/charts/lines";
import { label, lineSample, plot, through } from "bohta/charts/plot";
import { marker } from "bohta/colours";
import { fill, svg } from "bohta/dom";
import { figure } from "bohta/format";
import { groupsOf } from "bohta/runs/groups";
import { breedsRecipes } from "bohta/words";

/** @typedef {{ generation: number, seconds: number | null, value: number | null | undefined }} Point */

/** @type {(run: Run, key: Curve) => Point[]} */
const recorded = ({ timeline }, key) =>
  timeline.spans.map((span) => ({ generation: span.last, seconds: span.seconds, value: span[key]?.[2] }));

/** @type {(run: Run) => Point[]} */
const heldOut = (run) =>
  breedsRecipes(run)
    ? recorded(run, "validation_loss")
    : run.checkpoints.map((point) => ({ ...point, value: point.best.loss }));

/** @param {{ name: string, title: string, about: string, label: string, pointsOf: (run: Run) => Point[] }} look */
function curvePanel({ name, title, about, label: yLabel, pointsOf }) {
  const panel = card({ name, title, columns: 6, height: 300 });
  fill(panel.about, about);
  return {
    element: panel.element,
    /** @param {RivalsView} view */
    update({ comparison, runs, isByTime }) {
      const groups = groupsOf(comparison);
      const along = (/** @type {Point} */ point) => Number(isByTime ? point.seconds : point.generation);
      const isKnown = (/** @type {Point} */ point) => point.value != null && (!isByTime || point.seconds !== null);
      const curves = comparison.runs.map((run, place) => ({ ...run, points: pointsOf(runs[place]).filter(isKnown) }));
      const points = curves.flatMap((curve) => curve.points);
      if (!points.length) return panel.say("These runs did not record it.");
      const forks = new Set(isByTime ? [] : comparison.runs.flatMap((run) => (run.origin ? [run.origin.at] : [])));
      const draw = (/** @type {number} */ width, /** @type {number} */ height) => {
        const { root, x, y, top, bottom } = plot({
          width,
          height,
          keys: groups.map((group) => [group.name, lineSample({ stroke: group.look.colour })]),
          x: {
            values: [0, ...points.map(along)],
            label: isByTime ? "Seconds" : "Generation",
            exact: true,
            whole: !isByTime,
          },
          y: { values: points.map((point) => Number(point.value)), label: yLabel, log: "auto" },
        });
        for (const at of forks) {
          root.append(
            svg("path", { class: "milestone", d: `M${x.at(at)} ${top}V${bottom}` }),
            label("fork", [x.at(at) + 4, top + 5], "start", { class: "small" }),
          );
        }
        // The first run is drawn last, so that the past which forks share with it has its colour.
        for (const curve of curves.toReversed()) {
          const d = `${through(curve.points.map((point) => [x.at(along(point)), y.at(Number(point.value))]))}h0`;
          root.append(
            svg("path", {
              class: "line",
              stroke: groups[curve.group].look.colour,
              d,
              "data-run": curve.name,
              "data-tip": curve.name,
            }),
          );
        }
        return root;
      };
      panel.show(draw, () => [
        ["run", "generation", "seconds", "value"],
        ...curves.flatMap((curve) =>
          curve.points.map((point) => [curve.name, point.generation, point.seconds, point.value]),
        ),
      ]);
    },
  };
}

export const curvePanels = () => [
  curvePanel({
    name: "held-out",
    title: "Held-out loss",
    about: "Of the ensemble, out of fold, or of the best network on the validation rows at each save.",
    label: "Loss",
    pointsOf: heldOut,
  }),
  curvePanel({
    name: "loss",
    title: "Best loss in the population",
    about: "Of one recipe, out of fold, or of one network on that generation's training rows.",
    label: "Loss",
    pointsOf: (run) => recorded(run, "best_loss"),
  }),
  curvePanel({
    name: "diversity",
    title: "Diversity",
    about: "A gene's standard deviation over the population.",
    label: "Diversity",
    pointsOf: (run) => recorded(run, "diversity"),
  }),
];

export function outcomesPanel() {
  const panel = card({ name: "outcomes", title: "Where they ended", columns: 6, height: 300, grows: true });
  fill(panel.about, "Each mark is one run's best member. Their spread within a line is luck.");
  return {
    element: panel.element,
    /** @param {RivalsView} view */
    update({ comparison }) {
      const groups = groupsOf(comparison);
      const runs = comparison.runs.flatMap(({ name, group, best }) =>
        best.validation_loss == null ? [] : [{ name, group, loss: best.validation_loss }],
      );
      if (!runs.length) return panel.say("No rows are held out for validation.");
      const draw = (/** @type {number} */ width, /** @type {number} */ height) => {
        const axis = { values: runs.map((run) => run.loss), label: "Held-out loss (lower is better)" };
        const { root, x, y } = lines({ width, height, names: groups.map((group) => group.name), axis });
        for (const { name, group, loss } of runs) {
          root.append(
            marker(groups[group].look, [x.at(loss), y(group)], 1.3, {
              "fill-opacity": 0.75,
              "data-tip": `${name}\n${figure(loss)}`,
            }),
          );
        }
        return root;
      };
      panel.show(draw, () => [
        ["run", "group", "validation_loss"],
        ...runs.map((run) => [run.name, run.group + 1, run.loss]),
      ]);
    },
  };
}
