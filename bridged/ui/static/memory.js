// The open memory: its text, what can be done to it, and what it is tied to.

import { ask } from "./api.js";
import { comparison } from "./compare.js";
import { change, live } from "./data.js";
import { $, h } from "./dom.js";
import { addressOf, count, linkTo, origin, projectName, shortPath } from "./labels.js";
import { drawMap, relationOf } from "./map.js";
import { action, dialog, empty, failed, folded, paged, panel, sentence, toast, withCode } from "./parts.js";
import { isFar, markPassage } from "./passage.js";
import { proseFrom } from "./prose.js";
import { address, go, parse, route } from "./route.js";
import { openHit } from "./search.js";

const LINKS_SHOWN = 8;
const GROUPS = { conflict: "Conflicts", duplicate: "Duplicates", link: "Links", similar: "Similar" };
export const CUES = {
  when: "Comes when you say", avoid_commands: "Holds the commands", commands: "Comes with the commands", paths: "Comes with the files",
  at: "Comes at", avoid_code: "Holds edits that add", written_in: "Restates a sentence of", wording: "That sentence",
};
const EXCEPTING = ["avoid_commands", "paths"];
const USES = { quoted: "quoted", pointed: "pointed to", followed: "read after a pointer", changed: "changed a command", overridden: "overridden" };

export const muting = ({ id, muted }) => action(muted ? "Unmute" : "Mute", async () => {
  const now = await change(muted ? "unmute" : "mute", { id });
  toast(now.muted ? "Muted. The hook no longer hands it over." : "The hook can hand it over again.");
}, { key: "mute" });

export const forgetting = ({ id, title }, then) => action("Forget", async () => {
  // The dry run is where the daemon refuses a note, and says what to do instead.
  const others = (await ask("forget", { id, dry_run: true })).forgotten - 1;
  const along = others ? `, along with ${count(others, "memory", "memories")} tied to it by promotion` : "";
  if (!(await dialog("Forget this memory?", `“${title}” will be deleted${along}. This can't be undone.`, "Forget"))) return;
  await change("forget", { id });
  toast("Forgotten.");
  then?.();
}, { key: "forget", class: "risky", failure: "It was not forgotten" });

function actions(memory) {
  const { id, feedback, vote } = memory;
  const ballot = (label, name) => action([label, h("span.tally", feedback[name])], async () => {
    const now = await change("feedback", { id, helpful: name === "helpful", toggle: true });
    toast(now.vote ? `Noted. It will rank a little ${name === "helpful" ? "higher" : "lower"}.` : "Your vote is taken back.");
  }, { key: name, "aria-label": label, "aria-pressed": String(vote === name) });
  const leave = () => go({ view: "search" }, { replace: true, arrive: "#box" });
  return h("div.actions", ballot("Helpful", "helpful"), ballot("Unhelpful", "unhelpful"), muting(memory), forgetting(memory, leave));
}

function ties(memory) {
  const row = (other) => h("div.tie", { key: other.id },
    h("span", linkTo(other.id, other.title), other.muted && [" ", h("span.tag.muted", "muted")]),
    h("span.hint", other.project !== memory.project && `${projectName(other.project)} · `, withCode(other.why)));
  return Object.entries(GROUPS).map(([relation, title]) => {
    const others = memory.related.filter((other) => relationOf(other) === relation);
    return others.length && h("section.ties", { key: relation }, h("h2", title), paged(`${relation}:${memory.id}`, others, row, LINKS_SHOWN));
  });
}

export const cueFaults = ({ cue_faults: faults }) => faults.length && h("div.notice", { key: "cue faults" },
  h("strong", "Its cues need mending"), h("ul", faults.map((fault) => h("li", withCode(fault)))));

// A pattern that does nothing is struck out. Exceptions are called so, and come last.
export function patterns(name, values, { cue_faults: faults }) {
  const isException = (value) => EXCEPTING.includes(name) && value.startsWith("!");
  const isDead = (value) => faults.some((fault) => fault.startsWith(`${name}: ${JSON.stringify(value)} `));
  return values.toSorted((a, b) => isException(a) - isException(b)).map((value) =>
    [" ", isException(value) && "but not ", h(isDead(value) ? "s" : "span", h("code", isException(value) ? value.slice(1) : value))]);
}

function cues(memory) {
  const rows = Object.entries(memory.cues).filter(([, values]) => values.length);
  return [
    rows.length && h("dl.cues", { "aria-label": "Cues" },
      rows.map(([name, values]) => [h("dt", { title: name }, CUES[name] ?? name), h("dd", patterns(name, values, memory))])),
    cueFaults(memory),
  ];
}

