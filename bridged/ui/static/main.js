// Shows the view that the address names: #search, #memory/ID, #recalls or #health.

import { $ } from "./dom.js";
import { showHealth, watchStatus } from "./health.js";
import { learnNames } from "./labels.js";
import { showMemory } from "./memory.js";
import { showRecalls } from "./recalls.js";
import { focusQuery, listProjects, markOpen, search } from "./search.js";

function route() {
  const [name, id] = location.hash.slice(1).split("/");
  const view = ["recalls", "health"].includes(name) ? name : "search";
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== view;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  if (view === "recalls") return showRecalls();
  if (view === "health") return showHealth();
  $("#search").classList.toggle("reading", Boolean(id));
  markOpen();
  showMemory(id);
}

async function refresh() {
  // Without names, slugs stand in; each view says for itself what has gone wrong.
  await learnNames().catch(() => {});
  listProjects();
  search();
}

addEventListener("hashchange", route);
addEventListener("memories-changed", refresh);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, dialog")) return;
  event.preventDefault();
  if (!$("#finder").offsetParent) {
    history.pushState(null, "", "#search");
    route();
  }
  focusQuery();
});

await refresh();
route();
if (!location.hash) focusQuery();
watchStatus();
