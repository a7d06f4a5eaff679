// What the hook handed over, and what followed.

import { whyUnread } from "./conversations.js";
import { h } from "./dom.js";
import { count, projectName, projectOptions, when } from "./labels.js";
import { choice, empty, notices, page, paged, panel } from "./parts.js";
import { given, isForFinishing } from "./recalled.js";
import { address, go, route } from "./route.js";
import { trial } from "./trial.js";

const MAX_RECALLS = 500;
const PAGE = 30;
const MOMENTS = {
  start: "A start", prompt: "A prompt", held: "A held command", command: "A command", "held-edit": "A held edit", edit: "An edit",
  "first-edit": "The first edit", finishing: "Before a commit", file: "A file", subagent: "A subagent's task",
  failure: "A failed command", output: "An error in a command's output",
};
// These come at several kinds of moment.
const WITH = { traps: "With a trap", nudge: "With a nudge", earlier: "With an earlier conversation" };
const AFTER_A_HOLD = {
  changed: "The agent went on to other commands, and tried none that the note warns against.",
  overridden: "The agent tried it again, or another that the note warns against, and bridged let that through.",
};

const AFTER_AN_EDIT = {
  changed: "The agent went on, and added nothing that the rule forbids.",
  overridden: "The agent made the edit again, or another that the rule forbids, and bridged let that through.",
};

// A commit that is held for the list is meant to be run again, so that has no outcome.
function momentOf(recall) {
  const isWarned = recall.memories.some(({ cue }) => cue !== "at: finishing");
  if (isForFinishing(recall) && !(recall.held && isWarned)) return recall.moment === "command" ? "finishing" : "first-edit";
  return !recall.held ? recall.moment : recall.moment === "edit" ? "held-edit" : "held";
}

function followed(recall) {
  if (momentOf(recall) === "finishing") return "It was held once, so that the agent could check the work against these.";
  const after = (recall.moment === "edit" ? AFTER_AN_EDIT : AFTER_A_HOLD)[recall.outcome] ?? "The agent has not tried the same again.";
  const ranLater = recall.ran && recall.outcome !== "overridden";
  return [h("strong", "What followed: "), ranLater ? "The agent tried it again later, and bridged let that through." : after];
}

function cause({ turn }) {
  if (turn) return h("a", { href: address({ view: "conversation", id: turn }) }, "Open the turn");
  return h("span", whyUnread() ? "No turn to open: conversations are not read" : "Its turn is not read yet, or its transcript has gone");
}

const past = (recall) => h("section.card.recall", { key: `${recall.time} ${recall.session} ${recall.moment}`, class: recall.held && "held" },
  h("div.origin",
    h("strong", MOMENTS[momentOf(recall)] ?? recall.event),
    h("span.tag.project", { title: recall.project }, projectName(recall.project)),
    recall.agent && h("span.tag", { title: "The agent that got it" }, recall.agent),
    h("span", { title: `In the conversation ${recall.session}` }, `${count(recall.characters, "character")} ·`),
    cause(recall),
    when(recall.time)),
  given(recall),
  recall.held && h("p.followed", followed(recall)),
  recall.elsewhere && h("p.followed", "The agent was told that another project has a memory on this."),
  recall.recap && h("p.followed", "The agent was given a recap of where the last conversation stopped."),
  !recall.recap && !recall.elsewhere && !["memories", "pointers", ...Object.keys(WITH)].some((part) => recall[part]?.length) &&
    h("p.followed", "Its memories have since been forgotten or hidden."));

function handedOver({ recalls }) {
  const chosen = recalls.filter((recall) => !route.moment || (Object.hasOwn(WITH, route.moment) ? recall[route.moment]?.length : momentOf(recall) === route.moment));
  if (chosen.length) return paged("recalls", chosen, past, PAGE);
  if (route.moment || route.project) return empty("No recent recall matches", "Choose another project or kind of moment.");
  return empty("Nothing has been recalled yet", "`bridgectl install` adds the hook to Claude Code, and `bridgectl doctor` checks it.");
}

export const recallsView = () => page("recalls", "Recalls", "What the hook handed to the agent, why, and what followed.",
  trial(),
  h("header.section",
    h("h2", "Handed over"),
    h("div.controls",
      choice("Project", route.project, projectOptions("All projects"), (project) => go({ project })),
      choice("Moment", route.moment, [["", "All moments"], ...Object.entries({ ...MOMENTS, ...WITH })], (moment) => go({ moment })))),
  h("div", { id: "past" }, panel("recalls", { limit: MAX_RECALLS, project: route.project },
    (result) => [notices(result), handedOver(result)], { slot: "recalls" })));
