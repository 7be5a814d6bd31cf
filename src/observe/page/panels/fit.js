// How a network's answers compare with the targets: a confusion matrix, or residuals.

import { drawing, label, plot, shortened, textWidth } from "bohta/charts/plot";
import { svg } from "bohta/dom";
import { count, counted, figure, percent, sum } from "bohta/format";

/** @param {Confusion} fit */
const namesOf = (fit) => fit.labels.map((name) => name ?? "(others)");

/** @type {(fit: Confusion, width: number, height: number) => SVGSVGElement} */
function confusion(fit, width, height) {
  const [{ root }, names] = [drawing(width, height), namesOf(fit)];
  const longest = Math.min((names.length > 8 ? 0.2 : 0.25) * width, Math.max(...names.map(textWidth)));
  const sideIn = (/** @type {number} */ below) =>
    Math.min(84, (width - longest - 28) / names.length, (height - below) / names.length);
  const isUpright = Math.min(longest, 60) > sideIn(44) - 4;
  const below = isUpright ? longest + 30 : 44;
  const [side, whole] = [sideIn(below), sideIn(below) * names.length];
  const [left, top] = [longest + 28 + (width - longest - 28 - whole) / 2, (height - below - whole) / 2];
  const nameClass = side < 14 ? "name tiny" : "name";
  fit.counts.forEach((row, actual) => {
    const middle = (actual + 0.5) * side;
    row.forEach((rows, predicted) => {
      const [share, x, y] = [rows / (sum(row) || 1), left + predicted * side, top + actual * side];
      // Among the rarer classes a row may be right or wrong.
      const isMixed = actual === predicted && fit.labels[actual] === null;
      const kind = isMixed ? "mixed" : actual === predicted || !rows ? "right" : "wrong";
      const shade = rows ? 0.14 + 0.86 * share : 0.05;
      const tip = `${names[actual]} taken for ${names[predicted]}\n${counted(rows, "row")}, ${percent(share)} of the class`;
      const box = { x: x + 1, y: y + 1, width: side - 2, height: side - 2, rx: Math.min(5, side / 8) };
      const fits = textWidth(count(rows)) < side - 2 && side > (rows ? 15 : 30);
      const ink = `count ${shade > 0.65 ? "on-colour" : rows ? "name" : ""}`;
      const text = fits && label(count(rows), [x + side / 2, y + side / 2], "middle", { class: ink });
      root.append(svg("g", { "data-tip": tip }, svg("rect", { ...box, class: kind, "fill-opacity": shade }), text));
    });
    const turned = { class: nameClass, transform: `translate(${left + middle} ${top + whole + 6}) rotate(-90)` };
    root.append(
      label(shortened(names[actual], longest), [left - 7, top + middle], "end", { class: nameClass }),
      isUpright
        ? label(shortened(names[actual], longest), [0, 0], "end", turned)
        : label(shortened(names[actual], side - 4), [left + middle, top + whole + 13], "middle", { class: nameClass }),
    );
  });
  root.append(
    label("Predicted", [left + whole / 2, top + whole + below - 9], "middle", { class: "title" }),
    label("Actual", [0, 0], "middle", {
      class: "title",
      transform: `translate(${left - longest - 20} ${top + whole / 2}) rotate(-90)`,
    }),
  );
  return root;
}

/** @type {(fit: Residuals, target: string, width: number, height: number) => SVGSVGElement} */
function residuals(fit, target, width, height) {
  const points = fit.points.flatMap(([predicted, actual]) => (predicted === null ? [] : [{ predicted, actual }]));
  const widest = Math.max(0, ...points.map(({ predicted, actual }) => Math.abs(actual - predicted)));
  const { root, x, y, left, right } = plot({
    width,
    height,
    x: { values: points.map((point) => point.predicted), label: `Predicted ${target}` },
    y: { values: [-widest, widest], label: "Actual − predicted" },
  });
  root.append(svg("path", { class: "axis", d: `M${left} ${y.at(0)}H${right}` }));
  for (const { predicted, actual } of points) {
    const tip = `predicted ${figure(predicted)}\nactual ${figure(actual)}`;
    root.append(
      svg("circle", { class: "residual", cx: x.at(predicted), cy: y.at(actual - predicted), r: 2.8, "data-tip": tip }),
    );
  }
  return root;
}

/** @type {(fit: Profile["fit"], target: string, width: number, height: number) => SVGSVGElement} */
export const fitChart = (fit, target, width, height) =>
  fit.kind === "confusion" ? confusion(fit, width, height) : residuals(fit, target, width, height);

/** @type {(fit: Profile["fit"]) => import("bohta/charts/save").Rows} */
export function fitRows(fit) {
  if (fit.kind === "residuals") return [["predicted", "actual"], ...fit.points];
  const names = namesOf(fit);
  const cells = fit.counts.flatMap((row, actual) =>
    row.map((rows, predicted) => [names[actual], names[predicted], rows]),
  );
  return [["actual", "predicted", "rows"], ...cells];
}
