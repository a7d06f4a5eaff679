// What a start, a prompt, a command, a file, an edit or an error would get, and what stopped the rest.

import { connection } from "./connection.js";
import { h } from "./dom.js";
import { count, projectName, projectOptions, shortPath } from "./labels.js";
import { choice, folded, notices, panel } from "./parts.js";
import { given, isForFinishing, listOf, missed } from "./recalled.js";
import { go, route, type } from "./route.js";

const TYPING_MS = 200;
// By the text's name in the address, which is also the argument of `recall`.
const TRIALS = {
  start: ["Start", "Try a start"],
  prompt: ["Prompt", "Try a prompt", "Type what you would ask Claude"],
  command: ["Command", "Try a command", "A shell command that Claude might run"],
  file: ["File", "Try a file", "The path of a file that Claude might read or edit"],
  adds: ["Edit", "Try an edit", "The text that Claude might add to that file"],
  error: ["Error", "Try an error", "Paste what a failed command printed"],
};

function verdict(kind, result) {
  const { memories, pointers, traps, nudge, earlier, context, held, moment } = result;
  const notes = memories.filter((memory) => !listOf(memory, moment));
  const subject = kind === "edited" ? "Once it is made, a conversation's first edit" : `This ${kind}`;
  if (!context) return `${subject} would get nothing.`;
  if (held && !notes.length) return "After an edit, this command would be held once, with the rules for finishing.";
  if (held) return `${subject} would be held once, with the note that says why.`;
  const parts = [
    (traps.length || notes.length < memories.length) && (isForFinishing(result) ? "the rules for finishing" : "the briefing"),
    notes.length && count(notes.length, "quoted note"), pointers.length && count(pointers.length, "pointer"),
    nudge && "a nudge", earlier.length && count(earlier.length, "earlier conversation"),
  ].filter(Boolean);
  return parts.length ? `${subject} would get ${parts.join(" and ")}.` : `${subject} would get no note, and only the text below.`;
}

const preview = (kind, result) => [
  h("p.verdict", { role: "status", class: result.held && "held" }, verdict(kind, result)),
  h("div.given", given(result)),
  result.context && folded(`context:${kind}`, "details", "The text that Claude would get", () => h("pre", result.context), !result.memories.length && !result.pointers.length),
  missed(result),
  kind !== "edited" && notices(result),
];

// What is asked of `recall`, by what the verdict calls it. An edit has a moment before it and one after it.
function attempts(kind) {
  const [text, file] = [route[kind]?.trim(), route.file?.trim()];
  if (kind === "start") return { start: { start: true } };
  if (kind === "adds") return { edit: text && file && { file, adds: text }, edited: text && file && { file, edited: true } };
  return { [kind]: text && { [kind]: text, edited: kind === "command" } };
}

export function trial() {
  const kind = Object.hasOwn(TRIALS, route.try) ? route.try : "prompt";
  const [, label, placeholder] = TRIALS[kind];
  const where = route.in ? projectName(route.in) : shortPath(connection.viewer?.folder ?? "");
  return h("section.card", { id: "trial" },
    h("header",
      h("h2", h("label", { for: "prompt" }, label)),
      h("div.controls",
        h("div.switch", { role: "group", "aria-label": "What to try" }, Object.entries(TRIALS).map(([name, [title]]) =>
          h("button", { key: name, "aria-pressed": String(name === kind), onclick: () => go({ try: name }, { arrive: name === "start" ? null : "#edited-file, #prompt" }) }, title))),
        choice("Project to try it in", route.in, projectOptions("In this folder"), (slug) => go({ in: slug })))),
    kind === "adds" && h("input", {
      id: "edited-file", "aria-label": "The file that is edited", placeholder: "The path of the file", spellcheck: "false",
      value: route.file ?? "", oninput: ({ target }) => type("file", target.value),
    }),
    placeholder && h("textarea", {
      id: "prompt", rows: 2, placeholder, spellcheck: "false", class: kind !== "prompt" && "typed",
      value: route[kind] ?? "", oninput: ({ target }) => type(kind, target.value),
    }),
    h("p.hint", "As in a new conversation in ", h("code", where), ". Nothing is run or recorded."),
    h("div", { id: "preview" }, Object.entries(attempts(kind)).map(([name, args]) => args &&
      panel("recall", { ...args, project: route.in }, (result) => preview(name, { ...result, moment: name }), { slot: `trial:${name}`, delay: TYPING_MS }))));
}
