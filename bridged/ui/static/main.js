// Draws the whole page from the route and the data, whenever either changes.

import { connection, pulse } from "./connection.js";
import { withData } from "./data.js";
import { $, patch } from "./dom.js";
import { banner, header } from "./frame.js";
import { healthView } from "./health.js";
import { memoryPane, welcome } from "./memory.js";
import { keepingFocus, restorePlace } from "./place.js";
import { recallsView } from "./recalls.js";
import { addressOfTab, go, place, route, tabOf, visit } from "./route.js";
import { rulesView } from "./rules.js";
import { searchView } from "./search.js";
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

let isDue = false;

function draw() {
  isDue = false;
  const view = Object.hasOwn(VIEWS, route.view) ? VIEWS[route.view] : VIEWS.search;
  $("#app").className = connection.state;
  document.title = `${view.title ?? VIEWS.search.title} · bridged`;
  restorePlace(keepingFocus(() => withData(() => patch($("#app"), header(TABS), banner(), view.draw()))));
}

function drawSoon() {
  if (!isDue) queueMicrotask(draw);
  isDue = true;
}

for (const type of ["moved", "changed", "resize"]) addEventListener(type, drawSoon);
addEventListener("keydown", (event) => {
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
