// Box plots: of a metric for each method, and of the widths of the reported networks.

import { card } from "bohta/charts/card";
import { drawing, label, shortened, textWidth } from "bohta/charts/plot";
import { scale } from "bohta/charts/scale";
import { fill, svg } from "bohta/dom";
import { counted, figure, tick } from "bohta/format";

/** @typedef {{ name: string, spread: Spread, colour: string }} Box */

/**
 * A chart with one line for each name, which grows past `height` if it must.
 * @param {[number, number]} size
 * @param {string[]} names
 * @param {import("bohta/charts/scale").Axis} axis
 * @param {import("bohta/charts/plot").Key[]} [keys]
 */
export function lines([width, height], names, axis, keys) {
  const { top } = drawing(width, height, keys);
  const pitch = Math.max(18, Math.min(56, (height - top - 42) / names.length));
  const bottom = top + pitch * names.length;
  const { root } = drawing(width, bottom + 40, keys);
  const left = 10 + Math.min(0.4 * width, Math.max(...names.map(textWidth)));
  const x = scale(axis, [left, width - 20], 72);
  const y = (/** @type {number} */ line) => top + pitch * (line + 0.5);
  root.append(
    svg("path", { class: "grid", d: x.ticks.map((at) => `M${x.at(at)} ${top}V${bottom}`).join("") }),
    ...x.ticks.map((at) => label((axis.format ?? tick)(at), [x.at(at), bottom + 12])),
    label(axis.label, [(left + width) / 2, bottom + 31], "middle", { class: "title" }),
    ...names.map((name, line) =>
      label(shortened(name, left - 9), [left - 8, y(line)], "end", { class: "name", "data-tip": name }),
    ),
  );
  return { root, x, y, thickness: Math.min(22, pitch - 5) };
}

/** @type {(panel: ReturnType<typeof card>, boxes: Box[], axis: string) => void} */
function showBoxes(panel, boxes, axis) {
  const fives = boxes.map(({ spread }) => [
    spread.min,
    spread.lower_quartile,
    spread.median,
    spread.upper_quartile,
    spread.max,
  ]);
  const draw = (/** @type {number} */ width, /** @type {number} */ height) => {
    const { root, x, y, thickness } = lines(
      [width, height],
      boxes.map((box) => box.name),
      { values: fives.flat(), label: axis },
    );
    for (const [line, { name, spread, colour }] of boxes.entries()) {
      const [[min, lower, median, upper, max], top] = [fives[line].map(x.at), y(line) - thickness / 2];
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
  else panel.say("There are no complete results here yet.");
}

export function boxesPanel() {
  const panel = card({ name: "boxes", title: "Results", columns: 6, height: 340 });
  return {
    element: panel.element,
    /** @param {StudyView} view */
    update({ metric, contest, table }) {
      const over = table < 0 ? `The means of ${counted(contest.blocks, "table")}` : counted(contest.blocks, "seed");
      fill(panel.about, `${over}, as quartiles and extremes. Coloured methods are first or tied with first.`);
      const colour = (/** @type {Standing} */ of) =>
        of.mean_rank != null && of.first_or_tied ? "var(--accent)" : "var(--faint)";
      const boxes = contest.standings.map((of) => ({ name: of.method, spread: of, colour: colour(of) }));
      showBoxes(panel, boxes, `${metric.name} (${metric.higher_is_better ? "higher" : "lower"} is better)`);
    },
  };
}

export function widthsPanel() {
  const panel = card({ name: "widths", title: "Layer widths", columns: 6, height: 340 });
  return {
    element: panel.element,
    /** @param {StudyView} view */
    update({ study, table, method }) {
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
      else panel.say("No network here has a hidden layer.");
    },
  };
}
