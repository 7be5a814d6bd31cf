// Puts a study's page together, and keeps it up to date.

import { fill, html, tooltip } from "bohta/dom";
import { count, counted } from "bohta/format";
import { masthead } from "bohta/panels/header";
import { Refusal, stops, text } from "bohta/source";
import { boxesPanel, widthsPanel } from "bohta/study/boxes";
import { sharesPanel, superiorityPanel } from "bohta/study/dynamics";
import { ranksPanel } from "bohta/study/ranks";
import { savingsPanel } from "bohta/study/savings";

/** @type {Study | undefined} */
let study;
let lastAnswer = "";

/** A list whose choice outlasts a change in its entries. @param {string} title */
function choice(title) {
  const list = html("select", { name: title.toLowerCase(), onchange: show });
  let known = "";
  return {
    element: html("label", {}, title, list),
    /** The place of the chosen one of `names`. @param {string[]} names */
    among(names, usual = 0) {
      if (known !== JSON.stringify(names)) {
        const chosen = names.indexOf(list.value);
        known = JSON.stringify(names);
        fill(list, ...names.map((name) => html("option", { value: name }, name))).selectedIndex =
          chosen < 0 ? usual : chosen;
      }
      return list.selectedIndex;
    },
  };
}

const [title, subtitle, pill] = [
  html("h1"),
  html("p", { class: "about" }),
  html("span", { id: "condition", role: "status" }),
];
const trouble = html("p", { class: "banner", role: "alert", hidden: true });
const warnings = html("p", { class: "banner warnings", hidden: true });
const choices = [choice("Metric"), choice("Table"), choice("Method")];
const panels = [boxesPanel(), ranksPanel(), sharesPanel(), superiorityPanel(), widthsPanel(), savingsPanel()];
const main = html(
  "main",
  { class: "study", hidden: true },
  warnings,
  html("div", { class: "choices" }, ...choices.map((choice) => choice.element)),
  html("div", { class: "cards" }, ...panels.map((panel) => panel.element)),
);
document.body.append(html("header", {}, masthead(title, subtitle, pill), trouble), main, tooltip());

function show() {
  if (!study) return;
  const { name, tables, methods, metrics, cells, runs, done, failed } = study;
  const metric = metrics[choices[0].among(metrics.map((metric) => metric.name))];
  const table = choices[1].among(["All tables", ...tables], tables.length > 1 ? 0 : 1) - 1;
  const method = choices[2].among(
    methods,
    Math.max(
      0,
      cells[0].findIndex((cell) => cell.members.length),
    ),
  );
  document.title = `${name} · bohta`;
  fill(title, name);
  fill(
    subtitle,
    `${counted(tables.length, "table")}, ${counted(methods.length, "method")} and ${counted(study.seeds, "seed")}`,
  );
  const progress = done === runs ? `Finished, ${counted(runs, "run")}` : `${count(done)} of ${counted(runs, "run")}`;
  fill(pill, progress, failed > 0 && `, ${count(failed)} failed`).className = `pill ${failed ? "crashed" : "finished"}`;
  fill(warnings, metric.warnings.join("\n")).hidden = !metric.warnings.length;
  main.hidden = false;
  for (const panel of panels)
    panel.update({ study, metric, contest: metric.tables[table] ?? metric.across, table, method });
}

async function poll() {
  const began = performance.now();
  try {
    const answer = await text("study");
    trouble.hidden = true;
    if (answer !== lastAnswer) {
      [study, lastAnswer] = [JSON.parse(answer), answer];
      show();
    }
  } catch (error) {
    fill(
      trouble,
      error instanceof Refusal ? error.message : "The server is out of reach. This page keeps trying.",
    ).hidden = false;
  }
  // A large study takes long to summarise, and its runs need the machine more.
  if (!stops) setTimeout(poll, Math.max(2000, 20 * (performance.now() - began)));
}
poll();
