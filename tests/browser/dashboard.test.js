// The page in headless Chromium, against the real program. Build that first: `cargo build && npm test`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { bohta, bohtaJson, folder, frameShown, launch, networkShown, serving, stopAll } from "./harness.js";

/** @typedef {import("./harness.js").Page} Page */

const browser = await launch();
after(() => Promise.all([browser.close(), stopAll()]));

/** Tall enough for every panel to be drawn. Anything on the console is a fault. @param {string} url */
async function open(url, width = 1400) {
  const page = await browser.newPage({ viewport: { width, height: width < 600 ? 5000 : 2400 } });
  /** @type {string[]} */
  const faults = [];
  page.setDefaultTimeout(180_000);
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "request",
    (request) => /^(data|blob):/.test(request.url()) || request.url().startsWith(url) || faults.push(request.url()),
  );
  await page.goto(url);
  return { page, faults };
}

/** @type {(run: string, flags?: string, width?: number) => ReturnType<typeof open>} */
function openReport(run, flags = "", width = undefined) {
  bohta(`report ${run} --out ${run}.html ${flags}`.trim());
  return open(pathToFileURL(join(folder, `${run}.html`)).href, width);
}

/** @type {(page: Page, name: string) => Promise<number>} */
const fact = async (page, name) =>
  Number((await page.locator(`[data-fact="${name}"]`).last().innerText()).replaceAll(",", ""));

/** @param {Page} page */
const sliderAt = async (page) => Number(await page.getByRole("slider").inputValue());

/** @type {(page: Page, card: string, format: string) => Promise<Buffer>} */
async function saved(page, card, format) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click(`#${card} [data-format=${format}]`)]);
  return readFileSync(await download.path());
}

/** @param {string | Buffer} text */
const csv = (text) =>
  String(text)
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => line.split(","));

/** @type {(shown: number, exact: number) => void} */
const assertRounded = (shown, exact) =>
  assert.ok(Math.abs(shown - exact) <= 5.1e-4 * Math.max(1, exact), `${shown} is not ${exact}`);

/** Everything that the page says of its generation, beside `bohta replay`. @type {(page: Page, run: string, generation: number) => Promise<void>} */
async function assertAgreesWithReplay(page, run, generation) {
  await networkShown(page, generation);
  const replay = `replay ${run} --to ${generation}`;
  const summary = bohtaJson(replay);
  const population = bohtaJson(`${replay} --population`);
  const [history] = csv(bohta(`${replay} --history --from ${generation}`));
  assert.equal(await fact(page, "Evaluations"), summary.evaluations);
  assertRounded(await fact(page, "Best loss"), Number(history[7]));
  assertRounded(await fact(page, "Hypervolume"), Number(history[8]));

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
  await page.locator("#member h2", { hasText: `Member ${place}` }).waitFor();
  const member = summary.front[place];
  const measure = summary.task === "regression" ? "R²" : "F1";
  assert.equal(await fact(page, "Parameters"), member.parameters);
  assertRounded(await fact(page, `Validation ${measure}`), member.validation_score);
  assertRounded(await fact(page, `Test ${measure}`), member.test_score);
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
  const { page, faults } = await open(server.url);
  // On a laptop some charts are out of sight, and lag behind.
  await page.setViewportSize({ width: 1400, height: 800 });
  await page.locator("#condition", { hasText: "Running" }).waitFor();
  /** @param {number} generation */
  const passes = (generation) =>
    page.waitForFunction((least) => Number(document.querySelector("main")?.dataset.frame) > least, generation);
  await passes(100);
  await passes(await sliderAt(page));

  const track = await page.getByRole("slider").boundingBox();
  assert.ok(track);
  await page.mouse.move(track.x + track.width - 9, track.y + track.height / 2);
  await page.mouse.down();
  await page.mouse.move(track.x + track.width / 10, track.y + track.height / 2, { steps: 8 });
  await page.mouse.up();
  const generation = await sliderAt(page);
  assert.ok(generation > 0 && generation < Number(await page.getByRole("slider").getAttribute("max")) / 5);
  await assertAgreesWithReplay(page, "live", generation);

  // The last mark is drawn on top, so a click reaches it.
  const mark = page.locator("[data-network]").last();
  const name = await mark.getAttribute("data-network");
  await mark.click();
  await page.locator("#selected", { hasText: String(name) }).waitFor();
  const { widths } = bohtaJson(`replay live --to ${generation} --population`).find(
    (/** @type {any} */ { id }) => id === name,
  );
  assert.equal(await page.locator('[data-fact="Hidden layers"]').innerText(), widths.join("-") || "none");

  const fork = await page.locator("#fork").innerText();
  assert.equal(fork, `bohta fork live --at ${generation} --out live-at-${generation}`);
  assert.equal(
    bohtaJson(`${fork.replace("bohta ", "")} --generations ${generation}`).digest,
    bohtaJson(`replay live --to ${generation}`).digest,
  );

  await page.getByRole("button", { name: "Live" }).click();
  await passes(await sliderAt(page));
  const metrics = await (await fetch(`${server.url}metrics`)).text();
  assert.match(metrics, /^bohta_generation_seconds\{quantile="0.99"\} /m);
  execFileSync("promtool", ["check", "metrics"], { input: metrics });
  assert.deepEqual(faults, []);

  await server.stop("SIGKILL");
  await page.locator("#condition", { hasText: "Disconnected" }).waitFor();
  await serving("watch live", Number(new URL(server.url).port));
  await page.locator("#condition", { hasText: "Crashed" }).waitFor();
  assert.match(await page.getByRole("alert").innerText(), /bohta resume live$/);
  await page.close();
});

