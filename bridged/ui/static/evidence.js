// The past turns that something was drawn from, each of which opens its conversation.

import { whyUnread } from "./conversations.js";
import { live } from "./data.js";
import { h } from "./dom.js";
import { when } from "./labels.js";
import { folded, paged } from "./parts.js";
import { address } from "./route.js";

const PAGE = 5;
const EXCERPT = 600; // characters, which is more than a row shows

export function turnRow(id) {
  const { value: talk, error } = live("show", { id });
  if (!talk) {
    const why = whyUnread() ? "Conversations are not read, so this turn can't be opened." : "This turn's transcript was deleted, is excluded or is in another group.";
    return h("p.cited.hint", { key: id, class: !error && "waiting" }, error ? (error.code === "not_found" ? why : error.message) : "Loading…");
  }
  const turn = talk.turns.find(({ line }) => line === talk.line);
  return h("a.cited", { key: id, href: address({ view: "conversation", id }), title: talk.title },
    h("span", { class: turn?.kind }, (turn?.text ?? talk.title).slice(0, EXCERPT)), when(turn?.time ?? talk.modified));
}

export const evidence = (key, summary, turns) =>
  folded(`evidence:${key}`, "details.evidence", summary, () => paged(`evidence:${key}`, turns, turnRow, PAGE));
