// The real program and a real browser. BOHTA and CHROMIUM name them if they are not in the usual places.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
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

/** Starts a command that serves the page, and waits for its address. @param {string} command */
export async function serving(command, port = 0) {
  const child = spawn(PROGRAM, [...command.split(" "), "--port", String(port)], { cwd: folder });
  children.push(child);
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
  return { url, ended, stop, pid: child.pid };
}

export function launch() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu"] });
}

/** Waits until the recorded data on show is that of the slider, which is at `generation`. @type {(page: Page, generation: number) => Promise<unknown>} */
export const frameShown = (page, generation) => page.locator(`main[data-frame="${generation}"]`).waitFor();

/** The same for the front and the selected network. @type {(page: Page, generation: number) => Promise<unknown>} */
export const networkShown = (page, generation) =>
  page.locator(`main[data-frame="${generation}"] #member[data-generation="${generation}"]`).waitFor();
