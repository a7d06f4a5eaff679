// A project's notes that are worth reading together, and those that may have had their day.

import { connection } from "./connection.js";
import { change, live } from "./data.js";
import { h } from "./dom.js";
import { count, linkTo, number, projectName, projectOptions, shortPath, when } from "./labels.js";
import { action, choice, dialog, empty, failed, folded, notices, page, paged, panel, toast, withCode } from "./parts.js";
import { proseFrom } from "./prose.js";
import { go, place, route } from "./route.js";

const GROUPS_SHOWN = 6;
const PAGE = 10;
const COLUMNS = 8;
const LISTS = {
  stale: "Name files that have gone",
  finished: "Record finished work",
  repeated: "Say the same twice",
  unhelpful: "Come up and don't help",
  overridden: "Hold commands that are run anyway",
};

// The groups that were open at the last drawing, each with its place. They outlast a reload, but not a change of walls.
const keptName = () => `tidy ${connection.revisions.walls} ${route.project}`;
const kept = () => JSON.parse(sessionStorage.getItem(keptName())) ?? [];
const keep = (groups) => sessionStorage.setItem(keptName(), JSON.stringify(groups));

function column(chore, at, group) {
  const id = chore.ids[at];
  const { value: note, error } = live("memory", { id });
  return h("section.column", { key: id },
    h("header",
      h("h3", linkTo(id, note?.title ?? chore.titles[at])),
      h("p.path", { title: shortPath(chore.paths[at]) }, chore.paths[at].split("/").pop()),
      note && h("div.origin", note.type && h("span.tag", note.type), note.muted && h("span.tag.muted", "muted"),
        note.stale.length && h("span.tag.warn", "stale"),
        note.conflicts_with.some((other) => chore.ids.includes(other)) && h("span.tag.warn", "conflict"), when(note.modified))),
    h("div.text", { tabindex: 0, role: "group", "aria-label": chore.titles[at], "data-scroll": `${group}:${id}` },
      note ? [note.description && h("p.description", withCode(note.description)), proseFrom(note.html)]
        : error ? failed(error) : h("p.hint.waiting", "Loading…")));
}

const bringingBack = (chore) => action("Bring back", async () => {
  await change("dismiss", { keys: [chore.key], dismissed: false });
  toast("It is back on the list.");
});

const settling = (chore) => (route.settled ? bringingBack(chore) : action("Settle", async () => {
  if (!(await dialog("Settle this?", "It leaves the list until it changes. No note is touched.", "Settle"))) return;
  await change("settle", { keys: [chore.key] });
  keep(kept().filter((each) => keyOf(each.chore) !== keyOf(chore)));
  dispatchEvent(new Event("changed"));
  toast("Settled. It is listed under Settled.");
}));

// By its notes, since an edit changes a chore's own key.
const keyOf = (chore) => chore.ids.toSorted().join();

const groupKey = (chore) => `group:${keyOf(chore)}`;
const isWithin = (chore, other) => chore.ids.every((id) => other.ids.includes(id));

// An edit can break a group up. One that is open keeps its place until it is settled or closed.
function withKept(groups) {
  const open = kept().filter(({ chore }) => place.open[groupKey(chore)] !== false);
  const lost = open.filter(({ chore }) => !groups.some((other) => isWithin(chore, other)));
  const settled = (lost.length && live("tidy", { project: route.project, settled: true }).value?.groups) || [];
  const staying = open.filter((each) => !lost.includes(each) || !settled.some((other) => other.key === each.chore.key || isWithin(each.chore, other)));
  const all = groups.filter((group) => !staying.some(({ chore }) => isWithin(group, chore) || isWithin(chore, group)));
  for (const { chore, at } of staying.sort((a, b) => a.at - b.at)) {
    const now = groups.find((other) => isWithin(chore, other)) ?? chore;
    place.open[groupKey(now)] = true;
    if (!all.includes(now)) all.splice(at, 0, now);
  }
  keep(all.map((chore, at) => ({ chore, at })).filter(({ chore, at }) => place.open[groupKey(chore)] ?? at === 0));
  return all;
}

function group(chore, at, hasManyProjects) {
  const key = groupKey(chore);
  if (at === 0) place.open[key] ??= true; // and it stays open when another becomes the best
  const summary = [
    h("strong", count(chore.ids.length, "note")), " ",
    hasManyProjects && h("span.tag.project", projectName(chore.project)), " ",
    h("span.reason", withCode(chore.reason)),
    h("span.titles", chore.titles.join(" · ")),
  ];
  return folded(key, "details.card.group", summary, () => [
    h("div.columns", paged(key, chore.ids, (_, n) => column(chore, n, key), COLUMNS)),
    h("div.actions", settling(chore)),
  ]);
}

const listed = (chore) => h("div.finding", { key: keyOf(chore) },
  h("div", h("p.notes", chore.ids.map((id, at) => linkTo(id, chore.titles[at]))), h("p.hint", withCode(chore.reason))),
  settling(chore));

function chores(result) {
  const groups = route.settled ? result.groups : withKept(result.groups);
  const lists = Object.entries(LISTS).filter(([name]) => result[name].length);
  const { projects } = result;
  const where = projects.length === 1 ? projectName(projects[0]) : count(projects.length, "project");
  const read = result.notes ? `${count(result.notes, "note")} in ${where}.` : "There are no notes here yet.";
  if (!groups.length && !lists.length) return [notices(result), empty(route.settled ? "Nothing is settled" : "Nothing to tidy", read)];
  return [
    notices(result),
    h("p.hint", read),
    groups.length && h("section", { id: "groups" },
      h("h2", route.settled ? count(groups.length, "settled group") : `${count(groups.length, "group")} to read together, the best first`),
      paged("groups", groups, (chore, at) => group(chore, at, projects.length > 1), GROUPS_SHOWN)),
    lists.length && h("section", { id: "lists" },
      h("h2", "Notes that…"),
      lists.map(([name, title]) => folded(`list:${name}`, "details.card.advice",
        [h("strong", title), h("span.tag.warn", number(result[name].length))], () => paged(name, result[name], listed, PAGE)))),
  ];
}

export function tidyView() {
  const args = { project: route.project, settled: Boolean(route.settled) };
  const onclick = () => go({ settled: route.settled ? "" : "yes" });
  return page("tidy", "Tidy",
    withCode("Notes that may repeat or contradict each other. bridged changes none: edit the files, or type `/bridged-tidy` in Claude Code."),
    h("div.controls",
      choice("Project", route.project, projectOptions("This project, or else all"), (project) => go({ project })),
      h("button", { key: "settled", onclick, "aria-pressed": String(args.settled) }, "Settled", h("span.tally", live("tidy", args).value?.settled))),
    panel("tidy", args, chores, { waiting: "Comparing your notes…" }));
}
