// The table of the front at the slider's generation, or as it was last saved before that.

import { card } from "bohta/charts/card";
import { changeDetector, fill, html, row, table } from "bohta/dom";
import { count } from "bohta/format";
import { isFrontStale, select, state } from "bohta/state";
import { constantName, measured, measureName, rootOf, shapeName } from "bohta/words";

/** @typedef {import("bohta/state").Pick} Pick */

/** Lets ↑ and ↓ move the selection. @type {(element: HTMLElement, picks: () => Pick[], isShown: (pick: Pick) => boolean) => void} */
export function walkable(element, picks, isShown) {
  element.tabIndex = 0;
  element.addEventListener("keydown", (event) => {
    const way = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const all = picks();
    if (!way || !all.length) return;
    event.preventDefault();
    select(all[Math.max(0, Math.min(all.length - 1, all.findIndex(isShown) + way))]);
  });
}

/** @type {(front: { members: Member[], chosen: number, best: number, generation: number }) => import("bohta/charts/save").Rows} */
export const frontRows = ({ members, chosen, best, generation }) => [
  "member hidden_layers training_loss parameters validation_score test_score validation_mse test_mse test_rmse role generation".split(
    " ",
  ),
  ...members.map((of, place) => [
    place,
    of.widths.join(" "),
    of.objectives.loss,
    of.parameters,
    of.validation_score,
    of.test_score,
    of.validation_mse,
    of.test_mse,
    rootOf(of.test_mse),
    [place === chosen && "chosen", place === best && "best"].filter(Boolean).join(" and "),
    generation,
  ]),
];

/** @type {(run: Run, front: Front) => HTMLElement} */
function frontTable(run, { members, chosen, best, baseline, linear_baseline, generation }) {
  const sets = /** @type {const} */ (["test", "validation"]).filter((set) => baseline[`${set}_score`] !== null);
  const scores = (/** @type {Scores} */ of) => sets.map((set) => measured(run, of[`${set}_score`]));
  const picked = state.member?.generation === generation ? state.member.place : null;
  const rows = members.map((member, place) => {
    const badges = [place === chosen && "chosen", place === best && "best"];
    const name = html(
      "span",
      {},
      html("button", { "aria-label": `Member ${place}` }, place),
      ...badges.map((badge) => badge && html("span", { class: `badge ${badge}` }, badge)),
    );
    return row([name, ...scores(member), count(member.parameters), shapeName(member)], {
      class: "pickable",
      "aria-current": place === picked,
      "data-kept-in-view": place === (picked ?? chosen),
      onclick: () => select({ id: member.id, place }),
    });
  });
  /** @type {(name: string, of: Scores) => HTMLTableRowElement} */
  const baselineRow = (name, of) => row(["baseline", ...scores(of), "", name], { class: "muted" });
  if (linear_baseline) rows.push(baselineRow("linear model", linear_baseline));
  const titles = sets.map((set) => `${set === "test" ? "Test" : "Valid."} ${measureName(run)}`);
  return table(["Member", ...titles, "Parameters", "Shape"], [...rows, baselineRow(constantName(run), baseline)]);
}

/** @param {Front} front */
function frontStory(front) {
  const { reached, generation } = state;
  const saved = `As it was at generation ${count(front.generation)}.`;
  if (isFrontStale())
    return `${saved} Recomputing ${count(generation)}${reached === null ? "" : `, now at ${count(reached)}`}…`;
  if (front.generation !== generation)
    return `As last saved, at generation ${count(front.generation)}. ${state.frontTrouble}`;
  return front.is_final
    ? "Where the run stopped. Chosen is the one to use."
    : "What the run would save here, before any final polish.";
}

export function frontPanel() {
  const panel = card({ name: "front", title: "The front", columns: 6, height: 340 });
  const hasChanged = changeDetector();
  const picks = () => state.front?.members.map(({ id }, place) => ({ id, place })) ?? [];
  walkable(panel.body, picks, (pick) => pick.place === state.member?.place);
  return {
    element: panel.element,
    /** @param {Run} run */
    update(run) {
      const { front, member, frontTrouble } = state;
      fill(panel.about, front && frontStory(front));
      if (!hasChanged(front, member, frontTrouble)) return;
      panel.dateAt(front?.generation);
      if (!front) return panel.say(frontTrouble || "No front is at hand for this generation.");
      panel.show(
        () => frontTable(run, front),
        () => frontRows(front),
      );
    },
  };
}
