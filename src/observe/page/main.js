// Puts a run's page together: first what it found, and then how. A panel is an element and a function that updates it.

import { describeFigures } from "bohta/charts/save";
import { html, tooltip } from "bohta/dom";
import { start } from "bohta/news";
import { diversityPanel, heldOutPanel, hypervolumePanel, lossPanel } from "bohta/panels/curves";
import { frontPanel } from "bohta/panels/front";
import { header, tiles } from "bohta/panels/header";
import { memberPanel } from "bohta/panels/member";
import { throughputPanel, timingsPanel } from "bohta/panels/pace";
import { populationPanel } from "bohta/panels/population";
import { ensemblePanel, genesPanel } from "bohta/panels/recipes";
import { contributionsPanel, gainsPanel, sharesPanel } from "bohta/panels/shares";
import { transport } from "bohta/panels/transport";
import { effectsPanel, importancePanel } from "bohta/result/columns";
import { headline } from "bohta/result/headline";
import { resultFitPanel, tradeOffPanel } from "bohta/result/scores";
import { state } from "bohta/state";
import { breedsRecipes } from "bohta/words";

/** @typedef {{ element: Element, update(run: Run): unknown }} Panel */

/** @type {(element: HTMLElement, ...panels: Panel[]) => Panel} */
function group(element, ...panels) {
  element.append(...panels.map((panel) => panel.element));
  return {
    element,
    update(run) {
      for (const panel of panels) panel.update(run);
    },
  };
}

/** @param {string} title */
const heading = (title) => html("header", { class: "section" }, html("h2", {}, title));

/** @type {(title: string | null, ...panels: Panel[]) => Panel} */
const section = (title, ...panels) => group(html("div", { class: "cards" }, title && heading(title)), ...panels);

/** @type {(suits: (run: Run) => boolean, panel: Panel) => Panel} */
const onlyIf = (suits, { element, update }) => ({
  element,
  update: (run) => element.toggleAttribute("hidden", !suits(run)) || update(run),
});

const main = html("main", { hidden: true });
const page = group(
  main,
  headline(),
  section(null, importancePanel(), effectsPanel(), tradeOffPanel(), resultFitPanel()),
  group(
    html("div", { id: "search" }, heading("The search")),
    transport(),
    tiles(),
    section(null, heldOutPanel(), lossPanel(), populationPanel(), frontPanel()),
    memberPanel(),
    section("Who improved the result", sharesPanel(), gainsPanel(), contributionsPanel()),
    section(
      "What the search learnt",
      onlyIf(breedsRecipes, genesPanel()),
      diversityPanel(),
      onlyIf(breedsRecipes, ensemblePanel()),
      onlyIf((run) => !breedsRecipes(run), hypervolumePanel()),
    ),
    section("Speed", throughputPanel(), timingsPanel()),
  ),
);
const top = header();
const waiting = html(
  "div",
  { class: "waiting-room", hidden: true },
  html("h2", {}, "Waiting for the first generation"),
  html("p", { class: "about" }, "The first networks are being made and scored. The charts will appear by themselves."),
);
document.body.append(top.element, main, waiting, tooltip());

start(() => {
  const { run } = state;
  top.update();
  main.hidden = !run;
  main.dataset.frame = String(state.frame?.step.counts.generations);
  waiting.hidden = !top.isStarting();
  if (!run) return;
  const { table, target, scenario, seed } = run.status;
  describeFigures(run.name, `Run ${run.name}: ${target} of ${table}, scenario ${scenario}, seed ${seed}.`);
  page.update(run);
});
