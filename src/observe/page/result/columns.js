// Which columns matter, and how each moves the answer. These are `bohta explain`'s methods, on held-out rows.

import { lines } from "bohta/charts/lines";
import { drawing, label, plot, through } from "bohta/charts/plot";
import { looks, marker } from "bohta/colours";
import { fill, svg } from "bohta/dom";
import { counted, figure, percent } from "bohta/format";
import { menu } from "bohta/memory";
import { ALL_SEEN, resultCard } from "bohta/result/card";
import { state } from "bohta/state";

const EFFECTS_AT_ONCE = 4;
/** More lines or categories cannot be told apart in a small chart. The CSV has them all. */
const MOST_SHOWN = 6;

/** @type {(explanation: Explanation, width: number, height: number) => SVGSVGElement} */
function importanceChart({ importance, unused, metric }, width, height) {
  const reach = importance.flatMap((own) => [own.importance - 2 * own.spread, own.importance + 2 * own.spread]);
  const axis = { values: [0, ...reach], label: `Rise in the ${metric === "rmse" ? "RMSE" : "log loss"}` };
  const names = [...importance.map((own) => own.column), ...unused];
  const { root, x, y, thickness } = lines({ width, height, names, axis });
  for (const [line, { column, importance: rise, spread }] of importance.entries()) {
    const bar = {
      x: x.at(Math.min(0, rise)),
      y: y(line) - thickness / 2,
      width: Math.abs(x.at(rise) - x.at(0)),
      height: thickness,
    };
    const tip = `${column}\n${figure(rise)} ± ${figure(2 * spread)}`;
    root.append(
      svg("rect", { ...bar, class: rise > 2 * spread ? "right" : "mixed", rx: 2, "data-tip": tip }),
      svg("path", { class: "whisker", d: `M${x.at(rise - 2 * spread)} ${y(line)}H${x.at(rise + 2 * spread)}` }),
    );
  }
  root.append(
    ...unused.map((_, line) =>
      label("not read", [x.at(0) + 4, y(importance.length + line)], "start", { class: "small" }),
    ),
  );
  return root;
}

export function importancePanel() {
  const look = { name: "importance", title: "Which columns matter", columns: 6, height: 350, grows: true };
  const panel = resultCard(look, (_, { explanation }) => {
    if (!explanation) return ALL_SEEN;
    const { importance, unused, rows, row_count } = explanation;
    if (!importance.length) return "This model reads no column.";
    fill(
      panel.about,
      `How much the error on ${counted(row_count, `${rows} row`)} rises when a column is shuffled. Grey may be chance.`,
    );
    panel.show(
      (width, height) => importanceChart(explanation, width, height),
      () => [
        ["column", "importance", "spread"],
        ...importance.map((own) => [own.column, own.importance, own.spread]),
        ...unused.map((column) => [column, 0, 0]),
      ],
    );
  });
  return panel;
}

/** @param {Effect} effect */
const nameOf = ({ column, aspect }) =>
  ["month", "weekday", "hour"].includes(aspect) ? `${column}: ${aspect}` : column;

/** @typedef {{ name: string, look: import("bohta/colours").Look }} Answer */
/** @typedef {{ effect: Effect, answers: Answer[], axis: import("bohta/charts/scale").Axis, width: number, height: number }} EffectLayout */

/** @param {EffectLayout} layout */
function categoryEffect({ effect, answers, axis, width, height }) {
  const names = effect.values.slice(0, MOST_SHOWN).map((value) => String(value ?? "(missing)"));
  const commonest = effect.values.length > MOST_SHOWN ? "commonest " : "";
  const { root, x, y } = lines({ width, height, names, axis: { ...axis, label: `by ${commonest}${effect.column}` } });
  for (const { name, look } of answers) {
    for (const [line, category] of names.entries()) {
      const answer = effect.answers[name][line];
      root.append(marker(look, [x.at(answer), y(line)], 1, { "data-tip": `${category}\n${name} ${figure(answer)}` }));
    }
  }
  return root;
}

