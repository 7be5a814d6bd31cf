// Where answers come from: the server, or a recording. A report has one inside it, and a search leaves one as it ends.

/** @typedef {{ generations: number[], paths: Record<string, number>, texts: string[] }} Recording */

/** @type {Recording | null} */
let recording = JSON.parse(document.getElementById("recording")?.textContent ?? "null");
/** The run on show, and how it stood. */
let shown = { identity: "", state: "" };

export const isReport = recording !== null;

/** The generations that a recording holds. A server has them all. */
export const stops = () => recording?.generations ?? null;

/** @param {Recording | null} other */
export function playFrom(other) {
  recording = other;
}

/** From now on, answers that were asked for under another run or state are dropped. Says whether that is a change. @param {typeof shown} run */
export function pin(run) {
  const hasChanged = run.identity !== shown.identity || run.state !== shown.state;
  if (hasChanged) shown = run;
  return hasChanged;
}

/** The source is there, and says why it has no answer. */
export class Refusal extends Error {}

/** The answer belongs to what the page no longer shows. */
export class Outdated extends Error {}

/** @param {string} path */
export async function fromServer(path) {
  const response = await fetch(`api/${path}`, { headers: { "bohta-run": shown.identity } });
  if (response.status === 409) throw new Outdated();
  if (!response.ok) throw new Refusal(await response.text());
  return response.text();
}

/** @param {string} path */
export async function text(path) {
  if (!recording) return fromServer(path);
  if (path in recording.paths) return recording.texts[recording.paths[path]];
  throw new Refusal("This page does not hold that network. bohta watch shows them all.");
}

/** @param {string} path */
export async function get(path) {
  const askedFor = shown;
  const answer = await text(path);
  if (askedFor !== shown) throw new Outdated();
  return JSON.parse(answer);
}

/** Ends early when a hidden tab is shown, and not before. @param {number} milliseconds */
export function rest(milliseconds) {
  return new Promise((resolve) => {
    const wake = () => {
      if (document.hidden) return;
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", wake);
      resolve(undefined);
    };
    const timer = setTimeout(wake, milliseconds);
    document.addEventListener("visibilitychange", wake);
  });
}

/**
 * For a page that has one answer. `show` hears each new one, and `complain` why there is none, or else nothing.
 * @type {(path: string, show: (answer: any) => void, complain: (trouble: string) => void) => Promise<void>}
 */
export async function follow(path, show, complain) {
  for (let known = ""; ;) {
    const began = performance.now();
    const answer = await text(path).catch((error) => error);
    if (typeof answer !== "string") {
      complain(answer instanceof Refusal ? answer.message : "The server is out of reach. This page keeps trying.");
    } else {
      complain("");
      if (answer !== known) show(JSON.parse(answer));
      known = answer;
    }
    if (isReport) return;
    // A large study takes long to summarise, and its runs need the machine more.
    await rest(Math.max(2000, Math.min(60_000, 20 * (performance.now() - began))));
  }
}
