// How times, numbers, paths, projects and memories are named on the page.

import { connection } from "./connection.js";
import { live } from "./data.js";
import { h } from "./dom.js";
import { address, route } from "./route.js";

const UNITS = [["year", 31536000], ["month", 2592000], ["day", 86400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en");

const namesOf = new WeakMap();

const projects = () => live("projects").value?.projects ?? [];
export const projectOf = (slug) => projects().find((project) => project.slug === slug);

// By slug.
export function projectNames() {
  const all = projects();
  if (!namesOf.has(all)) namesOf.set(all, new Map(all.map(({ slug, name }) => [slug, name])));
  return namesOf.get(all);
}

export const projectName = (slug) => (slug ? projectNames().get(slug) ?? slug : "global");

// The daemon's sentences call a project by its slug. One that is part of a path or of an option stays.
export const withNames = (text) => text.replace(/(?<![^ ("'])-[\w-]+(?![\w/-])/g, projectName);

// For a `choice`, after the option that is no project.
export const projectOptions = (none) => [["", none], ...projects()
  .filter(({ slug, memories, conversations }) => memories || conversations || Object.values(route).includes(slug))
  .map(({ slug, name }) => [slug, name])
  .sort(([, a], [, b]) => a.localeCompare(b))];

export function shortPath(path) {
  const home = connection.viewer?.home;
  return `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

// A note's path, as its project and the rest.
export function notePath(path) {
  const [, slug, rest] = /\/projects\/([^/]+)\/memory\/(.+)/.exec(path) ?? [];
  return projectNames().has(slug) ? `${projectName(slug)} › ${rest}` : shortPath(path);
}

// Null unless there are groups.
export function groupShown() {
  const { viewer, status } = connection;
  if (!status?.walled) return null;
  if (viewer.all_groups) return { name: "All groups", detail: "This page shows the projects of every group." };
  const how = "run `bridgectl ui` in one of its projects, or with `--all-groups`.";
  if (status.group) return { name: `Group: ${status.group}`, isOne: true, detail: `This page shows and counts only the group ${status.group}. To see another, ${how}` };
  return {
    name: "Outside all groups",
    isOutside: true,
    detail: `The viewer was started outside all groups, so it shows and counts only the projects that are in none. To see a group, ${how}`,
  };
}

export const total = (status) => Object.values(status.entries).reduce((sum, each) => sum + each, 0);
export const number = (value) => value.toLocaleString("en");
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

export function when(stamp) {
  const date = new Date(stamp);
  const seconds = (date - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  const text = unit ? relative.format(Math.round(seconds / length), unit) : seconds > 1 ? "in a moment" : "just now";
  return h("time", { datetime: stamp, title: date.toLocaleString() }, text);
}

export const addressOf = (id, line) => address({ view: "memory", id, line });
export const linkTo = (id, ...content) => h("a", { href: addressOf(id) }, content);

export const origin = (memory, ...more) => h("div.origin",
  h("span.tag.project", { title: memory.project }, projectName(memory.project)),
  h("span.tag", memory.kind === "note" || memory.type === "learned" ? memory.type || "note" : memory.kind),
  memory.muted && h("span.tag.muted", "muted"),
  more,
  when(memory.modified));
