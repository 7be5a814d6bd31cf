// Loss against size for the whole population, and the table of the front that the run would save.

import { card } from "bohta/charts/card";
import { label, lineSample, plot } from "bohta/charts/plot";
import { makerLooks, marker } from "bohta/colours";
import { changeDetector, fill, html, row, svg, table } from "bohta/dom";
import { count, counted, figure, score } from "bohta/format";
import { frontOfFrame, isFrontStale, isLive, population, select, state } from "bohta/state";
import { idOf, isSame, layersName, lossName, makerName, measureName, networkName, sizeName } from "bohta/words";

/** @typedef {import("bohta/state").Pick} Pick */

/** Lets ↑ and ↓ move the selection. @type {(element: HTMLElement, picks: () => Pick[], isShown: (pick: Pick) => boolean) => void} */
function walkable(element, picks, isShown) {
  element.tabIndex = 0;
  element.addEventListener("keydown", (event) => {
    const [way, all] = [{ ArrowUp: -1, ArrowDown: 1 }[event.key], picks()];
    if (!way || !all.length) return;
    event.preventDefault();
    select(all[Math.max(0, Math.min(all.length - 1, all.findIndex(isShown) + way))]);
  });
}

/** Those with a finite loss, from small to large. */
const sortedDots = () =>
  (population() ?? []).filter((dot) => dot[3] !== null).sort((a, b) => a[4] - b[4] || Number(a[3]) - Number(b[3]));

/** @type {(run: Run, width: number, height: number) => SVGSVGElement} */
function scatter(run, width, height) {
  const [dots, looks, front, shown] = [sortedDots(), makerLooks(run), frontOfFrame(), state.member];
  const saved = (front?.members ?? []).map(({ id, objectives }, place) => ({ id, place, ...objectives }));
  const points = [...dots.map((dot) => ({ size: dot[4], loss: dot[3] })), ...saved];
  const makers = [...looks.keys()].filter((maker) => maker > 0 || dots.some((dot) => dot[1] === 0));
  /** @type {import("bohta/charts/plot").Key[]} */
  const keys = makers.map((maker) => [makerName(run, maker), marker(looks[maker], [0, 0])]);
  keys.push(["front", lineSample({ class: "staircase" })]);
  if (front) keys.push([front.is_final ? "result" : "would be saved", svg("circle", { class: "ring", r: 5 })]);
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
    const words = `Member ${member.place}, on all training rows`;
    const origin = dots.find((dot) => isSame(idOf(dot), member.id) && dot[4] === member.size);
    if (origin) root.append(svg("path", { class: "tether", d: `M${cx} ${cy}V${y.at(Number(origin[3]))}` }));
    root.append(svg("circle", { class: "ring", cx, cy, r: 8.5, ...target(member, member, words) }));
  }
  for (const dot of [...dots].sort((a, b) => Number(a[5]) - Number(b[5]))) {
    const [id, [, maker, , loss, size, leads]] = [idOf(dot), dot];
    const name = networkName(run, id);
    const attributes = {
      class: leads ? "dot leads" : "dot",
      "data-network": name,
      ...target({ id, place: null }, { size, loss }, name),
    };
    root.append(marker(looks[maker], at(size, loss), leads ? 1.25 : 1, attributes));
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
  const picked = saved[shown?.place ?? -1] ?? (dot && { size: dot[4], loss: dot[3] });
  if (picked && front && shown?.generation === front.generation) {
    const [cx, cy] = at(picked.size, picked.loss);
    root.append(svg("circle", { class: "picked unsaved", cx, cy, r: 12 }));
  }
  return root;
}

