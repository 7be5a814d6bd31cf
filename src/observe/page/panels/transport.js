// The time slider with its buttons and keys, and the command that forks the run where it stands.

import { changeDetector, fill, html, icon } from "bohta/dom";
import { count } from "bohta/format";
import { stops } from "bohta/source";
import { isLive, isRunning, lastGeneration, seek, state, step, togglePlay } from "bohta/state";

const [PLAY, PAUSE] = ["M4.5 2.5v11l9-5.5z", "M3.5 2.5h3v11h-3zm6 0h3v11h-3z"];

/** @param {KeyboardEvent} event */
function onKey(event) {
  const stride = event.shiftKey ? 10 : 1;
  /** @type {Record<string, () => unknown>} */
  const actions = {
    ArrowLeft: () => step(-stride),
    ArrowRight: () => step(stride),
    Home: () => seek(0),
    End: () => seek(Infinity),
    " ": togglePlay,
  };
  const owner = event.key === " " ? "button, select, [type=number]" : "select, [type=number]";
  const isTaken = event.target instanceof Element && event.target.matches(owner);
  if (isTaken || event.ctrlKey || event.metaKey || event.altKey || !actions[event.key] || !state.run) return;
  event.preventDefault();
  actions[event.key]();
}

export function transport() {
  /** @type {(title: string, path: string, onclick: () => unknown) => HTMLButtonElement} */
  const button = (title, path, onclick) => html("button", { class: "round", title, onclick }, icon(path));
  const play = button("Play (space)", PLAY, togglePlay);
  play.classList.add("primary");
  /** @type {HTMLInputElement} */
  const slider = html("input", {
    type: "range",
    "aria-label": "Generation",
    oninput: () => seek(slider.valueAsNumber),
  });
  /** @type {HTMLInputElement} */
  const number = html("input", { type: "number", min: 0, onchange: () => seek(number.valueAsNumber || 0) });
  const [total, command, hasChanged] = [html("span"), html("code", { id: "fork" }), changeDetector()];
  const live = html("button", { class: "live", title: "Follow the run (End)", onclick: () => seek(Infinity) }, "Live");
  /** @type {HTMLElement} */
  const copy = html("button", { onclick: copyCommand, onblur: () => fill(copy, "Copy") }, "Copy");
  const hint = stops
    ? `This file holds ${count(stops.length)} evenly spaced frames`
    : "← → step · space plays · ↑ ↓ in the front pick a network";

  async function copyCommand() {
    getSelection()?.selectAllChildren(command);
    // Without a secure origin there is no clipboard, and the selection has to do.
    await navigator.clipboard?.writeText(command.textContent).then(
      () => fill(copy, "Copied"),
      () => {},
    );
  }

  const controls = html(
    "div",
    { class: "controls" },
    button("Step back (←)", "M3 3h2v10H3zm10 0v10L6 8z", () => step(-1)),
    play,
    button("Step forward (→)", "M11 3h2v10h-2zM3 3v10l7-5z", () => step(1)),
    slider,
    html("label", {}, html("span", { class: "wide" }, "Generation "), number, total),
    live,
  );
  const fork = html(
    "p",
    { class: "fork" },
    html("span", { class: "wide" }, "Branch off here:"),
    command,
    copy,
    html("span", { class: "hint wide" }, hint),
  );
  addEventListener("keydown", onKey);

  return {
    element: html("nav", { class: "transport", "aria-label": "Time" }, controls, fork),
    /** @param {Run} run */
    update(run) {
      const [{ generation }, last, isMoving] = [state, lastGeneration(), state.isPlaying || isLive()];
      controls.inert = !state.isConnected;
      slider.max = String(last);
      slider.valueAsNumber = generation;
      slider.style.setProperty("--done", `${(100 * generation) / (last || 1)}%`);
      if (document.activeElement !== number) number.valueAsNumber = generation;
      number.style.width = `${String(last).length + 2}ch`;
      fill(total, ` of ${count(last)}`);
      live.hidden = !isRunning();
      live.setAttribute("aria-pressed", String(isLive()));
      if (hasChanged(isMoving))
        fill(play, icon(isMoving ? PAUSE : PLAY)).title = `${isMoving ? "Pause" : "Play"} (space)`;
      const out = `${run.typed.replace(/\/+(['"]?)$/, "$1")}-at-${generation}`;
      const text = `bohta fork ${run.typed} --at ${generation} --out ${out}`;
      if (command.textContent !== text) fill(command, text);
    },
  };
}
