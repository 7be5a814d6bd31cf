// The critical-difference diagram (Demšar 2006).

import { card } from "bohta/charts/card";
import { drawing, label, shortened, textWidth } from "bohta/charts/plot";
import { fill, svg } from "bohta/dom";
import { figure } from "bohta/format";

/** The longest runs of sorted ranks that lie within `gap`, as their ends. @type {(ranks: number[], gap: number) => number[][]} */
function cliques(ranks, gap) {
  const ends = ranks.map((own) => ranks.findLastIndex((other) => other - own <= gap));
  return ends.flatMap((end, start) => (end > start && end !== ends[start - 1] ? [[ranks[start], ranks[end]]] : []));
}

/** @type {(width: number, ranked: { name: string, rank: number }[], gap: number, bars: number[][]) => SVGElement} */
function diagram(width, ranked, gap, bars) {
  const [count, half, axis] = [ranked.length, Math.ceil(ranked.length / 2), 62];
  const texts = ranked.map(({ name, rank }) => `${name} (${rank.toFixed(2)})`);
  const margin = 20 + Math.min(0.28 * width, Math.max(...texts.map(textWidth)));
  const x = (/** @type {number} */ rank) => margin + ((rank - 1) / (count - 1)) * (width - 2 * margin);
  const first = axis + 26 + 9 * bars.length;
  const { root } = drawing(width, first + 22 * half);
  const ticks = ranked.map((_, place) => place + 1).filter((rank) => (rank - 1) % Math.ceil(count / 10) === 0);
  root.append(
    svg("path", { class: "axis", d: `M${x(1)} 18v8m0-4H${x(Math.min(1 + gap, count))}m0-4v8` }),
    label(`critical difference ${gap.toFixed(2)}`, [x(1), 9], "start"),
    svg("path", {
      class: "axis",
      d: `M${x(1)} ${axis}H${x(count)}${ticks.map((rank) => `M${x(rank)} ${axis}v-5`).join("")}`,
    }),
    ...ticks.map((rank) => label(String(rank), [x(rank), axis - 14])),
  );
  for (const [place, { rank }] of ranked.entries()) {
    const [isLeft, text] = [place < half, texts[place]];
    const [end, y] = isLeft
      ? [margin - 10, first + 22 * place]
      : [width - margin + 10, first + 22 * (count - 1 - place)];
    root.append(
      svg("path", { class: "axis", d: `M${x(rank)} ${axis}V${y}H${end}` }),
      label(shortened(text, margin - 15), [end + (isLeft ? -4 : 4), y], isLeft ? "end" : "start", {
        class: "name",
        "data-tip": text,
      }),
    );
  }
  for (const [line, [from, to]] of bars.entries()) {
    root.append(
      svg("path", {
        class: "clique",
        stroke: "var(--accent)",
        "stroke-width": 4,
        d: `M${x(from) - 4} ${axis + 14 + 9 * line}H${x(to) + 4}`,
      }),
    );
  }
  return root;
}

export function ranksPanel() {
  const panel = card({ name: "ranks", title: "Mean ranks", columns: 6, height: 340 });
  return {
    element: panel.element,
    /** @param {StudyView} view */
    update({ study, contest: { standings, friedman_p, critical_difference: gap } }) {
      fill(panel.about);
      if (friedman_p == null || gap == null)
        return panel.say("Ranks need two methods, and two complete seeds or tables.");
      fill(
        panel.about,
        `Friedman p = ${figure(friedman_p)}. A bar joins methods that Nemenyi's test cannot tell apart at ${study.level}.`,
      );
      const ranked = standings
        .map((of) => ({ name: of.method, rank: of.mean_rank ?? 0 }))
        .sort((a, b) => a.rank - b.rank);
      const bars = cliques(
        ranked.map((of) => of.rank),
        friedman_p < study.level ? gap : Number.POSITIVE_INFINITY,
      );
      panel.show(
        (width) => diagram(width, ranked, gap, bars),
        () => [["method", "mean_rank", "critical_difference"], ...ranked.map((of) => [of.name, of.rank, gap])],
      );
    },
  };
}
