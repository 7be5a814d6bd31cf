// A chart with one line for each name, which grows past its height if it must.

import { shortenedAll, textWidth } from "bohta/charts/names";
import { drawing, label } from "bohta/charts/plot";
import { scale } from "bohta/charts/scale";
import { svg } from "bohta/dom";
import { tick } from "bohta/format";

/** @param {{ width: number, height: number, names: string[], axis: import("bohta/charts/scale").Axis, keys?: import("bohta/charts/plot").Key[] }} layout */
export function lines({ width, height, names, axis, keys }) {
  const { top } = drawing(width, height, keys);
  const pitch = Math.max(17, Math.min(56, (height - top - 42) / names.length));
  const bottom = top + pitch * names.length;
  const { root } = drawing(width, Math.ceil(bottom + 40), keys);
  const left = 10 + Math.min(0.42 * width, Math.max(...names.map(textWidth)));
  const x = scale(axis, [left, width - 20], 72);
  const y = (/** @type {number} */ line) => top + pitch * (line + 0.5);
  const [title] = shortenedAll([axis.label], width);
  root.append(
    svg("path", { class: "grid", d: x.ticks.map((at) => `M${x.at(at)} ${top}V${bottom}`).join("") }),
    ...x.ticks.map((at) => label((axis.format ?? tick)(at), [x.at(at), bottom + 12])),
    label(title, [Math.min((left + width) / 2, width - textWidth(title) / 2 - 4), bottom + 31], "middle", {
      class: "title",
    }),
    ...shortenedAll(names, left - 9).map((name, line) =>
      label(name, [left - 8, y(line)], "end", { class: "name", "data-tip": names[line] }),
    ),
  );
  return { root, x, y, thickness: Math.min(22, pitch - 5) };
}
