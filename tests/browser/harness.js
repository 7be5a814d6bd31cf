// The real program and a real browser. BOHTA, CHROMIUM and FIREFOX name them if they are not in the usual places.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const PROGRAM = resolve(process.env.BOHTA ?? "target/debug/bohta");

/** Every command runs here. */
export const folder = mkdtempSync(join(tmpdir(), "bohta-"));

/** @type {import("node:child_process").ChildProcess[]} */
const children = [];
export function stopAll() {
  for (const child of children) child.kill("SIGKILL");
}
process.on("exit", () => {
  stopAll();
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});

/** What a command that must succeed prints. @param {string} command Its words hold no spaces. */
export const bohta = (command) =>
  execFileSync(PROGRAM, command.split(" "), { cwd: folder, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 28 });

/** @param {string} command */
export const bohtaJson = (command) => JSON.parse(bohta(`${command} --json`));

/** It is killed with the tests at the latest. @param {string} command */
export function started(command) {
  const child = spawn(PROGRAM, command.split(" "), { cwd: folder });
  children.push(child);
  return child;
}

/** Starts a command that serves the page, and waits for its address. @param {string} command */
export async function serving(command, port = 0) {
  const child = started(`${command} --port ${port}`);
  const ended = once(child, "close");
  let printed = "";
  /** @type {string} */
  const url = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text) => {
        printed += text;
        const [url] = printed.match(/http:\S+\//) ?? [];
        if (url) resolve(url);
      });
    }
    ended.then(() => reject(new Error(printed)));
  });
  /** @param {NodeJS.Signals} signal */
  const stop = (signal = "SIGKILL") => child.kill(signal) && ended;
  return { url, ended, stop, port: Number(new URL(url).port), pid: Number(child.pid) };
}

/** @param {string} name */
export const installed = (name) => execFileSync("which", [name], { encoding: "utf8" }).trim();

export const launch = () =>
  chromium.launch({ executablePath: process.env.CHROMIUM ?? installed("chromium"), args: ["--disable-gpu"] });

/** Writes a report of some folders, and gives its address. @type {(folders: string, flags?: string) => string} */
export function report(folders, flags = "") {
  const file = `${folders.replaceAll(" ", "-")}.html`;
  bohta(`report ${folders} --out ${file} ${flags}`.trim());
  return pathToFileURL(join(folder, file)).href;
}

/** Tall enough for every panel to be drawn. Anything on the console is a fault. @type {(browser: import("playwright-core").Browser, url: string, width?: number) => Promise<{ page: Page, faults: string[] }>} */
export async function open(browser, url, width = 1400) {
  const page = await browser.newPage({ viewport: { width, height: width < 600 ? 8000 : 3900 } });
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

/** @type {(page: Page, words: string | RegExp) => Promise<unknown>} */
export const conditionIs = (page, words) => page.locator("#condition", { hasText: words }).waitFor();

/** A labelled number in one part of the page. @type {(page: Page, part: string, name: string) => Promise<number>} */
export const fact = async (page, part, name) =>
  Number((await page.locator(`${part} [data-fact="${name}"]`).innerText()).replaceAll(",", ""));

/** @type {(page: Page, card: string, format: string) => Promise<{ name: string, bytes: Buffer }>} */
export async function download(page, card, format) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.click(`#${card} [data-format=${format}]`)]);
  return { name: file.suggestedFilename(), bytes: readFileSync(await file.path()) };
}

/** @type {(page: Page, card: string, format: string) => Promise<string>} */
export const saved = async (page, card, format) => String((await download(page, card, format)).bytes);

/** The rows below the titles. @param {string} text */
export const csv = (text) =>
  text
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => line.split(","));

/** @type {(shown: number, exact: number) => void} */
export const assertRounded = (shown, exact) =>
  assert.ok(Math.abs(shown - exact) <= 5.1e-4 * Math.max(1, exact), `${shown} is not ${exact}`);

/** The top of the page, beside what `bohta status` says of the run. @type {(page: Page, run: string) => Promise<void>} */
export async function assertShowsResultOf(page, run) {
  const { front, chosen, generations, task } = bohtaJson(`status ${run}`);
  await page.locator(`#result[data-generation="${generations}"]`).waitFor({ state: "attached" });
  assertRounded(await fact(page, "#result", task === "regression" ? "Test R²" : "Test F1"), front[chosen].test_score);
  assert.equal(await fact(page, "#result", "Size"), front[chosen].parameters);
  await networkShown(page, generations);
  assert.equal(await fact(page, "#member", "Parameters"), front[chosen].parameters);
}

/** Waits until the recorded data on show is that of the slider, which is at `generation`. @type {(page: Page, generation: number) => Promise<unknown>} */
export const frameShown = (page, generation) => page.locator(`main[data-frame="${generation}"]`).waitFor();

/** The same for the front and the selected network. @type {(page: Page, generation: number) => Promise<unknown>} */
export const networkShown = (page, generation) =>
  page.locator(`main[data-frame="${generation}"] #member[data-generation="${generation}"]`).waitFor();
