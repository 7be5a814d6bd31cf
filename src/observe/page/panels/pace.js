// How fast the run goes, and what it takes of the machine.

import { card } from "bohta/charts/card";
import { lineSample, through } from "bohta/charts/plot";
import { spanName, timeCard } from "bohta/charts/timeplot";
import { changeDetector, facts, fill, html, row, svg, table } from "bohta/dom";
import { bytes, compact, count, duration, percent } from "bohta/format";
import { menu } from "bohta/memory";
import { isRunning, lastGeneration, state } from "bohta/state";

const UNMEASURED = "No timings were kept. The run was very short, or another program made it.";
const WORK = /** @type {const} */ ([
  ["evaluations", "evaluations"],
  ["generations", "generations"],
  ["rows_scored", "rows"],
]);

/** @type {(run: Run, generation: number) => Lap | undefined} */
const lapAt = ({ vitals }, generation) =>
  vitals?.laps?.find((lap) => lap.last_generation >= generation) ?? vitals?.laps?.at(-1);

/** @param {Lap} lap */
const ratesOf = (lap) => WORK.map(([key, name]) => `${compact(lap[key] / lap.seconds)} ${name}`);

export function throughputPanel() {
  const choice = menu("work", () => state.run && update(state.run));
  const panel = timeCard({ name: "throughput", title: "Throughput", columns: 7, height: 220 }, (run) => {
    const [key, name] = WORK[choice.element.selectedIndex];
    const laps = run.vitals?.laps ?? [];
    if (!laps.length) return isRunning() ? "Measuring…" : UNMEASURED;
    const rate = (/** @type {Lap} */ lap) => lap[key] / lap.seconds;
    return {
      keys: [[`${name} each second`, lineSample({ stroke: "var(--curve)" })]],
      y: { values: [0, 1.08 * Math.max(...laps.map(rate))], label: "Per second", exact: true },
      marks({ x, y, bottom }) {
        /** @type {[number, number][]} */
        const points = laps.flatMap((lap) =>
          // The timings can be a moment ahead of the history.
          [lap.last_generation - lap.generations, lap.last_generation].map(
            (at) => /** @type {[number, number]} */ ([x.at(Math.min(at, lastGeneration())), y.at(rate(lap))]),
          ),
        );
        return [
          svg("path", { class: "dominated", d: `${through(points)}V${bottom}H${points[0][0]}z` }),
          svg("path", { class: "line", stroke: "var(--curve)", d: through(points) }),
        ];
      },
      describe(generation) {
        const lap = lapAt(run, generation) ?? laps[0];
        const span = spanName({ first: lap.last_generation - lap.generations + 1, last: lap.last_generation });
        return [span, ...ratesOf(lap).map((rate) => `${rate} each second`)];
      },
      rows: () => [
        ["last_generation", "seconds", ...WORK.map(([key]) => key)],
        ...laps.map((lap) => [lap.last_generation, lap.seconds, ...WORK.map(([key]) => lap[key])]),
      ],
    };
  });
  panel.heading.after(choice.element);
  /** @param {Run} run */
  const update = (run) => {
    const lap = lapAt(run, state.generation);
    fill(panel.about, lap && `Each second here: ${ratesOf(lap).join(", ")}.`);
    panel.update(run, choice.among(WORK.map(([, name]) => name)));
  };
  return { element: panel.element, update };
}

export function timingsPanel() {
  const panel = card({ name: "timings", title: "Timings", columns: 5, height: 220 });
  const hasChanged = changeDetector();
  fill(panel.about, "Over all generations since the last start or resume.");
  return {
    element: panel.element,
    /** @param {Run} run */
    update(run) {
      const { vitals, status } = run;
      const lap = lapAt(run, state.generation);
      if (!hasChanged(run, lap)) return;
      if (!vitals) return panel.say(isRunning() ? "Measuring…" : UNMEASURED);
      const timings = Object.entries({
        Generation: vitals.generation_seconds,
        "Scoring job": vitals.evaluation_seconds,
        Snapshot: vitals.snapshot_seconds,
      });
      const columns = /** @type {const} */ (["p50", "p90", "p99", "max"]);
      const machine = () =>
        facts([
          [
            "Evaluators",
            `${vitals.evaluators}${lap ? `, ${percent(Math.min(1, lap.busy_seconds / lap.seconds))} busy` : ""}`,
          ],
          ["Jobs in flight", isRunning() ? vitals.jobs_in_flight : 0],
          ["Restarts", count(vitals.restarts)],
          ["Memory", bytes(vitals.memory_bytes)],
          ["On disk", bytes(status.disk_bytes)],
          ["Growth", isRunning() ? `${bytes(status.disk_bytes_per_hour)}/h` : "–"],
        ]);
      const rows = () => timings.map(([name, timing]) => row([name, ...columns.map((key) => duration(timing?.[key]))]));
      panel.show(
        () =>
          html(
            "div",
            {},
            table(["", "Median", "p90", "p99", "Longest"], rows()),
            html("dl", { class: "facts" }, ...machine()),
          ),
        () => [
          ["seconds_of", "count", ...columns],
          ...timings.map(([name, timing]) => [name, timing?.count, ...columns.map((key) => timing?.[key])]),
        ],
      );
    },
  };
}
