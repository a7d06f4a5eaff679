// What the hook saw and said, what that cost, and what came of it.

import { chart, dayName, table } from "./chart.js";
import { h } from "./dom.js";
import { count, linkTo, number, projectName, projectOptions, when } from "./labels.js";
import { choice, empty, notices, page, panel } from "./parts.js";
import { go, place, remember, route } from "./route.js";

const PAGE = 10;
const MAX_LISTED = 1000;
const PERIODS = [["", "Past month"], ["7d", "Past week"], ["90d", "Past 3 months"], ["all", "All that is kept"]];
const USES = { quoted: "Quoted or listed", pointed: "Pointed to", followed: "Read", held: "Held", changed: "Changed", overridden: "Run anyway" };

const seen = ({ moments }) => Object.values(moments).reduce((all, each) => all + each, 0);
const of = (...kinds) => ({ moments }) => kinds.reduce((all, kind) => all + (moments[kind] ?? 0), 0);
const said = (kind) => (activity) => activity.said[kind] ?? 0;
const stopped = (activity) => activity.held - said("held_finishing")(activity); // by a cue, so that it has an outcome
const CHARTS = {
  "": ["Notes given", [["Quoted", (day) => day.quoted], ["Pointed to", (day) => day.pointed]]],
  lessons: ["Lessons", [["Briefings", said("briefing")], ["Lists for finishing", said("finishing")], ["Nudges", said("nudge")], ["Earlier conversations", said("earlier")]]],
  moments: ["Moments", [
    ["Prompts", of("prompt")], ["Commands", of("command")], ["Files and edits", of("file", "edit")],
    ["Starts, results and others", (day) => seen(day) - of("prompt", "command", "file", "edit")(day)],
  ]],
  held: ["Holds", [["Changed", (day) => day.changed], ["Run anyway", (day) => day.overridden],
    ["For finishing", said("held_finishing")], ["Neither by the next turn", (day) => Math.max(stopped(day) - day.changed - day.overridden, 0)]]],
  characters: ["Characters added", [["Characters", (day) => day.characters]]],
  time: ["Hook's time", [["Milliseconds in the daemon", (day) => Math.round(day.hook_ms.total)]]],
};

const tile = (name, figure, detail) => h("div.card.tile", { key: name }, h("span.hint", name), h("strong", figure), h("span.hint", detail));

const tiles = (all) => h("div.tiles",
  tile("Spoke at", number(all.recalls), `of ${count(seen(all), "moment")}`),
  tile("Notes quoted", number(all.quoted), `${count(all.characters, "character")} added in all`),
  tile("Notes pointed to", number(all.pointed), `the agent read ${number(all.followed)}`),
  tile("Calls held", number(all.held), `${count(stopped(all) - said("held_edit")(all), "command")}, ${count(said("held_edit")(all), "edit")}, ${number(all.held - stopped(all))} for finishing; by the next turn ${number(all.changed)} changed, ${number(all.overridden)} run anyway`),
  tile("Hook's mean time", `${all.hook_ms.mean} ms`, `in the daemon${all.hook_ms.p95_under ? `; 95% under ${all.hook_ms.p95_under} ms` : ""}`),
  tile("Briefings", number(said("briefing")(all)), `with ${count(said("trap")(all), "trap")} in all`),
  tile("Lists for finishing", number(said("finishing")(all)), `${number(said("held_finishing")(all))} held a commit`),
  tile("Rules listed", number(said("rule")(all)), "in briefings and in those lists"),
  tile("Nudges", number(said("nudge")(all)), "when you repeated yourself"),
  tile("Earlier conversations", number(said("earlier")(all)), "named at a prompt or an error"));

function overTime({ days, since }) {
  const chosen = Object.hasOwn(CHARTS, route.chart) ? route.chart : "";
  const [title, series] = CHARTS[chosen];
  return h("section.card", { id: "over-time" },
    h("header",
      h("h2", `By day, since ${dayName(since)}`),
      h("div.controls", h("div.switch", { role: "group", "aria-label": "What to chart" }, Object.entries(CHARTS).map(([name, [label]]) =>
        h("button", { key: label, "aria-pressed": String(name === chosen), onclick: () => go({ chart: name }) }, label))))),
    chart(title, days, series));
}

const section = (id, title, ...content) => h("section", { id }, h("h2", title), h("div.card", content));
const named = (memory) => [
  linkTo(memory.id, memory.title), " ",
  !route.project && h("span.tag.project", projectName(memory.project)), " ",
  memory.muted && h("span.tag.muted", "muted"),
];
const shown = (list) => place.shown[list] ?? PAGE;
const more = (list, hasMore) => hasMore && shown(list) < MAX_LISTED &&
  h("button.more", { key: "more", onclick: () => remember("shown", list, 2 * shown(list)) }, "Show more");

const byProject = ({ projects }) => projects.length > 1 && section("by-project", "By project",
  table("By project", ["Project", "Moments", "Spoke at", "Quoted", "Pointed to", "Held", "Characters"], projects.map((each) => ({
    key: each.project, name: projectName(each.project), values: [seen(each), each.recalls, each.quoted, each.pointed, each.held, each.characters],
  }))));

const most = ({ most: memories }) => memories.length && section("most", "Came most",
  table("Came most", ["Memory", ...Object.values(USES)], memories.slice(0, shown("most")).map((memory) =>
    ({ key: memory.id, name: named(memory), values: Object.keys(USES).map((name) => memory[name]) }))),
  more("most", memories.length > shown("most")));

const never = ({ never: memories, never_total: total }) => total && section("never", `Never came: ${count(total, "memory", "memories")}, the oldest first`,
  memories.slice(0, shown("never")).map((memory) =>
    h("div.tie", { key: memory.id }, h("span", named(memory)), h("span.hint", "changed ", when(memory.modified)))),
  more("never", total > shown("never")));

function report(stats) {
  if (seen(stats)) return [notices(stats), tiles(stats), overTime(stats), byProject(stats), most(stats), never(stats)];
  if (route.project) return [notices(stats), empty("The hook has seen nothing in this project", "Choose another project or period.")];
  return [notices(stats), empty("The hook has seen nothing in this period", "`bridgectl doctor` checks that it is in place.")];
}

export function statsView() {
  const since = route.since === "all" ? undefined : `${parseInt(route.since) || 30}d`;
  const limit = Math.min(Math.max(shown("most"), shown("never")) + 1, MAX_LISTED); // one more tells whether there are more
  return page("stats", "Stats", "What the hook saw and said, what that cost, and what the agent did next.",
    h("div.controls",
      choice("Project", route.project, projectOptions("All projects"), (project) => go({ project })),
      choice("Period", route.since, PERIODS, (period) => go({ since: period }))),
    panel("stats", { project: route.project, since, limit }, report, { slot: "stats" }));
}
