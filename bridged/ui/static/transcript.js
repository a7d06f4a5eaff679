// The open conversation: its turns around one, where it took place, and how to resume it.

import { agentName, agentTag, whereTag, whyUnread } from "./conversations.js";
import { live } from "./data.js";
import { h } from "./dom.js";
import { count, shortPath, when } from "./labels.js";
import { back } from "./memory.js";
import { copyButton, empty, failed, folded } from "./parts.js";
import { isFar, markPassage } from "./passage.js";
import { proseFrom } from "./prose.js";
import { address, go, place, remember, route } from "./route.js";
import { openHit } from "./search.js";

const STEPS = { earlier: 3, later: 2 }; // of the daemon's, for one click: it gives less before a turn than after
const BRIEF = 110; // characters of a deed that show while it is folded
const SPEAKERS = {
  prompt: "You", slash: "You", script: "A script", aside: "You, meanwhile", queued: "You, meanwhile",
  task: "Task for a subagent", answer: "Subagent",
};
const DEEDS = { command: "Command", edit: "Edit", unmade: "Not edited", read: "Read", skim: "Read", error: "Error", paste: "Pasted", pull: "Pull request" };
const EVENTS = { compaction: "The conversation was compacted here", refusal: "That call was refused or interrupted" };

const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function speech({ kind, text, html, time, subagent, agent }, previous) {
  const isGoingOn = kind === "answer" && previous?.subagent === subagent && !["prompt", "aside", "queued", "task", "paste"].includes(previous.kind);
  return [
    !isGoingOn && h("header",
      h("strong", kind === "answer" && !subagent ? agentName(agent) : SPEAKERS[kind]),
      time && h("time", { datetime: time }, clock.format(new Date(time)))),
    kind === "answer" ? proseFrom(html) : h("div.bubble", text),
  ];
}

function deed({ kind, text }, key, isMatch, cwd) {
  const label = h("span.who", DEEDS[kind] ?? kind);
  const whole = ["edit", "unmade", "read", "skim"].includes(kind) && text.startsWith(`${cwd}/`) ? text.slice(cwd.length + 1) : text;
  const lines = whole.split("\n");
  if (lines.length === 1 && whole.length <= BRIEF) return h("div.line", label, h("code", { title: text }, whole));
  const summary = [label, h("code", lines[0]), h("span.rest", lines.length > 1 ? count(lines.length, "line") : "more")];
  return folded(`deed:${key}`, "details", summary, () => h("pre", whole), isMatch);
}

const linkToTurn = (id, text) => h("a", { href: address({ view: "conversation", id }) }, text);

// Each subagent comes after the last turn before it began. Times are of one form, so they compare as text.
function subagentsAfter({ turns, subagents, later }, at) {
  const [since, until] = [turns[at].time, turns[at + 1]?.time];
  return subagents.filter(({ time }) => since <= time && (until ? time < until : !later))
    .map(({ id, task }) => h("li.turn.deed", { key: id }, h("div.line", h("span.who", "Subagent"), linkToTurn(id, task))));
}

function turnsOf(talk) {
  const { id, turns, line, cwd, agent } = talk;
  const hit = openHit();
  const isTurnNamed = route.id === id;
  return turns.map((turn, at) => {
    const nth = at - turns.findIndex((each) => each.line === turn.line);
    const isMatch = isTurnNamed && turn.line === line;
    const [form, content] = turn.kind in SPEAKERS ? ["speech", speech({ ...turn, agent }, turns[at - 1])]
      : turn.kind in EVENTS ? ["event", EVENTS[turn.kind]]
        : ["deed", deed(turn, `${id}:${turn.line}:${nth}`, isMatch, cwd)];
    const item = h("li.turn", {
      key: `${turn.line}:${nth}`, class: [form, turn.kind, turn.subagent && "subagent"], tabindex: -1,
      "aria-current": isMatch && "true",
    }, content);
    const passage = isMatch && hit && isFar(turn.text) && markPassage(item.querySelector(".prose, .bubble, pre") ?? item, hit);
    if (turn.line === line && !passage) item.dataset.arrive = "start";
    return [item, subagentsAfter(talk, at)];
  });
}

// The turn that was at that end keeps the focus, so that reading goes on from it.
function further(way, label, turn) {
  const onclick = () => {
    const key = `${way}:${route.id}`;
    remember("shown", key, (place.shown[key] ?? 0) + STEPS[way]);
    go({}, { replace: true, arrive: `.turn[data-key="${turn.line}:0"]` });
  };
  return h("button.more", { key: way, onclick }, label);
}

const heading = (talk) => h("header.whereabouts",
  back(),
  h("h1", { title: talk.title }, talk.title),
  h("div.origin",
    whereTag(talk),
    agentTag(talk),
    talk.branch && h("span.tag", { title: `The git branch ${talk.branch}` }, talk.branch),
    talk.folder_gone && h("span.tag.warn", { title: "The command makes an empty one, since the agent looks for the conversation there." }, "its folder has gone"),
    when(talk.modified),
    talk.parent && linkToTurn(talk.parent, "A subagent's work: go to its parent")),
  h("div.resume", h("code", { title: talk.resume }, talk.resume), copyButton("Copy to resume", talk.resume)));

function absent(error) {
  const why = whyUnread() ?? (error.code === "not_found" &&
    empty("This conversation is not here", "Its transcript was deleted, or its project is excluded or in another group. Claude Code deletes old transcripts by itself."));
  return h("div.absent", back(), why ? h("div", { role: "status", tabindex: -1, "data-arrive": "" }, why) : failed(error));
}

export function conversationPane(id) {
  const args = { id, earlier: place.shown[`earlier:${id}`], later: place.shown[`later:${id}`] };
  const { value: talk, error, waiting } = live("conversation", args, { slot: `conversation:${id}` });
  if (!talk) return error ? absent(error) : h("div.absent", back(), h("p.hint.waiting", "Loading…"));
  return h("article.transcript", { key: id, "aria-busy": waiting && "true" },
    heading(talk),
    talk.earlier ? further("earlier", "Show earlier turns", talk.turns[0]) : h("p.end", { key: "start" }, "The conversation starts here"),
    h("ol.turns", turnsOf(talk)),
    talk.later ? further("later", "Show later turns", talk.turns.at(-1)) : h("p.end", { key: "end" }, "This is the last turn that has been read"),
    h("footer.path", `${shortPath(talk.path)}:${talk.line}`, h("p.hint", "Secrets are masked, other very long turns are shortened, and the output of calls that worked is left out.")));
}
