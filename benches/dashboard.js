// What watching costs, and how quickly the page answers, with the real program and a real browser.
//
//   BOHTA=target/release/bohta node benches/dashboard.js overhead [THREADS] [PAIRS] [SECONDS]
//   BOHTA=target/release/bohta node benches/dashboard.js response RUN

import { resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { frameShown, launch, networkShown, serving } from "../tests/browser/harness.js";

const browser = await launch();
const newPage = () => browser.newPage({ viewport: { width: 1440, height: 900 } });

/** @type {(values: number[], share: number) => number} */
const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.round(share * (values.length - 1))];

/** One run is watched and left alone by turns, so that the machine's drift falls on both alike. */
async function overhead(threads = "2", pairs = "8", seconds = "5") {
  // A fixed structure on all rows makes every generation the same work.
  const { url } = await serving(
    `train concrete --scenario pso --set network.hidden=[64] --time 1h --threads ${threads}`,
  );
  const page = await newPage();
  await page.goto(url);
  await page.locator("#network .chart").waitFor();
  const generations = async () =>
    Number((await (await fetch(`${url}metrics`)).text()).match(/^bohta_generations_total (\d+)/m)?.[1]);

  /** Generations in a second. A hidden page asks for nothing. @param {boolean} isWatched */
  async function pace(isWatched) {
    await page.evaluate(
      (value) => void Object.defineProperty(document, "hidden", { value, configurable: true }),
      !isWatched,
    );
    const [before, began] = [await generations(), performance.now()];
    const scraper = isWatched ? setInterval(generations, 1000) : undefined;
    await pause(1000 * Number(seconds));
    clearInterval(scraper);
    return (1000 * ((await generations()) - before)) / (performance.now() - began);
  }
  await pace(true);
  /** @type {number[]} */
  const slowdowns = [];
  for (let pair = 0; pair < Number(pairs); pair++) {
    const paces = [await pace(pair % 2 === 0), await pace(pair % 2 === 1)];
    slowdowns.push(100 * (paces[1 - (pair % 2)] / paces[pair % 2] - 1));
  }
  const [least, median, most] = [0, 0.5, 1].map((share) => quantile(slowdowns, share).toFixed(1));
  console.log(`${threads} threads: a page and a scraper slow the run by ${median}% (median; ${least}% to ${most}%)`);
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
await (mode === "response" ? response(settings[0]) : overhead(...settings));
await browser.close();
process.exit();
