// How a network's answers compare with the targets: a confusion matrix, or residuals.

import { shortenedAll, textWidth } from "bohta/charts/names";
import { drawing, label, plot } from "bohta/charts/plot";
import { fill, svg } from "bohta/dom";
import { count, counted, figure, percent, sum } from "bohta/format";

/** @param {Confusion} fit */
const namesOf = (fit) => fit.labels.map((name) => name ?? "(others)");

/** @type {(fit: Confusion, width: number, height: number) => SVGSVGElement} */
function confusion(fit, width, height) {
  const { root } = drawing(width, height);
  const names = namesOf(fit);
  const longest = Math.min((names.length > 8 ? 0.2 : 0.3) * Math.min(width, height), Math.max(...names.map(textWidth)));
  const sideIn = (/** @type {number} */ below) =>
    Math.min(84, (width - longest - 28) / names.length, (height - below) / names.length);
  const isUpright = longest > sideIn(44) - 4;
  const below = isUpright ? longest + 30 : 44;
  const side = sideIn(below);
  const whole = sideIn(below) * names.length;
  const left = longest + 28 + (width - longest - 28 - whole) / 2;
  const top = (height - below - whole) / 2;
  const nameClass = side < 14 ? "name tiny" : "name";
  const shown = shortenedAll(names, longest);
  fit.counts.forEach((row, actual) => {
    const middle = (actual + 0.5) * side;
    row.forEach((rows, predicted) => {
      const share = rows / (sum(row) || 1);
      const x = left + predicted * side;
      const y = top + actual * side;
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
      label(shown[actual], [left - 7, top + middle], "end", { class: nameClass }),
      isUpright
        ? label(shown[actual], [0, 0], "end", turned)
        : label(shown[actual], [left + middle, top + whole + 13], "middle", { class: nameClass }),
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

/** @type {(fit: HeldOut["fit"]) => import("bohta/charts/save").Rows} */
function fitRows(fit) {
  if (fit.kind === "residuals") return [["predicted", "actual"], ...fit.points];
  const names = namesOf(fit);
  const cells = fit.counts.flatMap((row, actual) =>
    row.map((rows, predicted) => [names[actual], names[predicted], rows]),
  );
  return [["actual", "predicted", "rows"], ...cells];
}

/** @type {(panel: ReturnType<typeof import("bohta/charts/card").card>, heldOut: HeldOut, target: string) => void} */
export function showFit(panel, { fit, rows, row_count }, target) {
  const part = fit.kind === "residuals" && fit.points.length < row_count ? `${count(fit.points.length)} of ` : "";
  fill(panel.heading, fit.kind === "residuals" ? "Residuals" : "Confusion matrix");
  fill(panel.about, `On ${part}${counted(row_count, `${rows} row`)}, which it has not trained on.`);
  panel.show(
    (width, height) =>
      fit.kind === "confusion" ? confusion(fit, width, height) : residuals(fit, target, width, height),
    () => fitRows(fit),
  );
}
