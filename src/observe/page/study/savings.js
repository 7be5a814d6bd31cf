// What continuation saved, against what eq. 5 of its paper predicts.

import { card } from "bohta/charts/card";
import { plot, through } from "bohta/charts/plot";
import { looks, marker } from "bohta/colours";
import { fill, svg } from "bohta/dom";
import { percent } from "bohta/format";

const KINDS = /** @type {const} */ (["time", "work"]);

export function savingsPanel() {
  const panel = card({ name: "savings", title: "Saved by continuation", columns: 6, height: 340 });
  fill(panel.about, "One pair of marks for each table and method. On the line, the prediction is right.");
  return {
    element: panel.element,
    /** @param {StudyView} view */
    update({ study }) {
      const savings = study.savings.filter((saving) => saving.predicted != null);
      if (!savings.length) return panel.say("No run has used continuation with fixed stages.");
      const values = [0, ...savings.flatMap((saving) => [saving.predicted ?? 0, saving.work, saving.time ?? 0])];
      const [styles, ends] = [looks([...KINDS]), [Math.min(...values), Math.max(...values)]];
      const draw = (/** @type {number} */ width, /** @type {number} */ height) => {
        /** @type {import("bohta/charts/plot").Key[]} */
        const keys = KINDS.map((kind, place) => [kind, marker(styles[place], [0, 0])]);
        const axis = (/** @type {string} */ label) => ({ values, label, format: percent });
        const { root, x, y } = plot({ width, height, keys, x: axis("predicted saving"), y: axis("measured saving") });
        root.append(svg("path", { class: "milestone", d: through(ends.map((end) => [x.at(end), y.at(end)])) }));
        for (const saving of savings) {
          for (const [place, kind] of KINDS.entries()) {
            const measured = saving[kind];
            const tip = `${saving.method} on ${saving.dataset}\n${percent(measured)} of the ${kind}, ${percent(saving.predicted)} predicted`;
            if (measured != null)
              root.append(
                marker(styles[place], [x.at(saving.predicted ?? 0), y.at(measured)], 1, {
                  "data-tip": tip,
                  "data-kind": kind,
                }),
              );
          }
        }
        return root;
      };
      panel.show(draw, () => [
        ["dataset", "method", "against", "predicted", "work", "time"],
        ...savings.map((of) => [of.dataset, of.method, of.against, of.predicted, of.work, of.time]),
      ]);
    },
  };
}
