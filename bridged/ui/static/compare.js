// Two memories that disagree, side by side.

import { h } from "./dom.js";
import { linkTo, notePath, when } from "./labels.js";
import { panel } from "./parts.js";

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
    h("div.path", { title: memory.path }, memory.path ? notePath(memory.path) : memory.id),
    h("p", pieces.map(([text, differs], n) =>
      (differs ? text && h(at ? "ins" : "del", text) : shortened(text, n === 0, n === pieces.length - 1)))));
}

export const comparison = (id, other) => panel("compare", { id, other }, ({ sides }) => h("div.compare", sides.map(side)));
