// Past conversations in the list of hits.

import { connection } from "./connection.js";
import { h } from "./dom.js";
import { highlighted, why } from "./hit.js";
import { projectNames, when } from "./labels.js";
import { empty } from "./parts.js";
import { address, route } from "./route.js";

const SLUG_END = 22;
const UNREAD = {
  off: ["Conversations are turned off", "To search them, set `enabled = true` under `[conversations]` in config.toml."],
  unasked: ["Conversations are not read until you agree", "Run `bridgectl import --conversations`. Their index has secrets masked, and stays on this machine."],
};
const MATCHED = { command: "Command", edit: "Edit", error: "Error", paste: "Pasted", task: "Task" };

// Why no conversation can be shown, if none can.
export function whyUnread() {
  const words = UNREAD[connection.status?.conversations.state];
  return words && empty(...words);
}

// A project that has no memories is known by its folder, or by the end of its slug.
export function whereTag({ project, cwd }) {
  const slug = project?.length > SLUG_END ? `…${project.slice(-SLUG_END)}` : project;
  return h("span.tag.project", { title: cwd ?? project }, projectNames().get(project) ?? (cwd?.split("/").pop() || slug));
}

export const agentName = (agent) => agent?.replace(/^./, (first) => first.toUpperCase());
export const agentTag = ({ agent }) => agent && h("span.tag", { title: "The agent that it was with" }, agentName(agent));

const said = (who, text) => h("p.said", h("span.who", who), " ", text);

function exchange({ type, prompt, answer, snippet, highlights, subagent, agent }) {
  const who = type === "answer" ? agentName(agent) : MATCHED[type];
  const match = said(who ?? "You", highlighted(snippet, highlights));
  if (who && type !== "task") return [prompt && h("div.beside", said(subagent ? "Task" : "You", prompt)), match];
  return [match, answer && h("div.beside", said(agentName(agent), answer))];
}

export const conversationRow = (hit) => h("article.hit.conversation", { key: hit.id },
  h("a.open", { href: address({ view: "conversation", id: hit.id }), "aria-current": hit.id === route.id && "true" },
    h("h3", hit.title || "A conversation"),
    hit.snippet ? exchange(hit) : h("p"),
    h("div.origin", whereTag(hit), agentTag(hit), hit.subagent && h("span.tag", "subagent"), when(hit.modified))),
  hit.explain && why(hit));

// Those that answer a plain search better than its hits do.
export const offered = ({ conversations, hits }) => conversations?.length && h("section.offered", { key: "offered" },
  h("header", h("h2", "In past conversations"), h("a", { href: address({ kind: "conversation", shown: "" }), "data-then": "#box" }, "Search only those")),
  conversations.map(conversationRow),
  hits.length && h("header", h("h2", "In memories")));
