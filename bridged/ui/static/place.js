// Notes the scroll and the focus in the history entry, and puts them back as the page fills in after a move.
// What scrolls has `data-scroll`, which names its content: under a new name, it starts at the top.

import { $ } from "./dom.js";
import { place, saveSoon } from "./route.js";

const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex]";
const NAMED = "[id], [data-key]";

const scrolledFor = new WeakMap();
let isRestoring = true;

// A selector for the nearest thing that has a name, and the element's place among what can be focused in that.
function locate(element) {
  const owner = element.closest(NAMED);
  const steps = [];
  for (let node = owner; node; node = node.parentElement?.closest(NAMED)) {
    steps.unshift(node.id ? `#${CSS.escape(node.id)}` : `[data-key="${CSS.escape(node.dataset.key)}"]`);
  }
  return owner && [steps.join(" "), [...owner.querySelectorAll(FOCUSABLE)].indexOf(element)];
}

function find([selector, at]) {
  const owner = $(selector);
  return at < 0 ? owner : owner?.querySelectorAll(FOCUSABLE)[at];
}

function noteScroll(pane) {
  if (pane.dataset?.scroll && pane.clientHeight) place.scroll[pane.dataset.scroll] = pane.scrollTop;
}

function arrive() {
  const target = $(place.arrive);
  if (!target?.getClientRects().length || target.closest("[aria-busy]")) return;
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block: target.dataset.arrive || "nearest" });
  document.querySelectorAll("[data-scroll]").forEach(noteScroll);
  Object.assign(place, { arrive: null, focus: locate(target) });
  saveSoon();
}

// Runs `draw`. If that takes away what has the focus, the nearest thing that stays in its pane gets it.
export function keepingFocus(draw) {
  const held = document.activeElement;
  const pane = held?.closest("[data-scroll]");
  const stops = [...(pane?.querySelectorAll(FOCUSABLE) ?? [])];
  const result = draw();
  const isShown = (element) => element.getClientRects().length > 0;
  if (!pane || isRestoring || place.arrive || isShown(held)) return result;
  const at = stops.indexOf(held);
  const near = [...stops.slice(at + 1), ...stops.slice(0, at).reverse(), ...pane.querySelectorAll(FOCUSABLE)];
  near.find(isShown)?.focus({ preventScroll: true });
  return result;
}

// After each drawing. `isComplete` is whether all that the page asked for has come.
export function restorePlace(isComplete) {
  for (const pane of document.querySelectorAll("[data-scroll]")) {
    const name = pane.dataset.scroll;
    if (isRestoring || scrolledFor.get(pane) !== name) pane.scrollTop = place.scroll[name] ?? 0;
    scrolledFor.set(pane, name);
  }
  if (!isRestoring) return;
  if (place.arrive) arrive();
  else if (place.focus) find(place.focus)?.focus({ preventScroll: true });
  isRestoring = !isComplete;
}

addEventListener("moved", () => { isRestoring = true; });
for (const type of ["wheel", "touchstart", "pointerdown", "keydown"]) {
  addEventListener(type, () => { isRestoring = false; }, { capture: true, passive: true });
}
addEventListener("scroll", ({ target }) => {
  if (isRestoring) return;
  noteScroll(target);
  saveSoon();
}, true);
// A scroll is reported a frame late, which may be after the click that leaves.
addEventListener("click", () => isRestoring || document.querySelectorAll("[data-scroll]").forEach(noteScroll), true);
addEventListener("focusin", ({ target }) => {
  if (!(target instanceof Element) || target.closest("dialog")) return;
  Object.assign(place, { focus: locate(target), arrive: null });
  saveSoon();
});
