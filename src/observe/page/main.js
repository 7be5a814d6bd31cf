// Puts the page together. A panel is an element and a function that brings it up to date.

import { html, tooltip } from "bohta/dom";
import { hypervolumePanel, lossPanel } from "bohta/panels/curves";
import { frontPanel, populationPanel } from "bohta/panels/front";
import { header, tiles } from "bohta/panels/header";
import { memberPanel } from "bohta/panels/member";
import { throughputPanel, timingsPanel } from "bohta/panels/pace";
import { sharesPanel, superiorityPanel } from "bohta/panels/shares";
import { transport } from "bohta/panels/transport";
import { start, state } from "bohta/state";

/** @typedef {{ element: Element, update(run: Run): unknown }} Panel */

/** @type {(title: string | null, ...panels: Panel[]) => Panel} */
function section(title, ...panels) {
  const heading = title && html("header", { class: "section" }, html("h2", {}, title));
  return {
    element: html("div", { class: "cards" }, heading, ...panels.map((panel) => panel.element)),
    update(run) {
      for (const panel of panels) panel.update(run);
    },
  };
}

const panels = [
  transport(),
  tiles(),
  section(null, populationPanel(), frontPanel()),
  memberPanel(),
  section("The search", sharesPanel(), superiorityPanel(), lossPanel(), hypervolumePanel()),
  section("Speed", throughputPanel(), timingsPanel()),
];
const top = header();
const main = html("main", { hidden: true }, ...panels.map((panel) => panel.element));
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
  waiting.hidden = Boolean(run || state.trouble);
  if (run) for (const panel of panels) panel.update(run);
});
