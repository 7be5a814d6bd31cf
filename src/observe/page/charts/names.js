// Fitting names into a chart. Two names never become the same, and a saved chart has room for them whole.

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = `12px ${getComputedStyle(document.documentElement).fontFamily}`;

let cuts = 0;

/** @param {string} text */
export const textWidth = (text) => ruler.measureText(text).width;

/** What `draw` makes, and whether it cut any name. @type {<T>(draw: () => T) => { drawn: T, isCut: boolean }} */
export function noticingCuts(draw) {
  const before = cuts;
  const drawn = draw();
  return { drawn, isCut: cuts > before };
}

/** @type {(text: string, width: number) => string} */
export function shortened(text, width) {
  if (textWidth(text) <= width) return text;
  cuts++;
  // The end often tells names apart, as in "island = Dream".
  const letters = [...text];
  for (let kept = Math.min(letters.length, 60); kept > 2; kept--) {
    const short = `${letters.slice(0, Math.ceil(kept / 2)).join("")}…${letters.slice(-Math.floor(kept / 2)).join("")}`;
    if (textWidth(short) <= width) return short;
  }
  return `${letters[0]}…`;
}

/** `name` with a dot for each stretch of words that all `rivals` have too. @type {(name: string, rivals: string[]) => string} */
function essence(name, rivals) {
  const wordsOf = (/** @type {string} */ text) => text.match(/[\p{L}\p{N}.]+|./gsu) ?? [];
  const others = rivals.map(wordsOf);
  const kept = wordsOf(name).map((word, place) => (others.every((words) => words[place] === word) ? "…" : word));
  return kept.join("").replace(/…+/g, "…");
}

/** @type {(names: string[], width: number) => string[]} */
export function shortenedAll(names, width) {
  /** @type {(shown: string[], place: number) => string[]} */
  const rivalsOf = (shown, place) =>
    names.filter((name, other) => shown[other] === shown[place] && name !== names[place]);
  const plain = names.map((name) => shortened(name, width));
  // Once some names keep only what sets them apart, all that are cut do, so that they read alike.
  const cut = names.filter((name, place) => name !== plain[place]);
  if (!names.some((_, place) => rivalsOf(plain, place).length)) return plain;
  const distinct = names.map((name, place) => {
    const kin = cut.filter((other) => other[0] === name[0]);
    return name === plain[place] || kin.length < 2 ? plain[place] : shortened(essence(name, kin), width);
  });
  const numbered = (/** @type {number} */ place) =>
    `${shortened(names[place], width - textWidth(` ${place + 1}`))} ${place + 1}`;
  return distinct.map((name, place) => (rivalsOf(distinct, place).length ? numbered(place) : name));
}

/** Lines of at most `width`, unless a word is longer. @type {(text: string, width: number) => string[]} */
export function wrapped(text, width) {
  /** @type {string[]} */
  const lines = [];
  for (const word of text.split(/\s+/).filter(Boolean)) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && textWidth(longer) <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}
