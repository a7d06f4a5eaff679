// The daemon's answers, kept fresh. A view calls `live` while it is drawn. What the last drawing asked for is fetched,
// and fetched again when a revision that it depends on has changed. Nothing else is.

import { ask } from "./api.js";
import { connection, pulse } from "./connection.js";

// Every answer depends on the revision "memories". These depend on more.
const ALSO = {
  recalls: ["recalls", "conversations"],
  recall: ["recalls", "conversations"],
  rules: ["recalls", "conversations"],
  stats: ["recalls"],
  tidy: ["recalls"],
  memory: ["recalls"],
  show: ["conversations"],
  recap: ["conversations"],
  hits: ["conversations"],
  list: ["conversations"],
  projects: ["conversations"],
  conversation: ["conversations"],
};
const PASSING = ["closed", "not_running", "unavailable", "restarting", "damaged", "internal"];
const RETRY_MS = 3000;
const REST = 4; // times as long as an answer took, before it is asked for again
const MAX_REST_MS = 3000; // unless it took longer than that
const MAX_KEPT = 40; // answers that are off the page, for Back

const answers = new Map();
const slots = new Map();
let wanted = new Set();
let epoch = 0;
let timer;
let walls;

const revisionOf = (name) => [epoch, ...["memories", ...(ALSO[name] ?? [])].map((topic) => connection.revisions[topic])].join();
const isFresh = (answer) => answer.revision === revisionOf(answer.name);

// { value, error, waiting }. Under a `slot`, the last answer stands in while one to new arguments is on its way, and
// `delay` is how long the arguments must stay the same before it is asked for. With `since`, an older answer is none.
export function live(name, args = {}, { slot, delay = 0, since = 0 } = {}) {
  const key = JSON.stringify([name, args]);
  if (!answers.has(key)) answers.set(key, { name, args, due: Date.now() + delay });
  const answer = answers.get(key);
  wanted.add(answer);
  if (answer.started < since) {
    if (!answer.isFetching) Object.assign(answer, { revision: null, due: 0 });
    return { waiting: true };
  }
  const waiting = !answer.value && !answer.error;
  const shown = (waiting && slots.get(slot)) || answer;
  if (slot) slots.set(slot, shown);
  if (slot) wanted.add(slot);
  return { value: shown.value, error: shown.error, args: shown.args, waiting };
}

async function fetchAnswer(answer) {
  const [started, revision] = [Date.now(), revisionOf(answer.name)];
  answer.isFetching = true;
  try {
    Object.assign(answer, { value: await ask(answer.name, answer.args), error: null, revision, started });
    const took = Date.now() - started;
    answer.due = Date.now() + Math.max(took, Math.min(REST * took, MAX_REST_MS));
  } catch (error) {
    const isPassing = PASSING.includes(error.code);
    if (isPassing) await pulse();
    // That the daemon is away is said once, above the page, and not in each panel.
    if (connection.state === "up") Object.assign(answer, { value: null, error, started, revision: isPassing ? null : revision });
    answer.due = isPassing && connection.state === "up" ? Date.now() + RETRY_MS : 0;
  }
  answer.isFetching = false;
  dispatchEvent(new Event("changed"));
}

function fetchWhatIsDue() {
  clearTimeout(timer);
  if (connection.state !== "up" || document.hidden) return;
  const stale = [...answers.values()].filter((answer) => wanted.has(answer) && !isFresh(answer) && !answer.isFetching);
  const now = Date.now();
  for (const answer of stale) if (answer.due <= now) fetchAnswer(answer);
  const later = stale.map((answer) => answer.due - now).filter((ms) => ms > 0);
  if (later.length) timer = setTimeout(fetchWhatIsDue, Math.min(...later));
}

// An old answer stands in for a new one, but not across a change of groups: it may hold what is now hidden.
function forgetIfWallsMoved() {
  const hasMoved = walls && walls !== connection.revisions.walls;
  walls = connection.revisions.walls;
  if (!hasMoved) return;
  answers.clear();
  slots.clear();
  dispatchEvent(new Event("moved"));
}

// Runs `draw`, and fetches what it asked for. Returns whether it had everything.
export function withData(draw) {
  forgetIfWallsMoved();
  wanted = new Set();
  draw();
  for (const slot of slots.keys()) if (!wanted.has(slot)) slots.delete(slot);
  const spare = [...answers].filter(([, answer]) => !wanted.has(answer) && !answer.isFetching);
  spare.forEach(([key, answer], at) => (!isFresh(answer) || at < spare.length - MAX_KEPT) && answers.delete(key));
  fetchWhatIsDue();
  return [...answers.values()].every((answer) => !wanted.has(answer) || answer.value || answer.error);
}

// For an operation that changes something: the page follows at once.
export async function change(name, args) {
  const result = await ask(name, args);
  for (const answer of answers.values()) answer.due = 0;
  await pulse();
  return result;
}

// The revisions know nothing of a repository's files, which the audit reads, so coming back to the page asks afresh.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) return;
  epoch++;
  dispatchEvent(new Event("changed"));
});
