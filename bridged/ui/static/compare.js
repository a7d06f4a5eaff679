// Two memories that disagree, side by side.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { linkTo, when } from "./labels.js";

const CONTEXT = 160; // characters kept on either side of a difference

function shortened(text, isFirst, isLast) {
  const points = [...text];
  if (points.length < 3 * CONTEXT || (isFirst && isLast)) return text;
  return `${isFirst ? "" : points.slice(0, CONTEXT).join("")} […] ${isLast ? "" : points.slice(-CONTEXT).join("")}`;
}

function side(memory, at) {
  const pieces = memory.pieces.filter(([text, differs]) => text || differs);
  return h("div.side",
    h("header", h("span.tag", at ? "newer" : "older"), linkTo(memory.id, memory.title), when(memory.modified)),
    h("p", pieces.map(([text, differs], n) =>
      (differs ? text && h(at ? "ins" : "del", text) : shortened(text, n === 0, n === pieces.length - 1)))));
}

export async function comparison(id, other) {
  return h("div.compare", (await ask("compare", { id, other })).sides.map(side));
}
