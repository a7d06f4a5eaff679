// What is wrong in the memory folders, by kind.

import { comparison } from "./compare.js";
import { change, live } from "./data.js";
import { h } from "./dom.js";
import { addressOf, count, groupShown, notePath, number, projectOptions, withNames } from "./labels.js";
import { action, choice, empty, folded, paged, panel, sentence, toast, withCode } from "./parts.js";
import { go, place, route } from "./route.js";

const PAGE = 10;
const PAIRS_SHOWN = 3;

const leaving = new WeakSet(); // findings that the next audit, which takes a while, will not have

function spot({ path, line, what, id }) {
  const name = path ? `${notePath(path)}${line ? `:${line}` : ""}` : "stored";
  return h("div.spot",
    h("span.path", { title: path }, id ? h("a", { href: addressOf(id, path && line) }, name) : name),
    h("span", withCode(withNames(what))));
}

function evidence({ kind, key, path, line, what, ids, places, minor }) {
  if (kind === "conflict") return places.map(({ id }) => h("div.pair", { key: id }, comparison(id, ids[1])));
  return [
    spot({ path, line, what: minor ? `${what} (minor)` : what, id: places.find((each) => each.path === path)?.id ?? ids[0] }),
    places.length > 1 && folded(`places:${key}`, "details", h("span.hint", count(places.length, "place")), () => paged(key, places, spot, PAGE)),
  ];
}

function finding(found) {
  const dismissed = !route.dismissed;
  const button = action(dismissed ? "Dismiss" : "Bring back", async () => {
    leaving.add(found);
    dispatchEvent(new Event("changed"));
    await change("dismiss", { keys: [found.key], project: route.project, dismissed }).catch((error) => {
      leaving.delete(found);
      dispatchEvent(new Event("changed"));
      throw error;
    });
    toast(dismissed ? "Dismissed. It is listed under Dismissed." : "It is back among the findings.");
  });
  return h("div.finding", { key: found.key, class: leaving.has(found) && "leaving" }, h("div", evidence(found)), button);
}

function nothing({ files, dismissed }) {
  const group = groupShown();
  const read = `The audit read ${count(files, "file")}.${dismissed ? ` ${count(dismissed, "finding is", "findings are")} dismissed.` : ""}`;
  if (route.project && !files) return empty("There are no notes in this project", `Choose another project. ${group?.detail ?? ""}`);
  if (route.dismissed || route.kind) return empty(route.kind ? "No findings of this kind" : "Nothing is dismissed", read);
  if (group?.isOutside) return empty("The groups were not audited", `${read} ${group.detail}`);
  if (!files) return empty("There are no notes to audit", group?.detail ?? "Claude Code's notes are read as it writes them.");
  return empty(group?.isOne ? "Nothing is wrong in this group" : "Nothing is wrong", read);
}

// The kinds keep the order in which they were first shown, so that a new one moves nothing that is being read.
function inOrder({ summary }) {
  const key = `audit:${route.project}:${route.dismissed}`;
  return place.shown[key] = [...new Set([...place.shown[key] ?? [], ...summary.map(({ kind }) => kind)])];
}

function sections(audit) {
  const order = inOrder(audit);
  const summary = audit.summary.filter(({ kind }) => !route.kind || kind === route.kind)
    .sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind));
  if (!summary.length) return nothing(audit);
  const shown = summary.reduce((sum, advice) => sum + advice.count, 0);
  return [
    h("p.hint", `${count(shown, route.dismissed ? "dismissed finding" : "finding")} in ${count(audit.files, "file")}, the most useful first. bridged never changes your notes.`),
    summary.map((advice) => {
      const key = `audit:${advice.kind}`;
      const own = audit.findings.filter((each) => each.kind === advice.kind);
      const content = () => [h("p.hint", withCode(sentence(advice.fix))), paged(key, own, finding, advice.kind === "conflict" ? PAIRS_SHOWN : PAGE)];
      const isOpen = ["conflict", order[0], route.kind].includes(advice.kind);
      return folded(key, "details.card.advice", [h("strong", advice.title), h("span.tag.warn", number(advice.count))], content, isOpen);
    }),
  ];
}

export function auditSection() {
  const args = { project: route.project, dismissed: Boolean(route.dismissed) };
  const audit = live("audit", args, { slot: "audit" }).value;
  const kinds = audit?.summary.map(({ kind, title }) => [kind, title]) ?? [];
  const onclick = () => go({ dismissed: route.dismissed ? "" : "yes", kind: "" });
  return h("div", { id: "audit" },
    h("div.controls",
      choice("Project", route.project, projectOptions("All projects"), (project) => go({ project })),
      choice("Kind of finding", route.kind, [["", "All kinds"], ...kinds], (kind) => go({ kind })),
      h("button", { key: "dismissed", onclick, "aria-pressed": String(args.dismissed) }, "Dismissed", h("span.tally", audit?.dismissed))),
    panel("audit", args, sections, { waiting: "Reading your notes…" }));
}
