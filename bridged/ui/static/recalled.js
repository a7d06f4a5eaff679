// A memory as the hook handed it over, or nearly did.

import { h } from "./dom.js";
import { turnRow } from "./evidence.js";
import { count, linkTo } from "./labels.js";
import { bar, folded, sentence, withCode } from "./parts.js";
import { address } from "./route.js";

const OUTCOMES = { followed: ["the agent read it", "good"], changed: ["changed the command", "good"], overridden: ["run anyway", "warn"] };
const OF_AN_EDIT = { ...OUTCOMES, changed: ["changed the edit", "good"], overridden: ["made anyway", "warn"] };
const LISTS = { "at: start": "The briefing", "at: finishing": "The list for finishing" }; // by the cue that a listed rule has
const CAUSES = {
  unsure: "too unsure", vague: "too few words", cue: "no matching cue", given: "already given", loaded: "already loaded",
  elsewhere: "another project's", budget: "no room", crowded: "others came first", off: "turned off", unadopted: "not adopted",
};

const percent = (share) => `${Math.round(share * 100)}%`;
const whyNot = ({ reason }) => withCode(reason.startsWith("bridged") ? `${reason}.` : sentence(reason));

function row(memory, tags, reasons, confidence) {
  return h("div.recalled", { key: memory.id },
    h("div",
      h("div.named", memory.gone ? h("strong", { title: memory.path }, memory.title) : linkTo(memory.id, memory.title), tags),
      memory.description && h("p.hint", withCode(memory.description)),
      h("p.because", reasons)),
    confidence && h("div.confidence", confidence));
}

function handed(memory, how, { near = [], moment }) {
  const [outcome, tone] = (moment === "edit" ? OF_AN_EDIT : OUTCOMES)[memory.outcome] ?? [];
  const tags = [
    h("span.tag", how),
    outcome && h("span.tag", { class: tone }, outcome),
    memory.gone && h("span.tag.muted", "since deleted"),
    memory.muted && h("span.tag.muted", "since muted"),
  ];
  if (memory.cue === "said again") return row(memory, tags, "You had to say this again, so it was given again.");
  const reasons = memory.cue ? ["Its cue: ", h("code", memory.cue)] : memory.reasons.map(sentence).join(" ");
  const stop = near.find(({ id }) => id === memory.id);
  return row(memory, tags, [reasons, stop && [h("br"), whyNot(stop)]], memory.cue ? "by its cue" : [bar(memory.confidence), `${percent(memory.confidence)} sure`]);
}

// What a start gives with no cue is the gist of a standing note, for an agent that doesn't load those.
export const listOf = (memory, moment) => LISTS[moment === "start" ? "at: start" : memory.cue];
export const isForFinishing = ({ memories }) => memories.some(({ cue }) => cue === "at: finishing");

// The same list comes in every conversation, so a past one is folded.
function list(title, { memories, traps, moment, project, time }) {
  const rules = memories.filter((memory) => listOf(memory, moment) === title);
  const trapped = title === LISTS["at: start"] && traps.length;
  const parts = [rules.length && count(rules.length, "rule"), trapped && count(trapped, "trap")].filter(Boolean);
  return parts.length && folded(`list:${time}:${title}`, "details.listed", `${title}: ${parts.join(" and ")}`, () => [
    h("ul", rules.map((rule) => h("li", { key: rule.id }, rule.gone ? `${rule.title} (since deleted)` : linkTo(rule.id, rule.title)))),
    h("a", { href: address({ view: "rules", project }) }, "See the project's rules and traps"),
  ], !time);
}

const cited = (lead, turns) => turns.length && h("div.cites", { key: lead }, h("p.because", lead), turns.map(turnRow));

// Of a past recall, or of a trial.
export const given = (recall) => [
  Object.values(LISTS).map((title) => list(title, recall)),
  recall.memories.filter((memory) => !listOf(memory, recall.moment)).map((memory) => handed(memory, "quoted", recall)),
  recall.pointers.map((memory) => handed(memory, "pointed to", recall)),
  cited("A nudge to store a rule, since you typed much the same before:", recall.nudge ? [recall.nudge] : []),
  cited("An earlier conversation dealt with this:", recall.earlier),
];

const missedRow = (memory) => row(memory,
  h("span.tag.muted", CAUSES[memory.cause] ?? memory.cause),
  whyNot(memory),
  memory.needed != null && [bar(memory.confidence), percent(memory.confidence), h("span", `needs ${percent(memory.needed)}`)]);

// What kept a pointer from being a quote is said in the pointer's own row.
export function missed({ memories, pointers, near }) {
  const rest = near.filter(({ id }) => ![...memories, ...pointers].some((memory) => memory.id === id));
  return rest.length && h("section.near", h("h3", "The nearest of the rest, and what stopped each"), rest.map(missedRow));
}
