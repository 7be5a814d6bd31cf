// What a search of recipes has learnt: the paths of its genes, and the recipes of its ensemble.

import { card } from "bohta/charts/card";
import { drawing, label, lineSample, through } from "bohta/charts/plot";
import { scale } from "bohta/charts/scale";
import { makerLooks, swatch } from "bohta/colours";
import { changeDetector, fill, html, row, svg, table } from "bohta/dom";
import { count, figure, percent, tick } from "bohta/format";
import { state } from "bohta/state";
import { layersName } from "bohta/words";

const CELL_WIDTH = 165;
const CELL_HEIGHT = 96;

/** @param {number} value */
const brief = (value) => tick(Number(value.toPrecision(2)));

/** @param {Gene} gene */
function verdict({ correlation, is_clear }) {
  if (correlation === null) return "never varied";
  const strength = `${correlation < 0 ? "−" : "+"}${Math.abs(correlation).toFixed(2)}`;
  return is_clear ? `${correlation < 0 ? "higher" : "lower"} did better, ${strength}` : `unclear, ${strength}`;
}

/** @type {(gene: Gene, generations: number[], width: number) => SVGElement[]} */
function genePath(gene, generations, width) {
  const values = gene.path.flat();
  const x = scale({ values: generations, label: "", exact: true }, [38, width - 14], 60);
  const y = scale({ values, label: "", log: "auto" }, [CELL_HEIGHT - 14, 32], 30);
  /** @type {(level: number) => [number, number][]} */
  const edge = (level) => gene.path.map((levels, place) => [x.at(generations[place]), y.at(levels[level])]);
  const colour = gene.is_clear ? "var(--accent)" : "var(--faint)";
  const ends = new Set([Math.min(...values), Math.max(...values)]);
  return [
    label(gene.name, [0, 7], "start", { class: "name" }),
    label(verdict(gene), [0, 21], "start", { class: "small" }),
    ...[...ends].map((end) => label(brief(end), [34, y.at(end)], "end", { class: "tiny" })),
    svg("path", {
      class: "extremes",
      fill: colour,
      stroke: colour,
      d: `${through([...edge(0), ...edge(2).reverse()])}z`,
    }),
    svg("path", { class: "line", stroke: gene.is_clear ? colour : "var(--curve)", d: `${through(edge(1))}h0` }),
  ];
}

/** @type {(all: Genes, width: number) => SVGSVGElement} */
function genesChart({ genes, generations }, width) {
  /** @type {import("bohta/charts/plot").Key[]} */
  const keys = [
    [
      `median, generations ${count(generations[0])} to ${count(generations.at(-1))}`,
      lineSample({ stroke: "var(--curve)" }),
    ],
    [
      "lowest to highest",
      svg("rect", { class: "extremes", x: -6, y: -5, width: 12, height: 10, fill: "var(--faint)" }),
    ],
  ];
  const { top } = drawing(width, 0, keys);
  const across = Math.max(2, Math.floor(width / CELL_WIDTH));
  const cell = Math.floor(width / across);
  const { root } = drawing(width, top + CELL_HEIGHT * Math.ceil(genes.length / across), keys);
  for (const [place, gene] of genes.entries()) {
    const transform = `translate(${cell * (place % across)} ${top + CELL_HEIGHT * Math.floor(place / across)})`;
    const tip = `${gene.name}\nmedian from ${brief(gene.path[0][1])} to ${brief(gene.path[gene.path.length - 1][1])}\np = ${figure(gene.p)}`;
    root.append(svg("g", { transform, "data-tip": tip }, ...genePath(gene, generations, cell)));
  }
  return root;
}

export function genesPanel() {
  const panel = card({ name: "genes", title: "The genes of the recipes", columns: 12 });
  const hasChanged = changeDetector();
  return {
    element: panel.element,
    /** @param {Run} run */
    update({ genes, identity }) {
      if (!hasChanged(identity, genes?.recipes)) return;
      if (!genes) return panel.say("The journal holds no recipes.");
      fill(
        panel.about,
        `A recipe says how to build and train a network. The number is a gene's rank correlation with the loss, over ${count(genes.recipes)} recipes, ` +
          "each ranked within its generation. Colour marks those beyond chance. Genes are inherited together, so this shows no cause.",
      );
      const rowsOf = (/** @type {Gene} */ { name, path, correlation, p }) =>
        path.map((levels, place) => [name, genes.generations[place], ...levels, correlation, p]);
      panel.show(
        (width) => genesChart(genes, width),
        () => [
          ["gene", "generation", "lowest", "median", "highest", "correlation", "p"],
          ...genes.genes.flatMap(rowsOf),
        ],
      );
    },
  };
}

/** @param {Recipe} recipe */
export const askedShape = ({ layers, width }) => layersName(Array(layers).fill(width));

export function ensemblePanel() {
  const panel = card({ name: "ensemble", title: "The ensemble's recipes", columns: 6, height: 250 });
  const hasChanged = changeDetector();
  return {
    element: panel.element,
    /** @param {Run} run */
    update(run) {
      const { front } = state;
      if (!hasChanged(front)) return;
      panel.dateAt(front?.generation);
      fill(panel.about, front && `As saved at generation ${count(front.generation)}. Each loss is out of fold.`);
      if (!front?.recipes.length) return panel.say("There is no ensemble here.");
      const rowOf = (/** @type {Ingredient} */ { id, weight, loss, recipe }) => {
        const look = makerLooks(run)[run.roster.indexOf(id.split("/")[1]) + 1];
        return row([html("span", {}, swatch(look), id), percent(weight), figure(loss), askedShape(recipe)]);
      };
      panel.show(
        () => table(["Recipe", "Weight", "Loss", "Asks for"], front.recipes.map(rowOf)),
        () => [
          ["recipe", "weight", "loss", ...Object.keys(front.recipes[0].recipe)],
          ...front.recipes.map(({ id, weight, loss, recipe }) => [id, weight, loss, ...Object.values(recipe)]),
        ],
      );
    },
  };
}