/** @param {EffectLayout} layout */
function numberEffect({ effect, answers, axis, width, height }) {
  const places = [...effect.values.keys()].filter((place) => effect.values[place] !== null);
  const isDate = effect.aspect === "date";
  const along = (/** @type {number} */ place) => (isDate ? place : Number(effect.values[place]));
  const date = (/** @type {unknown} */ place) => String(effect.values[Number(place)]).slice(0, 10);
  const ends = { ticks: [places[0], places[places.length - 1]], format: date };
  const { root, x, y } = plot({
    width,
    height,
    x: { values: places.map(along), label: nameOf(effect), ...(isDate && ends) },
    y: axis,
  });
  for (const { name, look } of answers) {
    const d = through(places.map((place) => [x.at(along(place)), y.at(effect.answers[name][place])]));
    root.append(svg("path", { class: "line", stroke: look.colour, d: `${d}h0`, "data-tip": name }));
  }
  return root;
}

/** @type {(run: Run, effects: Effect[], width: number, height: number) => SVGSVGElement} */
function effectsChart({ status }, effects, width, height) {
  const swing = (/** @type {string} */ name) =>
    Math.max(...effects.map(({ answers }) => Math.max(...answers[name]) - Math.min(...answers[name])));
  const names = Object.keys(effects[0].answers)
    .sort((a, b) => swing(b) - swing(a))
    .slice(0, MOST_SHOWN)
    .sort();
  const answers = looks(names).map((look, place) => ({ name: names[place], look }));
  const isClass = status.task === "classification";
  // One scale for all, so that a column which hardly matters looks flat.
  const values = effects.flatMap((effect) => names.flatMap((name) => effect.answers[name]));
  const axis = isClass
    ? { values: [0, 1], label: "Probability", format: percent, exact: true }
    : { values, label: status.target };
  const { root, top } = drawing(
    width,
    height,
    isClass ? answers.map(({ name, look }) => [name, marker(look, [0, 0])]) : [],
  );
  const across = Math.min(2, effects.length);
  const size = {
    width: Math.floor(width / across),
    height: Math.floor((height - top) / Math.ceil(effects.length / across)),
  };
  for (const [place, effect] of effects.entries()) {
    const part = (effect.aspect === "category" ? categoryEffect : numberEffect)({ effect, answers, axis, ...size });
    const transform = `translate(${(place % across) * size.width} ${top + Math.floor(place / across) * size.height})`;
    root.append(svg("g", { transform }, ...part.children));
  }
  return root;
}

export function effectsPanel() {
  const choice = menu("columns", () => state.run && update(state.run));
  const look = { name: "effects", title: "How they move the answer", columns: 6, height: 350 };
  const panel = resultCard(look, (run, { explanation }) => {
    const effects = explanation?.effects ?? [];
    const pages = Array.from(
      { length: Math.ceil(effects.length / EFFECTS_AT_ONCE) },
      (_, page) => page * EFFECTS_AT_ONCE,
    );
    const first =
      pages[choice.among(pages.map((first) => `${first + 1} to ${Math.min(effects.length, first + EFFECTS_AT_ONCE)}`))];
    choice.element.hidden = pages.length < 2;
    if (!explanation) return ALL_SEEN;
    if (!effects.length) return "This model reads no column.";
    fill(panel.about, `The mean answer over ${explanation.rows} rows, as one column is set to each value.`);
    const rowsOf = (/** @type {Effect} */ { column, aspect, values, answers }) =>
      Object.entries(answers).flatMap(([name, means]) =>
        means.map((mean, place) => [column, aspect, values[place], name, mean]),
      );
    panel.show(
      (width, height) => effectsChart(run, effects.slice(first, first + EFFECTS_AT_ONCE), width, height),
      () => [["column", "aspect", "value", "answer", "mean"], ...effects.flatMap(rowsOf)],
    );
  });
  panel.heading.after(choice.element);
  const update = (/** @type {Run} */ run) => panel.update(run, choice.element.value);
  return { element: panel.element, update };
}
