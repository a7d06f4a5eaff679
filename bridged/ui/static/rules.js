// A project's rules and traps, each with its evidence and its use, beside the briefing that they make.

import { change } from "./data.js";
import { h } from "./dom.js";
import { evidence } from "./evidence.js";
import { count, groupShown, linkTo, number, projectName, projectOptions, shortPath, when } from "./labels.js";
import { CUES, cueFaults, forgetting, muting, patterns } from "./memory.js";
import { action, choice, copyButton, empty, folded, notices, page, paged, panel, sentence, toast, withCode } from "./parts.js";
import { STAGES, draftOf, editor, startEditing } from "./rewording.js";
import { go, route } from "./route.js";

const PAGE = 30;
const ORIGINS = {
  teammate: ({ author }) => `${author} shared it`,
  repository: () => "It came with the repository",
  unattended: () => "It was written in a headless run or by a subagent",
};

const isStored = (rule) => rule.source === "agentdb";
const times = (words, value) => `${words} ${value === 1 ? "once" : count(value, "time")}`;

function moments(rule) {
  const { stages, cues, repeated } = rule;
  const others = Object.entries(cues).filter(([name]) => !["at", "wording"].includes(name));
  return h("div.moments",
    stages.map((stage) => h("span.tag.good", STAGES[stage])),
    others.map(([name, values]) => h("span", { key: name }, CUES[name], patterns(name, values, rule))),
    repeated && h("span.tag.warn", { title: "Its moments may come too late" }, times("You repeated it", repeated)));
}

// A commit that is held for the list is meant to be run again, so only a pattern's hold can be overridden.
function use({ given, held, overridden, cues = {} }) {
  const hasOutcomes = overridden || (held && (cues.avoid_commands || cues.avoid_code));
  const parts = [given ? times("Given", given) : "Not given yet", held && times("held", held), hasOutcomes && times("overridden", overridden)];
  return h("span.use", { title: hasOutcomes ? "A hold is overridden if the agent goes ahead by the end of the next turn" : null }, parts.filter(Boolean).join(" · "));
}

// One that was stored with no project is global for good. One that restates a file holds only where the file is.
function reach({ id, project, is_global: isGlobal, cues }) {
  return project && !cues.written_in && action(isGlobal ? `Keep to ${projectName(project)}` : "Make global", async () => {
    await change("scope", { id, scope: isGlobal ? "project" : "all" });
    toast(isGlobal ? `Only ${projectName(project)} gets it now.` : `Every project${groupShown() ? " of its group" : ""} gets it now.`);
  }, { key: "reach" });
}

const adoption = (rule) => h("div.notice", { key: "adopt" },
  h("p", `${ORIGINS[rule.origin](rule)}. It is in no briefing and holds nothing until you adopt this wording.`),
  action("Adopt", async () => {
    await change("adopt", { id: rule.id });
    toast("Adopted. A change to it will need adopting again.");
  }));

const home = (rule) => (rule.source === "brain" ? h("p.hint", `Only ${rule.author} can reword it.`)
  : h("p.hint", "To reword it, change its moments or forget it, edit or delete ", h("span.path", shortPath(rule.path))));

function ruleCard(rule) {
  const draft = isStored(rule) && draftOf(rule.id);
  if (draft) return h("article.card.rule", { key: rule.id }, editor(rule, draft));
  return h("article.card.rule", { key: rule.id },
    h("p.wording", linkTo(rule.id, withCode(rule.text))),
    moments(rule),
    rule.state === "not adopted" && adoption(rule),
    rule.state === "lapsed" && h("p.notice.quiet", `It has lapsed: ${rule.cues.written_in[0]} no longer says “${rule.cues.wording.join(" ")}”`),
    rule.left_out && h("p.notice.quiet", sentence(`Left out of its list: ${rule.left_out}`)),
    cueFaults(rule),
    rule.turns.length ? evidence(rule.id, `Drawn from ${count(rule.turns.length, "turn")}`, rule.turns) : h("p.hint", "No turn was stored with it."),
    !isStored(rule) && home(rule),
    h("footer",
      h("div.origin", rule.is_global && h("span.tag.project", "global"), rule.muted && h("span.tag.muted", "muted"), use(rule)),
      h("div.actions",
        isStored(rule) ? action("Edit", () => startEditing(rule), { key: "edit" }) : rule.source !== "brain" && copyButton("Copy its path", rule.path),
        rule.state !== "not adopted" && reach(rule), muting(rule), isStored(rule) && forgetting(rule))));
}

const trapCard = (trap) => h("article.card.rule.trap", { key: trap.id },
  h("p.wording", h("code", trap.command), trap.folder && [" in ", h("code", trap.folder)]),
  h("p.output", h("span.who", trap.is_lint ? "Refused by" : "Printed"), " ", h("samp", trap.error)),
  evidence(trap.id, [`Failed in ${count(trap.conversations, "conversation")}, last `, when(trap.last)], trap.turns),
  h("footer",
    h("div.origin", trap.muted ? h("span.tag.muted", "muted") : trap.left_out && h("span.tag.muted", "left out of the briefing"), use(trap)),
    h("div.actions", muting(trap))));

const list = (id, title, items, card) => items.length && h("section", { id }, h("h2", title, " ", h("span.tag", number(items.length))), paged(id, items, card, PAGE));

const said = (id, title, text, otherwise) => h("section", { id },
  h("h2", title, " ", text && h("span.hint", count(text.length, "character"))),
  text ? h("pre.card", text.split("\n").map((line) => h("span", { class: line.startsWith("- ") && "item" }, `${line}\n`))) : h("p.card.hint", otherwise));

function report(result) {
  const { rules, traps, briefing, finishing } = result;
  const idle = [...result.inactive, ...result.muted_traps];
  if (!rules.length && !traps.length && !idle.length && !briefing) {
    return [notices(result), empty(`No rule or trap in ${route.project ? projectName(route.project) : "this folder"} yet`, "Type `/bridged-reflect` in your agent, to turn what you repeat into rules. A command that fails in two conversations becomes a trap by itself.")];
  }
  return [notices(result), h("div.briefed",
    h("div",
      list("waiting", "Waiting to be adopted", rules.filter(({ state }) => state === "not adopted"), ruleCard),
      list("in-force", "Rules", rules.filter(({ state }) => state === "in force"), ruleCard),
      list("traps", "Traps", traps, trapCard),
      idle.length && folded("idle", "details.idle", `${number(idle.length)} not in force`,
        () => paged("idle", idle, (each) => (each.cues ? ruleCard(each) : trapCard(each)), PAGE))),
    h("div.as-said", { tabindex: 0, role: "group", "aria-label": "What the agent gets" },
      said("briefing", "The briefing, as Claude Code gets it", briefing, "A new conversation gets no briefing."),
      said("finishing", "At the first edit, and before a commit", finishing, "No rule is for finishing.")))];
}

export const rulesView = () => page("rules", "Rules", "What the agent is told before it makes the mistake, and where each lesson came from.",
  h("div.controls", choice("Project", route.project, projectOptions("In this folder"), (project) => go({ project }))),
  panel("rules", { project: route.project }, report));
