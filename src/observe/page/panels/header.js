// What run this is, how it is doing, and its main figures at the slider's generation.

import { changeDetector, fill, html, icon } from "bohta/dom";
import { compact, count, duration, figure, score } from "bohta/format";
import { stops } from "bohta/source";
import { isFrontStale, state } from "bohta/state";
import { lossName, measureName } from "bohta/words";

const CONDITIONS = { running: "Running", finished: "Finished", interrupted: "Interrupted", crashed: "Crashed" };

function switchTheme() {
  const root = document.documentElement;
  const isDark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  root.dataset.theme = isDark ? "light" : "dark";
}

/** @returns {[string, string]} A class and the words. */
function condition() {
  const status = state.run?.status;
  if (!state.isConnected && status?.state !== "finished") return ["lost", "Disconnected"];
  if (!status) return state.trouble ? ["crashed", "Unreadable"] : ["waiting", "Starting"];
  if (stops && status.state === "running") return ["waiting", "Unfinished"];
  return [
    status.state,
    CONDITIONS[status.state] + (status.state === "finished" ? ` in ${duration(status.seconds)}` : ""),
  ];
}

/** @returns {(string | HTMLElement)[]} */
function advice() {
  const { run, trouble, isConnected } = state;
  const command = (/** @type {string} */ name) => html("code", {}, `bohta ${name} ${run?.typed ?? state.folder}`);
  if (!isConnected && run?.status.state === "finished") {
    return ["The run has finished and its server has closed. To look further: ", command("watch")];
  }
  if (!isConnected)
    return ["The server is out of reach. This page keeps trying. To serve the run again: ", command("watch")];
  if (trouble) return [trouble];
  if (run?.status.state === "crashed") return ["The run ended without saving. To go on: ", command("resume")];
  return run?.status.state === "interrupted" ? ["The run was stopped and saved. To go on: ", command("resume")] : [];
}

/** @type {(title: Element, subtitle: Element, pill: Element) => Element} */
export function masthead(title, subtitle, pill) {
  const half = icon("M8 1a7 7 0 1 0 0 14A7 7 0 0 0 8 1zm0 1.5v11a5.5 5.5 0 0 1 0-11z");
  const theme = html("button", { class: "round", title: "Switch between light and dark", onclick: switchTheme }, half);
  const brand = html("span", { class: "brand" }, icon("M2 2h2v5h5v4h5v2H7V9H2z"), "bohta");
  return html("div", { class: "masthead" }, brand, html("div", {}, title, subtitle), pill, theme);
}

export function header() {
  const [title, subtitle, pill] = [
    html("h1"),
    html("p", { class: "about" }),
    html("span", { id: "condition", role: "status" }),
  ];
  const [banner, hasChanged] = [html("p", { class: "banner", role: "alert" }), changeDetector()];
  return {
    element: html("header", {}, masthead(title, subtitle, pill), banner),
    update() {
      const [[kind, words], status] = [condition(), state.run?.status];
      if (!hasChanged(words, state.trouble, state.folder, status?.data_hash, status?.scenario)) return;
      const reason = kind === "finished" && html("span", { class: "wide" }, ` · ${status?.stop_reason}`);
      fill(pill, words, reason).className = `pill ${kind}`;
      fill(banner, ...advice()).hidden = !banner.hasChildNodes();
      document.title = `${status?.table ?? state.folder} · bohta`;
      if (!status) return void fill(title, state.folder);
      fill(title, status.table, html("span", {}, " → "), status.target);
      const rows = `${count(status.training_rows)} training, ${count(status.validation_rows)} validation and ${count(status.test_rows)} test rows`;
      fill(subtitle, [status.task, `scenario ${status.scenario}`, `seed ${status.seed}`, rows].join(" · "));
    },
  };
}

export function tiles() {
  const [element, hasChanged] = [html("dl", { class: "tiles" }), changeDetector()];
  /** @type {(name: string, value: string, about: string, attributes?: import("bohta/dom").Attributes) => HTMLElement} */
  const tile = (name, value, about, attributes) =>
    html(
      "div",
      attributes,
      html("dt", {}, name),
      html("dd", { "data-fact": name }, value),
      html("dd", { class: "about" }, about),
    );
  return {
    element,
    /** @param {Run} run */
    update(run) {
      const { frame, front } = state;
      if (!frame || !hasChanged(frame, front, isFrontStale())) return;
      const [{ step }, chosen] = [frame, front?.members[front.chosen]];
      const isCurrent = front?.generation === step.counts.generations;
      const which = isCurrent
        ? `chosen, ${count(chosen?.parameters)} params`
        : `at generation ${count(front?.generation)}`;
      const failed = step.counts.non_finite
        ? `${compact(step.counts.non_finite)} not finite`
        : `${compact(step.counts.rows_scored)} rows scored`;
      fill(
        element,
        tile(`Validation ${measureName(run)}`, score(chosen?.validation_score), front ? which : "", {
          class: isFrontStale() ? "lead stale" : "lead",
        }),
        tile("Best loss", figure(step.best_loss), lossName(run)),
        tile("Hypervolume", step.hypervolume.toFixed(4), "higher is better"),
        tile("Front", count(step.front_size), "non-dominated"),
        tile("Evaluations", count(step.counts.evaluations), failed),
        tile("Rows in use", count(step.subset_rows), `of ${count(run.status.training_rows)}, in stage ${step.stage}`),
      );
    },
  };
}
