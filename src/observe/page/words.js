// What the page calls the things of a run. They match what the command line prints.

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

/** @param {Run} run */
export const sizeName = (run) => (run.eras[0].size === "neurons" ? "hidden neurons" : "parameters");

/** @param {number[]} widths */
export const layersName = (widths) => widths.join("-") || "none";
