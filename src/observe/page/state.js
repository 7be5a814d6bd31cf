// What is being looked at, and fetching it. Panels read `state` and call the actions; they never fetch.

import { recall, remember } from "bohta/memory";
import { get, Outdated, pin, Refusal, stops } from "bohta/source";
import { breedsRecipes, idOf, isSame } from "bohta/words";

/** `place` is in the front, or null for a member of the population. @typedef {{ id: Id, place: number | null }} Pick */

export const state = {
  /** The newest answer, which may be of a folder that holds no generation. @type {Overview | null} */
  overview: null,
  /** @type {Run | null} */
  run: null,
  /** Why the run cannot be shown, or cannot be shown afresh. */
  trouble: "",
  /** A server that is `silent` takes requests and does not answer. @type {"sound" | "silent" | "lost"} */
  connection: "sound",
  /** Where the slider is. The frame and the front follow it as fast as they can. */
  generation: Number(recall("generation")) || 0,
  isFollowing: recall("generation") === null,
  isPlaying: false,
  /** @type {Frame | null} */
  frame: null,
  /** That of the slider's generation, or else the last one saved before it. @type {Front | null} */
  front: null,
  /** How far recomputing the front has got. @type {number | null} */
  reached: null,
  frontTrouble: "",
  /** The member on show. @type {(Pick & { generation: number, path: string, profile: Profile | null, trouble: string }) | null} */
  member: null,
  /** The chosen member of the newest snapshot, wherever the slider is. @type {Result | null} */
  result: null,
};

/** The user's choice, which holds for as long as that network is there. @type {(Pick & { parameters?: number }) | null} */
let wish = null;
/** @type {() => unknown} */
let render = () => {};

/** @param {() => unknown} draw */
export function drawWith(draw) {
  render = draw;
}

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const lastGeneration = () => state.run?.timeline.spans.at(-1)?.last ?? 0;

export const canAsk = () => Boolean(stops()) || state.connection !== "lost";

export const isRunning = () => !stops() && canAsk() && state.run?.status.state === "running";

export const isLive = () => state.isFollowing && isRunning();

/** Recomputing each generation of a live run would double its work, and one of recipes trains many networks. */
const canRecompute = () => !stops() && canAsk() && !isLive() && Boolean(state.run && !breedsRecipes(state.run));

/** Whether the front on show will give way to the slider's own. */
export const isFrontStale = () => canRecompute() && !state.frontTrouble && state.front?.generation !== state.generation;

/** The front, if it is that of the frame on show. */
export const frontOfFrame = () =>
  state.front?.generation === state.frame?.step.counts.generations ? state.front : null;

export const population = () => state.frame?.population ?? frontOfFrame()?.population ?? null;

/** The words of a refusal. A lost server is noticed when the run is next asked for. @param {unknown} error */
function explain(error) {
  if (error instanceof Refusal) return error.message;
  throw error;
}

/** One call at a time. Calls made meanwhile become a single further one. @param {() => Promise<void>} work */
function coalesced(work) {
  let isBusy = false;
  let isDue = false;
  return async () => {
    isDue = true;
    if (isBusy) return;
    for (isBusy = true; isDue; render()) {
      isDue = false;
      // `fetch` fails with a TypeError.
      await work().catch((error) => error instanceof Outdated || error instanceof TypeError || reportError(error));
    }
    isBusy = false;
  };
}

const loadFrame = coalesced(async () => {
  if (!state.run || state.frame?.step.counts.generations === state.generation) return;
  try {
    state.frame = await get(`frame/${state.generation}`);
    loadFront();
  } catch (error) {
    state.trouble = explain(error);
  }
});

/** @param {number} generation */
async function loadSavedFront(generation) {
  const newest = state.run?.status.generations ?? 0;
  if (!stops() && generation >= newest && state.front?.generation === newest) return;
  /** @type {Front | null} */
  const saved = await get(`saved/${generation}`);
  if (saved?.generation !== state.front?.generation) state.front = saved;
}

/** If that takes more than a moment, the last saved front is shown meanwhile. @param {number} generation */
async function recomputeFront(generation) {
  // A drag passes many generations that nobody wants recomputed.
  if (!state.isPlaying) await pause(80);
  const isWanted = () => canRecompute() && (state.generation === generation || state.isPlaying);
  const isThere = () => state.front?.generation === generation && (state.front.population || state.frame?.population);
  for (let isFirst = true; isWanted() && !isThere(); isFirst = false) {
    const answer = await get(`front/${generation}`);
    state.reached = answer.reached ?? null;
    if (state.reached === null) {
      state.front = answer;
    } else if (isFirst) {
      await loadSavedFront(generation);
      await loadMember();
    }
    render();
  }
}

const loadFront = coalesced(async () => {
  const { run, generation, frame } = state;
  if (!run) return;
  try {
    const isSaved = generation === run.status.generations && frame?.population !== null;
    await (canRecompute() && !isSaved ? recomputeFront(generation) : loadSavedFront(generation));
    state.frontTrouble = "";
  } catch (error) {
    state.frontTrouble = explain(error);
    await loadSavedFront(generation).catch(explain);
  } finally {
    state.reached = null;
  }
  await loadMember();
});

