// Draws the whole page from the route and the data, whenever either changes.

import { connection, pulse } from "./connection.js";
import { live, withData } from "./data.js";
import { $, h, patch } from "./dom.js";
import { banner, header } from "./frame.js";
import { healthView } from "./health.js";
import { memoryPane, welcome } from "./memory.js";
import { toast } from "./parts.js";
import { keepingFocus, restorePlace } from "./place.js";
import { recallsView } from "./recalls.js";
import { addressOfTab, go, place, route, tabOf, visit } from "./route.js";
import { rulesView } from "./rules.js";
import { backToHit, searchView } from "./search.js";
import { statsView } from "./stats.js";
import { tidyView } from "./tidy.js";
import { conversationPane } from "./transcript.js";

// By their names in the address. Those with a title have a tab.
const VIEWS = {
  search: { title: "Search", draw: () => searchView(welcome()) },
  memory: { draw: () => searchView(memoryPane(route.id)) },
  conversation: { draw: () => searchView(route.id ? conversationPane(route.id) : welcome()) },
  rules: { title: "Rules", draw: rulesView },
  recalls: { title: "Recalls", draw: recallsView },
  tidy: { title: "Tidy", draw: tidyView },
  stats: { title: "Stats", draw: statsView },
  health: { title: "Health", draw: healthView },
};
const TABS = Object.entries(VIEWS).filter(([, { title }]) => title).map(([name, { title }]) => [name, title]);

const OF_A_PROJECT = ["project", "in"]; // names in the address

let isDue = false;
let movedAt = 0;

// A project that the address names may be behind a wall by now. Then not even its slug is shown.
function content(view) {
  const chosen = OF_A_PROJECT.filter((name) => route[name]);
  const { value, error } = chosen.length ? live("projects") : {};
  const unknown = chosen.filter((name) => !value?.projects.some(({ slug }) => slug === route[name]));
  if (!unknown.length || error) return view.draw();
  if (live("projects", {}, { since: movedAt }).value) { // a list from before may only be out of date
    toast("That project is not here, so its filter was cleared.");
    go(Object.fromEntries(unknown.map((name) => [name, ""])), { replace: true });
  }
  return h("main");
}

function draw() {
  isDue = false;
  const view = Object.hasOwn(VIEWS, route.view) ? VIEWS[route.view] : VIEWS.search;
  $("#app").className = connection.state;
  document.title = `${view.title ?? VIEWS.search.title} · bridged`;
  restorePlace(keepingFocus(() => withData(() => patch($("#app"), header(TABS), banner(), content(view)))));
}

function drawSoon() {
  if (!isDue) queueMicrotask(draw);
  isDue = true;
}

addEventListener("moved", () => (movedAt = Date.now()));
for (const type of ["moved", "changed", "resize"]) addEventListener(type, drawSoon);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && $("#search.reading") && !event.target.closest("#finder, dialog")) backToHit();
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, dialog")) return;
  event.preventDefault();
  if (tabOf(route.view) !== "search") visit(addressOfTab("search"));
  draw();
  if (!$("#finder").offsetParent) go({ view: "search" }); // in a narrow window, the open memory hides it
  draw();
  $("#box").focus();
  $("#box").select();
});

if (!location.hash) place.arrive = "#box";
draw();
pulse();
