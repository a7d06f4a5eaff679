// Describing the page, and bringing the real one up to the description. A string always becomes text, never markup.

const HANDLERS = Symbol();

const flat = (children) => children.flat(Infinity).filter(Boolean);

function build(make, spec, rest) {
  const [tag, ...classes] = spec.split(".");
  const node = make(tag);
  const { key, class: more, style, ...attributes } = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const name of flat([classes, more])) node.classList.add(name);
  if (key != null) node.dataset.key = key;
  if (style) Object.assign(node.style, style); // the content policy refuses the attribute
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = (node[HANDLERS] ??= {})[name] = value;
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...flat(rest));
  if (attributes.value != null && "form" in node) node.value = attributes.value;
  return node;
}

// h("a.hit", { href, key, class, style, onclick }, children): the attributes may be left out, and what is falsy is dropped.
// The node may be thrown away in favour of one that is on the page, so a handler uses its event, and not the node.
export const h = (spec, ...rest) => build((tag) => document.createElement(tag), spec, rest);
export const svg = (spec, ...rest) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), spec, rest);
export const $ = (selector) => document.querySelector(selector);

// Only the part that differs is replaced, so that a selection in the rest holds.
function patchText(node, text) {
  const old = node.data;
  if (old === text) return;
  const most = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === text[head]) head++;
  while (tail < most - head && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  node.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
}

function patchElement(node, wanted) {
  const value = "form" in node && wanted.hasAttribute("value") ? wanted.getAttribute("value") : null;
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) === value) continue;
    if (name === "style") node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  for (const name of Object.keys({ ...node[HANDLERS], ...wanted[HANDLERS] })) node[name] = wanted[name];
  node[HANDLERS] = wanted[HANDLERS];
  patch(node, [...wanted.childNodes]);
  if (value != null && node.value !== value) node.value = value;
}

const shapeOf = (node) => `${node.nodeName} ${node.id} ${node.dataset?.key}`;
const LIKENESSES = [
  (node) => (node.id || node.dataset?.key ? shapeOf(node) : `${shapeOf(node)} ${node.textContent}`),
  (node) => `${shapeOf(node)} ${node.classList?.[0]}`,
];

// For each wanted node, the present one that can become it: one with its key or its text, or else the next of its kind.
function pair(present, wanted) {
  const free = new Set(present);
  const partners = wanted.map(() => null);
  for (const likeness of LIKENESSES) {
    const alike = Map.groupBy(free, likeness);
    wanted.forEach((node, at) => free.delete(partners[at] ??= alike.get(likeness(node))?.shift()));
  }
  for (const node of free) node.remove();
  return partners;
}

// Gives `parent` these children, and keeps every node that it can: selection, focus, typing and scroll live in them.
export function patch(parent, ...children) {
  const wanted = flat(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const partners = pair(parent.childNodes, wanted);
  const held = [document.activeElement, getSelection().anchorNode];
  let next = parent.firstChild;
  wanted.forEach((node, at) => {
    const kept = partners[at];
    // Moving a node drops its focus and selection, so the others are moved around it.
    const isAhead = kept && next?.compareDocumentPosition(kept) & Node.DOCUMENT_POSITION_FOLLOWING;
    if (kept && (kept === next || (isAhead && held.some((each) => kept.contains(each))))) next = kept.nextSibling;
    else parent.insertBefore(kept ?? node, next);
    if (kept instanceof Text) patchText(kept, node.data);
    else if (kept instanceof Element) patchElement(kept, node);
  });
}
