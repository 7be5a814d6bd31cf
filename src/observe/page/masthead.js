// The top of every page: its name, how its subject is doing, the theme, and any trouble.

import { fill, html, icon } from "bohta/dom";
import { recall, remember } from "bohta/memory";

const root = document.documentElement;
const remembered = recall("theme");
if (remembered === "light" || remembered === "dark") root.dataset.theme = remembered;

function switchTheme() {
  const isDark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  root.dataset.theme = isDark ? "light" : "dark";
  remember("theme", root.dataset.theme);
}

export function masthead() {
  const title = html("h1");
  const subtitle = html("p", { class: "about" });
  const pill = html("span", { id: "condition", role: "status" });
  const banner = html("p", { class: "banner", role: "alert", hidden: true });
  const half = icon("M8 1a7 7 0 1 0 0 14A7 7 0 0 0 8 1zm0 1.5v11a5.5 5.5 0 0 1 0-11z");
  const theme = html("button", { class: "round", title: "Switch between light and dark", onclick: switchTheme }, half);
  const brand = html("span", { class: "brand" }, icon("M2 2h2v5h5v4h5v2H7V9H2z"), "bohta");
  const row = html("div", { class: "masthead" }, brand, html("div", {}, title, subtitle), pill, theme);
  return {
    element: html("header", {}, row, banner),
    title,
    subtitle,
    /** @type {(kind: string, ...words: import("bohta/dom").Child[]) => void} */
    showCondition(kind, ...words) {
      fill(pill, ...words).className = `pill ${kind}`;
    },
    /** @param {import("bohta/dom").Child[]} words */
    advise(...words) {
      fill(banner, ...words).hidden = !banner.textContent;
    },
  };
}
