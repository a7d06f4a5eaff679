// The parts that views are made of. Those that have a state keep it in the history entry, under their key.

import { live } from "./data.js";
import { $, h, patch } from "./dom.js";
import { withNames } from "./labels.js";
import { place, remember } from "./route.js";

const TOAST_MS = 4000;

// The daemon's messages put commands in backticks.
// A backtick that has no partner, or is escaped, is text.
export const withCode = (text) => text.split(/(?<![`\\])`([^`]+)`(?!`)/).map((part, at) => (at % 2 ? h("code", part) : part));
// Only a plain word gets a capital: an id or a path would become another.
export const sentence = (text) => `${text.replace(/^(?!bridged )[a-z](?=[a-z']*[ ,])/, (first) => first.toUpperCase())}${/[.?!]$/.test(text) ? "" : "."}`;
export const empty = (title, advice) => h("div.empty", h("strong", title), h("p", withCode(advice)));
export const failed = (error) => h("p.notice.bad", { role: "alert" }, withCode(withNames(error.message)));
export const notices = (result) => result.notices.map((notice) => h("p.notice", withCode(withNames(notice))));
export const bar = (share) =>
  h("span.meter", { "aria-hidden": "true" }, h("span", { style: { width: `${Math.max(0, Math.min(1, share)) * 100}%` } }));

// What `draw` makes of an operation's answer, or the error, or `waiting`. The other options are those of `live`.
export function panel(name, args, draw, { waiting: words = "Loading…", ...options } = {}) {
  const { value, error, waiting } = live(name, args, options);
  const content = error ? failed(error) : value ? draw(value) : h("p.hint.waiting", words);
  return h("div.panel", { "aria-busy": waiting && "true" }, content);
}

// A view that is one scrolling column.
export const page = (id, title, lead, ...content) =>
  h("main.page", { id, "data-scroll": id }, h("div", h("h1", title), h("p.lead", lead), content));

// A section whose content is made only while it is open.
export function folded(key, spec, summary, make, isOpenAtFirst = false) {
  const isOpen = place.open[key] ?? isOpenAtFirst;
  const onclick = (event) => {
    if (event.target.closest("a, button")) return;
    event.preventDefault();
    remember("open", key, !isOpen);
  };
  const ontoggle = ({ target }) => target.open !== (place.open[key] ?? isOpenAtFirst) && remember("open", key, target.open);
  return h(spec, { key, open: isOpen && "", ontoggle }, h("summary", { onclick }, summary), isOpen && h("div", make()));
}

// A long list, a page at a time.
export function paged(key, items, show, size) {
  const shown = place.shown[key] ?? size;
  const more = { key: `more:${key}`, onclick: () => remember("shown", key, shown + size) };
  return [
    items.slice(0, shown).map(show),
    items.length > shown && h("button.more", more, `Show more (${(items.length - shown).toLocaleString("en")} left)`),
  ];
}

// A select of [value, label] pairs, the first of which is no choice. A value that they lack is added.
export function choice(label, value = "", options, choose) {
  const all = options.some(([each]) => each === value) ? options : [...options, [value, value]];
  return h("select", { key: label, "aria-label": label, class: value && "chosen", value, onchange: ({ target }) => choose(target.value) },
    all.map(([value, text]) => h("option", { key: value, value }, text)));
}

let toastTimer;
const clearToast = () => patch($("#toast"));

export function toast(text) {
  patch($("#toast"), withCode(text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(clearToast, TOAST_MS);
}

// Resolves to whether the user chose `verb`. Without one, it only informs.
export function dialog(title, text, verb) {
  const choose = (value) => ({ onclick: () => box.close(value) });
  const box = h("dialog", { "aria-label": title },
    h("h2", title),
    h("p", withCode(text)),
    h("div.actions", h("button", choose(""), verb ? "Cancel" : "Close"), verb && h("button.danger", choose("yes"), verb)));
  document.body.append(box);
  box.showModal();
  return new Promise((resolve) => box.addEventListener("close", () => {
    box.remove();
    resolve(box.returnValue === "yes");
  }));
}

// A dialog is about what was on the page. After Back, its button would act on something out of sight.
addEventListener("moved", () => document.querySelectorAll("dialog").forEach((box) => box.close("")));

// A button whose failure is explained.
export function action(label, run, { failure = "That did not work", ...attributes } = {}) {
  return h("button", { ...attributes, onclick: () => run().catch((error) => dialog(failure, error.message)) }, label);
}

export const copyButton = (label, text) =>
  action(label, async () => {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  }, { key: "copy", failure: "It was not copied" });
