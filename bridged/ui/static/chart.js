// Stacked bars, one for each day, and the same numbers as a table. Across is in percent, so it fits any width.

import { h, svg } from "./dom.js";
import { number } from "./labels.js";
import { folded } from "./parts.js";

const HEIGHT = 200;
const MAX_TICKS = 4;
const MAX_DATES = 6;
const MIN_SLOTS = 7; // so that one day is no wall
const GAP = 0.2; // of a slot

const short = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const dayName = (day) => short.format(new Date(day));

export const table = (caption, heads, rows) => h("div.figures", h("table", { "aria-label": caption },
  h("thead", h("tr", heads.map((head) => h("th", { scope: "col" }, head)))),
  h("tbody", rows.map(({ key, name, values }) =>
    h("tr", { key }, h("th", { scope: "row" }, name), values.map((value) => h("td", { class: !value && "none" }, number(value))))))));

// Whole numbers from zero, a round step apart.
function ticks(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most / MAX_TICKS, 1)));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => each * MAX_TICKS >= most);
  return Array.from({ length: Math.max(Math.ceil(most / step), 1) + 1 }, (_, at) => at * step);
}

const sum = (values) => values.reduce((all, each) => all + each, 0);

// `series` are pairs of a name and the function that gives its value for a day.
export function chart(title, days, series) {
  const rows = days.map((day) => ({ key: day.day, name: dayName(day.day), values: series.map(([, of]) => of(day)) }));
  const marks = ticks(Math.max(0, ...rows.map(({ values }) => sum(values))));
  const y = (value) => HEIGHT * (1 - value / marks.at(-1));
  const slot = 100 / Math.max(rows.length, MIN_SLOTS);
  const every = Math.ceil(rows.length / MAX_DATES);
  const stack = ({ key, name, values }, at) => svg("g.day", { key },
    svg("title", [name, ...series.map(([label], n) => `${label}: ${number(values[n])}`)].join("\n")),
    svg("rect.slot", { x: `${at * slot}%`, width: `${slot}%`, y: 0, height: HEIGHT }),
    values.map((value, n) => value && svg(`rect.series-${n}`, {
      x: `${(at + GAP / 2) * slot}%`, width: `${(1 - GAP) * slot}%`, y: y(sum(values.slice(0, n + 1))), height: HEIGHT - y(value),
    })),
    (rows.length - 1 - at) % every === 0 && svg("text.date", { x: `${(at + 0.5) * slot}%`, y: HEIGHT + 18 }, name));
  return h("figure.chart",
    svg("svg", { role: "img", "aria-label": `${title}, by day. The table below has the numbers.`, height: HEIGHT },
      svg("g", marks.map((mark) => [
        svg("line", { x1: 0, x2: "100%", y1: y(mark), y2: y(mark) }),
        svg("text.tick", { x: -8, y: y(mark) + 4 }, compact.format(mark)),
      ])),
      rows.map(stack)),
    h("figcaption", series.map(([name], n) =>
      h("span", h(`i.series-${n}`), `${name} `, h("strong", number(sum(rows.map(({ values }) => values[n]))))))),
    folded("numbers", "details", "The same numbers as a table", () => table(`${title}, by day`, ["Day", ...series.map(([name]) => name)], rows.toReversed())));
}
