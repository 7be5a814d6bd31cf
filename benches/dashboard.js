// What watching costs, and how quickly the page answers, with the real program and a real browser.
//
//   node benches/dashboard.js overhead [THREADS] [PAIRS] [SECONDS]
//   node benches/dashboard.js cost [SECONDS]
//   node benches/dashboard.js response RUN

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { bohtaJson, frameShown, launch, networkShown, serving } from "../tests/browser/harness.js";

const SEARCH = "train concrete --scenario pso --set network.hidden=[64]";
/** For this many milliseconds a new page asks more often. */
const RUSH = 9000;

const browser = await launch();
const newPage = () => browser.newPage({ viewport: { width: 1440, height: 900 } });

/** @type {(values: number[], share: number) => number} */
const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.round(share * (values.length - 1))];

/** Each second. The server may just have gone. @param {string} url */
const scrape = (url) =>
  setInterval(
    () =>
      fetch(`${url}metrics`).then(
        (answer) => answer.text(),
        () => {},
      ),
    1000,
  );

/** The same search, watched and alone by turns. */
async function overhead(threads = "2", pairs = "6", seconds = "4") {
  const [page, train] = [await newPage(), `${SEARCH} --threads ${threads}`];
  // One page stays open throughout, and finds each watched run at the same address.
  const { url, ended } = await serving(`${train} --time ${seconds}s --out first`);
  await page.goto(url);
  await Promise.all([ended, pause(RUSH)]);
  const search = `${train} --generations ${bohtaJson("status first").generations}`;

  /** @type {(out: string, isWatched: boolean) => Promise<number>} */
  async function secondsOf(out, isWatched) {
    // A hidden page asks for nothing.
    await page.evaluate(
      (value) => void Object.defineProperty(document, "hidden", { value, configurable: true }),
      !isWatched,
    );
    if (!isWatched) return bohtaJson(`${search} --out ${out}`).seconds;
    const server = await serving(`${search} --out ${out}`, Number(new URL(url).port));
    const scraper = scrape(url);
    await server.ended;
    clearInterval(scraper);
    await page.locator("#fork", { hasText: out }).waitFor();
    return bohtaJson(`status ${out}`).seconds;
  }
  /** @type {number[]} */
  const slowdowns = [];
  for (let pair = 0; pair < Number(pairs); pair++) {
    slowdowns.push(100 * ((await secondsOf(`watched-${pair}`, true)) / (await secondsOf(`alone-${pair}`, false)) - 1));
  }
  const [least, median, most] = [0, 0.5, 1].map((share) => quantile(slowdowns, share).toFixed(1));
  console.log(`${threads} threads: a page and a scraper slow the run by ${median}% (median; ${least}% to ${most}%)`);
}

/** The processor time that watching takes, which a busy machine disturbs far less than it does a run's pace. */
async function cost(seconds = "30") {
  await serving(`${SEARCH} --time 1h --threads 1 --out steady`);
  await pause(2000);
  // A process of its own, so that the server's time can be told from the search's.
  const [{ url, pid }, page, session] = [
    await serving("watch steady"),
    await newPage(),
    await browser.newBrowserCDPSession(),
  ];
  await page.goto(url);
  scrape(url);
  await pause(RUSH);
  async function spent() {
    const { processInfo } = await session.send("SystemInfo.getProcessInfo");
    // Linux counts user and system time in hundredths of a second.
    const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15).map(Number);
    return [processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0), (user + system) / 100];
  }
  const before = await spent();
  await pause(1000 * Number(seconds));
  const [inBrowser, inServer] = (await spent()).map((time, part) =>
    ((100 * (time - before[part])) / Number(seconds)).toFixed(2),
  );
  console.log(`a page and a scraper take ${inBrowser}% of one core in the browser, and ${inServer}% in the server`);
}

/** @param {string} run */
async function response(run) {
  const page = await newPage();
  const began = performance.now();
  const { url } = await serving(`watch ${resolve(run)}`);
  await page.goto(url);
  await page.locator("#population .chart").waitFor();
  const [opened, last] = [performance.now() - began, Number(await page.getByRole("slider").getAttribute("max"))];
  console.log(`${last} generations: ${opened.toFixed(0)} ms from starting bohta watch to the first chart`);
  await networkShown(page, last);

  /** @type {number[]} */
  const times = [];
  for (let jump = 1; jump <= 100; jump++) {
    // Multiples of the golden ratio land evenly, and never near the one before.
    const generation = Math.round(((jump * 0.6180339887) % 1) * last);
    times.push(await page.evaluate(timeJump, generation));
    await frameShown(page, generation);
  }
  const [median, p95, most] = [0.5, 0.95, 1].map((share) => quantile(times, share).toFixed(0));
  console.log(`slider to painted frame: median ${median} ms, p95 ${p95} ms, longest ${most} ms`);
}

/** Runs in the page. @type {(generation: number) => Promise<number>} */
async function timeJump(generation) {
  const slider = /** @type {HTMLInputElement} */ (document.querySelector("[type=range]"));
  const began = performance.now();
  slider.valueAsNumber = generation;
  slider.dispatchEvent(new Event("input"));
  while (document.querySelector("main")?.dataset.frame !== String(generation)) await new Promise(requestAnimationFrame);
  // A task that is queued from an animation frame runs after that frame is painted.
  await new Promise((painted) => setTimeout(painted));
  return performance.now() - began;
}

const [mode, ...settings] = process.argv.slice(2);
/** @type {Record<string, (...settings: string[]) => Promise<void>>} */
const modes = { overhead, cost, response };
await modes[mode](...settings);
await browser.close();
process.exit();
