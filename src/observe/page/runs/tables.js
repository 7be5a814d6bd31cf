// The tables of `bohta compare RUN RUN...`.

import { card } from "bohta/charts/card";
import { swatch } from "bohta/colours";
import { fill, html, row, table } from "bohta/dom";
import { count, duration, figure } from "bohta/format";
import { groupsOf } from "bohta/runs/groups";
import { measured, measureName } from "bohta/words";

export function runsPanel() {
  const panel = card({ name: "runs", title: "Runs", columns: 12 });
  return {
    element: panel.element,
    /** @param {RivalsView} view */
    update({ comparison, runs }) {
      const groups = groupsOf(comparison);
      fill(
        panel.about,
        "Runs with one mark differ only in their seeds. The loss is on the validation rows, or out of fold.",
      );
      const rows = () =>
        comparison.runs.map(({ name, group, origin, state, generations, seconds, best, chosen }, place) =>
          row([
            html("span", {}, swatch(groups[group].look), name),
            figure(best.validation_loss),
            measured(runs[place], best.test_score),
            measured(runs[place], chosen.test_score),
            count(chosen.parameters),
            count(generations),
            duration(seconds),
            origin ? `${origin.parent} at ${count(origin.at)}` : "–",
            state,
          ]),
        );
      const test = `test ${measureName(runs[0])}`;
      const titles = [
        "Run",
        "Best: loss",
        `Best: ${test}`,
        `Chosen: ${test}`,
        "Parameters",
        "Generations",
        "Time",
        "Fork of",
        "State",
      ];
      panel.show(
        () => table(titles, rows()),
        () => [
          "run group seed parent at generations seconds best_validation_loss best_test_score chosen_test_score chosen_parameters".split(
            " ",
          ),
          ...comparison.runs.map(({ name, group, seed, origin, generations, seconds, best, chosen }) => [
            ...[name, group + 1, seed, origin?.parent, origin?.at, generations, seconds],
            ...[best.validation_loss, best.test_score, chosen.test_score, chosen.parameters],
          ]),
        ],
      );
    },
  };
}

export function settingsPanel() {
  const panel = card({ name: "settings", title: "Settings that differ", columns: 12 });
  return {
    element: panel.element,
    /** @param {RivalsView} view */
    update({ comparison: { runs, settings } }) {
      if (!settings.length) return panel.say("These runs have the same settings.");
      const titles = ["Setting", ...runs.map((run) => run.name)];
      /** @type {(value: string | null, first: string | null) => HTMLElement} */
      const cell = (value, first) =>
        html("span", { class: value === first ? "setting muted" : "setting", "data-tip": value }, value ?? "–");
      panel.show(
        () =>
          table(
            titles,
            settings.map(({ key, values }) => row([key, ...values.map((value) => cell(value, values[0]))])),
          ),
        () => [titles, ...settings.map(({ key, values }) => [key, ...values])],
      );
    },
  };
}

export function replicatesPanel() {
  const panel = card({ name: "replicates", title: "Difference or luck?", columns: 12 });
  return {
    element: panel.element,
    /** @param {RivalsView} view */
    update({ comparison, runs }) {
      const groups = groupsOf(comparison);
      const hasReplicates = groups.some((group) => group.runs.length > 1);
      fill(
        panel.about,
        hasReplicates && "Of each run's best member, against the first group. A p above 0.05 may well be luck.",
      );
      if (!hasReplicates) return panel.say("That takes several runs of each setting, which bohta fork --seed makes.");
      const measures = /** @type {const} */ ([
        ["validation_loss", "Loss"],
        ["test_score", `Test ${measureName(runs[0])}`],
      ]);
      const samples = measures.flatMap(([key, measure]) =>
        groups.flatMap((group) => (group[key] ? [{ ...group[key], measure, group }] : [])),
      );
      const testOf = (/** @type {Sample} */ { p, is_paired }) =>
        p === null ? "" : is_paired ? "paired t" : "Welch's t";
      const rows = () =>
        samples.map((of) =>
          row([
            html("span", {}, swatch(of.group.look), of.group.name),
            of.measure,
            of.count,
            ...[of.mean, of.deviation, of.difference, of.p].map(figure),
            testOf(of),
          ]),
        );
      panel.show(
        () => table(["Group", "Measure", "Runs", "Mean", "SD", "Difference", "p", "Test"], rows()),
        () => [
          ["group", "measure", "runs", "mean", "sd", "difference", "p", "test"],
          ...samples.map((of) => [
            of.group.name,
            of.measure,
            of.count,
            of.mean,
            of.deviation,
            of.difference,
            of.p,
            testOf(of),
          ]),
        ],
      );
    },
  };
}