const stale = (memory) => memory.stale.length && h("div.notice", { key: "stale" },
  h("strong", "It may be stale"),
  h("ul", memory.stale.map(({ path, line, moved_to: movedTo }) => h("li",
    h("a", { href: addressOf(memory.id, line) }, `Line ${line}`), " names ", h("code", path),
    movedTo ? [", which has moved to ", h("code", movedTo), "."] : ", which its repository no longer has."))));

// The innermost block that holds the line. Most of the frontmatter has none, and is marked in the plain text.
const blockAt = (prose, line) =>
  [...prose.querySelectorAll("[data-line]")].findLast(({ dataset }) => dataset.line <= line && line <= dataset.end);

function mark(node, line) {
  node?.classList.add("marked");
  if (node) Object.assign(node, { tabIndex: -1, title: `Line ${line}` }).dataset.arrive = "center";
}

function proseOf(memory, line) {
  const prose = proseFrom(memory.html);
  for (const link of prose.querySelectorAll("a[href^='#']")) link.href = addressOf(parse(link.getAttribute("href")).id);
  mark(blockAt(prose, line), line);
  return prose;
}

function source(lines, line) {
  const spans = lines.map((text) => h("span", `${text}\n`));
  mark(spans[line - 1], line);
  return h("pre.source", spans);
}

function article(memory) {
  const lines = memory.content.replace(/\r?\n$/, "").split(/\r?\n/);
  const line = lines[route.line - 1] == null ? 0 : Number(route.line);
  const prose = proseOf(memory, line);
  const isInSource = line > 0 && !prose.querySelector(".marked");
  const hit = !line && openHit();
  const block = hit?.line && isFar(lines.slice(0, hit.line).join("")) && blockAt(prose, hit.line);
  const passage = block && markPassage(block, hit);
  const titleOf = (id) => memory.related.find((other) => other.id === id)?.title ?? id;
  const uses = Object.entries(USES).filter(([name]) => memory.usage[name]).map(([name, words]) => `${words} ${count(memory.usage[name], "time")}`);
  return h("article",
    back(),
    origin(memory, memory.scope === "all" && h("span.tag", "recalled in every project"), memory.stale.length && h("span.tag.warn", "stale")),
    h("h1", { tabindex: -1, "data-arrive": !line && !passage && "end" }, memory.title),
    memory.description && h("p.lead", withCode(memory.description)),
    actions(memory),
    memory.muted && h("p.notice.quiet", { key: "muted" },
      `Muted${memory.duplicates.length ? ", together with its copies" : ""}. Search finds it, and the hook never hands it over.`),
    memory.archived && h("p.notice", { key: "archived" }, `Archived: ${memory.archived}`),
    stale(memory),
    memory.conflicts_with.map((id) =>
      folded(`differs:${memory.id}:${id}`, "details.notice", `Differs from ${titleOf(id)}`, () => comparison(memory.id, id))),
    cues(memory),
    prose,
    !memory.content.trim() && h("p.hint", "The file is empty."),
    h("footer",
      h("p.path", memory.path ? `${shortPath(memory.path)}${line ? `:${line}` : ""}` : "Stored by bridged"),
      uses.length && h("p.uses", sentence(uses.join(", "))),
      folded(`source:${memory.id}:${line}`, "details", `Plain text of ${memory.id}`, () => source(lines, line), isInSource)));
}

export const back = () => h("a.back", { href: address({ view: "search" }), "data-then": `#hits [data-key="${CSS.escape(route.id)}"] a` }, "← Back to the list");

export const welcome = () => h("div.welcome",
  h("img", { src: "/static/icon.svg", alt: "", width: 52, height: 52 }),
  empty("Everything Claude Code remembers", "Search in your own words, then open a memory to read it and walk its map."),
  h("p.hint", h("kbd", "/"), " search ", h("kbd", "↑"), h("kbd", "↓"), " move ", h("kbd", "Enter"), " open"));

function absent(error) {
  const title = { deleted: "This note was deleted", hidden: "This note is no longer shown", not_found: "This memory is not here" }[error.code];
  return h("div.absent", back(), title ? h("div", { role: "status", tabindex: -1, "data-arrive": "" }, empty(title, sentence(error.message))) : failed(error));
}

export function memoryPane(id) {
  if (!id) return welcome();
  const { value: memory, error } = live("memory", { id });
  if (!memory) return error ? absent(error) : h("div.absent", back(), h("p.hint.waiting", "Loading…"));
  // The map's width is known only once it is on the page, which it is by the time that its data has come.
  const map = panel("map", { id }, (neighbourhood) => drawMap(neighbourhood, $(".map")?.clientWidth ?? 0));
  return h("div.reader", { key: id }, article(memory), h("aside", h("h2", "Map"), h("div.map", map), ties(memory)));
}