/** @type {(run: Run, front: Front) => Pick} */
function settle(run, { members, chosen }) {
  const usual = { id: members[chosen].id, place: chosen };
  if (!wish) return usual;
  const { id, place, parameters } = wish;
  const isWished = (/** @type {Member | undefined} */ member) =>
    Boolean(member && isSame(member.id, id) && member.parameters === parameters);
  const found = place !== null && isWished(members[place]) ? place : members.findIndex(isWished);
  if (found >= 0) return { id, place: found };
  const canShow = breedsRecipes(run) ? place === null : frontOfFrame() && (place === null || !stops());
  return canShow && population()?.some((dot) => isSame(idOf(dot), id)) ? { id, place: null } : usual;
}

async function loadMember() {
  const { run, front } = state;
  if (!run || !front) return void Object.assign(state, { member: null });
  const { generation } = front;
  const { id, place } = settle(run, front);
  const moment = place === null && breedsRecipes(run) ? id.generation : generation;
  const path = `${moment}/${place ?? `${id.generation}/${id.maker}/${id.slot}`}`;
  if (state.member?.profile && state.member.path === path && state.member.generation === generation) return;
  const shown = { id, place, generation, path };
  try {
    state.member = { ...shown, profile: await get(`member/${path}`), trouble: "" };
  } catch (error) {
    state.member = { ...shown, profile: null, trouble: explain(error) };
  }
}

const loadResult = coalesced(async () => {
  const status = state.run?.status;
  if (!status || state.result?.generation === status.generations) return;
  const { generations: generation, chosen } = status;
  try {
    const { portrait } = await get(`member/${generation}/${chosen}`);
    state.result = { generation, portrait, explanation: await get(`explanation/${generation}`), trouble: "" };
  } catch (error) {
    state.result = { generation, portrait: null, explanation: null, trouble: explain(error) };
  }
});

/** Every number of the member at `path`. @type {(path: string) => Promise<Block[]>} */
export const numbersOf = (path) => get(`numbers/${path}`);

/** @param {number} generation */
function moveTo(generation) {
  if (!canAsk()) return render();
  const wanted = Math.max(0, Math.min(lastGeneration(), Math.round(generation)));
  const nearest = stops()?.reduce((a, b) => (Math.abs(b - wanted) < Math.abs(a - wanted) ? b : a));
  state.generation = nearest ?? wanted;
  remember("generation", state.isFollowing ? null : state.generation);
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
  const all = stops();
  if (!all) return state.generation + steps;
  return all[Math.max(0, Math.min(all.length - 1, all.indexOf(state.generation) + steps))];
}

/** @param {number} steps */
export const step = (steps) => seek(stepped(steps));

let player = 0;

/** Plays the whole run in 20 s at most. On a run that is being followed, it pauses. */
export async function togglePlay() {
  const own = ++player;
  Object.assign(state, { isPlaying: !state.isPlaying && !isLive(), isFollowing: false });
  moveTo(state.isPlaying && !isRunning() && state.generation === lastGeneration() ? 0 : state.generation);
  const frames = Math.min(200, stops()?.length ?? lastGeneration());
  for (;;) {
    await pause(frames < 60 ? 300 : 100);
    state.isPlaying &&= canAsk();
    if (!state.isPlaying || own !== player) return;
    moveTo(stepped(stops() ? 1 : Math.ceil(lastGeneration() / 200)));
    if (state.generation === lastGeneration()) return seek(state.generation);
  }
}

/** A network exists only in its generation, so picking one stops there. @param {Pick} pick */
export function select(pick) {
  const { run, front, frame } = state;
  if (!run) return;
  wish = { ...pick, parameters: front?.members[pick.place ?? -1]?.parameters };
  Object.assign(state, { isPlaying: false, isFollowing: state.isFollowing && !isRunning() });
  const isOfFront = pick.place !== null && canRecompute();
  moveTo((isOfFront ? front?.generation : frame?.step.counts.generations) ?? 0);
}

/** Takes the newest answer about the run as a whole. @param {Overview} overview */
export async function takeOverview(overview) {
  const { identity, status, timeline } = overview;
  const isAnother = Boolean(state.overview?.identity) && state.overview?.identity !== identity;
  if (isAnother) {
    wish = null;
    Object.assign(state, { isFollowing: true, isPlaying: false });
  }
  // A run that stops polishes the front of its last generation, so nothing that was fetched before still holds.
  if (pin({ identity: identity ?? "", state: status?.state ?? "" })) {
    Object.assign(state, { frame: null, front: null, member: null, result: null, frontTrouble: "" });
  }
  Object.assign(state, { overview, run: status && timeline?.spans.length ? overview : null });
  if (!state.run) return;
  loadResult();
  await moveTo(state.isFollowing ? lastGeneration() : state.generation);
}
