// What a report tells someone who has never heard of bohta, its saved figures, and several runs on one page.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import {
  assertRounded,
  assertShowsResultOf,
  bohta,
  bohtaJson,
  csv,
  fact,
  folder,
  launch,
  open,
  report,
  saved,
  stopAll,
} from "./harness.js";

const browser = await launch();
after(() => Promise.all([browser.close(), stopAll()]));

const LIGHT = "--set recipes.work=0.02 --set recipes.folds=3";

test("a report of the default search opens with test rows, baselines and the columns that matter", async () => {
  const run = join(folder, "mix");
  const summary = bohtaJson(`train concrete --generations 3 ${LIGHT} --out ${run}`);
  const chosen = summary.front[summary.chosen];
  bohta(`report ${run} --out mix.html`);
  assert.ok(!readFileSync(join(folder, "mix.html"), "utf8").includes(folder));
  const { page, faults } = await open(browser, report("mix"), 1024);
  await assertShowsResultOf(page, "mix");
  assertRounded(await fact(page, "#result", "Test RMSE"), chosen.test_metrics.rmse);
  assertRounded(await fact(page, "#result", "Linear model"), summary.linear_baseline.test_score);
  assert.doesNotMatch(await page.locator("main").innerText(), /bohta fork/);

  await page.locator("#answers .chart").waitFor();
  const errors = csv(await saved(page, "answers", "CSV")).map(
    ([predicted, actual]) => (Number(predicted) - Number(actual)) ** 2,
  );
  assert.equal(errors.length, summary.test_rows);
  assertRounded(errors.reduce((a, b) => a + b) / errors.length, chosen.test_mse);
  const { importance, unused } = bohtaJson("explain mix");
  assert.deepEqual(
    csv(await saved(page, "importance", "CSV")).map(([column, rise]) => [column, Number(rise)]),
    [
      ...importance.map((/** @type {any} */ own) => [own.column, own.importance]),
      ...unused.map((/** @type {string} */ column) => [column, 0]),
    ],
  );

  const card = await page.locator("#front .body").boundingBox();
  const cell = await page.locator("#front tr:has(.chosen) td").nth(3).boundingBox();
  assert.ok(card && cell && cell.x + cell.width <= card.x + card.width && cell.y + cell.height <= card.y + card.height);
  await page.locator("#population [data-network]").last().click();
  await page.locator("#member h2", { hasText: "Selected recipe" }).waitFor();
  const name = await page.locator("#selected").innerText();
  const { recipe } = bohtaJson("replay mix --population").find((/** @type {any} */ { id }) => id === name);
  assert.equal(await fact(page, "#network", "epochs"), recipe.epochs);
  const { genes } = bohtaJson("replay mix --genes");
  assert.deepEqual(
    await page.locator("#genes .name").allTextContents(),
    genes.map((/** @type {Gene} */ gene) => gene.name),
  );
  assert.deepEqual(faults, []);
  await page.close();
});

test("a saved figure has its names whole, and Inkscape makes a PDF and LaTeX of it", async () => {
  const labels = ["Very high and rising risk", "Very low and falling risk", "Middling risk"];
  const rows = Array.from({ length: 90 }, (_, row) => `${(row % 3) + row / 200},${labels[row % 3]}\n`);
  writeFileSync(join(folder, "risks.csv"), `dose,risk\n${rows.join("")}`);
  bohta("train risks.csv --scenario bohta --generations 10 --out risks");
  const { page, faults } = await open(browser, report("risks"));
  await page.locator("#fit .chart").waitFor();
  const shown = await page.locator("#fit text.name:not(.count)").allTextContents();
  assert.ok(shown.some((name) => name.includes("…")) && new Set(shown).size === 3, shown.join());

  writeFileSync(join(folder, "fit.svg"), await saved(page, "fit", "SVG"));
  const inkscape = (/** @type {string} */ flags) =>
    execFileSync("inkscape", ["fit.svg", ...flags.split(" ")], { cwd: folder, encoding: "utf8", stdio: "pipe" });
  // LaTeX's svg package makes this very call.
  inkscape("-D --export-latex --export-filename=fit.pdf");
  assert.match(readFileSync(join(folder, "fit.pdf"), "latin1"), /^%PDF/);
  const latex = readFileSync(join(folder, "fit.pdf_tex"), "utf8");
  for (const words of [...labels, "Confusion matrix", "test rows"]) assert.ok(latex.includes(words), words);
  // The first is the whole drawing and the second its paper, so no text may make the one larger than the other.
  const [whole, paper] = inkscape("--query-all")
    .split("\n")
    .map((line) => line.split(",").slice(1));
  assert.deepEqual(whole, paper);
  assert.deepEqual(faults, []);
  await page.close();
});

test("several runs are drawn together, with the settings that differ", async () => {
  bohta("train wine --scenario bohta --set population=12 --generations 20 --out a");
  bohta("fork a --at 5 --seed 1 --out a1");
  bohta("fork a --at 5 --set portfolio.floor=0.3 --out b");
  bohta("fork a --at 5 --set portfolio.floor=0.3 --seed 1 --out b1");
  const { page, faults } = await open(browser, report("a a1 b b1"));
  await page.locator("#loss .chart").waitFor();
  assert.equal(await page.locator("#loss [data-run]").count(), 4);
  assert.deepEqual(csv(await saved(page, "settings", "CSV")), [
    ["portfolio.floor", "0.15", "0.15", "0.3", "0.3"],
    ["seed", "0", "1", "0", "1"],
  ]);
  const { p } = bohtaJson("compare a a1 b b1").groups[1].validation_loss;
  assert.equal(Number(csv(await saved(page, "replicates", "CSV"))[1][6]), p);
  await page.selectOption("select[name=against]", "time");
  await page.locator("#loss .chart", { hasText: "Seconds" }).waitFor();
  await page.setViewportSize({ width: 380, height: 3000 });
  await page.waitForFunction(() => document.documentElement.scrollWidth <= 380);
  assert.deepEqual(faults, []);
});
