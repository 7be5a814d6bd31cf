// Who breeds (thesis §8.4) and who improves the result: over time, and in totals up to the slider.

import { card } from "bohta/charts/card";
import { lineSample, through } from "bohta/charts/plot";
import { spanName, timeCard } from "bohta/charts/timeplot";
import { looks, makerLooks, marker, swatch } from "bohta/colours";
import { changeDetector, fill, html, row, svg, table } from "bohta/dom";
import { count, figure, percent, sum } from "bohta/format";
import { state } from "bohta/state";
import { breedsRecipes, makerName } from "bohta/words";

/** Finer than this, the swings from one generation to the next hide the trend. */
const MOST_PERIODS = 80;

/** @param {Run} run */
function periodsOf({ timeline: { spans }, roster, eras }) {
  const each = Math.ceil(spans.length / MOST_PERIODS);
  const groups = Array.from({ length: Math.ceil(spans.length / each) }, (_, place) =>
    spans.slice(place * each, (place + 1) * each),
  );
  return groups.flatMap((group) => {
    const made = roster.map((_, member) => sum(group.map((span) => span.offspring[member + 1] ?? 0)));
    const first = Math.max(1, group[0].first);
    const last = group[group.length - 1].last;
    const { floors } = eras.findLast((era) => era.after < last) ?? eras[0];
    return sum(made) ? [{ first, last, floors, shares: made.map((own) => own / sum(made)) }] : [];
  });
}

export function sharesPanel() {
  const panel = timeCard({ name: "shares", title: "Share of the offspring", columns: 6, height: 260 }, (run) => {
    const periods = periodsOf(run);
    const colours = looks(run.roster);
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

export function gainsPanel() {
  const panel = timeCard({ name: "gains", title: "Gains", columns: 6, height: 260 }, (run) => {
    const { spans } = run.timeline;
    const loss = breedsRecipes(run)
      ? "the ensemble's loss, split by the weight that its new recipes won"
      : "the best loss on each generation's rows";
    fill(panel.about, `The summed falls in ${loss}.`);
    const all = makerLooks(run).map((look, maker) => {
      let total = 0;
      const totals = spans.map((span) => {
        total += span.gains[maker] ?? 0;
        return total;
      });
      return { name: makerName(run, maker), look, totals, total };
    });
    if (!all.some((curve) => curve.total > 0))
      return spans[0].seconds === null
        ? "This run did not record them."
        : "Nothing has improved on the first population.";
    const curves = all.filter((curve, maker) => maker > 0 || curve.total > 0);
    return {
      keys: curves.map(({ name, look }) => [name, lineSample({ stroke: look.colour })]),
      y: { values: [0, ...curves.map((curve) => curve.total)], label: "Loss removed" },
      marks: ({ x, y }) =>
        curves.map(({ look, totals }) =>
          svg("path", {
            class: "line",
            stroke: look.colour,
            d: through(totals.map((total, place) => [x.at(spans[place].last), y.at(total)])),
          }),
        ),
      describe(generation) {
        const place = Math.max(
          0,
          spans.findLastIndex((span) => span.first <= generation),
        );
        return [
          `By generation ${count(spans[place].last)}`,
          ...curves.map(({ name, totals }) => `${name} ${figure(totals[place])}`),
        ];
      },
      rows: () => [
        ["generation", ...curves.map((curve) => curve.name)],
        ...spans.map((span, place) => [span.last, ...curves.map((curve) => curve.totals[place])]),
      ],
    };
  });
  return panel;
}

export function contributionsPanel() {
  const panel = card({ name: "superiority", title: "Each sub-algorithm's share", columns: 12 });
  const hasChanged = changeDetector();
  return {
    element: panel.element,
    /** @param {Run} run */
    update(run) {
      const { frame } = state;
      if (!hasChanged(frame)) return;
      if (!frame) return panel.say("");
      const { generations } = frame.step.counts;
      const tallies = [frame.coordinator, ...frame.tallies];
      const hasAccounts = tallies.some((tally) => tally.work > 0);
      const result = breedsRecipes(run) ? "Ensemble" : "Front";
      const columns = /** @type {const} */ ([
        ["gain", "Gains"],
        ["weight", result],
        ["work", "Work"],
        ["credit", "Credit"],
        ["superiority", "Superiority"],
      ]).slice(hasAccounts ? 0 : -1);
      /** @type {(tally: Tally, key: typeof columns[number][0]) => number} */
      const share = (tally, key) => tally[key] / sum(tallies.map((other) => other[key]));
      const makers = [...tallies.keys()].slice(1).concat(hasAccounts ? [0] : []);
      panel.dateAt(generations);
      fill(
        panel.about,
        `Up to generation ${count(generations)}. Superiority is how often it bred the most, which need not mean that it helped.`,
        hasAccounts &&
          " Credit sets its next budget. The coordinator makes the first population, and rescores, refines and distils.",
      );
      const rowOf = (/** @type {number} */ maker) => {
        const tally = tallies[maker];
        const look = makerLooks(run)[maker];
        const meters = columns.map(([key]) => {
          const bar = html("i", { style: `width: ${100 * share(tally, key) || 0}%; background: ${look.colour}` });
          return html("span", { class: "meter" }, html("b", {}, percent(share(tally, key))), html("span", {}, bar));
        });
        const name = html("span", {}, swatch(look), makerName(run, maker));
        return row([
          name,
          ...meters,
          count(tally.last_gain),
          count(tally.offspring),
          percent(tally.survivors / tally.offspring),
        ]);
      };
      panel.show(
        () => table(["", ...columns.map(([, title]) => title), "Last gain", "Bred", "Survived"], makers.map(rowOf)),
        () => [
          ["sub_algorithm", "superiority", "offspring", "survivors", "credit", "work", "gain", "weight", "last_gain"],
          ...makers.map((maker) => {
            const { superiority, offspring, survivors, credit, work, gain, weight, last_gain } = tallies[maker];
            return [
              makerName(run, maker),
              superiority / generations || 0,
              offspring,
              survivors,
              credit,
              work,
              gain,
              weight,
              last_gain,
            ];
          }),
        ],
      );
    },
  };
}
