// What surrounds every view: the tabs, the group, and the state of the connection.

import { connection } from "./connection.js";
import { h } from "./dom.js";
import { count, groupShown, total } from "./labels.js";
import { withCode } from "./parts.js";
import { addressOfTab, route, tabOf } from "./route.js";

const AWAY = {
  stopped: ["Not running", "bridged is not running.", "Start it with `bridgectl start`."],
  silent: ["Not answering", "bridged is not answering.", "If this lasts, run `bridgectl restart`."],
  closed: ["Viewer closed", "The viewer has been closed.", ""],
};

function light() {
  const { state, status } = connection;
  if (state !== "up") return h("a.away", { id: "state", href: "#health" }, h("strong", AWAY[state]?.[0]));
  return h("a", { id: "state", href: "#health", class: status.state },
    h("strong", status.state), h("span", count(total(status), "memory", "memories")));
}

export function header(tabs) {
  const group = groupShown();
  return h("header", { id: "bar" },
    h("span.brand", h("img", { src: "/static/icon.svg", alt: "", width: 26, height: 26 }), h("span", "bridged")),
    h("nav", { "aria-label": "Views" }, tabs.map(([view, title]) =>
      h("a", { key: view, href: addressOfTab(view), "data-then": "", "aria-current": tabOf(route.view) === view && "page" }, title))),
    group && h("span.tag.project", { id: "group", title: group.detail }, group.name),
    connection.state !== "connecting" && light());
}

export function banner() {
  const { state, advice, status } = connection;
  if (!AWAY[state]) return null;
  const [, what, remedy] = AWAY[state];
  return h("p", { id: "away", role: "alert" },
    h("strong", what), " ", withCode(advice || remedy), status && " What you see is as it was last heard.");
}
