// A project's notes that are worth reading together, and those that may have had their day.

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

const settling = (chore) => action("Settle", async () => {
  if (!(await dialog("Settle this?", "It leaves the list until it changes. No note is touched.", "Settle"))) return;
  await change("settle", { keys: [chore.key] });
  toast("Settled.");
});

// By its notes, since an edit changes a chore's own key.
const keyOf = (chore) => chore.ids.toSorted().join();

function group(chore, at, hasManyProjects) {
  const key = `group:${keyOf(chore)}`;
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
  const lists = Object.entries(LISTS).filter(([name]) => result[name].length);
  const projects = new Set([result.groups, ...lists.map(([name]) => result[name])].flat().map((chore) => chore.project));
  const where = projects.size > 1 ? ` in ${count(projects.size, "project")}` : projects.size ? ` in ${projectName([...projects][0])}` : "";
  const read = `${count(result.notes, "note")}${where}.${result.settled ? ` ${number(result.settled)} settled.` : ""}`;
  if (!projects.size) return [notices(result), empty("Nothing to tidy", result.notes ? read : "There are no notes here yet.")];
  return [
    notices(result),
    h("p.hint", read),
    result.groups.length && h("section", { id: "groups" },
      h("h2", `${count(result.groups.length, "group")} to read together, the best first`),
      paged("groups", result.groups, (chore, at) => group(chore, at, projects.size > 1), GROUPS_SHOWN)),
    lists.length && h("section", { id: "lists" },
      h("h2", "Notes that…"),
      lists.map(([name, title]) => folded(`list:${name}`, "details.card.advice",
        [h("strong", title), h("span.tag.warn", number(result[name].length))], () => paged(name, result[name], listed, PAGE)))),
  ];
}

export const tidyView = () => page("tidy", "Tidy",
  withCode("Notes that may repeat or contradict each other. bridged changes none: edit the files, or type `/bridged-tidy` in Claude Code."),
  h("div.controls", choice("Project", route.project, projectOptions("This project, or else all"), (project) => go({ project }))),
  panel("tidy", { project: route.project }, chores, { waiting: "Comparing your notes…" }));
