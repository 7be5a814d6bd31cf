// The time slider with its buttons and keys, and the command that forks the run where it stands.

import { changeDetector, fill, html, icon } from "bohta/dom";
import { count, counted } from "bohta/format";
import { stops } from "bohta/source";
import { canAsk, isLive, isRunning, lastGeneration, seek, state, step, togglePlay } from "bohta/state";

const PLAY = "M4.5 2.5v11l9-5.5z";
const PAUSE = "M3.5 2.5h3v11h-3zm6 0h3v11h-3z";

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
  const number = html("input", {
    type: "number",
    min: 0,
    onchange() {
      seek(number.valueAsNumber || 0);
      number.valueAsNumber = state.generation;
    },
  });
  const ahead = html("span", { class: "ahead", title: "Still to come" });
  const total = html("span");
  const command = html("code", { id: "fork" });
  const hasChanged = changeDetector();
  const live = html("button", { class: "live", title: "Follow the run (End)", onclick: () => seek(Infinity) }, "Live");
  /** @type {HTMLElement} */
  const copy = html("button", { onclick: copyCommand, onblur: () => fill(copy, "Copy") }, "Copy");
  const hint = html("span", { class: "hint" });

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
    html("span", { class: "track" }, slider, ahead),
    html("label", {}, html("span", { class: "wide" }, "Generation "), number, total),
    live,
  );
  const advice = html("span", { class: "wide" }, "Add ", html("code", {}, "--set KEY=VALUE"), " to change a setting.");
  const fork = html(
    "span",
    { class: "branch" },
    html("span", { class: "wide" }, "Branch off with other luck:"),
    command,
    copy,
    advice,
  );
  addEventListener("keydown", onKey);

  return {
    element: html(
      "nav",
      { class: "transport", "aria-label": "Time" },
      controls,
      html("p", { class: "fork" }, fork, hint),
    ),
    /** @param {Run} run */
    update(run) {
      const { generation } = state;
      const last = lastGeneration();
      const isMoving = state.isPlaying || isLive();
      controls.inert = !canAsk();
      slider.max = String(last);
      slider.valueAsNumber = generation;
      slider.style.setProperty("--done", `${(100 * generation) / (last || 1)}%`);
      if (document.activeElement !== number) number.valueAsNumber = generation;
      number.style.width = `${String(last).length + 2}ch`;
      fill(total, ` of ${count(last)}${isRunning() ? " so far" : ""}`);
      const { seconds_used, seconds_left } = run.status;
      ahead.hidden = !isRunning();
      ahead.style.flexGrow = String(Math.max(0.05, Math.min(3, (seconds_left ?? seconds_used / 3) / seconds_used)));
      fill(
        hint,
        stops() ? `This page holds ${counted(stops()?.length ?? 0, "evenly spaced frame")}` : "← → step · space plays",
      );
      live.hidden = !isRunning();
      live.setAttribute("aria-pressed", String(isLive()));
      if (hasChanged(isMoving))
        fill(play, icon(isMoving ? PAUSE : PLAY)).title = `${isMoving ? "Pause" : "Play"} (space)`;
      fork.hidden = run.typed === null;
      if (run.typed === null) return;
      const out = `${run.typed.replace(/\/+(['"]?)$/, "$1")}-at-${generation}`;
      const text = `bohta fork ${run.typed} --at ${generation} --out ${out} --seed ${run.status.seed + 1}`;
      if (command.textContent !== text) fill(command, text);
    },
  };
}
