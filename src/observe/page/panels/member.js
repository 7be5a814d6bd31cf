// The selected network: its scores, its drawing, its fit and its line of descent.

import { card } from "bohta/charts/card";
import { plot, through } from "bohta/charts/plot";
import { makerLooks, marker, swatch } from "bohta/colours";
import { changeDetector, facts, fill, html, svg } from "bohta/dom";
import { count, counted, figure, score } from "bohta/format";
import { fitChart, fitRows } from "bohta/panels/fit";
import { networkChart, networkRows } from "bohta/panels/network";
import { isFrontStale, population, seek, state } from "bohta/state";
import { idOf, isSame, layersName, makerName, measureName, networkName, sizeName } from "bohta/words";

/** @type {(run: Run, line: Dot[], width: number, height: number) => SVGSVGElement} */
function ancestryChart(run, line, width, height) {
  const [looks, dots] = [makerLooks(run), line.filter((dot) => dot[3] !== null)];
  const makers = [...looks.keys()].filter((maker) => dots.some((dot) => dot[1] === maker));
  const { root, x, y } = plot({
    width,
    height,
    keys: makers.map((maker) => [makerName(run, maker), marker(looks[maker], [0, 0])]),
    x: { values: dots.map((dot) => dot[0]), label: "Born in generation", whole: true },
    y: { values: dots.map((dot) => Number(dot[3])), label: "Loss at birth", log: "auto" },
  });
  /** @type {(dot: Dot) => [number, number]} */
  const at = (dot) => [x.at(dot[0]), y.at(Number(dot[3]))];
  root.append(svg("path", { class: "descent", d: through(dots.map(at)) }));
  for (const dot of dots) {
    const tip = `${networkName(run, idOf(dot))}\nloss ${figure(dot[3])}\n${count(dot[4])} ${sizeName(run)}`;
    const attributes = { class: "dot leads", "data-tip": tip, onclick: () => seek(dot[0]) };
    root.append(marker(looks[dot[1]], at(dot), dots.length > 40 ? 0.8 : 1.1, attributes));
  }
  return root;
}

/** @type {Record<string, string>} */
const ROWS = { training: "Training", validation: "Validation", test: "Test" };

/** @type {(run: Run, shown: NonNullable<typeof state.member>) => [string, string][]} */
function scoresOf(run, { id, place, profile }) {
  const [member, measure] = [state.front?.members[place ?? -1], measureName(run)];
  const loss = member ? member.objectives.loss : population()?.find((dot) => isSame(idOf(dot), id))?.[3];
  /** @type {[string, string | false | null][]} */
  const all = [
    ["Hidden layers", profile && layersName(profile.columns.slice(1, -1).map((column) => column.width))],
    ["Parameters", profile && count(profile.parameters)],
    [member ? "Training loss" : "Loss on the subset", figure(loss)],
    [
      `${ROWS[member?.validation_score == null && profile ? profile.rows : "validation"]} ${measure}`,
      profile && score(member?.validation_score ?? profile.score),
    ],
    [`Test ${measure}`, member?.test_score != null && score(member.test_score)],
    ["Validation MSE", member?.validation_mse != null && figure(member.validation_mse)],
    ["Test MSE", member?.test_mse != null && figure(member.test_mse)],
  ];
  return all.flatMap(([name, value]) => (value ? [[name, value]] : []));
}

export function memberPanel() {
  const network = card({ name: "network", title: "Network", columns: 5, height: 340 });
  const fit = card({ name: "fit", title: "Fit", columns: 3, height: 340 });
  const ancestry = card({ name: "ancestry", title: "Ancestry", columns: 4, height: 340 });
  const [heading, scores, hasChanged] = [html("h2"), html("dl", { class: "facts" }), changeDetector()];
  const top = html("header", { class: "section" }, heading, scores);
  const element = html("div", { id: "member", class: "cards" }, top, network.element, fit.element, ancestry.element);

  /** @type {(run: Run, profile: Profile) => void} */
  function portray(run, profile) {
    const isCut = profile.columns.some((column) => column.neurons.length < column.width - column.unused);
    fill(
      network.about,
      isCut
        ? "Each layer's heaviest neurons, with their activations."
        : "Thicker is heavier. Each neuron shows its activation.",
    );
    network.show(
      (width, height) => networkChart(profile, width, height),
      () => networkRows(profile),
    );

    // A last fit trains on the validation rows too, after the scores are taken.
    const scored = state.front?.members[state.member?.place ?? -1]?.validation_score ?? profile.score;
    const drawn = profile.fit.kind === "residuals" ? profile.fit.points.length : profile.row_count;
    fill(fit.heading, profile.fit.kind === "residuals" ? "Residuals" : "Confusion matrix");
    fill(
      fit.about,
      `On ${drawn < profile.row_count ? `${count(drawn)} of ` : ""}${counted(profile.row_count, `${profile.rows} row`)}${scored === profile.score || profile.rows === "test" ? "." : ", after the last fit."}`,
    );
    fit.show(
      (width, height) => fitChart(profile.fit, run.status.target, width, height),
      () => fitRows(profile.fit),
    );

    const line = profile.ancestry;
    const whole =
      line.length > 1
        ? `${counted(line.length - 1, "step")} from the first population.`
        : "One of the first population.";
    fill(ancestry.about, profile.is_whole_line ? whole : `The latest ${count(line.length)} of a longer line.`);
    if (!line.length) return ancestry.say("The journal holds no birth of this network.");
    ancestry.show(
      (width, height) => ancestryChart(run, line, width, height),
      () => [
        ["network", "generation", "loss", "size"],
        ...line.map((dot) => [networkName(run, idOf(dot)), dot[0], dot[3], dot[4]]),
      ],
    );
  }

  return {
    element,
    /** @param {Run} run */
    update(run) {
      const { member, frontTrouble } = state;
      element.classList.toggle("stale", Boolean(member) && isFrontStale());
      if (!hasChanged(member, frontTrouble)) return;
      element.dataset.generation = String(member?.generation);
      const name =
        member &&
        html("code", { id: "selected" }, swatch(makerLooks(run)[member.id.maker]), networkName(run, member.id));
      fill(heading, member?.place == null ? "Selected network" : `Member ${member.place}`, name);
      fill(scores, ...facts(member ? scoresOf(run, member) : []));
      if (member?.profile) return portray(run, member.profile);
      for (const panel of [network, fit, ancestry]) {
        fill(panel.about);
        const trouble = member?.trouble || frontTrouble;
        panel.say(trouble && panel !== network ? "Nothing to show." : trouble);
      }
    },
  };
}