export function populationPanel() {
  const [panel, hasChanged] = [
    card({ name: "population", title: "Loss against size", columns: 7, height: 340 }),
    changeDetector(),
  ];
  const picks = () => sortedDots().map((dot) => ({ id: idOf(dot), place: null }));
  walkable(panel.body, picks, (pick) => isSame(pick.id, state.member?.id));
  return {
    element: panel.element,
    /** @param {Run} run */
    update(run) {
      const [{ frame, front, member }, dots] = [state, population()];
      if (!frame || !hasChanged(frame, front, member, state.frontTrouble)) return;
      const failed = dots?.filter((dot) => dot[3] === null).length;
      const scored = `Each mark is a network, scored on ${counted(frame.step.subset_rows, "row")}. Lower left is better.`;
      fill(panel.about, scored, failed ? ` ${count(failed)} had no finite loss.` : "");
      const wait = isLive() ? "Pause to recompute it." : state.frontTrouble || "Recomputing it…";
      if (!dots) return panel.say(`The journal no longer holds this population. ${wait}`);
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

/** @type {(run: Run, front: Front) => HTMLElement} */
function frontTable(run, { members, chosen, best, baseline, generation }) {
  const sets = /** @type {const} */ (["validation", "test"]).filter((set) => baseline[`${set}_score`] !== null);
  const scores = (/** @type {Scores} */ of) => sets.map((set) => score(of[`${set}_score`]));
  const rows = members.map((member, place) => {
    const badges = [place === chosen && "chosen", place === best && "best"];
    const name = html(
      "span",
      {},
      html("button", { "aria-label": `Member ${place}` }, place),
      ...badges.map((badge) => badge && html("span", { class: `badge ${badge}` }, badge)),
    );
    const isPicked = state.member?.place === place && state.member.generation === generation;
    const attributes = { class: "pickable", "aria-current": isPicked, onclick: () => select({ id: member.id, place }) };
    return row(
      [
        name,
        layersName(member.widths) + ((member.averaged ?? 1) > 1 ? ` (mean of ${member.averaged})` : ""),
        count(member.parameters),
        ...scores(member),
      ],
      attributes,
    );
  });
  const constant = run.status.task === "regression" ? "the mean" : "commonest class";
  const titles = sets.map((set) => `${set === "test" ? "Test" : "Valid."} ${measureName(run)}`);
  return table(
    ["Member", "Layers", "Params", ...titles],
    [...rows, row([constant, "", "", ...scores(baseline)], { class: "muted" })],
  );
}

function frontStory() {
  const { front, reached, generation } = state;
  if (state.frontTrouble) return "";
  if (isFrontStale())
    return `Recomputing generation ${count(generation)}${reached === null ? "" : `, now at ${count(reached)}`}…`;
  if (!state.isConnected && !front?.is_final) return front && `As of generation ${count(front.generation)}.`;
  if (isLive())
    return front && `As last saved, at generation ${count(front.generation)}. Pause to see the present one.`;
  return front?.is_final
    ? "The run's result. Chosen is the one to use."
    : "What the run would save here, before any final polish.";
}

export function frontPanel() {
  const [panel, hasChanged] = [
    card({ name: "front", title: "The front on all training rows", columns: 5, height: 340 }),
    changeDetector(),
  ];
  const picks = () => state.front?.members.map(({ id }, place) => ({ id, place })) ?? [];
  walkable(panel.body, picks, (pick) => pick.place === state.member?.place);
  // The table is built anew on each pick, which would take the focus with it.
  panel.body.addEventListener("click", () => panel.body.focus({ preventScroll: true }));
  return {
    element: panel.element,
    /** @param {Run} run */
    update(run) {
      const { front, member, frontTrouble } = state;
      fill(panel.about, frontStory());
      panel.body.classList.toggle("stale", isFrontStale() && Boolean(front));
      if (!hasChanged(front, member, frontTrouble)) return;
      if (!front) return panel.say(frontTrouble || "The networks are on their way.");
      const keys = /** @type {const} */ ([
        "parameters",
        "validation_score",
        "test_score",
        "validation_mse",
        "test_mse",
      ]);
      panel.show(
        () => frontTable(run, front),
        () => [
          ["member", "hidden_layers", "training_loss", ...keys],
          ...front.members.map((of, place) => [
            place,
            of.widths.join(" "),
            of.objectives.loss,
            ...keys.map((key) => of[key]),
          ]),
        ],
      );
      const picked = panel.body.querySelector("[aria-current]");
      if (picked instanceof HTMLElement) {
        const { scrollTop, clientHeight } = panel.body;
        panel.body.scrollTop = Math.min(
          picked.offsetTop - 34,
          Math.max(scrollTop, picked.offsetTop + 34 - clientHeight),
        );
      }
    },
  };
}
