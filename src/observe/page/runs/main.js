// Puts together the page that draws several runs side by side, and keeps it up to date.

import { describeFigures } from "bohta/charts/save";
import { fill, html, tooltip } from "bohta/dom";
import { counted } from "bohta/format";
import { masthead } from "bohta/masthead";
import { menu } from "bohta/memory";
import { curvePanels, outcomesPanel } from "bohta/runs/charts";
import { replicatesPanel, runsPanel, settingsPanel } from "bohta/runs/tables";
import { follow, isReport } from "bohta/source";

/** @type {Rivals | undefined} */
let rivals;

const top = masthead();
const axis = menu("against", show);
const warnings = html("p", { class: "banner warnings", hidden: true });
const panels = [runsPanel(), settingsPanel(), ...curvePanels(), outcomesPanel(), replicatesPanel()];
const main = html(
  "main",
  { hidden: true },
  warnings,
  html("div", { class: "choices" }, html("label", {}, "Draw against", axis.element)),
  html("div", { class: "cards" }, ...panels.map((panel) => panel.element)),
);
document.body.append(top.element, main, tooltip());

function show() {
  if (!rivals) return;
  const { comparison, runs } = rivals;
  const names = comparison.runs.map((run) => run.name);
  const subjects = [...new Set(runs.map(({ status }) => `${status.table} → ${status.target}`))].join(", ");
  const running = runs.filter((run) => run.status.state === "running").length;
  document.title = `${names.join(", ")} · bohta`;
  fill(top.title, subjects);
  fill(top.subtitle, `${counted(runs.length, "run")} with ${counted(comparison.groups.length, "setting")}`);
  top.showCondition(
    running && !isReport ? "running" : "waiting",
    running ? `${running} ${isReport ? "unfinished" : "running"}` : "All have ended",
  );
  fill(warnings, comparison.warnings.join("\n")).hidden = !comparison.warnings.length;
  describeFigures(`${names[0]}-and-${names.length - 1}-more`, `Runs on ${subjects}: ${names.join(", ")}.`);
  main.hidden = false;
  const isByTime = axis.among(["generations", "time"]) === 1;
  for (const panel of panels) panel.update({ ...rivals, isByTime });
}

follow(
  "runs",
  (answer) => {
    rivals = answer;
    show();
  },
  (trouble) => {
    top.advise(trouble);
    if (trouble) top.showCondition("lost", "Out of date");
    else if (top.element.querySelector(".lost")) show();
  },
);
