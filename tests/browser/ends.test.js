// How a page learns that its run has ended, stalled, gone, or given way to another.

import assert from "node:assert/strict";
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import {
  assertShowsResultOf,
  bohta,
  bohtaJson,
  conditionIs,
  csv,
  folder,
  frameShown,
  launch,
  open,
  saved,
  serving,
  stopAll,
} from "./harness.js";

const browser = await launch();
after(() => Promise.all([browser.close(), stopAll()]));

const ENDLESS = "train iris --scenario bohta --time 20m --threads 1";

test("a page keeps the result of a stopped run, and never shows it as another's", async () => {
  const search = await serving(`${ENDLESS} --out first`);
  const { page } = await open(browser, search.url);
  await conditionIs(page, "Running");
  await search.stop("SIGINT");
  await conditionIs(page, "Stopped and saved");
  assert.equal(await page.getByRole("alert").innerText(), `To go on: bohta resume first --port ${search.port}`);
  await assertShowsResultOf(page, "first");
  await page.keyboard.press("Home");
  await frameShown(page, 0);

  // The fork has the same table, scenario and seed.
  bohta("fork first --at 0 --out second --generations 30 --set portfolio.floor=0.05");
  await serving("watch second", search.port);
  await page.locator("#origin", { hasText: "Forked from first at generation 0, with portfolio.floor=0.05" }).waitFor();
  await assertShowsResultOf(page, "second");

  renameSync(join(folder, "second"), join(folder, "moved"));
  await conditionIs(page, "Folder gone");
  assert.ok(await page.locator("main").isHidden());
  rmSync(join(folder, "moved"), { recursive: true });
  const { front } = bohtaJson("train iris --scenario bohta --generations 30 --set population=9 --out second");
  await conditionIs(page, "Finished");
  await assertShowsResultOf(page, "second");
  assert.deepEqual(
    csv(await saved(page, "front", "CSV")).map((row) => Number(row[2])),
    front.map((/** @type {Member} */ member) => member.objectives.loss),
  );
  await page.close();
});

test("a suspended run is not called running, by its own server or by another", async () => {
  const search = await serving(`${ENDLESS} --out asleep`);
  const { page: own } = await open(browser, search.url);
  await own.locator("#throughput .chart").waitFor();
  const { page: other } = await open(browser, (await serving("watch asleep")).url);
  await conditionIs(other, "Running");
  process.kill(search.pid, "SIGSTOP");
  for (const page of [own, other]) await conditionIs(page, "Not responding");
  assert.match(bohta("status asleep"), /no sign of life/);
  process.kill(search.pid, "SIGCONT");
  for (const page of [own, other]) await conditionIs(page, "Running");
  await Promise.all([search.stop(), own.close(), other.close()]);
});
