// Box plots: of a metric for each method, and of the widths of the reported networks.

import { card } from "bohta/charts/card";
import { lines } from "bohta/charts/lines";
import { fill, svg } from "bohta/dom";
import { counted, figure } from "bohta/format";

/** @type {Record<string, string>} */
const METRICS = {
  score: "test score",
  error: "test error",
  gap: "test less training error",
  size: "parameters",
  time: "seconds",
};

/** @param {StudyMetric} metric */
export const metricName = ({ name }) => METRICS[name] ?? name.replace("-", " ");

/** @type {(name: string, colour: string) => import("bohta/charts/plot").Key} */
const boxKey = (name, colour) => [
  name,
  svg("rect", { x: -6, y: -5, width: 12, height: 10, stroke: colour, fill: colour, "fill-opacity": 0.25 }),
];

/** @typedef {{ name: string, spread: Spread, colour: string }} Box */

/** @type {(panel: ReturnType<typeof card>, boxes: Box[], axis: string, keys?: () => import("bohta/charts/plot").Key[]) => void} */
function showBoxes(panel, boxes, axis, keys) {
  const fives = boxes.map(({ spread }) => [
    spread.min,
    spread.lower_quartile,
    spread.median,
    spread.upper_quartile,
    spread.max,
  ]);
  const draw = (/** @type {number} */ width, /** @type {number} */ height) => {
    const { root, x, y, thickness } = lines({
      width,
      height,
      names: boxes.map((box) => box.name),
      axis: { values: fives.flat(), label: axis },
      keys: keys?.(),
    });
    for (const [line, { name, spread, colour }] of boxes.entries()) {
      const [min, lower, median, upper, max] = fives[line].map(x.at);
      const top = y(line) - thickness / 2;
      const tip = `${name}\nmedian ${figure(spread.median)}, mean ${figure(spread.mean)}\nfrom ${figure(spread.min)} to ${figure(spread.max)}`;
      const whiskers = `M${min} ${y(line) - 4}v8m0-4H${lower}M${max} ${y(line) - 4}v8m0-4H${upper}`;
      root.append(
        svg(
          "g",
          { class: "box", stroke: colour, "data-tip": tip, "data-median": spread.median },
          svg("path", { d: whiskers }),
          svg("rect", {
            x: lower,
            y: top,
            width: upper - lower,
            height: thickness,
            fill: colour,
            "fill-opacity": 0.25,
          }),
          svg("path", { d: `M${median} ${top}v${thickness}`, "stroke-width": 3 }),
        ),
      );
    }
    return root;
  };
  const titles = ["name", "min", "lower_quartile", "median", "upper_quartile", "max", "mean", "count"];
  if (boxes.length)
    panel.show(draw, () => [
      titles,
      ...boxes.map(({ name, spread }, line) => [name, ...fives[line], spread.mean, spread.count]),
    ]);
  else panel.say("No seed has a run of every method here yet.");
}

export function boxesPanel() {
  const panel = card({ name: "boxes", title: "Results", columns: 6, height: 340, grows: true });
  return {
    element: panel.element,
    /** @param {StudyView} view */
    update({ metric, contest, table }) {
      const over = table < 0 ? `The means of ${counted(contest.blocks, "table")}` : counted(contest.blocks, "seed");
      fill(panel.about, `${over}, as quartiles and extremes.`);
      const colour = (/** @type {Standing} */ of) =>
        of.mean_rank != null && of.first_or_tied ? "var(--accent)" : "var(--faint)";
      const boxes = contest.standings.map((of) => ({ name: of.method, spread: of, colour: colour(of) }));
      showBoxes(
        panel,
        boxes,
        `${metricName(metric)} (${metric.higher_is_better ? "higher" : "lower"} is better)`,
        () => [boxKey("first or tied with first", "var(--accent)"), boxKey("behind, or untested", "var(--faint)")],
      );
    },
  };
}

export function widthsPanel() {
  const panel = card({ name: "widths", title: "Layer widths", columns: 6, height: 340, grows: true });
  return {
    element: panel.element,
    /** @param {StudyView} view */
    update({ study, table, method, hasRuns }) {
      fill(
        panel.about,
        `Of the networks that ${study.methods[method]} reports. A layer that a network lacks counts as 0.`,
      );
      const shown = [...study.tables.keys()].filter((place) => table < 0 || place === table);
      const boxes = shown.flatMap((place) =>
        study.cells[place][method].widths.map((spread, layer) => ({
          name: `${study.tables[place]}, layer ${layer + 1}`,
          spread,
          colour: `var(--series-${layer % 7})`,
        })),
      );
      if (boxes.length) showBoxes(panel, boxes, "neurons");
      else panel.say(hasRuns ? "No network here has a hidden layer." : "No runs yet.");
    },
  };
}
