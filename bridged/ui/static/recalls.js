// What the hook handed over, and what a prompt would get.

import { ask } from "./api.js";
import { $, bar, debounced, empty, fill, folded, h, load, paged, withCode } from "./dom.js";
import { count, linkTo, projectName, shortPath, viewer, when } from "./labels.js";

const TYPING_MS = 200;
const MAX_RECALLS = 500;
const PAGE = 30;
const EVENTS = { UserPromptSubmit: "A prompt", PostToolUseFailure: "A failed command", SubagentStart: "A subagent" };

const recalled = (memory) => h("div.recalled",
  h("div", linkTo(memory.id, memory.title), h("p.hint", withCode(memory.description))),
  h("div.confidence", { title: Object.entries(memory.why).map(([name, value]) => `${name} ${value}`).join("\n") },
    bar(memory.confidence), `${Math.round(memory.confidence * 100)}% sure`));

const past = (recall) => h("section.card",
  h("div.origin",
    h("strong", EVENTS[recall.event] ?? recall.event),
    h("span.tag.project", { title: recall.project }, projectName(recall.project)),
    h("span", { title: recall.session }, `session ${recall.session.slice(0, 8)} · ${count(recall.characters, "character")}`),
    when(recall.time)),
  recall.memories.map(recalled),
  recall.elsewhere && h("p.hint", "Claude was told that another project has a memory on this."));

function preview() {
  const prompt = $("#prompt").value.trim();
  load($("#preview"), async () => {
    if (!prompt) return [];
    const { memories, context } = await ask("recall", { prompt });
    if (!context) return empty("This prompt would get nothing", "The hook stays silent unless it is fairly sure that a memory bears on the prompt.");
    return [
      memories.map(recalled),
      !memories.length && h("p.notice", "No memory here bears on it. Claude would only be told that another project has one."),
      folded("details", "The text that Claude would get", () => h("pre", context)),
    ];
  });
}

export function showRecalls() {
  fill($("#prompt-place"), "As the first prompt of a session in ", h("code", shortPath(viewer.folder)), ". Nothing is recorded.");
  load($("#past"), async () => {
    const { recalls } = await ask("recalls", { limit: MAX_RECALLS });
    if (recalls.length) return paged(recalls, past, PAGE);
    return empty("Nothing has been recalled yet", "`bridgectl install` adds the hook to Claude Code, and `bridgectl doctor` checks it.");
  });
}

$("#prompt").addEventListener("input", debounced(preview, TYPING_MS));
