// Draws a neighbourhood that the server has laid out. Each memory is a link, so walking is navigation.

import { h, svg } from "./dom.js";
import { addressOf, number } from "./labels.js";
import { empty } from "./parts.js";

// In pixels: the room that a memory and its label take.
const BOX = { width: 104, height: 52 };
const MIN_WIDTH = 340;
const LINE_CHARACTERS = 17;
const RADIUS = [10, 7, 4.5];
const RELATIONS = ["link", "similar", "duplicate", "conflict"];
const DRAWN_AS = { "differs from it": "conflict", "says the same": "duplicate", similar: "similar", shares: "similar" };

export const relationOf = ({ relation }) => DRAWN_AS[relation] ?? "link";

function lines(title) {
  const room = /[\u2e80-\ud7ff]/.test(title) ? LINE_CHARACTERS >> 1 : LINE_CHARACTERS; // CJK is twice as wide
  const points = [...title];
  if (points.length <= room) return [title];
  const cut = points.slice(0, room).findLastIndex((point) => " -_".includes(point)) + 1 || room;
  const rest = points.slice(cut);
  return [points.slice(0, cut).join(""), rest.length > room ? `${rest.slice(0, room - 1).join("")}…` : rest.join("")];
}

// The layout knows nothing of labels or of the window, so overlapping boxes are pushed apart here.
function separate(nodes, reach) {
  for (let round = 0; round < 200; round++) {
    for (const a of nodes) {
      if (!a.hops) continue;
      for (const b of nodes) {
        const [dx, dy] = [a.x - b.x, a.y - b.y];
        const [overX, overY] = [BOX.width - Math.abs(dx), BOX.height - Math.abs(dy)];
        if (a === b || overX <= 0 || overY <= 0) continue;
        a.y += (Math.sign(dy) || 1) * Math.min(overY, 2);
        if (overX < 2 * overY) a.x += (Math.sign(dx) || 1) * Math.min(overX, 2);
      }
      a.x = Math.max(-reach, Math.min(reach, a.x));
    }
  }
}

function light(id) {
  return ({ currentTarget }) => {
    for (const line of currentTarget.ownerSVGElement.querySelectorAll("line")) {
      line.classList.toggle("lit", [line.dataset.from, line.dataset.to].includes(id));
    }
  };
}

export function drawMap({ nodes: laidOut, edges, left_out: leftOut }, available) {
  if (!edges.length) return empty("It stands alone", "Nothing links to it, shares an identifier with it or is close to it in meaning.");
  const width = Math.max(available, MIN_WIDTH);
  const reach = (width - BOX.width) / 2 - 6;
  const nodes = laidOut.map((node) => ({ ...node, x: node.x * reach, y: node.y * (110 + 5.5 * laidOut.length) }));
  separate(nodes, reach);
  const top = Math.min(...nodes.map((node) => node.y)) - 34;
  const height = Math.max(...nodes.map((node) => node.y)) + 52 - top;
  const byId = new Map(nodes.map((node) => [node.id, node]));

  const drawn = edges.map((edge) => {
    const [from, to] = [byId.get(edge.from), byId.get(edge.to)];
    const ends = { x1: from.x, y1: from.y, x2: to.x, y2: to.y, "data-from": edge.from, "data-to": edge.to };
    const weight = edge.shortcut ? "shortcut" : from.hops && to.hops ? "far" : "near";
    return svg(`line.${relationOf(edge)}.${weight}`, ends, svg("title", edge.why));
  });
  const marks = nodes.map(({ id, title, description, hops, x, y }) => {
    const events = { onmouseenter: light(id), onfocus: light(id), onmouseleave: light(), onblur: light() };
    return svg(`a.node.hops-${hops}`, { key: id, href: addressOf(id), "data-then": ".node.hops-0", "aria-label": title, ...events },
      svg("title", description ? `${title}\n${description}` : title),
      svg("rect", { x: x - BOX.width / 2, y: y - 12, ...BOX }),
      svg("circle.halo", { cx: x, cy: y, r: RADIUS[hops] + 5 }),
      svg("circle", { cx: x, cy: y, r: RADIUS[hops] }),
      lines(title).map((line, at) => svg("text", { x, y: y + RADIUS[hops] + (hops ? 13 : 18) + 12 * at }, line)));
  });
  const used = new Set(edges.map((edge) => relationOf(edge)));
  return [
    svg("svg.graph", { viewBox: `${-width / 2} ${top} ${width} ${height}`, role: "group", "aria-label": "Memories up to two hops away" }, drawn, marks),
    h("div.legend",
      RELATIONS.filter((relation) => used.has(relation)).map((relation) =>
        h("span", svg("svg", { width: 18, height: 8 }, svg(`line.${relation}`, { x1: 0, y1: 4, x2: 18, y2: 4 })), relation)),
      h("span.rest", leftOut ? `${number(leftOut)} more not drawn` : "Click to walk")),
  ];
}
