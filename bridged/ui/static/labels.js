// How times, numbers, paths, projects and memories are named on the page.

import { ask } from "./api.js";
import { h } from "./dom.js";

const UNITS = [["year", 31536000], ["month", 2592000], ["day", 86400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en");

export const viewer = { home: "", folder: "", projects: new Map() };

export async function learnNames() {
  Object.assign(viewer, await ask("viewer"));
  const projects = (await ask("projects")).projects.filter((project) => project.memories);
  // A slug is a whole path. What they all begin with tells none apart.
  const parts = projects.map((project) => project.slug.split("-"));
  let shared = 0;
  while (parts.length > 1 && parts.every((each) => each.length > shared + 1 && each[shared] === parts[0][shared])) shared++;
  const names = projects.map((project, at) => project.paths[0]?.split("/").pop() || parts[at].slice(shared).join("-"));
  const isUnique = (name) => names.indexOf(name) === names.lastIndexOf(name);
  viewer.projects = new Map(projects.map(({ slug }, at) => [slug, isUnique(names[at]) ? names[at] : slug]));
}

export const projectName = (slug) => (slug ? viewer.projects.get(slug) ?? slug : "global");
export const shortPath = (path) => (`${path}/`.startsWith(`${viewer.home}/`) ? `~${path.slice(viewer.home.length)}` : path);
export const number = (value) => value.toLocaleString("en");
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

export function when(stamp) {
  const date = new Date(stamp);
  const seconds = (date - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  const text = unit ? relative.format(Math.round(seconds / length), unit) : seconds > 1 ? "in a moment" : "just now";
  return h("time", { datetime: stamp, title: date.toLocaleString() }, text);
}

export const linkTo = (id, ...content) => h("a", { href: `#memory/${id}` }, content);

export const origin = (memory, ...more) => h("div.origin",
  h("span.tag.project", { title: memory.project }, projectName(memory.project)),
  h("span.tag", memory.kind === "note" || memory.type === "learned" ? memory.type || "note" : memory.kind),
  more,
  when(memory.modified));
