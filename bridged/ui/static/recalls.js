// What the hook handed over, and what a prompt would get.

import { connection } from "./connection.js";
import { h } from "./dom.js";
import { count, linkTo, projectName, shortPath, when } from "./labels.js";
import { bar, empty, folded, page, paged, panel, withCode } from "./parts.js";
import { route, type } from "./route.js";

const TYPING_MS = 200;
const MAX_RECALLS = 500;
const PAGE = 30;
const MOMENTS = {
  prompt: "A prompt", command: "A command", file: "A file", subagent: "A subagent",
  failure: "A failed command", output: "A failed command",
};

const recalled = (memory, remark) => h("div.recalled",
  h("div", linkTo(memory.id, memory.title), h("p.hint", withCode(memory.description)), remark && h("p.hint", remark)),
  h("div.confidence", { title: Object.entries(memory.why).map(([name, value]) => `${name} ${value}`).join("\n") },
    bar(memory.confidence), memory.cue ? "by its cue" : `${Math.round(memory.confidence * 100)}% sure`));

const given = ({ memories, pointers }) => [
  memories.map((memory) => recalled(memory, memory.cue && ["Its cue: ", h("code", memory.cue)])),
  pointers.map((memory) => recalled(memory, "Only pointed to, in one line.")),
];

const past = (recall) => h("section.card", { key: `${recall.time} ${recall.session} ${recall.moment}` },
  h("div.origin",
    h("strong", recall.held ? "A held command" : MOMENTS[recall.moment] ?? recall.event),
    h("span.tag.project", { title: recall.project }, projectName(recall.project)),
    h("span", { title: recall.session }, `session ${recall.session.slice(0, 8)} · ${count(recall.characters, "character")}`),
    when(recall.time)),
  given(recall),
  recall.elsewhere && h("p.hint", "Claude was told that another project has a memory on this."));

function preview({ memories, pointers, context }) {
  if (!context) return empty("This prompt would get nothing", "The hook stays silent unless a memory seems to bear on the prompt.");
  return [
    given({ memories, pointers }),
    !memories.length && !pointers.length && h("p.notice", "No memory here bears on it. Claude would only be told that another project has one."),
    folded("context", "details", "The text that Claude would get", () => h("pre", context)),
  ];
}

function handedOver({ recalls }) {
  if (recalls.length) return paged("recalls", recalls, past, PAGE);
  return empty("Nothing has been recalled yet", "`bridgectl install` adds the hook to Claude Code, and `bridgectl doctor` checks it.");
}

export function recallsView() {
  const prompt = route.prompt?.trim();
  const oninput = ({ target }) => type("prompt", target.value);
  return page("recalls", "Recalls", "What the hook handed to Claude Code, and when.",
    h("section.card",
      h("h2", h("label", { for: "prompt" }, "Try a prompt")),
      h("textarea", { id: "prompt", rows: 2, placeholder: "Type what you would ask Claude", value: route.prompt ?? "", oninput }),
      h("p.hint", "As the first prompt of a session in ", h("code", shortPath(connection.viewer?.folder ?? "")), ". Nothing is recorded."),
      h("div", { id: "preview", "aria-live": "polite" }, prompt && panel("recall", { prompt }, preview, { slot: "trial", delay: TYPING_MS }))),
    h("h2", "Handed over"),
    h("div", { id: "past" }, panel("recalls", { limit: MAX_RECALLS }, handedOver)));
}
