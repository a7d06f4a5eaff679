// The open memory: its text, what can be done to it, and what it is tied to.

import { ask } from "./api.js";
import { comparison } from "./compare.js";
import { $, action, dialog, empty, fill, folded, h, load, paged, toast, withCode } from "./dom.js";
import { count, linkTo, origin, projectName, shortPath } from "./labels.js";
import { drawMap, relationOf } from "./map.js";

const LINKS_SHOWN = 8;
const GROUPS = { conflict: "Conflicts", duplicate: "Duplicates", link: "Links", similar: "Similar" };

function actions(memory) {
  const { id } = memory;
  const tallies = { helpful: h("span.tally"), unhelpful: h("span.tally") };
  const showTallies = (votes) => Object.entries(tallies).forEach(([name, node]) => fill(node, votes[name]));
  showTallies(memory.feedback);
  const vote = (label, helpful) => action([label, tallies[label.toLowerCase()]], async () => {
    showTallies(await ask("feedback", { id, helpful }));
    toast(`Noted. It will rank a little ${helpful ? "higher" : "lower"}.`);
  });
  const mute = action(memory.muted ? "Unmute" : "Mute", async () => {
    memory.muted = (await ask(memory.muted ? "unmute" : "mute", { id })).muted;
    fill(mute, memory.muted ? "Unmute" : "Mute");
    toast(memory.muted ? "Muted. Search still finds it, and no prompt gets it." : "Prompts can get it again.");
  });
  const forget = action("Forget", async () => {
    // The dry run is where the daemon refuses a note, and says what to do instead.
    const others = (await ask("forget", { id, dry_run: true })).forgotten - 1;
    const along = others ? `, along with ${count(others, "memory", "memories")} tied to it by promotion` : "";
    if (!(await dialog("Forget this memory?", `“${memory.title}” will be deleted${along}. This can't be undone.`, "Forget"))) return;
    await ask("forget", { id });
    toast("Forgotten.");
    location.replace("#search");
    dispatchEvent(new Event("memories-changed"));
  }, "It was not forgotten");
  forget.classList.add("risky");
  return h("div.actions", vote("Helpful", true), vote("Unhelpful", false), mute, forget);
}

function ties(memory) {
  const row = (other) => h("div.tie",
    linkTo(other.id, other.title),
    h("span.hint", other.project !== memory.project && `${projectName(other.project)} · `, withCode(other.why)));
  return Object.entries(GROUPS).map(([relation, title]) => {
    const others = memory.related.filter((other) => relationOf(other.why) === relation);
    return others.length && h("section.ties", h("h2", title), paged(others, row, LINKS_SHOWN));
  });
}

function article(memory) {
  const prose = h("div.prose");
  prose.innerHTML = memory.html; // the page's only markup from data, which rendering.py has made safe
  const titleOf = (id) => memory.related.find((other) => other.id === id)?.title ?? id;
  return h("article",
    h("a.back", { href: "#search" }, "← Back to the list"),
    origin(memory, memory.scope === "all" && h("span.tag", "recalled in every project")),
    h("h1", { tabindex: -1 }, memory.title),
    memory.description && h("p.lead", withCode(memory.description)),
    actions(memory),
    memory.archived && h("p.notice", `Archived: ${memory.archived}`),
    memory.conflicts_with.map((id) =>
      folded("details.notice", `Differs from ${titleOf(id)}`, () => comparison(memory.id, id))),
    prose,
    h("footer",
      h("p.path", memory.path ? shortPath(memory.path) : "Stored by bridged"),
      folded("details", `Plain text of ${memory.id}`, () => h("pre", memory.content))));
}

const welcome = () => h("div.welcome",
  h("img", { src: "/static/icon.svg", alt: "", width: 52, height: 52 }),
  empty("Everything Claude Code remembers", "Search in your own words, then open a memory to read it and walk its map."),
  h("p.hint", h("kbd", "/"), " search ", h("kbd", "↑"), h("kbd", "↓"), " move ", h("kbd", "Enter"), " open"));

export async function showMemory(id) {
  const pane = $("#memory");
  const isWalking = Boolean(document.activeElement.closest(".map"));
  const map = h("div.map");
  const shown = await load(pane, async () => {
    if (!id) return welcome();
    const memory = await ask("memory", { id });
    return h("div.reader", article(memory), h("aside", h("h2", "Map"), map, ties(memory)));
  });
  if (!shown || !map.isConnected) return;
  pane.scrollTop = 0;
  if (!isWalking && !document.activeElement.closest("#finder")?.offsetParent) pane.querySelector("h1").focus();
  await load(map, async () => drawMap(await ask("map", { id }), map.clientWidth));
  if (isWalking && map.isConnected) {
    map.querySelector(".node")?.focus({ preventScroll: true });
    map.scrollIntoView({ block: "nearest" });
  }
}
