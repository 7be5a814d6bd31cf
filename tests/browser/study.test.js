// A study's page in headless Chromium, against the real program.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import {
  bohta,
  bohtaJson,
  conditionIs,
  csv,
  download,
  folder,
  launch,
  open,
  report,
  serving,
  started,
  stopAll,
} from "./harness.js";

const browser = await launch();
after(() => Promise.all([browser.close(), stopAll()]));

const NAME = "</script><b>$&";
writeFileSync(
  join(folder, "plan.toml"),
  `seeds = 6
   tables = ["wine", { name = "${NAME}", file = "iris" }]
   methods = ["adam", "bohta", { scenario = "pso", grid.continuation.stages = [1, 3] }]
   budget.generations = 12`,
);

test("a served study follows its folder", async () => {
  bohta("study plan.toml --out live --shard 1/2");
  const { page, faults } = await open(browser, (await serving("watch live")).url);
  await conditionIs(page, "Stopped, 24 of 48 runs");
  assert.doesNotMatch(await page.locator("main").innerText(), /missing/);
  await page.locator("summary").click();
  assert.match(await page.locator("main").innerText(), /missing/);
  bohta("study plan.toml --out live --shard 2/2");
  await page.getByText("Finished, 48 runs").waitFor();
  assert.doesNotMatch(await page.locator("main").innerText(), /missing/);
  assert.deepEqual(faults, []);
});

test("a study's report draws what compare prints, and names stay text", async () => {
  bohta("study plan.toml --out whole");
  const { page, faults } = await open(browser, report("whole"));
  for (const card of ["boxes", "ranks", "shares", "superiority", "widths", "savings"]) {
    await page.locator(`#${card} svg.chart`).waitFor();
  }
  await page.selectOption("select[name=table]", NAME);
  for (const metric of ["score", "size"]) {
    await page.selectOption("select[name=metric]", metric);
    /** @type {Contest} */
    const { standings, critical_difference, friedman_p } = bohtaJson(`compare whole --metric ${metric}`).datasets[NAME];
    const drawn = await page
      .locator("#boxes .box")
      .evaluateAll((boxes) => boxes.map((box) => Number(box.dataset.median)));
    assert.deepEqual(
      drawn,
      standings.map((standing) => standing.median),
    );
    const ranks = (await page.locator("#ranks svg.chart").textContent()) ?? "";
    assert.match(ranks, /Friedman's test: p = \d/);
    assert.equal(ranks.includes(`critical difference ${critical_difference?.toFixed(2)}`), Number(friedman_p) < 0.05);
    assert.ok(ranks.includes(`adam (${standings[0].mean_rank?.toFixed(2)})`));
  }
  assert.equal(await page.locator("#superiority rect").count(), 2 * 3);
  assert.deepEqual(await page.locator("#savings .name").evaluateAll((names) => names.map((name) => name.dataset.tip)), [
    `${NAME}, pso continuation.stages=3`,
  ]);
  const { name, bytes } = await download(page, "boxes", "SVG");
  assert.equal(name, "plan-script-b-size-bohta-boxes.svg");
  for (const words of ["parameters (lower is better)", "6 seeds", "first or tied with first", "Study plan"]) {
    assert.ok(
      String(bytes)
        .replace(/<\/text><text[^>]*>/g, " ")
        .includes(words),
      words,
    );
  }
  assert.equal(await page.locator("main b").count(), 0);
  await page.setViewportSize({ width: 380, height: 3000 });
  await page.waitForFunction(() => document.documentElement.scrollWidth <= 380);
  assert.deepEqual(faults, []);
});

test("a study that is running, one without runs and one whose runs failed each say so", async () => {
  const methods = '["adam", { scenario = "bohta", grid = { population = [30, 65], portfolio.floor = [0.05] } }]';
  const plan = (/** @type {string} */ budget) =>
    `seeds = 2\ntables = ["iris"]\nmethods = ${methods}\n${budget}\nkeep_runs = true`;
  writeFileSync(join(folder, "slow.toml"), plan('budget.time = "20m"'));
  const study = started("study slow.toml --out slow --threads 1");
  await once(study.stdout, "data");
  let server;
  while (!server) server = await serving("watch slow").catch(() => null);
  const { page, faults } = await open(browser, server.url, 500);
  await conditionIs(page, "Running, 0 of 6 runs");
  assert.equal(await page.locator("#widths .body").innerText(), "No runs yet.");
  study.kill("SIGINT");
  await conditionIs(page, "Stopped, 0 of 6 runs");

  writeFileSync(join(folder, "slow.toml"), plan("budget.generations = 3"));
  bohta("study slow.toml --out sound");
  // A file in the place of a run's folder makes that run fail.
  const [[, , , , blocked]] = csv(readFileSync(join(folder, "sound/results.csv"), "utf8"));
  mkdirSync(join(folder, "slow/runs"), { recursive: true });
  writeFileSync(join(folder, "slow/runs", blocked), "in the way");
  assert.throws(() => bohta("study slow.toml --out slow"), /1 of the runs failed/);
  await conditionIs(page, "Ended with failures, 5 of 6 runs, 1 failed");
  assert.match(await page.locator("#failures").innerText(), /^1 run of adam on iris failed: .*cannot hold a run/);
  assert.match(await page.locator("select[name=method]").inputValue(), /^bohta/);
  const names = await page.locator("#boxes .name").allTextContents();
  assert.ok(names.some((name) => name.includes("…")) && new Set(names).size === 3, names.join());
  assert.deepEqual(faults, []);
});
