// A study's page in headless Chromium, against the real program.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { bohta, bohtaJson, folder, launch, serving, stopAll } from "./harness.js";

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

/** @param {string} url */
async function open(url) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 1500 } });
  /** @type {string[]} */
  const faults = [];
  page.setDefaultTimeout(180_000);
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  await page.goto(url);
  return { page, faults };
}

test("a served study follows its folder", async () => {
  bohta("study plan.toml --out live --shard 1/2");
  const { page, faults } = await open((await serving("watch live")).url);
  await page.getByText("24 of 48 runs").waitFor();
  assert.match(await page.locator(".warnings").innerText(), /missing/);
  bohta("study plan.toml --out live --shard 2/2");
  await page.getByText("Finished, 48 runs").waitFor();
  assert.doesNotMatch(await page.locator(".warnings").innerText(), /missing/);
  assert.deepEqual(faults, []);
});

test("a study's report draws what compare prints, and names stay text", async () => {
  bohta("study plan.toml --out whole");
  bohta("report whole --out whole.html");
  const { page, faults } = await open(pathToFileURL(join(folder, "whole.html")).href);
  for (const card of ["boxes", "ranks", "shares", "superiority", "widths", "savings"]) {
    await page.locator(`#${card} svg.chart`).waitFor();
  }
  await page.selectOption("select[name=table]", NAME);
  for (const metric of ["score", "size"]) {
    await page.selectOption("select[name=metric]", metric);
    /** @type {Contest} */
    const { standings, critical_difference } = bohtaJson(`compare whole --metric ${metric}`).datasets[NAME];
    const drawn = await page
      .locator("#boxes .box")
      .evaluateAll((boxes) => boxes.map((box) => Number(box.dataset.median)));
    assert.deepEqual(
      drawn,
      standings.map((standing) => standing.median),
    );
    const ranks = (await page.locator("#ranks svg.chart").textContent()) ?? "";
    assert.ok(ranks.includes(`critical difference ${critical_difference?.toFixed(2)}`));
    assert.ok(ranks.includes(`adam (${standings[0].mean_rank?.toFixed(2)})`));
  }
  assert.equal(await page.locator("#superiority rect").count(), 2 * 3);
  assert.equal(await page.locator("#savings [data-kind=time]").count(), 2);
  assert.equal(await page.locator("main b").count(), 0);
  await page.setViewportSize({ width: 380, height: 3000 });
  await page.waitForFunction(() => document.documentElement.scrollWidth <= 380);
  assert.deepEqual(faults, []);
});
