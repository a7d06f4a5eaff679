// One row of the list: a hit with the reasons for its place, or a memory.

import { h } from "./dom.js";
import { count, origin } from "./labels.js";
import { bar, folded, sentence, withCode } from "./parts.js";
import { address, route } from "./route.js";

const MAX_LEAD = 100;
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
  voted_down: "Voted unhelpful",
  outcomes: "Use by the agent",
  hops: "Linked to a better hit",
  superseded: "A newer note differs",
  listed_in_index: "Listed in MEMORY.md",
};

// The spans count code points, and a string's indices don't. No markup is taken out: a snippet may start inside code.
export function highlighted(text, spans) {
  const points = [...text];
  // A row shows only a few lines, so a match that comes late is moved up.
  const first = spans[0]?.[0];
  let at = first > MAX_LEAD ? Math.max(points.lastIndexOf(" ", first - MAX_LEAD / 2) + 1, first - MAX_LEAD) : 0;
  const pieces = [at && "…"];
  for (const [start, end] of spans) {
    pieces.push(points.slice(at, start).join(""), h("mark", points.slice(start, end).join("")));
    at = end;
  }
  return [pieces, points.slice(at).join("")];
}

function numbers(hit) {
  const signals = Object.entries(hit.explain).filter(([, { adds }]) => Math.abs(adds) >= 0.0005);
  const most = Math.max(...signals.map(([, { adds }]) => Math.abs(adds)));
  return signals.sort(([, a], [, b]) => b.adds - a.adds).map(([name, { value, adds }]) =>
    h("div.signal", { key: name, class: adds < 0 && "against", title: `${name} = ${value}` },
      h("span", SIGNALS[name] ?? name.replaceAll("_", " ")),
      bar(Math.abs(adds) / most),
      h("span", `${adds < 0 ? "−" : "+"}${Math.abs(adds).toFixed(3)}`)));
}

export const why = (hit) => folded(`why:${hit.id}`, "details.why", "Why", () => [
  h("ul.reasons", hit.reasons.map((reason) => h("li", sentence(reason)))),
  h("p.score", h("span", "What each signal adds"), h("span", `Score ${hit.score.toFixed(3)}`)),
  numbers(hit),
]);

export function hitRow(hit) {
  const copies = hit.duplicates?.length;
  return h("article.hit", { key: hit.id },
    h("a.open", { href: address({ view: "memory", id: hit.id }), "aria-current": hit.id === route.id && "true" },
      h("h3", hit.title),
      h("p", hit.snippet ? highlighted(hit.snippet, hit.highlights) : hit.description),
      hit.via && h("p.hint", `Reached from ${hit.via.title}: `, withCode(hit.via.why)),
      origin(hit,
        copies && h("span.tag", count(copies, "copy", "copies")),
        hit.conflicts_with?.length && h("span.tag.warn", "conflict"))),
    hit.explain && why(hit));
}
