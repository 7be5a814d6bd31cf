// The page in headless Chromium, against the real program. Build that first: `cargo build && npm test`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import {
  assertRounded,
  bohta,
  bohtaJson,
  conditionIs,
  csv,
  download,
  fact,
  folder,
  frameShown,
  launch,
  networkShown,
  open,
  report,
  saved,
  serving,
  stopAll,
} from "./harness.js";

/** @typedef {import("./harness.js").Page} Page */

const browser = await launch();
after(() => Promise.all([browser.close(), stopAll()]));

/** @param {Page} page */
const sliderAt = async (page) => Number(await page.getByRole("slider").inputValue());

/** Everything that the page says of its generation, beside `bohta replay`. @type {(page: Page, run: string, generation: number) => Promise<void>} */
async function assertAgreesWithReplay(page, run, generation) {
  await networkShown(page, generation);
  const replay = `replay ${run} --to ${generation}`;
  const summary = bohtaJson(replay);
  const population = bohtaJson(`${replay} --population`);
  const [history] = csv(bohta(`${replay} --history --from ${generation}`));
  assert.equal(await fact(page, "#search", "Evaluations"), summary.evaluations);
  assertRounded(await fact(page, "#search", "Best loss"), Number(history[7]));
  assertRounded(await fact(page, "#search", "Hypervolume"), Number(history[8]));

  const drawn = csv(await saved(page, "population", "CSV")).map(([id, , loss, size]) => [
    id,
    loss ? Number(loss) : null,
    Number(size),
  ]);
  assert.deepEqual(drawn.sort(), population.map((/** @type {any} */ { id, loss, size }) => [id, loss, size]).sort());
  const steps = csv(bohta(`${replay} --history`));
  for (const [name, , offspring] of csv(await saved(page, "superiority", "CSV"))) {
    assert.equal(
      Number(offspring),
      steps.reduce((sum, row) => sum + (row[1] === name ? Number(row[2]) : 0), 0),
    );
  }

  const place = summary.front.length - 1;
  await page.getByRole("button", { name: `Member ${place}`, exact: true }).click();
  await page.locator("#member h2", { hasText: `Member ${place} ` }).waitFor();
  const member = summary.front[place];
  const measure = summary.task === "regression" ? "R²" : "F1";
  assert.equal(await fact(page, "#member", "Parameters"), member.parameters);
  assertRounded(await fact(page, "#member", `Validation ${measure}`), member.validation_score);
  assertRounded(await fact(page, "#member", `Test ${measure}`), member.test_score);
  assert.equal(await fact(page, "#search", "Front"), summary.front.length);
  const line = bohtaJson(`${replay} --ancestry ${place}`).map((/** @type {any} */ ancestor) => ancestor.id);
  assert.deepEqual(
    csv(await saved(page, "ancestry", "CSV")).map(([id]) => id),
    line.slice(-100),
  );
}

