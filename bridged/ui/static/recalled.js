// A memory as the hook handed it over, or nearly did.

import { h } from "./dom.js";
import { linkTo } from "./labels.js";
import { bar, sentence, withCode } from "./parts.js";

const OUTCOMES = { followed: ["Claude read it", "good"], changed: ["changed the command", "good"], overridden: ["run anyway", "warn"] };
const CAUSES = {
  unsure: "too unsure", vague: "too few words", cue: "no matching cue", given: "already given", loaded: "already loaded",
  elsewhere: "another project's", budget: "no room", crowded: "others came first", off: "turned off",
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

function handed(memory, how, near) {
  const [outcome, tone] = OUTCOMES[memory.outcome] ?? [];
  const tags = [
    h("span.tag", how),
    outcome && h("span.tag", { class: tone }, outcome),
    memory.gone && h("span.tag.muted", "since deleted"),
    memory.muted && h("span.tag.muted", "since muted"),
  ];
  const reasons = memory.cue ? ["Its cue: ", h("code", memory.cue)] : memory.reasons.map(sentence).join(" ");
  const stop = near.find(({ id }) => id === memory.id);
  return row(memory, tags, [reasons, stop && [h("br"), whyNot(stop)]], memory.cue ? "by its cue" : [bar(memory.confidence), `${percent(memory.confidence)} sure`]);
}

export const given = ({ memories, pointers, near = [] }) =>
  [memories.map((memory) => handed(memory, "quoted", near)), pointers.map((memory) => handed(memory, "pointed to", near))];

const missedRow = (memory) => row(memory,
  h("span.tag.muted", CAUSES[memory.cause] ?? memory.cause),
  whyNot(memory),
  memory.needed != null && [bar(memory.confidence), percent(memory.confidence), h("span", `needs ${percent(memory.needed)}`)]);

// What kept a pointer from being a quote is said in the pointer's own row.
export function missed({ memories, pointers, near }) {
  const rest = near.filter(({ id }) => ![...memories, ...pointers].some((memory) => memory.id === id));
  return rest.length && h("section.near", h("h3", "The nearest of the rest, and what stopped each"), rest.map(missedRow));
}
