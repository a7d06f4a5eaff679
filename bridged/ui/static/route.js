// Where the user is. `route` is the address, #VIEW/ID?NAME=VALUE, as a flat object of strings. `place` is the rest of
// a history entry: open sections, the lengths of lists, scroll and focus. Reload and Back bring both back.

const TAB_OF = { memory: "search", conversation: "search" }; // these open beside the list
const OF_THE_ID = ["id", "line"];
const SAVE_MS = 70; // browsers refuse more than 200 writes to the history in ten seconds
const PAUSE_MS = 2500; // after which typing is a new step for Back

export const route = {};
export const place = {};
export const tabOf = (view) => TAB_OF[view] ?? view;

const lastIn = new Map(); // each tab's route and place, as it was left
let typed = null;
let saving = null;

const announce = (type) => dispatchEvent(new Event(type));
const blank = () => ({ open: {}, shown: {}, scroll: {}, focus: null, arrive: null });

function become(target, value) {
  for (const name of Object.keys(target)) delete target[name];
  Object.assign(target, value);
}

export function parse(hash) {
  const [, view, id, query] = /^#?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(hash);
  const { id: decoded } = Object.fromEntries(new URLSearchParams(`id=${id}`));
  return { ...Object.fromEntries(new URLSearchParams(query)), view: view || "search", id: decoded };
}

function format({ view, id, ...rest }) {
  const query = String(new URLSearchParams(Object.entries(rest).filter(([, value]) => value)));
  return `#${view}${id ? `/${encodeURIComponent(id)}` : ""}${query && `?${query}`}`;
}

// The address with these changes. An empty value takes a name out, and another tab starts afresh.
export function address(changes) {
  const kept = tabOf(changes.view ?? route.view) === tabOf(route.view) ? { ...route } : {};
  if ("view" in changes) for (const name of OF_THE_ID) delete kept[name];
  return format({ ...kept, ...changes });
}

export const addressOfTab = (tab) =>
  (tab === tabOf(route.view) ? address({ view: tab }) : format(lastIn.get(tab)?.route ?? { view: tab }));

function save() {
  clearTimeout(saving);
  saving = null;
  history.replaceState({ ...place }, "", format(route));
}

export function saveSoon() {
  saving ??= setTimeout(save, SAVE_MS);
}

// `arrive` selects what gets the focus and is scrolled to, once it is there.
export function visit(hash, { replace = false, arrive = null } = {}) {
  const next = parse(hash);
  typed = null;
  save();
  lastIn.set(tabOf(route.view), structuredClone({ route, place }));
  if (tabOf(next.view) !== tabOf(route.view)) {
    const last = lastIn.get(tabOf(next.view));
    become(place, last && format(last.route) === format(next) ? structuredClone(last.place) : blank());
    place.focus = null;
  } else {
    const panes = [...document.querySelectorAll("[data-scroll]")].map((pane) => pane.dataset.scroll);
    place.scroll = Object.fromEntries(Object.entries(place.scroll).filter(([name]) => panes.includes(name)));
  }
  Object.assign(place, { arrive }, arrive && { focus: null });
  const isSame = format(next) === format(route);
  become(route, next);
  history[replace || isSame ? "replaceState" : "pushState"]({ ...place }, "", format(route));
  announce("moved");
}

export const go = (changes, options) => visit(address(changes), options);

// For a field that is bound to the route: a run of keystrokes is one step for Back.
export function type(name, text, changes = {}) {
  const before = route[name] ?? "";
  const isEdit = Math.abs(text.length - before.length) <= 1 || text.startsWith(before);
  if (typed?.name === name && Date.now() - typed.at < PAUSE_MS && isEdit) {
    become(route, parse(address({ ...changes, [name]: text })));
    saveSoon();
    announce("changed");
  } else go({ ...changes, [name]: text });
  typed = { name, at: Date.now() };
}

// remember("open", "why:ID", true)
export function remember(part, key, value) {
  place[part][key] = value;
  saveSoon();
  announce("changed");
}

function read() {
  clearTimeout(saving);
  saving = typed = null;
  become(route, parse(location.hash));
  become(place, { ...blank(), ...(history.state ?? { arrive: "[data-arrive]" }) });
  announce("moved");
}

history.scrollRestoration = "manual";
read();
addEventListener("popstate", read);
addEventListener("beforeunload", save);
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.defaultPrevented || event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  visit(link.getAttribute("href"), { arrive: link.dataset.then ?? "[data-arrive]" });
});
