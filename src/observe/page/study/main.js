// Puts a study's page together, and keeps it up to date.

import { describeFigures } from "bohta/charts/save";
import { fill, html, tooltip } from "bohta/dom";
import { count, counted } from "bohta/format";
import { masthead } from "bohta/masthead";
import { menu } from "bohta/memory";
import { follow, isReport } from "bohta/source";
import { boxesPanel, widthsPanel } from "bohta/study/boxes";
import { sharesPanel, superiorityPanel } from "bohta/study/dynamics";
import { ranksPanel } from "bohta/study/ranks";
import { savingsPanel } from "bohta/study/savings";

/** @type {Study | undefined} */
let study;

const top = masthead();
const menus = { Metric: menu("metric", show), Table: menu("table", show), Method: menu("method", show) };
const failures = html("p", { id: "failures", class: "banner warnings", hidden: true });
const warningCount = html("summary");
const warningList = html("p", { class: "warnings" });
const warnings = html("details", { class: "about", hidden: true }, warningCount, warningList);
const panels = [boxesPanel(), ranksPanel(), sharesPanel(), superiorityPanel(), widthsPanel(), savingsPanel()];
const main = html(
  "main",
  { hidden: true },
  failures,
  html(
    "div",
    { class: "choices" },
    ...Object.entries(menus).map(([title, own]) => html("label", {}, title, own.element)),
  ),
  warnings,
  html("div", { class: "cards" }, ...panels.map((panel) => panel.element)),
);
document.body.append(top.element, main, tooltip());

/** @param {Study} study */
function showCondition({ runs, done, failed, is_running }) {
  const progress = `${count(done)} of ${counted(runs, "run")}${failed ? `, ${count(failed)} failed` : ""}`;
  if (done === runs) top.showCondition("finished", `Finished, ${counted(runs, "run")}`);
  else if (is_running)
    top.showCondition(isReport ? "waiting" : "running", `${isReport ? "Unfinished" : "Running"}, ${progress}`);
  else if (done + failed === runs) top.showCondition("crashed", `Ended with failures, ${progress}`);
  else top.showCondition(failed ? "crashed" : "interrupted", `Stopped, ${progress}`);
}

function show() {
  if (!study) return;
  const { name, tables, methods, metrics, cells } = study;
  const metric = metrics[menus.Metric.among(metrics.map((metric) => metric.name))];
  const table = menus.Table.among(["All tables", ...tables], tables.length > 1 ? 0 : 1) - 1;
  const competing = methods.findIndex((_, method) => cells.some((row) => row[method].members.length));
  const method = menus.Method.among(methods, Math.max(0, competing));
  const seeds = counted(study.seeds, "seed");
  document.title = `${name} · bohta`;
  fill(top.title, name);
  fill(top.subtitle, `${counted(tables.length, "table")}, ${counted(methods.length, "method")} and ${seeds}`);
  showCondition(study);
  const causes = study.failures.map(
    (of) => `${counted(of.runs, "run")} of ${of.method} on ${of.table} failed: ${of.cause}`,
  );
  fill(failures, causes.join("\n")).hidden = !causes.length;
  fill(warningCount, `${counted(metric.warnings.length, "note")} on what the statistics leave out`);
  fill(warningList, metric.warnings.join("\n"));
  warnings.hidden = !metric.warnings.length;
  main.hidden = false;
  const subject = table < 0 ? counted(tables.length, "table") : tables[table];
  const progress = study.done < study.runs ? `, ${count(study.done)} of ${count(study.runs)} runs done` : "";
  describeFigures(
    [name, table < 0 ? "all" : subject, metric.name, methods[method]].join("-"),
    `Study ${name}: ${subject}, ${seeds}${progress}.`,
  );
  const shown = cells.filter((_, place) => table < 0 || place === table);
  const view = { study, metric, contest: metric.tables[table] ?? metric.across, table, method };
  for (const panel of panels) panel.update({ ...view, hasRuns: shown.some((row) => row[method].runs > 0) });
}

follow(
  "study",
  (answer) => {
    study = answer;
    show();
  },
  (trouble) => {
    top.advise(trouble);
    if (trouble) top.showCondition("lost", "Out of date");
    else if (study) showCondition(study);
  },
);
