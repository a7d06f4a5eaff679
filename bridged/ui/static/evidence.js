// The past turns that something was drawn from, each of which opens its conversation.

import { whyUnread } from "./conversations.js";
import { live } from "./data.js";
import { h } from "./dom.js";
import { folded, paged } from "./parts.js";
import { address } from "./route.js";

const PAGE = 5;
const EXCERPT = 600; // characters, which is more than a row shows

const day = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export function turnRow(id) {
  const { value: talk, error } = live("show", { id });
  if (!talk) {
    const why = whyUnread() ? "Conversations are not read, so this turn can't be opened." : "This turn's transcript was deleted, is excluded or is in another group.";
    return h("p.cited.hint", { key: id, class: !error && "waiting" }, error ? (error.code === "not_found" ? why : error.message) : "Loading…");
  }
  const turn = talk.turns.find(({ line }) => line === talk.line);
  const [words, time] = [turn?.text ?? talk.title, turn?.time ?? talk.modified];
  return h("a.cited", { key: id, href: address({ view: "conversation", id }) },
    h("span", h("span.words", { class: turn?.kind }, words.slice(0, EXCERPT)), talk.line > 1 && talk.title !== words && h("small", `In “${talk.title}”`)),
    h("time", { datetime: time }, day.format(new Date(time))));
}

export const evidence = (key, summary, turns) =>
  folded(`evidence:${key}`, "details.evidence", summary, () => paged(`evidence:${key}`, turns, turnRow, PAGE));
