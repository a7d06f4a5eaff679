// The daemon's state, its jobs and their history, and the audit.

import { ask } from "./api.js";
import { comparison } from "./compare.js";
import { $, action, bar, dialog, empty, fill, folded, h, load, paged, toast, withCode } from "./dom.js";
import { count, linkTo, number, shortPath, when } from "./labels.js";

const POLL_MS = { indexing: 1000, otherwise: 4000 };
const PAGE = 10;
const MAX_RUNS = 200;
const RUNS_SHOWN = 5;
const PAIRS_SHOWN = 3;
const VERBS = { fold: "folded", archive: "archived", promote: "promoted" };

const total = (status) => Object.values(status.entries).reduce((sum, each) => sum + each, 0);
const tile = (label, value, ...detail) => h("div.card.tile", h("span.hint", label), h("strong", value), detail);

function progress({ done, pending, model, model_state: state, download }) {
  if (download) return tile("Downloading the model", `${Math.round(download.done / 1e6)} MB`, bar(download.done / download.total));
  const share = pending ? done / (done + pending) : 1;
  const detail = state === "ready" ? `${number(done)} of ${count(done + pending, "passage")}` : `The model: ${state}`;
  return tile("Embedded", `${Math.floor(share * 100)}%`, bar(share), h("span.hint", { title: model }, detail));
}

function showStatus(status) {
  const { files, entries, learning } = status;
  fill($("#index"),
    status.problems.map(({ what, fix }) => h("div.notice.bad", h("strong", withCode(what)), h("p", withCode(fix)))),
    h("div.tiles",
      tile("Notes", number(entries.note),
        h("span.hint", `${count(status.projects, "project")} · ${number(files.folded)} folded · ${number(files.skipped.length)} skipped`)),
      tile("Stored memories", number(total(status) - entries.note),
        h("span.hint", ["pattern", "episode", "skill"].map((kind) => count(entries[kind], kind)).join(" · "))),
      progress(status.vectors),
      tile("Feedback", number(learning.helpful + learning.unhelpful),
        h("span.hint", `${number(learning.helpful)} helpful · ${number(learning.unhelpful)} unhelpful`))));
  fill($("#jobs"), h("div.card", h("table",
    h("tr", ["Job", "Last run", "Result", "Next run"].map((title) => h("th", title))),
    Object.entries(status.jobs).map(([name, job]) => h("tr",
      [h("strong", name), job.last_run ? when(job.last_run) : "not yet", job.result ?? "–", when(job.next_run)].map((cell) => h("td", cell)))))));
}

export async function watchStatus(before) {
  let state = before?.state;
  if (!document.hidden || !before) {
    try {
      const status = await ask("status");
      state = status.state;
      showStatus(status);
      fill($("#state"), h("strong", state), h("span", count(total(status), "memory", "memories")));
      if (before?.state === "offline" || (before && total(status) !== before.total && !$("#hits .hit"))) {
        dispatchEvent(new Event("memories-changed"));
      }
      before = { total: total(status) };
    } catch (error) {
      state = "offline";
      fill($("#state"), h("strong", state));
      fill($("#index"), h("p.notice.bad", withCode(error.message)));
      fill($("#jobs"));
    }
    $("#state").className = state;
  }
  setTimeout(watchStatus, POLL_MS[state] ?? POLL_MS.otherwise, { ...before, state });
}

function run(past) {
  const tally = Object.values(VERBS).filter((verb) => past[verb]).map((verb) => `${number(past[verb])} ${verb}`).join(", ");
  const change = ({ action, id, title, other, reason }) => h("div.tie",
    h("span", `${VERBS[action]} `, linkTo(id, title), other && [action === "fold" ? " into " : " to ", linkTo(other, other)]),
    h("span.hint", reason));
  const undo = action("Undo", async () => {
    if (!(await dialog(`Undo this run of ${past.job}?`, `This reverses it (${tally}), and later runs leave those memories alone.`, "Undo"))) return;
    await ask("undo", { run: past.run });
    toast("Undone.");
    showHealth();
    dispatchEvent(new Event("memories-changed"));
  });
  return h("div.card.run",
    folded("details", [h("strong", past.job), ` ${tally} · `, when(past.time)], () => paged(past.changes, change, PAGE)),
    past.undone ? h("span.tag", "undone") : undo);
}

function spot({ path, line, what, id }) {
  const place = path ? `${shortPath(path)}:${line}` : "stored";
  return h("div.finding", h("span.path", id ? linkTo(id, place) : place), h("span", what));
}

function finding({ kind, path, line, what, ids, places, minor }) {
  if (kind === "conflict") {
    return h("div", places.map(({ id }) => {
      const pair = h("div.pair");
      load(pair, () => comparison(id, ids[1]));
      return pair;
    }));
  }
  const first = spot({ path, line, what: minor ? `${what} (minor)` : what, id: ids[0] });
  if (places.length === 1) return first;
  return h("div", first, folded("details", [h("span.hint", count(places.length, "place"))], () => paged(places, spot, PAGE)));
}

async function audit() {
  const { files, summary, findings, dismissed } = await ask("audit");
  const aside = dismissed ? ` ${number(dismissed)} dismissed.` : "";
  if (!summary.length) return empty("Nothing is wrong", `The audit read ${count(files, "file")}.${aside}`);
  return [
    h("p.hint", `${count(findings.length, "finding")} in ${count(files, "file")}, the most useful first.${aside} bridged never changes your notes.`),
    summary.map((advice) => {
      const isConflict = advice.kind === "conflict";
      const own = findings.filter((each) => each.kind === advice.kind);
      const section = folded("details.card.advice", [h("strong", advice.title), h("span.tag.warn", number(advice.count))],
        () => [h("p.hint", `${advice.fix}.`), paged(own, finding, isConflict ? PAIRS_SHOWN : PAGE)]);
      section.open = isConflict || advice === summary[0];
      return section;
    }),
  ];
}

export function showHealth() {
  load($("#history"), async () => {
    const runs = (await ask("history", { limit: MAX_RUNS })).runs.filter((past) => past.changes.length);
    return runs.length ? paged(runs, run, RUNS_SHOWN) : empty("Upkeep has changed nothing yet", "What it folds, archives or promotes is listed here, and can be undone.");
  });
  load($("#audit"), audit, "Reading your notes…");
}
