// A card that shows some part of the result, which arrives a moment after the run's own figures.

import { card } from "bohta/charts/card";
import { changeDetector, fill } from "bohta/dom";
import { state } from "bohta/state";

export const ALL_SEEN = "The model has trained on every row, and figures on those would flatter it.";

/** `show` gives the words for a result that lacks its part. @type {(look: import("bohta/charts/card").Look, show: (run: Run, result: Result) => string | undefined) => ReturnType<typeof card> & { update(run: Run, ...inputs: unknown[]): void }} */
export function resultCard(look, show) {
  const panel = card(look);
  const hasChanged = changeDetector();
  return {
    ...panel,
    update(run, ...inputs) {
      const { result } = state;
      panel.body.classList.toggle("stale", Boolean(result) && result?.generation !== run.status.generations);
      if (!hasChanged(result, ...inputs)) return;
      panel.dateAt(result?.generation);
      const words = result ? result.trouble || show(run, result) : "Working it out…";
      if (!words) return;
      fill(panel.about);
      panel.say(words);
    },
  };
}
