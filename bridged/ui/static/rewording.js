// The form for a stored rule's words and moments. Its draft is in the history entry, so a redrawing or a reload keeps it.

import { ask } from "./api.js";
import { change } from "./data.js";
import { h } from "./dom.js";
import { CUES } from "./memory.js";
import { action, toast } from "./parts.js";
import { go, place, remember } from "./route.js";

export const STAGES = { start: "At the start", finishing: "At the first edit, and before a commit" };
const EXAMPLES = { avoid_commands: "npm install *", avoid_code: "time.sleep(", paths: "tests/**", when: "cut a release" };

export const draftOf = (id) => place.open[`draft:${id}`];

function leave(id, focused) {
  remember("open", `draft:${id}`, null);
  go({}, { replace: true, arrive: `.rule[data-key="${focused}"] [data-key="edit"]` });
}

// The list has only the start of a long rule.
export async function startEditing({ id, kind, stages, cues }) {
  const content = kind === "pattern" ? (await ask("show", { id })).content : null;
  const patterns = Object.keys(EXAMPLES).map((name) => [name, cues[name]?.join("\n") ?? ""]);
  remember("open", `draft:${id}`, { content, at: stages, ...Object.fromEntries(patterns) });
  go({}, { replace: true, arrive: `.rule[data-key="${id}"] :is(textarea, input)` });
}

export function editor({ id, text, state }, draft) {
  const set = (name, value) => remember("open", `draft:${id}`, { ...draftOf(id), [name]: value });
  const field = (name, label, attributes) => h("label", { key: name }, h("span.hint", label),
    h("textarea", { ...attributes, value: draft[name], oninput: ({ target }) => set(name, target.value) }));
  const stage = ([name, label]) => h("label", { key: name },
    h("input", {
      type: "checkbox", checked: draft.at.includes(name) && "",
      onchange: ({ target }) => set("at", Object.keys(STAGES).filter((each) => (each === name ? target.checked : draft.at.includes(each)))),
    }), " ", label);
  const save = async () => {
    const patterns = Object.keys(EXAMPLES).map((name) => [name, draft[name].split("\n").filter((line) => line.trim())]);
    const now = await change("reword", { id, ...draft, ...Object.fromEntries(patterns) });
    const saved = Object.keys(now.masked).length ? "Saved, with a secret masked." : "Saved.";
    toast(now.outcome === "unchanged" ? "Nothing was changed." : `${saved} You can undo it under Health, in History.`);
    leave(id, now.id);
  };
  return h("div.editor", { role: "form", "aria-label": "Edit the rule" },
    draft.content == null ? h("p.wording", text) : field("content", "The rule", { rows: 3 }),
    h("div.stages", Object.entries(STAGES).map(stage)),
    h("div.patterns", Object.entries(EXAMPLES).map(([name, example]) =>
      field(name, CUES[name], { rows: Math.max(2, draft[name].split("\n").length), spellcheck: "false", placeholder: `One to a line, as in\n${example}` }))),
    h("footer",
      h("span.hint", state === "not adopted" ? "Saving it also adopts it." : "It keeps its evidence and its counts."),
      h("div.actions", h("button", { onclick: () => leave(id, id) }, "Cancel"), action("Save", save, { class: "main", failure: "It was not saved" }))));
}