test("a page that outlives its server shows the result once the run is served again", async () => {
  const server = await serving("train iris --scenario bohta --time 20m --threads 1 --out stopped");
  const { page } = await open(server.url);
  await page.locator("#condition", { hasText: "Running" }).waitFor();
  await server.stop("SIGINT");
  await serving("watch stopped", Number(new URL(server.url).port));
  await page.locator("#condition", { hasText: "Interrupted" }).waitFor();
  const summary = bohtaJson("status stopped");
  await networkShown(page, summary.generations);
  assertRounded(await fact(page, "Test F1"), summary.front[summary.chosen].test_score);
  await page.close();
});

test("a report steps, plays and saves its charts with no server", async () => {
  bohta("train concrete --scenario bohta --generations 60 --set data.batch=0 --set continuation.stages=3 --out done");
  const { page, faults } = await openReport("done", "--frames 7");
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

  for (const card of ["population", "network", "fit", "ancestry", "shares", "loss", "hypervolume"]) {
    const svg = String(await saved(page, card, "SVG"));
    const fault = await page.evaluate(
      (text) => new DOMParser().parseFromString(text, "image/svg+xml").querySelector("parsererror"),
      svg,
    );
    assert.equal(fault, null);
    assert.match(svg, /<text [^>]*fill="rgb/);
    assert.doesNotMatch(svg, /var\(|NaN|undefined/);
  }
  const box = await page.locator("#loss .chart").boundingBox();
  assert.equal((await saved(page, "loss", "PNG")).readUInt32BE(16), 3 * (Number(box?.width) + 24));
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
  assert.notEqual(await paper(), light);
  assert.deepEqual(faults, []);
  await page.close();
});

test("names and labels stay text, on the page and in a spreadsheet", async () => {
  const labels = ["<b>x</b>", "</script>", "=1+1"];
  const rows = Array.from({ length: 90 }, (_, row) => `${(row % 3) + row / 200},${labels[row % 3]}\n`);
  writeFileSync(join(folder, "odd.csv"), `<i>a</i>,<u>&amp;\n${rows.join("")}`);
  bohta("train odd.csv --scenario bohta --generations 10 --out odd");
  const { page, faults } = await openReport("odd");
  await networkShown(page, 10);
  assert.match(await page.locator("h1").innerText(), /→ <u>&amp;$/);
  const names = await page.locator("#network .name").allTextContents();
  assert.deepEqual(names.sort(), ["<i>a</i>", ...labels].sort());
  assert.equal(await page.locator("#member :is(b, i), u").count(), 0);
  assert.match(String(await saved(page, "fit", "CSV")), /^'=1\+1,'=1\+1,\d+$/m);
  assert.deepEqual(faults, []);
  await page.close();
});

test("unusual runs draw soundly, and fit a phone", async () => {
  const runs = [
    "penguins",
    "iris --scenario bohta --generations 0",
    "iris --scenario adam --generations 3 --test-fraction 0 --set data.validation=0",
    "concrete --scenario pso --generations 700 --set population=8 --set network.hidden=[200,3]",
    "concrete --scenario sgd --generations 5 --set sgd.rate=1e6",
  ];
  for (const [place, flags] of runs.entries()) {
    const { generations } = bohtaJson(`train ${flags} --out unusual-${place}`);
    const { page, faults } = await openReport(`unusual-${place}`, "--frames 3", 360);
    await networkShown(page, generations);
    await page.locator("#network .neuron").first().waitFor();
    assert.doesNotMatch(await page.locator("main").innerHTML(), /NaN|undefined|Infinity/, flags);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, flags);
    assert.deepEqual(faults, [], flags);
    await page.close();
  }
});
