// Building the page. A string always becomes text, never markup.

const TOAST_MS = 4000;
const SLOW_MS = 300;

const flat = (children) => children.flat(Infinity).filter(Boolean);

function build(make, spec, rest) {
  const [tag, ...classes] = spec.split(".");
  const node = make(tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...flat(rest));
  return node;
}

// h("a.hit", { href }, children): the attributes may be left out, and a child that is falsy is dropped.
export const h = (spec, ...rest) => build((tag) => document.createElement(tag), spec, rest);
export const svg = (spec, ...rest) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), spec, rest);
export const $ = (selector) => document.querySelector(selector);
export const fill = (node, ...children) => node.replaceChildren(...flat(children));

// The daemon's messages put commands in backticks.
export const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));
export const empty = (title, advice) => h("div.empty", h("strong", title), h("p", withCode(advice)));

export function bar(share) {
  const filled = h("span");
  filled.style.width = `${Math.max(0, Math.min(1, share)) * 100}%`;
  return h("span.meter", { "aria-hidden": "true" }, filled);
}

const latest = new WeakMap();

// Fills a node with what `make` resolves to, or with its error. Of overlapping loads, the last to begin wins.
export async function load(node, make, waiting) {
  const turn = Symbol();
  latest.set(node, turn);
  node.setAttribute("aria-busy", "true");
  const current = () => latest.get(node) === turn;
  const slow = waiting && setTimeout(() => current() && fill(node, h("p.hint", waiting)), SLOW_MS);
  let content;
  try {
    content = await make();
  } catch (error) {
    const retry = h("button", { onclick: () => load(node, make, waiting) }, "Try again");
    content = h("div.notice.bad", { role: "alert" }, h("p", withCode(error.message)), retry);
  }
  clearTimeout(slow);
  if (!current()) return false;
  fill(node, content);
  node.removeAttribute("aria-busy");
  return true;
}

export function debounced(action, ms) {
  let timer;
  const cancel = () => clearTimeout(timer);
  const later = () => {
    cancel();
    timer = setTimeout(action, ms);
  };
  return Object.assign(later, { cancel });
}

const hideToast = debounced(() => fill($("#toast")), TOAST_MS);

export function toast(text) {
  fill($("#toast"), withCode(text));
  hideToast();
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

// A button whose failure is explained.
export function action(label, run, failure = "That did not work") {
  return h("button", { onclick: () => run().catch((error) => dialog(failure, error.message)) }, label);
}

// A section whose content is made when it is first opened.
export function folded(spec, summary, make) {
  const content = h("div");
  const details = h(spec, h("summary", summary), content);
  details.addEventListener("toggle", () => load(content, make), { once: true });
  return details;
}

// A long list, a page at a time.
export function paged(items, show, size) {
  const rest = items.slice(size);
  const more = h("button.more", { onclick: () => more.replaceWith(...flat(paged(rest, show, size))) },
    `Show more (${rest.length.toLocaleString("en")} left)`);
  return [items.slice(0, size).map(show), rest.length && more];
}
