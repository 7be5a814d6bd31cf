// The critical-difference diagram (Demšar 2006).

import { card } from "bohta/charts/card";
import { shortenedAll, textWidth, wrapped } from "bohta/charts/names";
import { drawing, label } from "bohta/charts/plot";
import { fill, svg } from "bohta/dom";
import { counted, figure } from "bohta/format";
import { metricName } from "bohta/study/boxes";

/** The longest runs of sorted ranks that lie within `gap`, as their ends. @type {(ranks: number[], gap: number) => number[][]} */
function cliques(ranks, gap) {
  const ends = ranks.map((own) => ranks.findLastIndex((other) => other - own <= gap));
  return ends.flatMap((end, start) => (end > start && end !== ends[start - 1] ? [[ranks[start], ranks[end]]] : []));
}

/** @type {(width: number, ranked: { name: string, rank: number }[], gap: number | null, verdict: string) => SVGElement} */
function diagram(width, ranked, gap, verdict) {
  const bars =
    gap === null
      ? []
      : cliques(
          ranked.map((of) => of.rank),
          gap,
        );
  const notes = wrapped(verdict, width);
  const count = ranked.length;
  const half = Math.ceil(ranked.length / 2);
  const axis = 62;
  const texts = ranked.map(({ name, rank }) => `${name} (${rank.toFixed(2)})`);
  const margin = 28 + Math.min(0.32 * width, Math.max(...texts.map(textWidth)));
  const rankWidth = textWidth(` (${count}.00)`);
  const names = shortenedAll(
    ranked.map((of) => of.name),
    margin - 14 - rankWidth,
  );
  const x = (/** @type {number} */ rank) => margin + ((rank - 1) / (count - 1)) * (width - 2 * margin);
  const first = axis + 26 + 9 * bars.length;
  const { root } = drawing(width, first + 22 * half + 17 * notes.length + 4);
  const ticks = ranked.map((_, place) => place + 1).filter((rank) => (rank - 1) % Math.ceil(count / 10) === 0);
  if (gap !== null) {
    root.append(
      svg("path", { class: "axis", d: `M${x(1)} 18v8m0-4H${x(Math.min(1 + gap, count))}m0-4v8` }),
      label(`critical difference ${gap.toFixed(2)}`, [x(1), 9], "start"),
    );
  }
  root.append(
    ...notes.map((note, line) => label(note, [0, first + 22 * half + 17 * line + 8], "start", { class: "name" })),
    svg("path", {
      class: "axis",
      d: `M${x(1)} ${axis}H${x(count)}${ticks.map((rank) => `M${x(rank)} ${axis}v-5`).join("")}`,
    }),
    ...ticks.map((rank) => label(String(rank), [x(rank), axis - 14])),
  );
  for (const [place, { rank }] of ranked.entries()) {
    const isLeft = place < half;
    const text = texts[place];
    const [end, y] = isLeft
      ? [margin - 10, first + 22 * place]
      : [width - margin + 10, first + 22 * (count - 1 - place)];
    root.append(
      svg("path", { class: "axis", d: `M${x(rank)} ${axis}V${y}H${end}` }),
      label(`${names[place]} (${rank.toFixed(2)})`, [end + (isLeft ? -4 : 4), y], isLeft ? "end" : "start", {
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
  const panel = card({ name: "ranks", title: "Mean ranks", columns: 6, height: 340, grows: true });
  return {
    element: panel.element,
    /** @param {StudyView} view */
    update({ study, metric, table, contest: { blocks, standings, friedman_p, critical_difference: gap } }) {
      fill(panel.about);
      if (friedman_p == null || gap == null)
        return panel.say("Ranks need two methods, and two complete seeds or tables.");
      fill(
        panel.about,
        `By ${metricName(metric)}, over ${counted(blocks, table < 0 ? "table" : "seed")}. Rank 1 is the best.`,
      );
      const differs = friedman_p < study.level;
      const verdict = differs
        ? `Friedman's test: p = ${figure(friedman_p)}. A bar joins methods that Nemenyi's test cannot tell apart at ${study.level}.`
        : `Friedman's test: p = ${figure(friedman_p)}, which is not below ${study.level}. So no two methods are shown to differ.`;
      const ranked = standings
        .map((of) => ({ name: of.method, rank: of.mean_rank ?? 0 }))
        .sort((a, b) => a.rank - b.rank);
      panel.show(
        (width) => diagram(width, ranked, differs ? gap : null, verdict),
        () => [
          ["method", "mean_rank", "critical_difference", "friedman_p"],
          ...ranked.map((of) => [of.name, of.rank, gap, friedman_p]),
        ],
      );
    },
  };
}