test("a live run advances, and dragging back shows what replay prints", async () => {
  const server = await serving(
    "train wine --scenario bohta --time 20m --threads 1 --out live --set journal.snapshot_every=2s",
  );
  const { page, faults } = await open(browser, server.url);
  // On a laptop some charts are out of sight, and lag behind.
  await page.setViewportSize({ width: 1400, height: 800 });
  await conditionIs(page, "Running");
  /** @param {number} generation */
  const passes = (generation) =>
    page.waitForFunction((least) => Number(document.querySelector("main")?.dataset.frame) > least, generation);
  await passes(100);
  await passes(await sliderAt(page));

  assert.match(await page.locator("#outlook").innerText(), /used, about [\d.]+ min left. It stops at 20m/);

  await page.getByRole("slider").scrollIntoViewIfNeeded();
  const track = await page.getByRole("slider").boundingBox();
  assert.ok(track);
  await page.mouse.move(track.x + track.width - 9, track.y + track.height / 2);
  await page.mouse.down();
  await page.mouse.move(track.x + track.width / 10, track.y + track.height / 2, { steps: 8 });
  await page.mouse.up();
  const generation = await sliderAt(page);
  assert.ok(generation > 0 && generation < Number(await page.getByRole("slider").getAttribute("max")) / 5);
  await assertAgreesWithReplay(page, "live", generation);

  await page.locator("#population .body").focus();
  await page.keyboard.press("ArrowDown");
  const pickedName = await page.locator("#selected").innerText();
  const picked = bohtaJson(`replay live --to ${generation} --population`).find(
    (/** @type {any} */ { id }) => id === pickedName,
  );
  assert.ok(picked, pickedName);

  const fork = await page.locator("#fork").innerText();
  assert.equal(fork, `bohta fork live --at ${generation} --out live-at-${generation} --seed 1`);
  assert.equal(
    bohtaJson(`${fork.replace("bohta ", "")} --generations ${generation}`).digest,
    bohtaJson(`replay live --to ${generation}`).digest,
  );

  await page.getByRole("button", { name: "Live" }).click();
  await passes(await sliderAt(page));
  await page.getByRole("button", { name: "Member 0", exact: true }).click();
  const heading = await page.locator("#member h2", { hasText: "Member 0 " }).innerText();
  const saves = bohtaJson("status live").generations;
  await page.waitForFunction((least) => Number(document.getElementById("result")?.dataset.generation) > least, saves);
  assert.equal(await page.locator("#member h2").innerText(), heading, "a pick holds while the run goes on");

  const metrics = await (await fetch(`${server.url}metrics`)).text();
  assert.match(metrics, /^bohta_generation_seconds\{quantile="0.99"\} /m);
  execFileSync("promtool", ["check", "metrics"], { input: metrics });
  assert.deepEqual(faults, []);

  await server.stop("SIGKILL");
  await conditionIs(page, "Disconnected");
  assert.match(await page.getByRole("alert").innerText(), /and not the run's result/);
  await serving("watch live", server.port);
  await conditionIs(page, "Crashed");
  assert.match(await page.getByRole("alert").innerText(), /bohta resume live --port \d+$/);
  await page.close();
});

test("a report steps, plays and saves its charts with no server", async () => {
  bohta("train concrete --scenario bohta --generations 60 --set data.batch=0 --set continuation.stages=3 --out done");
  const { page, faults } = await open(browser, report("done", "--frames 7 --recompute"));
  await assertAgreesWithReplay(page, "done", 60);
  assert.match(await page.locator(".hint").innerText(), /holds 7 evenly spaced frames/);
  assert.equal(await page.locator("#shares .milestone").count(), 2);
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("ArrowLeft");
  await assertAgreesWithReplay(page, "done", 40);

  await page.locator("#front .body").focus();
  await page.keyboard.press("Home");
  await frameShown(page, 0);
  await page.keyboard.press("Space");
  await networkShown(page, 60);

  for (const card of [
    "population",
    "network",
    "fit",
    "ancestry",
    "shares",
    "loss",
    "hypervolume",
    "gains",
    "diversity",
    "held-out",
  ]) {
    const svg = await saved(page, card, "SVG");
    const fault = await page.evaluate(
      (text) => new DOMParser().parseFromString(text, "image/svg+xml").querySelector("parsererror"),
      svg,
    );
    assert.equal(fault, null);
    assert.match(svg, /<text [^>]*fill="rgb/);
    assert.doesNotMatch(svg, /var\(|NaN|undefined/);
  }
  const box = await page.locator("#loss .chart").boundingBox();
  const picture = await download(page, "loss", "PNG");
  assert.equal(picture.name, "done-loss.png");
  assert.equal(picture.bytes.readUInt32BE(16), 3 * (Number(box?.width) + 24));
  const losses = csv(bohta("replay done --history"))
    .filter((row) => row[1] === "nsde")
    .map((row) => Number(row[7]));
  assert.deepEqual(
    csv(await saved(page, "loss", "CSV")).map((row) => Number(row[4])),
    losses,
  );

  const paper = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  const light = await paper();
  await page.getByTitle("Switch between light and dark").click();
  const dark = await paper();
  assert.notEqual(dark, light);
  await page.selectOption("select[name=held-out]", "score");
  const typed = page.getByRole("spinbutton");
  await typed.fill("999");
  await typed.press("Enter");
  assert.equal(await typed.inputValue(), "60");
  await typed.fill("20");
  await typed.press("Enter");
  await page.waitForURL(/generation=20/);
  await page.reload();
  await networkShown(page, 20);
  assert.equal(await paper(), dark);
  assert.equal(await page.locator("select[name=held-out]").inputValue(), "score");
  assert.deepEqual(faults, []);
  await page.close();
});

test("a click in a ring picks its member, and the arrows keep the focus", async () => {
  const { front } = bohtaJson(
    "train wine --scenario bohta-p --generations 25 --set refine.most_epochs=5 --out polished",
  );
  assert.ok(front.length > 1);
  const { page, faults } = await open(browser, (await serving("watch polished")).url);
  await networkShown(page, 25);
  const last = front.length - 1;
  await page.locator(`.ring[data-member="${last}"]`).click();
  await page.locator("#member h2", { hasText: `Member ${last} ` }).waitFor();
  assert.equal(csv(await saved(page, "network", "CSV")).length, front[last].parameters);
  await page.getByRole("button", { name: "Member 0", exact: true }).focus();
  for (const [key, place] of [
    ["ArrowUp", last - 1],
    ["ArrowDown", last],
  ]) {
    await page.keyboard.press(String(key));
    await page.locator("#member h2", { hasText: `Member ${place} ` }).waitFor();
  }
  assert.deepEqual(faults, []);
  await page.close();
});

test("names and labels stay text, on the page and in a spreadsheet", async () => {
  const labels = ["<b>x</b>", "</script>", "=1+1"];
  const rows = Array.from({ length: 90 }, (_, row) => `${(row % 3) + row / 200},${labels[row % 3]}\n`);
  writeFileSync(join(folder, "odd.csv"), `<i>a</i>,<u>&amp;\n${rows.join("")}`);
  bohta("train odd.csv --scenario bohta --generations 10 --out odd");
  const { page, faults } = await open(browser, report("odd"));
  await networkShown(page, 10);
  assert.match(await page.locator("h1").innerText(), /→ <u>&amp;$/);
  const names = await page.locator("#network .name").allTextContents();
  assert.deepEqual(names.sort(), ["<i>a</i>", ...labels].sort());
  assert.equal(await page.locator("#member :is(b, i), u").count(), 0);
  assert.match(await saved(page, "fit", "CSV"), /^'=1\+1,'=1\+1,\d+$/m);
  assert.deepEqual(faults, []);
  await page.close();
});

test("unusual runs draw soundly, and fit a phone", async () => {
  const runs = [
    "penguins --test-fraction 0 --set recipes.work=0.02 --set recipes.folds=3",
    "iris --scenario bohta --generations 0",
    "iris --scenario adam --generations 3 --test-fraction 0 --set data.validation=0",
    "concrete --scenario pso --generations 700 --set population=8 --set network.hidden=[200,3]",
    "concrete --scenario sgd --generations 5 --set sgd.rate=1e6",
  ];
  for (const [place, flags] of runs.entries()) {
    const { generations } = bohtaJson(`train ${flags} --out unusual-${place}`);
    const { page, faults } = await open(browser, report(`unusual-${place}`, "--frames 3"), 360);
    await networkShown(page, generations);
    await page.locator("#network .neuron").first().waitFor();
    assert.doesNotMatch(await page.locator("main").innerHTML(), /NaN|undefined|Infinity/, flags);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, flags);
    assert.deepEqual(faults, [], flags);
    await page.close();
  }
});
