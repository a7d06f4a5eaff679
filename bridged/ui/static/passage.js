// Where a hit's snippet stands in the whole text.

import { h } from "./dom.js";

const SCREEN = 1200; // characters; within these, the top is the best place to begin
const SENTENCE = /[^\n]{1,400}?(?:[.!?](?=\s)|$)|[^\n]{1,400}/gm;

const wordsIn = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

export const isFar = (before) => before.length > SCREEN;

// Marks the sentence that is most like the snippet, and returns the mark. A word of the query outweighs all others.
export function markPassage(root, { snippet, highlights }) {
  const points = [...snippet];
  const weights = new Map(wordsIn(snippet).map((word) => [word, 1]));
  for (const span of highlights) for (const word of wordsIn(points.slice(...span).join(""))) weights.set(word, points.length);
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  let best = { score: 0 };
  while (texts.nextNode()) {
    for (const { 0: sentence, index } of texts.currentNode.data.matchAll(SENTENCE)) {
      const score = [...new Set(wordsIn(sentence))].reduce((sum, word) => sum + (weights.get(word) ?? 0), 0);
      if (score > best.score) best = { score, node: texts.currentNode, start: index, end: index + sentence.length };
    }
  }
  if (!best.node) return null;
  const [range, mark] = [new Range(), h("mark.passage", { tabindex: -1, "data-arrive": "center" })];
  range.setStart(best.node, best.start);
  range.setEnd(best.node, best.end);
  range.surroundContents(mark);
  return mark;
}
