// The result on held-out rows: each member of the front beside the baselines, and the chosen one's answers.

import { card } from "bohta/charts/card";
import { label, lineSample, plot, through } from "bohta/charts/plot";
import { changeDetector, fill, svg } from "bohta/dom";
import { count } from "bohta/format";
import { showFit } from "bohta/panels/fit";
import { frontRows } from "bohta/panels/front";
import { ALL_SEEN, resultCard } from "bohta/result/card";
import { constantName, heldOutSet, measured, measureName, shapeName } from "bohta/words";

/** @type {(run: Run, set: "test" | "validation", width: number, height: number) => SVGSVGElement} */
function tradeOff(run, set, width, height) {
  const { front, chosen, best, baseline, linear_baseline } = run.status;
  const scoreOf = (/** @type {Scores} */ scores) => scores[`${set}_score`] ?? Number.NaN;
  const reachOf = (/** @type {Member} */ { test_interval }) =>
    set === "test" && test_interval ? [test_interval.low, test_interval.high] : [];
  const baselines = [
    { name: "linear model", scores: linear_baseline, class: "baseline" },
    { name: `always the ${constantName(run)}`, scores: baseline, class: "baseline constant" },
  ].flatMap(({ scores, ...rest }) =>
    scores && Number.isFinite(scoreOf(scores)) ? [{ ...rest, score: scoreOf(scores) }] : [],
  );
  /** @type {import("bohta/charts/plot").Key[]} */
  const keys = baselines.map((own) => [`${own.name}, ${measured(run, own.score)}`, lineSample({ class: own.class })]);
  const { root, x, y, left, right } = plot({
    width,
    height,
    keys: [["member of the front", svg("circle", { class: "input", r: 4 })], ...keys],
    x: { values: front.map((member) => member.parameters), label: "Parameters", log: true, whole: true },
    y: {
      values: [...front.map(scoreOf), ...front.flatMap(reachOf), ...baselines.map((own) => own.score)],
      label: `${set === "test" ? "Test" : "Validation"} ${measureName(run)}`,
    },
  });
  const shown = [...front.entries()].filter(([, member]) => Number.isFinite(scoreOf(member)));
  root.append(
    ...baselines.map((own) => svg("path", { class: own.class, d: `M${left} ${y.at(own.score)}H${right}` })),
    svg("path", {
      class: "descent",
      d: through(shown.map(([, member]) => [x.at(member.parameters), y.at(scoreOf(member))])),
    }),
  );
  for (const [place, member] of shown) {
    const cx = x.at(member.parameters);
    const cy = y.at(scoreOf(member));
    const reach = reachOf(member).map(y.at);
    const tip = `Member ${place}, ${shapeName(member)}\n${measured(run, scoreOf(member))} with ${count(member.parameters)} parameters`;
    root.append(
      svg("path", { class: "whisker", d: through(reach.map((end) => [cx, end])) }),
      svg("circle", {
        class: place === chosen ? "right" : "input",
        cx,
        cy,
        r: place === chosen ? 6 : 4,
        "data-tip": tip,
      }),
    );
    const role = place === chosen ? "chosen" : place === best && "best";
    if (role)
      root.append(label(role, [Math.min(cx, width - 24), Math.max(cy, ...reach) + 13], "middle", { class: "name" }));
  }
  return root;
}

export function tradeOffPanel() {
  const panel = card({ name: "trade-off", title: "The front: score against size", columns: 7, height: 320 });
  const hasChanged = changeDetector();
  return {
    element: panel.element,
    /** @param {Run} run */
    update(run) {
      const { state, generations, front, chosen, best } = run.status;
      if (!hasChanged(run.identity, state, generations)) return;
      const set = heldOutSet(run);
      panel.dateAt(generations);
      const lines = set === "test" && front[0].test_interval && " Lines are 95% intervals.";
      fill(
        panel.about,
        set && "The run saved all of these. Chosen is the one to use, and was picked without the test rows.",
        lines,
      );
      if (!set) return panel.say(ALL_SEEN);
      panel.show(
        (width, height) => tradeOff(run, set, width, height),
        () => frontRows({ members: front, chosen, best, generation: generations }),
      );
    },
  };
}

export function resultFitPanel() {
  const panel = resultCard({ name: "answers", title: "Answers", columns: 5, height: 320 }, (run, { portrait }) => {
    if (!portrait?.held_out) return ALL_SEEN;
    showFit(panel, portrait.held_out, run.status.target);
  });
  return panel;
}
