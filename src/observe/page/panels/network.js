// A network drawn with its weights, and each neuron with the shape of its activation.

import { shortened, shortenedAll, textWidth } from "bohta/charts/names";
import { drawing, label, lineSample, through } from "bohta/charts/plot";
import { svg } from "bohta/dom";
import { count, figure } from "bohta/format";

/** @type {(activation: string, slopes: number[]) => (input: number) => number} */
function curveOf(activation, slopes) {
  if (slopes.length) {
    const steepest = Math.max(...slopes.map(Math.abs)) || 1;
    return (input) => (input * slopes[input < 0 ? 0 : 1]) / steepest;
  }
  if (activation === "hard-swish") return (input) => input * Math.max(0, Math.min(1, input + 0.5));
  return activation === "linear"
    ? (input) => input
    : (input) => Math.tanh(input * (activation === "tanh" ? 4 : 2.5)) * 0.85;
}

/** @type {(column: Column, neuron: Neuron, radius: number) => SVGElement[]} */
function body({ activation }, neuron, radius) {
  if (!activation) return [svg("circle", { class: "input", r: Math.min(4, radius) })];
  const curve = curveOf(activation, neuron.slopes);
  const reach = 0.55 * radius;
  const inputs = [-1, -0.6, -0.3, -0.15, 0, 0.15, 0.3, 0.6, 1];
  const d = through(inputs.map((input) => [reach * input, -reach * curve(input)]));
  return [svg("circle", { class: "neuron", r: radius }), svg("path", { class: "activation", d })];
}

/** @type {(column: Column, neuron: Neuron, isHidden: boolean) => string} */
function describe({ activation }, { name, bias, slopes, through }, isHidden) {
  const own = activation ? [activation, `bias ${figure(bias)}`] : through ? [`read through a learnt ${through}`] : [];
  return [
    isHidden ? `Neuron ${name}` : name,
    ...own,
    ...(slopes.length ? [`slopes ${slopes.map(figure).join(" and ")}`] : []),
  ].join("\n");
}

/** @type {(portrait: Portrait, width: number, height: number) => SVGSVGElement} */
export function networkChart({ columns }, width, height) {
  /** @type {(name: string, kind: string) => import("bohta/charts/plot").Key} */
  const key = (name, kind) => [name, lineSample({ class: `weight ${kind}`, "stroke-width": 2.5 })];
  const keys = [key("positive", "positive"), key("negative", "negative")];
  if (columns[0].neurons.some((input) => input.through)) keys.push(key("through a curve or table", "signless"));
  const { root, top } = drawing(width, height, keys);
  const last = columns.length - 1;
  const bottom = height - 36;
  const pitch = (/** @type {Column} */ column) => Math.min(46, (bottom - top) / column.neurons.length);
  const radius = (/** @type {Column} */ column) => Math.min(13, pitch(column) / 2 - 0.5, width / columns.length / 7);
  const room = (/** @type {Column} */ column, /** @type {number} */ share) =>
    Math.min(share * width, Math.max(30, ...column.neurons.map((neuron) => textWidth(neuron.name))));
  const inputRoom = room(columns[0], 0.26);
  const outputRoom = room(columns[last], 0.17);
  const left = inputRoom + 12;
  const right = width - outputRoom - 20;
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
      const [x0, y0] = at(depth - 1, from);
      const [x1, y1] = at(depth, to);
      const share = (Math.abs(weight) / heaviest) ** contrast;
      const sign = weight > 0 ? "positive" : "negative";
      const path = svg("path", {
        class: `weight ${columns[depth - 1].neurons[from].through ? "signless" : sign}`,
        d: `M${x0} ${y0}C${(x0 + x1) / 2} ${y0} ${(x0 + x1) / 2} ${y1} ${x1} ${y1}`,
        "stroke-width": (0.5 + 2.5 * share).toFixed(2),
        "stroke-opacity": (0.12 + 0.75 * share).toFixed(2),
        "data-tip": `${columns[depth - 1].neurons[from].name} → ${neurons[to].name}\nweight ${figure(weight)}`,
      });
      root.append(path);
    }
  });
  columns.forEach((column, depth) => {
    const names = shortenedAll(
      column.neurons.map((neuron) => neuron.name),
      depth ? outputRoom : inputRoom,
    );
    column.neurons.forEach((neuron, place) => {
      const [x, y] = at(depth, place);
      const node = svg(
        "g",
        { transform: `translate(${x} ${y})`, "data-tip": describe(column, neuron, depth > 0 && depth < last) },
        ...body(column, neuron, radius(column)),
      );
      if (depth === 0) node.append(label(names[place], [-10, 0], "end", { class: "name" }));
      if (depth === last) node.append(label(names[place], [radius(column) + 6, 0], "start", { class: "name" }));
      root.append(node);
    });
    const shown = column.neurons.length;
    const gap = (right - left) / last - 4;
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

/** One row for each parameter. @type {(blocks: Block[]) => import("bohta/charts/save").Rows} */
export const networkRows = (blocks) => [
  ["layer", "from", "to", "weight", "network"],
  ...blocks.flatMap(({ layer, from, to, values, network }) =>
    values.map((value, place) => [
      layer,
      from[place % from.length],
      to[Math.floor(place / from.length)],
      value,
      network,
    ]),
  ),
];
