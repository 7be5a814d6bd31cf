// What is being looked at, and fetching it. Panels read `state` and call the actions; they never fetch.

import { get, Refusal, stops, text } from "bohta/source";
import { idOf, isSame } from "bohta/words";

/** `place` is in the front, or null for a member of the population. @typedef {{ id: Id, place: number | null }} Pick */

export const state = {
  /** @type {Run | null} */
  run: null,
  folder: "",
  /** Why the run cannot be shown, or cannot be shown afresh. */
  trouble: "",
  isConnected: true,
  /** Where the slider is. The frame and the front follow it as fast as they can. */
  generation: 0,
  isFollowing: true,
  isPlaying: false,
  /** @type {Frame | null} */
  frame: null,
  /** @type {Front | null} */
  front: null,
  /** How far recomputing the front has got. @type {number | null} */
  reached: null,
  frontTrouble: "",
  /** The member on show. @type {(Pick & { generation: number, profile: Profile | null, trouble: string }) | null} */
  member: null,
};

/** The user's choice, which holds for as long as that network is there. @type {Pick | null} */
let wish = null;
/** @type {() => unknown} */
let render = () => {};

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const lastGeneration = () => state.run?.timeline.spans.at(-1)?.last ?? 0;

export const isRunning = () => !stops && state.isConnected && state.run?.status.state === "running";

/** Following a live run shows its saved front, since recomputing each generation would double its work. */
export const isLive = () => state.isFollowing && isRunning();

/** Whether the front on show is not yet the slider's. */
export const isFrontStale = () => state.isConnected && !isLive() && state.front?.generation !== state.generation;

/** The front, if it is that of the frame on show. */
export const frontOfFrame = () =>
  state.front?.generation === state.frame?.step.counts.generations ? state.front : null;

export const population = () => state.frame?.population ?? frontOfFrame()?.population ?? null;

/** The words of a refusal. Any other failure is a lost server. @param {unknown} error */
function explain(error) {
  if (error instanceof Refusal) return error.message;
  state.isConnected = false;
  return "The server is out of reach.";
}

/** One call at a time. Calls made meanwhile become a single further one. @param {() => Promise<void>} work */
function coalesced(work) {
  let [isBusy, isDue] = [false, false];
  return async () => {
    isDue = true;
    if (isBusy) return;
    for (isBusy = true; isDue; render()) {
      isDue = false;
      await work();
    }
    isBusy = false;
  };
}

const loadFrame = coalesced(async () => {
  if (state.frame?.step.counts.generations === state.generation) return;
  try {
    state.frame = await get(`frame/${state.generation}`);
    loadFront();
  } catch (error) {
    state.trouble = explain(error);
  }
});

const loadFront = coalesced(async () => {
  const [generation, saved] = [state.generation, state.run?.status.generations];
  const wantsSaved = !stops && (isLive() || (generation === saved && state.frame?.population));
  try {
    if (wantsSaved && state.front?.generation !== saved) state.front = (await get("front/saved")) ?? state.front;
    // A drag passes many generations that nobody wants recomputed.
    if (!stops && !wantsSaved && !state.isPlaying) await pause(80);
    const isWanted = () => !isLive() && (state.generation === generation || state.isPlaying);
    while (state.front?.generation !== generation && isWanted()) {
      const answer = await get(`front/${generation}`);
      state.reached = answer.reached ?? null;
      if (state.reached === null) state.front = answer;
      else render();
    }
    state.frontTrouble = "";
    await loadMember();
  } catch (error) {
    const frontTrouble = explain(error);
    if (state.isConnected) Object.assign(state, { front: null, member: null, frontTrouble });
  }
  state.reached = null;
});

/** @type {(front: Front) => Pick} */
function settle({ members, chosen, is_final }) {
  const { id, place } = wish ?? {};
  const matches = [...members.keys()].filter((other) => isSame(members[other].id, id));
  // A polished member keeps the name of the one that it came from, but is another network.
  if (id && matches.length && (place != null || !is_final)) {
    return { id, place: matches.find((other) => other === place) ?? matches[0] };
  }
  if (id && frontOfFrame() && population()?.some((dot) => isSame(idOf(dot), id))) return { id, place: null };
  return { id: members[chosen].id, place: chosen };
}

