// Loss against size for the whole population, with the front that the run would save.

import { card } from "bohta/charts/card";
import { label, lineSample, plot } from "bohta/charts/plot";
import { makerLooks, marker } from "bohta/colours";
import { changeDetector, fill, svg } from "bohta/dom";
import { count, counted, figure } from "bohta/format";
import { walkable } from "bohta/panels/front";
import { frontOfFrame, isFrontStale, population, select, state } from "bohta/state";
import { breedsRecipes, idOf, isSame, lossName, makerName, networkName, sizeName } from "bohta/words";

/** @typedef {import("bohta/state").Pick} Pick */

/** Those with a finite loss, from small to large. */
const sortedDots = () =>
  (population() ?? []).filter((dot) => dot[3] !== null).sort((a, b) => a[4] - b[4] || Number(a[3]) - Number(b[3]));

/** @type {(run: Run, width: number, height: number) => SVGSVGElement} */
function scatter(run, width, height) {
  const dots = sortedDots();
  const looks = makerLooks(run);
  const front = frontOfFrame();
  const shown = state.member;
  // A member's size may be in bytes or columns, and a recipe's is that of one of its networks.
  const saved = (breedsRecipes(run) ? [] : (front?.members ?? [])).map(({ id, objectives }, place) => ({
    id,
    place,
    ...objectives,
  }));
  const points = [...dots.map((dot) => ({ size: dot[4], loss: dot[3] })), ...saved];
  const makers = [...looks.keys()].filter((maker) => maker > 0 || dots.some((dot) => dot[1] === 0));
  /** @type {import("bohta/charts/plot").Key[]} */
  const keys = makers.map((maker) => [makerName(run, maker), marker(looks[maker], [0, 0])]);
  keys.push(["non-dominated", lineSample({ class: "staircase" })]);
  if (saved.length) keys.push([front?.is_final ? "result" : "would be saved", svg("circle", { class: "ring", r: 5 })]);
  const { root, x, y, right, top } = plot({
    width,
    height,
    keys,
    x: {
      values: points.map((point) => point.size),
      label: `Size (${sizeName(run)})`,
      whole: true,
      log: run.eras[0].size === "parameters",
    },
    y: { values: points.map((point) => point.loss ?? Number.NaN), label: `Loss (${lossName(run)})`, log: "auto" },
  });
  /** @type {(size: number, loss: number | null) => [number, number]} */
  const at = (size, loss) => [x.at(size), y.at(Number(loss))];

  const leaders = dots.filter((dot) => dot[5]).map((dot) => at(dot[4], dot[3]));
  if (leaders.length) {
    const d = `M${leaders[0][0]} ${top}${leaders.map(([x, y]) => `H${x}V${y}`).join("")}H${right}`;
    root.append(svg("path", { class: "dominated", d: `${d}V${top}z` }), svg("path", { class: "staircase", d }));
  }
  /** @type {(pick: Pick, point: { size: number, loss: number | null }, words: string) => import("bohta/dom").Attributes} */
  const target = (pick, { size, loss }, words) => ({
    "data-tip": `${words}\nloss ${figure(loss)}\n${count(size)} ${sizeName(run)}`,
    onclick: () => select(pick),
  });
  for (const member of saved) {
    const [cx, cy] = at(member.size, member.loss);
    const origin = dots.find((dot) => isSame(idOf(dot), member.id) && dot[4] === member.size);
    if (origin) root.append(svg("path", { class: "tether", d: `M${cx} ${cy}V${y.at(Number(origin[3]))}` }));
  }
  for (const dot of [...dots].sort((a, b) => Number(a[5]) - Number(b[5]))) {
    const id = idOf(dot);
    const [, maker, , loss, size, leads] = dot;
    const name = networkName(run, id);
    const attributes = {
      class: leads ? "dot leads" : "dot",
      "data-network": name,
      ...target({ id, place: null }, { size, loss }, name),
    };
    root.append(marker(looks[maker], at(size, loss), leads ? 1.25 : 1, attributes));
  }
  // Rings lie on top, so that a click inside one picks its member and not the network that it came from.
  for (const { id, place, size, loss } of saved) {
    const [cx, cy] = at(size, loss);
    const attributes = target({ id, place }, { size, loss }, `Member ${place}, on all training rows`);
    root.append(svg("circle", { class: "ring", cx, cy, r: 8.5, "data-member": place, ...attributes }));
  }
  // A converged population is many copies of a few networks, which would pass for a small one.
  const spots = dots.map((dot) => at(dot[4], dot[3]));
  const cells = spots.map(([x, y]) => `${Math.round(x / 8)} ${Math.round(y / 8)}`);
  let labelled = [-99, -99];
  for (const [place, [x, y]] of spots.entries()) {
    const copies = cells.filter((cell) => cell === cells[place]).length;
    if (copies < 3 || (x - labelled[0] < 26 && Math.abs(y - labelled[1]) < 14)) continue;
    root.append(label(`×${copies}`, [x + 9, y - 11], "start", { class: "small" }));
    labelled = [x, y];
  }
  const dot = dots.find((dot) => isSame(idOf(dot), shown?.id));
  const picked = shown?.place === null ? dot && { size: dot[4], loss: dot[3] } : saved[shown?.place ?? -1];
  if (picked && (breedsRecipes(run) || shown?.generation === front?.generation)) {
    const [cx, cy] = at(picked.size, picked.loss);
    root.append(svg("circle", { class: "picked unsaved", cx, cy, r: 12 }));
  }
  return root;
}

export function populationPanel() {
  const panel = card({ name: "population", title: "The population", columns: 6, height: 340 });
  const hasChanged = changeDetector();
  const picks = () => sortedDots().map((dot) => ({ id: idOf(dot), place: null }));
  walkable(panel.body, picks, (pick) => isSame(pick.id, state.member?.id));
  return {
    element: panel.element,
    /** @param {Run} run */
    update(run) {
      const { frame, front, member } = state;
      const dots = population();
      if (!hasChanged(frame, front, member, state.frontTrouble)) return;
      if (!frame) return panel.say("");
      panel.dateAt(frame.step.counts.generations);
      const failed = dots?.filter((dot) => dot[3] === null).length;
      const scored = breedsRecipes(run)
        ? "a recipe, scored out of fold"
        : `a network, scored on ${counted(frame.step.subset_rows, "row")}`;
      fill(
        panel.about,
        `Each mark is ${scored}. Lower left is better.`,
        failed ? ` ${count(failed)} had no finite loss.` : "",
      );
      if (!dots)
        return panel.say(
          `The journal no longer holds this population. ${isFrontStale() ? "Recomputing it…" : state.frontTrouble}`,
        );
      panel.show(
        (width, height) => scatter(run, width, height),
        () => [
          ["network", "sub_algorithm", "loss", "size", "non_dominated"],
          ...dots.map((dot) => [networkName(run, idOf(dot)), makerName(run, dot[1]), ...dot.slice(3)]),
        ],
      );
    },
  };
}
