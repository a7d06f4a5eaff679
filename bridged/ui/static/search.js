// The search box, its filters and its hits. With no query, the newest memories.

import { ask } from "./api.js";
import { $, bar, debounced, empty, fill, folded, h, load, withCode } from "./dom.js";
import { count, number, origin, viewer } from "./labels.js";

const TYPING_MS = 90;
const PAGE = 25;
const MAX_HITS = 1000;
const MARKS = /`+|(?<![/*])\*\*(?![/*])|(?<=^|\s)#{1,4} |\[\[(?=\S)|(?<=\S)\]\]|\[(?=[^[\]]*\]\()|\]\([^()\s]*\)/g;
const SIGNALS = {
  meaning: "Meaning of its best passage",
  gist: "Meaning as a whole",
  keywords: "Keywords",
  passage: "Keywords in one passage",
  coverage: "Share of your words",
  near_words: "Related words",
  identifiers: "Exact identifiers",
  length: "Length",
  index_file: "Is an index file",
  this_project: "In this project",
  learned: "Feedback",
  hops: "Linked to a better hit",
  superseded: "A newer note differs",
  listed_in_index: "Listed in MEMORY.md",
};

const form = $("#query");
const box = form.elements.query;
const links = () => [...document.querySelectorAll("#hits a.open")];

// The spans count code points, and a string's indices don't. Markdown's marks are blanked, so that the spans hold.
function highlighted(text, spans) {
  const points = [...text];
  for (const found of text.matchAll(MARKS)) {
    const start = [...text.slice(0, found.index)].length;
    points.fill("", start, start + [...found[0]].length);
  }
  const pieces = [];
  let at = 0;
  for (const [start, end] of spans) {
    const marked = points.slice(start, end).join("");
    pieces.push(points.slice(at, start).join(""), marked && h("mark", marked));
    at = end;
  }
  return [pieces, points.slice(at).join("")];
}

function reasons(hit) {
  const signals = Object.entries(hit.explain).filter(([, { adds }]) => Math.abs(adds) >= 0.0005);
  const most = Math.max(...signals.map(([, { adds }]) => Math.abs(adds)));
  return signals.sort(([, a], [, b]) => b.adds - a.adds).map(([name, { value, adds }]) =>
    h(adds < 0 ? "div.signal.against" : "div.signal", { title: `${name} = ${value}` },
      h("span", SIGNALS[name] ?? name.replaceAll("_", " ")),
      bar(Math.abs(adds) / most),
      h("span", `${adds < 0 ? "−" : "+"}${Math.abs(adds).toFixed(3)}`)));
}

function card(hit) {
  const copies = hit.duplicates?.length;
  return h("article.hit",
    h("a.open", { href: `#memory/${hit.id}` },
      h("h3", hit.title),
      h("p", hit.snippet ? highlighted(hit.snippet, hit.highlights) : hit.description),
      hit.via && h("p.hint", `Reached from ${hit.via.title}: `, withCode(hit.via.why)),
      origin(hit,
        copies && h("span.tag", count(copies, "copy", "copies")),
        hit.conflicts_with?.length && h("span.tag.warn", "conflict"))),
    hit.explain && folded("details.why", `Why · ${hit.score.toFixed(2)}`, () => reasons(hit)));
}

// Resolves to false if a later search has taken its place.
export async function search(limit = PAGE) {
  const chosen = [...new FormData(form)].filter(([, value]) => value.trim());
  const { query, mode, hops, ...filters } = Object.fromEntries(chosen);
  for (const select of form.querySelectorAll("select")) select.classList.toggle("chosen", Boolean(select.value));
  let heading = "";
  const shown = await load($("#hits"), async () => {
    const result = query
      ? await ask("search", { query, mode, hops: Number(hops ?? 0), ...filters, limit, explain: true })
      : await ask("list", { ...filters, limit });
    const hits = result.hits ?? result.memories;
    const hasMore = limit < MAX_HITS && (query ? hits.length === limit : hits.length < result.total);
    if (!query) heading = `${count(result.total, "memory", "memories")}, newest first`;
    else heading = hasMore ? `The best ${number(hits.length)} hits` : count(hits.length, "hit");
    const more = () => search(Math.min(2 * limit, MAX_HITS)).then(() => links()[limit]?.focus());
    return [
      result.notices?.map((notice) => h("p.notice", withCode(notice))),
      hits.map(card),
      hasMore && h("button.more", { onclick: more }, "Show more"),
      !hits.length && (query || Object.keys(filters).length
        ? empty("Nothing matches", "Try other words, or fewer filters.")
        : empty("No memories yet", "Claude Code's notes appear here as it writes them. `bridgectl status` shows where bridged looks.")),
    ];
  });
  if (!shown) return false;
  fill($("#count"), heading);
  if (limit === PAGE) $("#hits").scrollTop = 0;
  markOpen();
  return true;
}

export function markOpen() {
  for (const link of links()) link.ariaCurrent = link.hash === location.hash ? "true" : null;
}

export function listProjects() {
  const select = form.elements.project;
  const chosen = select.value;
  const projects = [...viewer.projects].sort(([, a], [, b]) => a.localeCompare(b));
  fill(select, select.options[0], projects.map(([slug, name]) => h("option", { value: slug, selected: slug === chosen }, name)));
}

export function focusQuery() {
  box.focus();
  box.select();
}

const searchSoon = debounced(search, TYPING_MS);
form.addEventListener("input", searchSoon);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  searchSoon.cancel();
  if (await search()) links()[0]?.click();
});
$("#finder").addEventListener("keydown", (event) => {
  const stops = [box, ...links()];
  const at = stops.indexOf(event.target);
  const step = { ArrowDown: 1, ArrowUp: -1, Escape: -at }[event.key];
  if (at < 0 || !step || event.isComposing) return;
  event.preventDefault();
  stops[at + step]?.focus();
});
