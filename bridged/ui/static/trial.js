// What a prompt, a command, a file or an error would get, and what stopped the rest.

import { connection } from "./connection.js";
import { h } from "./dom.js";
import { count, projectName, projectOptions, shortPath } from "./labels.js";
import { choice, folded, notices, panel } from "./parts.js";
import { given, missed } from "./recalled.js";
import { go, route, type } from "./route.js";

const TYPING_MS = 200;
// By the argument of `recall`, which is also the text's name in the address.
const TRIALS = {
  prompt: ["Prompt", "Try a prompt", "Type what you would ask Claude"],
  command: ["Command", "Try a command", "A shell command that Claude might run"],
  file: ["File", "Try a file", "The path of a file that Claude might read or edit"],
  error: ["Error", "Try an error", "Paste what a failed command printed"],
};

function verdict(kind, { memories, pointers, context, held }) {
  if (!context) return `This ${kind} would get nothing.`;
  if (held) return "This command would be held once, with the note that says why.";
  const parts = [memories.length && count(memories.length, "quoted note"), pointers.length && count(pointers.length, "pointer")].filter(Boolean);
  return parts.length ? `This ${kind} would get ${parts.join(" and ")}.` : `This ${kind} would get no note, and only the text below.`;
}

const preview = (kind, result) => [
  h("p.verdict", { role: "status", class: result.held && "held" }, verdict(kind, result)),
  h("div.given", given(result)),
  result.context && folded("context", "details", "The text that Claude would get", () => h("pre", result.context), !result.memories.length && !result.pointers.length),
  missed(result),
  notices(result),
];

export function trial() {
  const kind = Object.hasOwn(TRIALS, route.try) ? route.try : "prompt";
  const [, label, placeholder] = TRIALS[kind];
  const text = route[kind]?.trim();
  const where = route.in ? projectName(route.in) : shortPath(connection.viewer?.folder ?? "");
  return h("section.card", { id: "trial" },
    h("header",
      h("h2", h("label", { for: "prompt" }, label)),
      h("div.controls",
        h("div.switch", { role: "group", "aria-label": "What to try" }, Object.entries(TRIALS).map(([name, [title]]) =>
          h("button", { key: name, "aria-pressed": String(name === kind), onclick: () => go({ try: name }, { arrive: "#prompt" }) }, title))),
        choice("Project to try it in", route.in, projectOptions("In this folder"), (slug) => go({ in: slug })))),
    h("textarea", {
      id: "prompt", rows: 2, placeholder, spellcheck: "false", class: kind !== "prompt" && "typed",
      value: route[kind] ?? "", oninput: ({ target }) => type(kind, target.value),
    }),
    h("p.hint", "As in a new conversation in ", h("code", where), ". Nothing is run or recorded."),
    h("div", { id: "preview" },
      text && panel("recall", { [kind]: text, project: route.in }, (result) => preview(kind, result), { slot: `trial:${kind}`, delay: TYPING_MS })));
}
