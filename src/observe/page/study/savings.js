// What continuation saved, beside what eq. 5 of its paper predicts.

import { card } from "bohta/charts/card";
import { lines } from "bohta/charts/lines";
import { looks, marker } from "bohta/colours";
import { fill, svg } from "bohta/dom";
import { percent } from "bohta/format";

const KINDS = /** @type {const} */ ([
  ["predicted", "predicted for an evaluation"],
  ["per_evaluation", "an evaluation's rows"],
  ["work", "a run's rows"],
  ["time", "a run's time"],
]);

/** @type {(savings: Saving[], width: number, height: number) => SVGSVGElement} */
function chart(savings, width, height) {
  const styles = looks(KINDS.map(([kind]) => kind));
  const values = [0, ...savings.flatMap((saving) => KINDS.map(([kind]) => saving[kind] ?? 0))];
  const { root, x, y, thickness } = lines({
    width,
    height,
    names: savings.map((saving) => `${saving.dataset}, ${saving.method}`),
    axis: { values, label: "share saved", format: percent },
    keys: KINDS.map(([, name], place) => [name, marker(styles[place], [0, 0])]),
  });
  for (const [line, saving] of savings.entries()) {
    root.append(svg("path", { class: "axis", d: `M${x.at(0)} ${y(line) - thickness / 2}v${thickness}` }));
    for (const [place, [kind, name]] of KINDS.entries()) {
      const share = saving[kind];
      if (share === null) continue;
      const against = saving.against ? `\nruns are measured against ${saving.against}` : "";
      // Each kind has a height of its own, so that equal savings do not hide each other.
      const offset = ((place - (KINDS.length - 1) / 2) * thickness) / 3;
      root.append(
        marker(styles[place], [x.at(share), y(line) + offset], 0.9, {
          "data-tip": `${name} ${percent(share)}${against}`,
          "data-kind": kind,
        }),
      );
    }
  }
  return root;
}

export function savingsPanel() {
  const panel = card({ name: "savings", title: "Saved by continuation", columns: 6, height: 340, grows: true });
  fill(panel.about, "Cheaper evaluations save nothing if a run spends the difference on more of them.");
  return {
    element: panel.element,
    /** @param {StudyView} view */
    update({ study, table }) {
      const savings = study.savings.filter((saving) => table < 0 || saving.dataset === study.tables[table]);
      if (!savings.length) return panel.say("No finished run here has used continuation.");
      panel.show(
        (width, height) => chart(savings, width, height),
        () => [
          ["dataset", "method", "against", "predicted", "work", "time", "per_evaluation"],
          ...savings.map((of) => [
            of.dataset,
            of.method,
            of.against,
            of.predicted,
            of.work,
            of.time,
            of.per_evaluation,
          ]),
        ],
      );
    },
  };
}
