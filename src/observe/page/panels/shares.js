// Who breeds: the sub-algorithms' shares over time, and their totals up to the slider (thesis §8.4).

import { card } from "bohta/charts/card";
import { through } from "bohta/charts/plot";
import { spanName, timeCard } from "bohta/charts/timeplot";
import { looks, marker, swatch } from "bohta/colours";
import { changeDetector, fill, html, row, svg, table } from "bohta/dom";
import { count, percent, sum } from "bohta/format";
import { state } from "bohta/state";

/** Finer than this, the swings from one generation to the next hide the trend. */
const MOST_PERIODS = 80;

/** @param {Run} run */
function periodsOf({ timeline: { spans }, roster, eras }) {
  const each = Math.ceil(spans.length / MOST_PERIODS);
  const groups = Array.from({ length: Math.ceil(spans.length / each) }, (_, place) =>
    spans.slice(place * each, (place + 1) * each),
  );
  return groups.flatMap((group) => {
    const made = roster.map((_, member) => sum(group.map((span) => span.tallies[member]?.[0] ?? 0)));
    const [first, last] = [Math.max(1, group[0].first), group[group.length - 1].last];
    const { floors } = eras.findLast((era) => era.after < last) ?? eras[0];
    return sum(made) ? [{ first, last, floors, shares: made.map((own) => own / sum(made)) }] : [];
  });
}

export function sharesPanel() {
  const panel = timeCard({ name: "shares", title: "Share of the offspring", columns: 7, height: 260 }, (run) => {
    const [periods, colours] = [periodsOf(run), looks(run.roster)];
    if (!periods.length) return "Nothing has been bred yet.";
    const each = Math.max(...periods.map(({ first, last }) => last - first + 1));
    fill(
      panel.about,
      "A sub-algorithm whose offspring do well breeds more.",
      each > 1 && ` Means of ${count(each)} generations.`,
    );
    const hatch = svg(
      "pattern",
      { id: "hatch", width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
      svg("rect", { class: "hatch", width: 1.5, height: 5 }),
    );
    const square = { x: -5, y: -5, width: 10, height: 10 };
    /** @type {import("bohta/charts/plot").Key[]} */
    const keys = run.roster.map((name, member) => [name, marker(colours[member], [0, 0])]);
    if (periods.some(({ floors }) => sum(floors) > 0)) {
      keys.push([
        "floor",
        svg("g", {}, svg("rect", { ...square, fill: "var(--faint)" }), svg("rect", { ...square, fill: "url(#hatch)" })),
      ]);
    }
    return {
      keys,
      y: { values: [0, 1], label: "Share", exact: true, format: percent },
      marks({ x, y }) {
        /** @type {(level: (period: typeof periods[number]) => number) => [number, number][]} */
        const edge = (level) =>
          periods.flatMap((period) => [
            [x.at(period.first - 1), y.at(level(period))],
            [x.at(period.last), y.at(level(period))],
          ]);
        const bands = colours.flatMap(({ colour }, member) => {
          const base = (/** @type {typeof periods[number]} */ { shares }) => sum(shares.slice(0, member));
          const above = (/** @type {typeof base} */ height) =>
            `${through([...edge((period) => base(period) + height(period)), ...edge(base).reverse()])}z`;
          return [
            svg("path", { class: "band", fill: colour, d: above(({ shares }) => shares[member]) }),
            svg("path", {
              fill: "url(#hatch)",
              d: above(({ shares, floors }) => Math.min(shares[member], floors[member])),
            }),
          ];
        });
        return [svg("defs", {}, hatch), ...bands];
      },
      describe(generation) {
        const period = periods.find(({ last }) => last >= generation) ?? periods[periods.length - 1];
        return [
          spanName(period),
          ...run.roster.map((name, member) => `${name} ${percent(period.shares[member])}`).reverse(),
        ];
      },
      rows: () => [
        ["first_generation", "last_generation", ...run.roster],
        ...periods.map(({ first, last, shares }) => [first, last, ...shares]),
      ],
    };
  });
  return panel;
}

export function superiorityPanel() {
  const [panel, hasChanged] = [
    card({ name: "superiority", title: "Superiority", columns: 5, height: 260 }),
    changeDetector(),
  ];
  fill(panel.about, "How often each has had the largest share, up to here.");
  return {
    element: panel.element,
    /** @param {Run} run */
    update(run) {
      if (!state.frame || !hasChanged(state.frame)) return;
      const [{ step, tallies }, colours] = [state.frame, looks(run.roster)];
      const bred = sum(step.shares.map((share) => share.offspring));
      const members = run.roster.map((name, member) => {
        const { offspring = 0, survivors = 0, superiority = 0 } = tallies[member] ?? {};
        return {
          name,
          offspring,
          survivors,
          superiority: superiority / step.counts.generations,
          now: step.shares[member]?.offspring ?? 0,
        };
      });
      const rows = () =>
        members.map(({ name, offspring, survivors, superiority, now }, member) => {
          const bar = html("i", { style: `width: ${100 * superiority || 0}%; background: ${colours[member].colour}` });
          const meter = html("span", { class: "meter" }, html("span", {}, bar), html("b", {}, percent(superiority)));
          return row([
            html("span", {}, swatch(colours[member]), name),
            meter,
            percent(now / bred),
            count(offspring),
            percent(survivors / offspring),
          ]);
        });
      panel.show(
        () => table(["Method", "Superiority", "Now", "Bred", "Survived"], rows()),
        () => [
          ["sub_algorithm", "superiority", "offspring", "survivors"],
          ...members.map((of) => [of.name, of.superiority || 0, of.offspring, of.survivors]),
        ],
      );
    },
  };
}
