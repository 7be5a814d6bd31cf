// Scores, losses and spreads over the generations. Where a point stands for many, a band holds their extremes.

import { lineSample, through } from "bohta/charts/plot";
import { spanAt, spanName, timeCard } from "bohta/charts/timeplot";
import { fill, svg } from "bohta/dom";
import { count, duration, figure } from "bohta/format";
import { menu } from "bohta/memory";
import { state } from "bohta/state";
import { breedsRecipes, lossName, measureName } from "bohta/words";

/** @typedef {{ key: Curve, name: string, colour: string }} Series */

/** @type {(run: Run, all: Series[], axis: { label: string, log?: "auto" }, excuse: string) => import("bohta/charts/timeplot").TimeChart | string} */
function curves(run, all, axis, excuse) {
  const { spans } = run.timeline;
  const pointsOf = (/** @type {Series} */ { key }) =>
    spans.flatMap((span) => (span[key] ? [{ at: span.last, levels: span[key] }] : []));
  const series = all.filter((one) => pointsOf(one).length);
  if (!series.length) return excuse;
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

const NO_LOSS = "No network has had a finite loss.";

export function lossPanel() {
  const panel = timeCard({ name: "loss", title: "Loss", columns: 6, height: 250 }, (run) => {
    const recipes = breedsRecipes(run);
    fill(panel.about, recipes ? "Out of fold, in every generation. " : "", "Lower is better.", bandNote(run));
    /** @type {Series[]} */
    const series = [
      { key: "best_loss", name: recipes ? "best single recipe" : "training, fittest network", colour: "var(--curve)" },
      recipes
        ? { key: "validation_loss", name: "the ensemble", colour: "var(--accent)" }
        : { key: "validation_loss", name: "validation, mean of the whole front", colour: "var(--faint)" },
    ];
    return curves(run, series, { label: lossName(run), log: "auto" }, NO_LOSS);
  });
  return panel;
}

export function hypervolumePanel() {
  const panel = timeCard({ name: "hypervolume", title: "Hypervolume", columns: 6, height: 250 }, (run) => {
    fill(panel.about, "How much of the loss and size plane the front dominates.");
    /** @type {Series} */
    const series = { key: "hypervolume", name: "on the training subset", colour: "var(--curve)" };
    return curves(run, [series], { label: "Hypervolume" }, NO_LOSS);
  });
  return panel;
}

export function diversityPanel() {
  const panel = timeCard({ name: "diversity", title: "Diversity", columns: 6, height: 250 }, (run) => {
    fill(panel.about, "How far the population's genes are spread. Near zero, all members are alike.");
    /** @type {Series} */
    const series = { key: "diversity", name: "a gene's standard deviation", colour: "var(--curve)" };
    return curves(run, [series], { label: "Diversity" }, "This run did not record it.");
  });
  return panel;
}

const ROLES = /** @type {const} */ ([
  { role: "best", colour: "var(--curve)", radius: 4.5 },
  { role: "chosen", colour: "var(--accent)", radius: 2.8 },
]);

/** @param {Run} run */
function improvements({ improved }) {
  const told = ROLES.flatMap(({ role }) => {
    const moment = improved[role];
    return moment ? [`${role} by generation ${count(moment.generation)} (${duration(moment.seconds)})`] : [];
  });
  return told.length > 0 && ` The loss last fell for ${told.join(", and for ")}.`;
}

export function heldOutPanel() {
  const choice = menu("held-out", () => state.run && update(state.run));
  const panel = timeCard({ name: "held-out", title: "Best and chosen", columns: 6, height: 250 }, (run) => {
    const key = choice.element.selectedIndex ? "score" : "loss";
    const points = run.checkpoints.filter((point) => point.best[key] !== null && point.chosen[key] !== null);
    const rows = breedsRecipes(run) ? "Out of fold" : "On the validation rows";
    fill(panel.about, points.length > 0 && `${rows}, at each save.`, improvements(run));
    if (!points.length) return "No rows are held out for validation.";
    return {
      keys: ROLES.map(({ role, colour }) => [role, lineSample({ stroke: colour })]),
      y: {
        values: points.flatMap((point) => ROLES.map(({ role }) => Number(point[role][key]))),
        label: key === "score" ? measureName(run) : run.status.task === "regression" ? "scaled MSE" : "cross-entropy",
      },
      marks: ({ x, y }) =>
        ROLES.flatMap(({ role, colour, radius }) => {
          /** @type {[number, number][]} */
          const spots = points.map((point) => [x.at(point.generation), y.at(Number(point[role][key]))]);
          const dots =
            spots.length > 60 ? [] : spots.map(([cx, cy]) => svg("circle", { cx, cy, r: radius, fill: colour }));
          return [svg("path", { class: "line", stroke: colour, d: through(spots) }), ...dots];
        }),
      describe(generation) {
        const point = points.findLast((point) => point.generation <= generation) ?? points[0];
        const lines = ROLES.map(
          ({ role }) => `${role} ${figure(point[role][key])}, ${count(point[role].parameters)} parameters`,
        );
        return [`Saved at generation ${count(point.generation)}, after ${duration(point.seconds)}`, ...lines];
      },
      rows: () => [
        ["generation", "seconds", "member", "score", "loss", "parameters"],
        ...points.flatMap((point) =>
          ROLES.map(({ role }) => [
            point.generation,
            point.seconds,
            role,
            point[role].score,
            point[role].loss,
            point[role].parameters,
          ]),
        ),
      ],
    };
  });
  panel.heading.after(choice.element);
  const update = (/** @type {Run} */ run) => panel.update(run, choice.among(["loss", "score"]));
  return { element: panel.element, update };
}