async function loadMember() {
  if (!state.front) return;
  const [{ generation }, { id, place }, shown] = [state.front, settle(state.front), state.member];
  if (shown?.profile && shown.generation === generation && shown.place === place && isSame(id, shown.id)) return;
  const path = `member/${generation}/${place ?? `${id.generation}/${id.maker}/${id.slot}`}`;
  try {
    state.member = { id, place, generation, profile: await get(path), trouble: "" };
  } catch (error) {
    state.member = { id, place, generation, profile: null, trouble: explain(error) };
  }
}

/** @param {number} generation */
function moveTo(generation) {
  if (!state.isConnected) return render();
  const wanted = Math.max(0, Math.min(lastGeneration(), Math.round(generation)));
  const nearest = stops?.reduce((a, b) => (Math.abs(b - wanted) < Math.abs(a - wanted) ? b : a));
  state.generation = nearest ?? wanted;
  const loading = loadFrame();
  loadFront();
  render();
  return loading;
}

/** The slider's far end follows the run. @param {number} generation */
export function seek(generation) {
  Object.assign(state, { isPlaying: false, isFollowing: generation >= lastGeneration() });
  moveTo(generation);
}

/** @param {number} steps */
function stepped(steps) {
  if (!stops) return state.generation + steps;
  return stops[Math.max(0, Math.min(stops.length - 1, stops.indexOf(state.generation) + steps))];
}

/** @param {number} steps */
export const step = (steps) => seek(stepped(steps));

let player = 0;

/** Plays the whole run in 20 s at most. On a run that is being followed, it pauses. */
export async function togglePlay() {
  const own = ++player;
  Object.assign(state, { isPlaying: !state.isPlaying && !isLive(), isFollowing: false });
  moveTo(state.isPlaying && !isRunning() && state.generation === lastGeneration() ? 0 : state.generation);
  const frames = Math.min(200, stops?.length ?? lastGeneration());
  for (;;) {
    await pause(frames < 60 ? 300 : 100);
    state.isPlaying &&= state.isConnected;
    if (!state.isPlaying || own !== player) return;
    moveTo(stepped(stops ? 1 : Math.ceil(lastGeneration() / 200)));
    if (state.generation === lastGeneration()) return seek(state.generation);
  }
}

/** A member of the population exists only in its generation, so picking one stops there. @param {Pick} pick */
export function select(pick) {
  wish = pick;
  if (pick.place !== null) return loadFront();
  Object.assign(state, { isPlaying: false, isFollowing: false });
  moveTo(state.frame?.step.counts.generations ?? 0);
}

/** @param {string} json */
async function takeRun(json) {
  const [run, old] = [JSON.parse(json), state.run?.status];
  Object.assign(state, { run: run.status && run.timeline.spans.length ? run : null, folder: run.folder });
  const identity = (/** @type {Status | undefined} */ of) => `${of?.data_hash} ${of?.scenario} ${of?.seed}`;
  if (identity(old) !== identity(run.status)) Object.assign(state, { frame: null, front: null, member: null });
  // A run that stops polishes the front of its last generation.
  if (old?.state !== run.status?.state) Object.assign(state, { front: null, member: null });
  if (state.run) await moveTo(state.isFollowing ? lastGeneration() : state.generation);
}

/** Keeps `state` up to date for as long as the page is open. @param {() => void} draw */
export async function start(draw) {
  // The news and its frame are drawn together, which halves the cost of following a run.
  let isTakingNews = false;
  render = () => (isTakingNews && state.isFollowing) || draw();
  for (let known = ""; ; ) {
    try {
      const json = await text("run");
      const isNews = json !== known || !state.isConnected;
      Object.assign(state, { isConnected: true, trouble: "" });
      isTakingNews = isNews;
      if (isNews) await takeRun(json);
      known = json;
    } catch (error) {
      state.trouble = explain(error);
    }
    isTakingNews = false;
    render();
    if (stops) return;
    // Often at first, since many runs are over in seconds.
    do await pause(Math.min(2000, 250 + performance.now() / 5));
    while (document.hidden);
  }
}
