// Losses and hypervolume over the generations. Where a point stands for many, a band holds their extremes.

import { lineSample, through } from "bohta/charts/plot";
import { spanAt, spanName, timeCard } from "bohta/charts/timeplot";
import { fill, svg } from "bohta/dom";
import { count, figure } from "bohta/format";
import { lossName } from "bohta/words";

/** @typedef {{ key: Curve, name: string, colour: string }} Series */

/** @type {(run: Run, all: Series[], y: { label: string, log?: "auto" }) => import("bohta/charts/timeplot").TimeChart | string} */
function curves(run, all, axis) {
  const { spans } = run.timeline;
  const pointsOf = (/** @type {Series} */ { key }) =>
    spans.flatMap((span) => (span[key] ? [{ at: span.last, levels: span[key] }] : []));
  const series = all.filter((one) => pointsOf(one).length);
  if (!series.length) return "No network has had a finite loss.";
  return {
    keys: series.map(({ name, colour }) => [name, lineSample({ stroke: colour })]),
    y: { ...axis, values: series.flatMap(pointsOf).flatMap(({ levels }) => levels) },
    marks: ({ x, y }) =>
      series.flatMap((one) => {
        const points = pointsOf(one);
        /** @type {(level: number) => [number, number][]} */
        const edge = (level) => points.map(({ at, levels }) => [x.at(at), y.at(levels[level])]);
        return [
          svg("path", {
            class: "extremes",
            fill: one.colour,
            stroke: one.colour,
            d: `${through([...edge(0), ...edge(1).reverse()])}z`,
          }),
          // The last stroke, of no length, makes a lone point a dot.
          svg("path", {
            class: points.length > 200 ? "line thin" : "line",
            stroke: one.colour,
            d: `${through(edge(2))}h0`,
          }),
        ];
      }),
    describe(generation) {
      const span = spanAt(run, generation);
      const lines = series.map(({ key, name }) => {
        const [low, high] = span[key] ?? [];
        return `${name} ${figure(low)}${low === high ? "" : ` to ${figure(high)}`}`;
      });
      return [spanName(span), ...lines];
    },
    rows: () => [
      [
        "first_generation",
        "last_generation",
        ...series.flatMap(({ key }) => [`${key}_lowest`, `${key}_highest`, `${key}_last`]),
      ],
      ...spans.map((span) => [span.first, span.last, ...series.flatMap(({ key }) => span[key] ?? [null, null, null])]),
    ],
  };
}

/** @param {Run} run */
function bandNote({ timeline: { spans } }) {
  return spans[0].last > 0 && ` Bands hold the extremes of ${count(spans[0].last + 1)} generations.`;
}

export function lossPanel() {
  const panel = timeCard({ name: "loss", title: "Loss", columns: 7, height: 250 }, (run) => {
    fill(panel.about, "Lower is better.", bandNote(run));
    /** @type {Series[]} */
    const series = [
      { key: "best_loss", name: "training, best network", colour: "var(--curve)" },
      { key: "validation_loss", name: "validation, mean of the front", colour: "var(--accent)" },
    ];
    return curves(run, series, { label: lossName(run), log: "auto" });
  });
  return panel;
}

export function hypervolumePanel() {
  const panel = timeCard({ name: "hypervolume", title: "Hypervolume", columns: 5, height: 250 }, (run) => {
    fill(panel.about, "How much of the loss and size plane the front dominates.");
    return curves(run, [{ key: "hypervolume", name: "on the training subset", colour: "var(--curve)" }], {
      label: "Hypervolume",
    });
  });
  return panel;
}
