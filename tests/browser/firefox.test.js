// The page in the system's own Firefox, which Playwright cannot drive. Its tabs can really be hidden.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import puppeteer from "puppeteer-core";
import { assertRounded, bohtaJson, installed, report, serving, stopAll } from "./harness.js";

const executablePath = process.env.FIREFOX ?? installed("firefox-esr");
const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath,
  timeout: 180_000,
  defaultViewport: { width: 1400, height: 3900 },
});
after(() => Promise.all([browser.close(), stopAll()]));

test("a tab that is hidden while the run ends has the result, and a report is drawn whole", async () => {
  const search = await serving("train iris --scenario bohta --time 20m --threads 1 --out unseen");
  const page = await browser.newPage();
  /** @type {unknown[]} */
  const faults = [];
  page.setDefaultTimeout(180_000);
  page.on("pageerror", (error) => faults.push(error));
  await page.goto(search.url);
  await page.waitForSelector("#condition.running");
  await (await browser.newPage()).bringToFront();
  await page.waitForFunction(() => document.hidden, { polling: 100 });
  await search.stop("SIGTERM");
  assert.ok(await page.evaluate(() => document.hidden));
  await page.bringToFront();

  const { front, chosen, generations } = bohtaJson("status unseen");
  async function assertShowsResult() {
    await page.waitForSelector("#condition.interrupted");
    await page.waitForSelector(`#member[data-generation="${generations}"]`);
    const score = await page.$eval('#result [data-fact="Test F1"]', (figure) => Number(figure.textContent));
    assertRounded(score, front[chosen].test_score);
    for (const card of [
      "importance",
      "effects",
      "trade-off",
      "answers",
      "held-out",
      "population",
      "network",
      "gains",
    ]) {
      await page.waitForSelector(`#${card} .chart`);
    }
  }
  await assertShowsResult();
  await page.goto(report("unseen"));
  await assertShowsResult();
  assert.deepEqual(faults, []);
});
