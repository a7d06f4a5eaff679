// The search box, its filters and its hits. With no query, the newest memories.

import { conversationRow, offered, whyUnread } from "./conversations.js";
import { live } from "./data.js";
import { $, h } from "./dom.js";
import { hitRow } from "./hit.js";
import { count, groupShown, number, projectOf, projectOptions } from "./labels.js";
import { choice, empty, failed, notices } from "./parts.js";
import { go, route, type } from "./route.js";

const TYPING_MS = 90;
const PAGE = 25;
const MAX_LISTED = 1600;
// By their names in the address. The projects are added when they are known.
const FILTERS = {
  project: ["Project", { "": "All projects" }],
  kind: ["Kind", { "": "All kinds", note: "Notes", pattern: "Patterns", episode: "Episodes", skill: "Skills", conversation: "Conversations" }],
  type: ["Type", { "": "All types", user: "user", feedback: "feedback", project: "project", reference: "reference" }],
  muted: ["Muted", { "": "Muted or not", yes: "Only muted", no: "Not muted" }],
  source: ["Source", { "": "All sources", "claude-code": "claude-code", "auto-memory": "auto-memory", agentdb: "agentdb", brain: "brain" }],
  since: ["Changed", { "": "Any time", "1d": "Past day", "7d": "Past week", "30d": "Past month", "365d": "Past year" }],
  mode: ["Match by", { "": "Best match", semantic: "Meaning only", keyword: "Keywords only" }],
  hops: ["Follow links", { "": "No hops", 1: "One hop", 2: "Two hops" }],
};

let awaited = null; // the query whose best hit Enter has asked for

const links = () => [...document.querySelectorAll("#hits a.open")];
const isFiltered = () => Object.keys(FILTERS).some((name) => route[name]);

// A project that has nothing else is searched for its conversations.
function kindShown() {
  const { memories, conversations } = projectOf(route.project) ?? {};
  return route.kind ?? (conversations && !memories ? "conversation" : undefined);
}

function answer() {
  const { q, project, type, muted, source, since, mode, hops } = route;
  const limit = Math.min(Number(route.shown) || PAGE, MAX_LISTED);
  const filters = { project, kind: kindShown(), type, source, since, muted: muted ? muted === "yes" : undefined, limit };
  const [name, args] = q?.trim() ? ["hits", { query: q, mode, hops: Number(hops ?? 0), explain: true, hints: false, ...filters }] : ["list", filters];
  return live(name, args, { slot: "hits", delay: TYPING_MS });
}

// The hit that is open beside the list, if it is one.
export function openHit() {
  const { hits = [], conversations = [] } = answer().value ?? {};
  return [...hits, ...conversations].find((hit) => hit.id === route.id);
}

// In a narrow window, the open memory hides the list.
export const backToHit = () => ($("#finder").offsetParent ? ($("#hits a[aria-current]") ?? $("#box")).focus() : $("#memory .back")?.click());

const filters = () => h("div.filters", Object.entries(FILTERS).map(([name, [label, options]]) => {
  const all = name === "project" ? projectOptions(options[""]) : Object.entries(options).sort(([a], [b]) => Boolean(a) - Boolean(b));
  return choice(label, route[name], all, (value) => go({ [name]: value, shown: "" }));
}));

function clearFilters() {
  go({ ...Object.fromEntries(Object.keys(FILTERS).map((name) => [name, ""])), shown: "" }, { arrive: "#box" });
}

function nothing(isSearch) {
  const group = groupShown()?.detail ?? "";
  if (!isSearch && isFiltered()) return empty("Nothing matches", `Clear the filters to see the rest. ${group}`);
  if (isSearch) return empty("Nothing matches", `Try other words${isFiltered() ? ", or clear the filters" : ""}. ${group}`);
  if (group) return empty("No memories here", group);
  return empty("No memories yet", "Claude Code's notes appear here as it writes them. `bridgectl status` shows where bridged looks.");
}

function heading({ hits, more, total }) {
  if (hits) return more ? `The best ${number(hits.length)} hits` : count(hits.length, "hit");
  return `${kindShown() === "conversation" ? count(total, "conversation") : count(total, "memory", "memories")}, newest first`;
}

function rows(result) {
  const hits = result.hits ?? result.memories;
  const more = result.hits ? result.more : hits.length < Math.min(result.total, MAX_LISTED) && 2 * hits.length;
  const onclick = () => go({ shown: String(more) }, { replace: true, arrive: `#hits > .hit:nth-of-type(${hits.length + 1}) a.open` });
  return [
    notices(result),
    offered(result),
    hits.map((hit) => (hit.kind === "conversation" ? conversationRow(hit) : hitRow(hit))),
    more && h("button.more", { key: "more", onclick }, "Show more"),
    !hits.length && !result.conversations?.length && nothing(Boolean(result.hits)),
  ];
}

function onkeydown(event) {
  const stops = [$("#box"), ...links()];
  const at = stops.indexOf(event.target);
  const step = { ArrowDown: 1, ArrowUp: -1, Escape: -at }[event.key];
  if (at < 0 || !step || event.isComposing) return;
  event.preventDefault();
  stops[at + step]?.focus();
}

function onsubmit(event) {
  event.preventDefault();
  awaited = route.q ?? "";
  dispatchEvent(new Event("changed"));
}

function openBestIfAwaited(waiting) {
  if (awaited === (route.q ?? "") && !waiting) {
    queueMicrotask(() => {
      links()[0]?.focus(); // which is where Back returns
      links()[0]?.click();
    });
  }
  if (awaited !== (route.q ?? "") || !waiting) awaited = null;
}

// `pane` is what stands beside the list.
export function searchView(pane) {
  const { value, error, waiting, args: answered } = answer();
  openBestIfAwaited(waiting);
  const oninput = ({ target }) => type("q", target.value, { shown: "" });
  return h("main", { id: "search", class: route.id && "reading" },
    h("section", { id: "finder", "aria-label": "Search", onkeydown },
      h("form", { id: "query", role: "search", onsubmit },
        h("div.box",
          h("input", {
            id: "box", type: "search", value: route.q ?? "", oninput,
            placeholder: "Search your memory", "aria-label": "Search your memory", autocomplete: "off", spellcheck: "false",
          }),
          h("kbd", { "aria-hidden": "true" }, "/")),
        filters()),
      h("div", { id: "tally" },
        h("p", { id: "count", role: "status" }, value && heading(value)),
        isFiltered() && h("button.plain", { onclick: clearFilters }, "Clear filters")),
      h("div", { id: "hits", "aria-busy": waiting && "true", "data-scroll": JSON.stringify({ ...answered, limit: undefined }) },
        (kindShown() === "conversation" && whyUnread()) || (error ? failed(error) : value ? rows(value) : h("p.hint.waiting", "Searching…")))),
    h("section", { id: "memory", "aria-label": "Open memory", "data-scroll": `open:${route.id}` }, pane));
}
