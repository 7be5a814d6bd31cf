// Keeps `state` up to date for as long as the page is open, and sees that the end of a search reaches it.

import { fromServer, isReport, playFrom, Refusal, rest, stops, text } from "bohta/source";
import { drawWith, state, takeOverview } from "bohta/state";

/** A server that has not answered in this many milliseconds is suspended or overloaded. */
const PATIENCE = 8000;

/** @type {() => void} */
let draw = () => {};
let known = "";
let isAwaitingEnd = false;

/** @param {string} json */
async function take(json) {
  if (json === known) return;
  known = json;
  await takeOverview(JSON.parse(json));
}

/** A search's server closes with it, and leaves a recording. This uses no timer, which a hidden tab would hold up. */
async function awaitEnd() {
  if (isAwaitingEnd || stops()) return;
  isAwaitingEnd = true;
  // A browser does not freeze a tab that holds a lock.
  const hold = Promise.withResolvers();
  navigator.locks?.request("bohta", { mode: "shared" }, () => hold.promise);
  try {
    while (!stops() && state.overview?.occasion !== "watching") playFrom(JSON.parse(await fromServer("parting")));
    if (stops()) await take(await text("run"));
  } catch {
    // The next look at the run says why.
  }
  hold.resolve(undefined);
  isAwaitingEnd = false;
  draw();
}

async function look() {
  const alarm = setTimeout(() => {
    state.connection = "silent";
    draw();
  }, PATIENCE);
  try {
    const json = await fromServer("run").finally(() => clearTimeout(alarm));
    // What could not be fetched meanwhile is asked for again.
    if (state.connection === "lost") known = "";
    Object.assign(state, { connection: "sound", trouble: "" });
    /** @type {Overview} */
    const { occasion, identity, status } = JSON.parse(json);
    const isOfRecording =
      identity === state.overview?.identity && occasion !== "watching" && status?.state !== "running";
    if (stops() && (isOfRecording || occasion === "parting")) return;
    playFrom(null);
    const taking = take(json);
    if (occasion !== "watching") awaitEnd();
    await taking;
  } catch (error) {
    Object.assign(
      state,
      error instanceof Refusal ? { connection: "sound", trouble: error.message } : { connection: "lost" },
    );
  }
}

/** @param {() => void} render */
export async function start(render) {
  draw = render;
  drawWith(render);
  if (isReport) return take(await text("run")).then(draw);
  for (;;) {
    await look();
    draw();
    // Often at first, since many runs are over in seconds.
    await rest(Math.min(2000, 250 + performance.now() / 5));
  }
}
