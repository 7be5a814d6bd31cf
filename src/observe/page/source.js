// Where answers come from: the server, or the recording inside an offline report.

/** @type {{ generations: number[], paths: Record<string, number>, texts: string[] } | null} */
const recording = JSON.parse(document.getElementById("recording")?.textContent ?? "null");

/** The generations that an offline report holds. A server has them all. */
export const stops = recording?.generations ?? null;

/** The source is there, and says why it has no answer. */
export class Refusal extends Error {}

/** @param {string} path */
export async function text(path) {
  if (recording) {
    if (path in recording.paths) return recording.texts[recording.paths[path]];
    throw new Refusal("A report holds only the networks of the front. bohta watch shows them all.");
  }
  const response = await fetch(`api/${path}`);
  if (!response.ok) throw new Refusal(await response.text());
  return response.text();
}

/** @param {string} path */
export const get = async (path) => JSON.parse(await text(path));
