// The selected network: its scores, its drawing, its fit and its line of descent.

import { card } from "bohta/charts/card";
import { plot, through } from "bohta/charts/plot";
import { makerLooks, marker, swatch } from "bohta/colours";
import { changeDetector, facts, fill, html, svg } from "bohta/dom";
import { count, counted, figure, tick } from "bohta/format";
import { showFit } from "bohta/panels/fit";
import { networkChart, networkRows } from "bohta/panels/network";
import { askedShape } from "bohta/panels/recipes";
import { ALL_SEEN } from "bohta/result/card";
import { Refusal } from "bohta/source";
import { numbersOf, population, seek, state } from "bohta/state";
import {
  breedsRecipes,
  idOf,
  isSame,
  layersName,
  makerName,
  measured,
  measureName,
  networkName,
  rootOf,
  shapeName,
  sizeName,
} from "bohta/words";

/** @typedef {NonNullable<typeof state.member>} Shown */

/** @type {(run: Run, line: Dot[], width: number, height: number) => SVGSVGElement} */
function ancestryChart(run, line, width, height) {
  const looks = makerLooks(run);
  const dots = line.filter((dot) => dot[3] !== null);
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

/** @type {(run: Run, shown: Shown) => [string, string][]} */
function scoresOf(run, { id, place, generation, profile }) {
  const member = state.front?.generation === generation ? state.front.members[place ?? -1] : undefined;
  const measure = measureName(run);
  const portrait = profile?.portrait;
  const heldOut = portrait?.held_out;
  const loss = population()?.find((dot) => isSame(idOf(dot), id))?.[3];
  /** @type {[string, string | false | null | undefined][]} */
  const all = member
    ? [
        ["Shape", shapeName(member)],
        ["Parameters", count(member.parameters)],
        [`Validation ${measure}`, member.validation_score !== null && measured(run, member.validation_score)],
        [`Test ${measure}`, member.test_score !== null && measured(run, member.test_score)],
        ["Test RMSE", member.test_mse !== null && measure !== "RMSE" && figure(rootOf(member.test_mse))],
      ]
    : [
        ["Shape", portrait && layersName(portrait.columns.slice(1, -1).map((column) => column.width))],
        ["Asks for", profile?.recipe && askedShape(profile.recipe)],
        ["Parameters", portrait && count(portrait.parameters)],
        [breedsRecipes(run) ? "Loss out of fold" : "Loss on the subset", figure(loss)],
        [`${heldOut?.rows === "test" ? "Test" : "Validation"} ${measure}`, heldOut && measured(run, heldOut.score)],
      ];
  return all.flatMap(([name, value]) => (value ? [[name, value]] : []));
}

/** @param {Shown} shown */
async function allParameters({ path }) {
  const blocks = await numbersOf(path).catch((error) => {
    if (!(error instanceof Refusal)) throw new Error("The server is out of reach.");
    throw new Error(
      "This page holds only the parameters of the result's small members. Use bohta watch or bohta export.",
    );
  });
  return networkRows(blocks);
}

export function memberPanel() {
  const network = card({ name: "network", title: "Network", columns: 5, height: 340 });
  const fit = card({ name: "fit", title: "Fit", columns: 3, height: 340 });
  const ancestry = card({ name: "ancestry", title: "Ancestry", columns: 4, height: 340 });
  const heading = html("h2");
  const scores = html("dl", { class: "facts" });
  const hasChanged = changeDetector();
  const top = html("header", { class: "section" }, heading, scores);
  const element = html("div", { id: "member", class: "cards" }, top, network.element, fit.element, ancestry.element);

  /** @type {(run: Run, portrait: Portrait, shown: Shown) => void} */
  function showNetwork(run, portrait, shown) {
    const isCut = portrait.columns.some((column) => column.neurons.length < column.width - column.unused);
    fill(
      network.about,
      portrait.networks > 1 && `The heaviest of its ${portrait.networks} networks. `,
      isCut && "Only each layer's heaviest neurons. ",
      "Thicker is heavier, which need not mean more important.",
    );
    network.show(
      (width, height) => networkChart(portrait, width, height),
      () => allParameters(shown),
    );
    if (portrait.held_out) showFit(fit, portrait.held_out, run.status.target);
    else fit.say(ALL_SEEN);
  }

  /** @param {Recipe} recipe */
  function showRecipe(recipe) {
    const genes = Object.entries(recipe);
    fill(network.about, "How to build and train a network. The work limit may have cut it down.");
    network.show(
      () => html("dl", { class: "facts" }, ...facts(genes.map(([name, value]) => [name, tick(value)]))),
      () => [["gene", "value"], ...genes],
    );
    fit.say("A recipe is no network. Pick a member of the front to see answers.");
  }

  /** @type {(run: Run, profile: Profile, shown: Shown) => void} */
  function showAncestry(run, { ancestry: line, is_whole_line }, { place }) {
    const whose = breedsRecipes(run) && place !== null ? "Of the heaviest recipe behind it. " : "";
    const whole =
      line.length > 1
        ? `${counted(line.length - 1, "step")} from the first population.`
        : "One of the first population.";
    fill(ancestry.about, whose, is_whole_line ? whole : `The latest ${count(line.length)} of a longer line.`);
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
      const { member } = state;
      if (!hasChanged(member)) return;
      element.dataset.generation = String(member?.generation);
      const name =
        member &&
        html("code", { id: "selected" }, swatch(makerLooks(run)[member.id.maker]), networkName(run, member.id));
      const kind = breedsRecipes(run) ? "Selected recipe" : "Selected network";
      fill(
        heading,
        member?.place == null ? kind : `Member ${member.place} at generation ${count(member.generation)}`,
        name,
      );
      fill(scores, ...facts(member ? scoresOf(run, member) : []));
      fill(network.heading, member?.profile?.recipe ? "Recipe" : "Network");
      for (const panel of [network, fit, ancestry]) {
        fill(panel.about);
        panel.dateAt(member?.generation);
        if (!member?.profile) panel.say(panel === network ? (member?.trouble ?? "") : "");
      }
      if (!member?.profile) return;
      const { portrait, recipe } = member.profile;
      if (portrait) showNetwork(run, portrait, member);
      if (recipe) showRecipe(recipe);
      showAncestry(run, member.profile, member);
    },
  };
}
