// What was predicted and how well, in words and figures for someone who has never heard of bohta.

import { changeDetector, fill, html, tile } from "bohta/dom";
import { count, counted, duration, figure, percent } from "bohta/format";
import { isRunning } from "bohta/state";
import { constantName, heldOutSet, measured, measureName, rootOf, shapeName } from "bohta/words";

/** A figure that needs no background: the error in the target's units, or the share that is right. @type {(run: Run, scores: Scores | null) => string | null} */
function plainly(run, scores) {
  const set = heldOutSet(run);
  if (!scores || !set) return null;
  if (run.status.task === "regression") return figure(rootOf(scores[`${set}_mse`]));
  const accuracy = set === "test" ? scores.test_metrics?.accuracy : null;
  return accuracy == null ? null : percent(accuracy, 1);
}

/** @param {Run} run */
function story(run) {
  const { table, target, task, front, chosen, baseline, linear_baseline, test_rows, validation_rows } = run.status;
  const member = front[chosen];
  const model = (member.averaged ?? 1) > 1 ? `An ensemble of ${member.averaged} neural networks` : "A neural network";
  const what = `${model} predicts ${target} from ${counted(member.columns, "column")} of ${table}.`;
  const set = heldOutSet(run);
  if (!set) return `${what} It has trained on every row, so nothing here shows how it does on new ones.`;
  const estimate = run.status.out_of_fold
    ? "rows, as estimated by cross-validation"
    : "validation rows, on which it was also picked";
  const rows =
    set === "test"
      ? `${counted(test_rows, "test row")} that it has never seen`
      : `${count(validation_rows)} ${estimate}`;
  const isPlain = plainly(run, member) !== null;
  const of = (/** @type {Scores} */ scores) => plainly(run, scores) ?? measured(run, scores[`${set}_score`]);
  const plain =
    task === "regression" ? `its typical error (RMSE) is ${of(member)}` : `it is right ${of(member)} of the time`;
  const own = isPlain ? plain : `its ${measureName(run)} is ${of(member)}`;
  const linear = linear_baseline ? `${of(linear_baseline)} for a linear model and ` : "";
  return `${what} On ${rows}, ${own}, against ${linear}${of(baseline)} for always answering the ${constantName(run)}.`;
}

/** Whatever `bohta status` warns of. @param {Status} status */
const caveats = ({ no_better_than_baseline, repeats, later_rows }) =>
  [
    no_better_than_baseline && "As far as these rows can show, it is no better than the baseline.",
    repeats && `${count(repeats.repeated_rows)} test rows repeat a training row, which flatters the score.`,
    later_rows && "The rows seem to change with time, so this random split may flatter.",
  ].filter(Boolean);

/** @param {Run} run */
function figures(run) {
  const { front, chosen, baseline, linear_baseline, task, target } = run.status;
  const member = front[chosen];
  const size = tile("Size", count(member.parameters), `parameters, ${shapeName(member)}`);
  const set = heldOutSet(run);
  if (!set) return [size];
  const title = set === "test" ? "Test" : "Validation";
  const measure = measureName(run);
  const score = (/** @type {Scores} */ scores) => measured(run, scores[`${set}_score`]);
  const interval = set === "test" && member.test_interval;
  const sureness = interval ? `95% interval ${measured(run, interval.low)} to ${measured(run, interval.high)}` : "";
  const plain = plainly(run, member);
  const [plainName, unit] =
    task === "regression" ? ["RMSE", `in the units of ${target}`] : ["accuracy", "rows answered rightly"];
  return [
    tile(`${title} ${measure}`, score(member), sureness, "lead"),
    plain !== null && plainName !== measure && tile(`${title} ${plainName}`, plain, unit),
    linear_baseline && tile("Linear model", score(linear_baseline), `${measure} on the same rows`),
    tile(`Always the ${constantName(run)}`, score(baseline), `${measure} on the same rows`),
    size,
  ];
}

export function headline() {
  const heading = html("h2");
  const age = html("span", { id: "age", class: "about" });
  const lede = html("p", { class: "lede" });
  const warning = html("p", { class: "banner" });
  const tiles = html("dl", { class: "tiles" });
  const hasChanged = changeDetector();
  const element = html(
    "div",
    { id: "result" },
    html("header", { class: "section" }, heading, age),
    lede,
    warning,
    tiles,
  );
  return {
    element,
    /** @param {Run} run */
    update(run) {
      const { status } = run;
      const isFinal = status.state === "finished";
      const ago = isRunning() ? `, ${duration(Math.ceil(status.model_age_seconds ?? 0))} ago` : "";
      fill(age, !isFinal && `As saved at generation ${count(status.generations)}${ago}`);
      if (!hasChanged(run.identity, status.state, status.generations)) return;
      element.dataset.generation = String(status.generations);
      fill(heading, isFinal ? "The result" : "The result so far");
      fill(lede, story(run));
      fill(warning, caveats(status).join(" ")).hidden = !warning.textContent;
      fill(tiles, ...figures(run));
    },
  };
}
