// How the sub-algorithms of one method shared the offspring (thesis §8.4).

import { card } from "bohta/charts/card";
import { lines } from "bohta/charts/lines";
import { plot, through } from "bohta/charts/plot";
import { looks, marker } from "bohta/colours";
import { fill, svg } from "bohta/dom";
import { percent, sum } from "bohta/format";

/** The tables on which the method's sub-algorithms competed, and a look for each of those. @param {StudyView} view */
function contests({ study, method }) {
  const all = study.tables.map((name, place) => ({ name, place, members: study.cells[place][method].members }));
  const tables = all.filter((table) => table.members.length);
  const names = [...new Set(tables.flatMap((table) => table.members.map((member) => member.name)))];
  const styles = looks(names);
  /** @type {import("bohta/charts/plot").Key[]} */
  const keys = names.map((name, member) => [name, marker(styles[member], [0, 0])]);
  return { tables, names, styles, keys };
}

/** @param {StudyView} view */
const alone = ({ study, method, hasRuns }) =>
  hasRuns ? `No sub-algorithms have competed in ${study.methods[method]}.` : "No runs yet.";

export function sharesPanel() {
  const panel = card({ name: "shares", title: "Shares over time", columns: 6, height: 340 });
  return {
    element: panel.element,
    /** @param {StudyView} view */
    update(view) {
      const { tables, names, styles, keys } = contests(view);
      const members = tables
        .filter(({ place }) => view.table < 0 || place === view.table)
        .flatMap((table) => table.members);
      fill(panel.about, `The mean over the runs of ${view.study.methods[view.method]}, each stretched to one length.`);
      if (!members.length) return panel.say(alone(view));
      const times = members[0].shares.map((_, phase, all) => (phase + 0.5) / all.length);
      const curves = names.map((name) => {
        const own = members.filter((member) => member.name === name);
        return times.map((_, phase) => sum(own.map((member) => member.shares[phase])) / own.length || 0);
      });
      const draw = (/** @type {number} */ width, /** @type {number} */ height) => {
        const time = { values: [0, 1], label: "part of the run", exact: true, format: percent };
        const share = {
          values: [0, 1.1 * Math.max(...curves.flat())],
          label: "share of the offspring",
          exact: true,
          format: percent,
        };
        const { root, x, y } = plot({ width, height, keys, x: time, y: share });
        for (const [member, curve] of curves.entries()) {
          /** @type {[number, number][]} */
          const points = curve.map((share, phase) => [x.at(times[phase]), y.at(share)]);
          root.append(
            svg("path", { class: "line", stroke: styles[member].colour, d: through(points) }),
            ...points.map((at, phase) =>
              marker(styles[member], at, 0.9, { "data-tip": `${names[member]}\n${percent(curve[phase])}` }),
            ),
          );
        }
        return root;
      };
      panel.show(draw, () => [
        ["time", ...names],
        ...times.map((time, phase) => [time, ...curves.map((curve) => curve[phase])]),
      ]);
    },
  };
}

export function superiorityPanel() {
  const panel = card({ name: "superiority", title: "Superiority", columns: 6, height: 340, grows: true });
  return {
    element: panel.element,
    /** @param {StudyView} view */
    update(view) {
      const { tables, names, styles, keys } = contests(view);
      fill(panel.about, `How often each sub-algorithm of ${view.study.methods[view.method]} bred the most.`);
      if (!tables.length) return panel.say(alone(view));
      const draw = (/** @type {number} */ width, /** @type {number} */ height) => {
        const axis = { values: [0, 1], label: "share of the generations", exact: true, format: percent };
        const { root, x, y, thickness } = lines({
          width,
          height,
          names: tables.map((table) => table.name),
          axis,
          keys,
        });
        for (const [line, table] of tables.entries()) {
          let before = 0;
          for (const { name, superiority } of table.members) {
            const from = x.at(before);
            const to = x.at(before + superiority);
            const shape = { x: from, y: y(line) - thickness / 2, width: Math.max(0, to - from - 1), height: thickness };
            root.append(
              svg("rect", {
                ...shape,
                fill: styles[names.indexOf(name)].colour,
                "data-tip": `${name} on ${table.name}\n${percent(superiority)}`,
              }),
            );
            before += superiority;
          }
        }
        return root;
      };
      panel.show(draw, () => [
        ["dataset", "sub_algorithm", "superiority"],
        ...tables.flatMap((table) => table.members.map((member) => [table.name, member.name, member.superiority])),
      ]);
    },
  };
}
