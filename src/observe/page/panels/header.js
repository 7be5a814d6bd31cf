// What run this is, how it is doing, and the search's main figures at the slider's generation.

import { changeDetector, fill, html, tile } from "bohta/dom";
import { compact, count, counted, duration, figure } from "bohta/format";
import { masthead } from "bohta/masthead";
import { isReport, stops } from "bohta/source";
import { isRunning, state } from "bohta/state";
import { breedsRecipes, lossName, originOf } from "bohta/words";

/** `advice` ends with `command`, if there is one. @typedef {{ kind: string, words: string, advice?: string, command?: "watch" | "resume" }} Condition */

/** @type {(status: Status) => Condition} */
function conditionOfEnded({ state: kind, seconds }) {
  if (kind === "crashed")
    return { kind, words: "Crashed", advice: "The run ended without saving. To go on: ", command: "resume" };
  if (kind === "interrupted") return { kind, words: "Stopped and saved", advice: "To go on: ", command: "resume" };
  const words = `Finished in ${duration(seconds)}`;
  if (!stops() && state.connection === "sound") return { kind, words };
  const held = stops() ? `This page keeps the result and ${counted(stops()?.length ?? 0, "frame")}. ` : "";
  return { kind, words, advice: `The run's server has closed. ${held}To look further: `, command: "watch" };
}

/** @returns {Condition} */
function condition() {
  const { overview, connection, trouble } = state;
  const status = overview?.status;
  if (isReport) {
    const { kind, words } =
      status && status.state !== "running" ? conditionOfEnded(status) : { kind: "waiting", words: "Unfinished" };
    return { kind, words };
  }
  const hasEnded = status && status.state !== "running";
  if (connection === "lost" && !stops() && status?.state !== "finished") {
    const age =
      status && !hasEnded ? `This is generation ${count(status.last_generation)}, and not the run's result. ` : "";
    const advice = `The server is out of reach. ${age}To serve the run again: `;
    return { kind: "lost", words: "Disconnected", advice, command: "watch" };
  }
  if (connection === "silent") {
    return {
      kind: "lost",
      words: "Not responding",
      advice: "The server does not answer. Its process may be suspended.",
    };
  }
  if (trouble) return { kind: "crashed", words: "Unreadable", advice: trouble };
  if (overview && !overview.identity && (overview.occasion !== "searching" || wasThere)) {
    return {
      kind: "lost",
      words: "Folder gone",
      advice: `There is no longer a run in ${overview.name}. It has been moved or removed.`,
    };
  }
  if (!status) return { kind: "waiting", words: "Starting" };
  if (overview.silent_seconds !== null) {
    const advice = `The run has given no sign of life for ${duration(overview.silent_seconds)}. Its process may be suspended.`;
    return { kind: "lost", words: "Not responding", advice };
  }
  return hasEnded ? conditionOfEnded(status) : { kind: "running", words: "Running" };
}

/** Whether the folder has held a run at any time. */
let wasThere = false;

/** @param {Status} status */
function outlook({ limits, seconds_used, seconds_left }) {
  const waits = limits.patience ?? limits.stall;
  const rules = [
    limits.time,
    limits.generations !== null && `generation ${count(limits.generations)}`,
    limits.evaluations !== null && counted(limits.evaluations, "evaluation"),
    limits.rows_scored !== null && `${compact(limits.rows_scored)} rows scored`,
    waits !== null && "the end of its progress",
  ].filter(Boolean);
  const left =
    seconds_left === null ? "" : `, ${waits === null ? "about" : "at most"} ${duration(Math.ceil(seconds_left))} left`;
  return `${duration(Math.round(seconds_used))} used${left}. ${rules.length ? `It stops at ${rules.join(" or ")}.` : "It has no limit."}`;
}

/** @param {Run} run */
function describe({ name, status }) {
  const validation = status.out_of_fold ? "" : `, ${count(status.validation_rows)} validation`;
  const rows = `${count(status.training_rows)} training${validation} and ${count(status.test_rows)} test rows`;
  return [`run ${name}`, `scenario ${status.scenario}`, `seed ${status.seed}`, rows].join(" · ");
}

export function header() {
  const top = masthead();
  const origin = html("p", { id: "origin", class: "about" });
  const bar = html("progress", { "aria-label": "Time used" });
  const times = html("span", { id: "outlook" });
  const progress = html("p", { class: "outlook", hidden: true }, bar, times);
  const hasChanged = changeDetector();
  top.subtitle.after(origin);
  top.element.append(progress);
  return {
    element: top.element,
    isStarting: () => condition().words === "Starting",
    update() {
      const { run, overview } = state;
      wasThere ||= Boolean(overview?.identity);
      const { kind, words, advice, command } = condition();
      progress.hidden = !isRunning();
      if (run && isRunning()) {
        const { seconds_used, seconds_left } = run.status;
        bar.hidden = seconds_left === null;
        bar.value = seconds_used / (seconds_used + (seconds_left ?? 0)) || 0;
        fill(times, outlook(run.status));
      }
      if (!hasChanged(words, advice, overview?.identity, overview?.typed, Boolean(run))) return;
      top.showCondition(
        kind,
        words,
        kind === "finished" && html("span", { class: "wide" }, ` · ${run?.status.stop_reason}`),
      );
      top.advise(
        advice,
        command && html("code", {}, `bohta ${command} ${overview?.typed} --port ${location.port || 80}`),
      );
      document.title = [overview?.name, run?.status.table, "bohta"].filter(Boolean).join(" · ");
      fill(top.subtitle, run && describe(run));
      fill(origin, run?.status.origin && originOf(run.status.origin));
      if (run) fill(top.title, run.status.table, html("span", {}, " → "), run.status.target);
      else fill(top.title, overview?.name);
    },
  };
}

export function tiles() {
  const element = html("dl", { class: "tiles" });
  const hasChanged = changeDetector();
  return {
    element,
    /** @param {Run} run */
    update(run) {
      const { frame, front } = state;
      if (!hasChanged(frame, front)) return;
      if (!frame) return void fill(element);
      const { step } = frame;
      const { evaluations, non_finite, rows_scored, generations } = step.counts;
      const work = non_finite ? `${compact(non_finite)} not finite` : `${compact(rows_scored)} rows scored`;
      const age = front?.generation === generations ? "members" : `members, at generation ${count(front?.generation)}`;
      const recipes = breedsRecipes(run);
      fill(
        element,
        tile("Time", duration(step.seconds), `by generation ${count(generations)}`),
        recipes && tile("Ensemble loss", figure(frame.validation_loss), `${lossName(run)}, out of fold`),
        tile(
          "Best loss",
          figure(step.best_loss),
          recipes ? "of one recipe, out of fold" : `${lossName(run)}, in training`,
        ),
        !recipes && tile("Hypervolume", step.hypervolume.toFixed(4), "higher is better"),
        tile("Front", count(front?.members.length), front ? age : ""),
        tile("Evaluations", count(evaluations), work),
        tile("Rows in use", count(step.subset_rows), `of ${count(run.status.training_rows)}, in stage ${step.stage}`),
      );
    },
  };
}
