// What the page calls the things of a run. They match what the command line prints.

import { figure, score } from "bohta/format";

/** @param {Run} run */
export const breedsRecipes = (run) => run.status.out_of_fold;

/** @type {(run: Run, maker: number) => string} */
export const makerName = (run, maker) => run.roster[maker - 1] ?? "coordinator";

/** @type {(run: Run, id: Id) => string} */
export const networkName = (run, id) => `${id.generation}/${makerName(run, id.maker)}/${id.slot}`;

/** @type {(dot: Dot) => Id} */
export const idOf = ([generation, maker, slot]) => ({ generation, maker, slot });

/** @type {(a: Id, b: Id | undefined) => boolean} */
export const isSame = (a, b) => a.generation === b?.generation && a.maker === b.maker && a.slot === b.slot;

const METRICS = {
  "macro-f1": "F1",
  accuracy: "accuracy",
  auc: "AUC",
  "average-precision": "AP",
  "log-loss": "log loss",
  r2: "R²",
  rmse: "RMSE",
  mae: "MAE",
};

/** @param {Run} run */
export const measureName = ({ status }) => METRICS[status.metric ?? (status.task === "regression" ? "r2" : "macro-f1")];

/** @param {Run} run */
export function lossName(run) {
  if (run.status.task === "regression") return "scaled MSE";
  return run.eras[0].loss === "mae-over-f1" ? "MAE ÷ F1" : run.eras[0].loss;
}

/** A score in the run's metric. An error in the target's units may have any size. @type {(run: Run, value: number | null | undefined) => string} */
export const measured = (run, value) => (["rmse", "mae"].includes(run.status.metric ?? "") ? figure : score)(value);

/** A mean squared error in the target's own units. @param {number | null} square */
export const rootOf = (square) => (square === null ? null : Math.sqrt(square));

/** The rows that say most about new ones. @param {Run} run */
export const heldOutSet = ({ status }) =>
  /** @type {const} */ (["test", "validation"]).find((set) => status.baseline[`${set}_score`] !== null);

/** @param {Run} run */
export const constantName = (run) => (run.status.task === "regression" ? "mean" : "commonest class");

/** @param {Run} run */
export const sizeName = (run) => (run.eras[0].size === "neurons" ? "hidden neurons" : "parameters");

/** @param {Parentage} origin */
export const originOf = ({ parent, at, changes }) =>
  `Forked from ${parent} at generation ${at}, with ${changes.join(", ") || "nothing changed"}`;

/** @param {Member} member */
export const shapeName = ({ averaged = 1, widths }) =>
  averaged > 1 ? `mean of ${averaged} networks` : layersName(widths);

/** @param {number[]} widths */
export const layersName = (widths) =>
  widths.length
    ? `${widths.length} hidden layer${widths.length > 1 ? "s" : ""} of ${widths.join(", ")}`
    : "no hidden layer";
