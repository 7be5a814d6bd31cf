// A network drawn with its weights, and each neuron with the shape of its activation.

import { drawing, label, lineSample, shortened, textWidth, through } from "bohta/charts/plot";
import { svg } from "bohta/dom";
import { count, figure } from "bohta/format";

/** @type {(activation: string, slopes: number[]) => (input: number) => number} */
function curveOf(activation, slopes) {
  if (slopes.length) {
    const steepest = Math.max(...slopes.map(Math.abs)) || 1;
    return (input) => (input * slopes[input < 0 ? 0 : 1]) / steepest;
  }
  return activation === "linear"
    ? (input) => input
    : (input) => Math.tanh(input * (activation === "tanh" ? 4 : 2.5)) * 0.85;
}

/** @type {(column: Column, neuron: Neuron, radius: number) => SVGElement[]} */
function body({ activation }, neuron, radius) {
  if (!activation) return [svg("circle", { class: "input", r: Math.min(4, radius) })];
  const [curve, reach] = [curveOf(activation, neuron.slopes), 0.55 * radius];
  const inputs = [-1, -0.6, -0.3, -0.15, 0, 0.15, 0.3, 0.6, 1];
  const d = through(inputs.map((input) => [reach * input, -reach * curve(input)]));
  return [svg("circle", { class: "neuron", r: radius }), svg("path", { class: "activation", d })];
}

/** @type {(column: Column, neuron: Neuron, isHidden: boolean) => string} */
function describe({ activation }, { name, bias, slopes }, isHidden) {
  const own = activation ? [activation, `bias ${figure(bias)}`] : [];
  return [
    isHidden ? `Neuron ${name}` : name,
    ...own,
    ...(slopes.length ? [`slopes ${slopes.map(figure).join(" and ")}`] : []),
  ].join("\n");
}

/** @type {(profile: Profile, width: number, height: number) => SVGSVGElement} */
export function networkChart({ columns }, width, height) {
  const { root, top } = drawing(width, height, [
    ["positive weight", lineSample({ class: "weight positive", "stroke-width": 2.5 })],
    ["negative weight", lineSample({ class: "weight negative", "stroke-width": 2.5 })],
  ]);
  const [last, bottom] = [columns.length - 1, height - 36];
  const pitch = (/** @type {Column} */ column) => Math.min(46, (bottom - top) / column.neurons.length);
  const radius = (/** @type {Column} */ column) => Math.min(13, pitch(column) / 2 - 0.5, width / columns.length / 7);
  const room = (/** @type {Column} */ column, /** @type {number} */ share) =>
    Math.min(share * width, Math.max(30, ...column.neurons.map((neuron) => textWidth(neuron.name))));
  const [inputRoom, outputRoom] = [room(columns[0], 0.26), room(columns[last], 0.17)];
  const [left, right] = [inputRoom + 12, width - outputRoom - 20];
  const xOf = (/** @type {number} */ depth) => Math.round(left + (depth * (right - left)) / last);
  /** @type {(depth: number, place: number) => [number, number]} */
  const at = (depth, place) => [
    xOf(depth),
    Math.round((top + bottom) / 2 + (place - (columns[depth].neurons.length - 1) / 2) * pitch(columns[depth])),
  ];

  columns.forEach(({ neurons }, depth) => {
    const links = neurons.flatMap(({ weights }, to) => weights.map((weight, from) => ({ weight, from, to })));
    const heaviest = Math.max(...links.map(({ weight }) => Math.abs(weight)));
    // Where there are many, only the heavy ones should catch the eye.
    const contrast = links.length > 60 ? 2 : 1;
    for (const { weight, from, to } of links
      .filter((link) => link.weight)
      .sort((a, b) => Math.abs(a.weight) - Math.abs(b.weight))) {
      const [[x0, y0], [x1, y1], share] = [
        at(depth - 1, from),
        at(depth, to),
        (Math.abs(weight) / heaviest) ** contrast,
      ];
      const path = svg("path", {
        class: `weight ${weight > 0 ? "positive" : "negative"}`,
        d: `M${x0} ${y0}C${(x0 + x1) / 2} ${y0} ${(x0 + x1) / 2} ${y1} ${x1} ${y1}`,
        "stroke-width": (0.5 + 2.5 * share).toFixed(2),
        "stroke-opacity": (0.12 + 0.75 * share).toFixed(2),
        "data-tip": `${columns[depth - 1].neurons[from].name} → ${neurons[to].name}\nweight ${figure(weight)}`,
      });
      root.append(path);
    }
  });
  columns.forEach((column, depth) => {
    column.neurons.forEach((neuron, place) => {
      const [x, y] = at(depth, place);
      const node = svg(
        "g",
        { transform: `translate(${x} ${y})`, "data-tip": describe(column, neuron, depth > 0 && depth < last) },
        ...body(column, neuron, radius(column)),
      );
      if (depth === 0) node.append(label(shortened(neuron.name, inputRoom), [-10, 0], "end", { class: "name" }));
      if (depth === last)
        node.append(label(shortened(neuron.name, outputRoom), [radius(column) + 6, 0], "start", { class: "name" }));
      root.append(node);
    });
    const [shown, gap] = [column.neurons.length, (right - left) / last - 4];
    const size = shown < column.width ? `${shown}${gap < 64 ? "/" : " of "}${count(column.width)}` : String(shown);
    const kind = depth === 0 ? "inputs" : depth === last ? "out" : String(column.activation);
    const unused = `${count(column.unused)} unused`;
    root.append(
      label(size, [xOf(depth), height - 22], "middle", { class: "title" }),
      label(shortened(column.unused ? unused : kind, depth ? gap : 1.4 * gap), [xOf(depth), height - 7], "middle", {
        class: "small",
      }),
    );
  });
  return root;
}

/** @type {(profile: Profile) => import("bohta/charts/save").Rows} */
export const networkRows = ({ columns }) => [
  ["layer", "from", "to", "weight"],
  ...columns
    .slice(1)
    .flatMap(({ neurons }, before) =>
      neurons.flatMap(({ name, bias, weights }) => [
        [before + 1, "(bias)", name, bias],
        ...weights.map((weight, from) => [before + 1, columns[before].neurons[from].name, name, weight]),
      ]),
    ),
];
