// The daemon's state, the audit, and the jobs with their history.

import { auditSection } from "./audit.js";
import { connection } from "./connection.js";
import { change } from "./data.js";
import { h } from "./dom.js";
import { count, groupShown, linkTo, notePath, number, projectName, total, when } from "./labels.js";
import { action, bar, dialog, empty, folded, page, paged, panel, sentence, toast, withCode } from "./parts.js";

const PAGE = 10;
const MAX_RUNS = 200;
const RUNS_SHOWN = 5;
const VERBS = { fold: "folded", archive: "archived", promote: "promoted", learn: "learned", store: "stored" };
const UNDONE = {
  remember: "what was new is archived, and what was changed goes back",
  reword: "the rule gets back the words and moments that it had before",
};

const tile = (label, value, ...detail) => h("div.card.tile", { key: label }, h("span.hint", label), h("strong", value), detail);
const hint = (text) => h("span.hint", withCode(text));
const facts = (...each) => hint(each.map((text) => text.replaceAll(" ", "\u00a0")).join("\u00a0· "));
const megabytes = (bytes) => number(Math.round(bytes / 1e6));

function embedding({ done, pending, model, model_state: state, download, by_meaning: isAtWork }) {
  const meanwhile = isAtWork ? `search goes on with ${model}` : "search goes by keywords";
  if (download || state === "downloading") {
    const { done: got = 0, total: size = 0 } = download ?? {};
    return tile("Downloading the model", size ? `${Math.floor((100 * got) / size)}%` : `${megabytes(got)} MB`, size && bar(got / size),
      hint(`${size ? `${megabytes(got)} of ${megabytes(size)} MB. ` : ""}Until it is here, ${meanwhile}.`));
  }
  if (state === "failed") return tile("The model", "Missing", hint(sentence(meanwhile)));
  const share = pending ? done / (done + pending) : 1;
  const detail = isAtWork ? `${number(done)} of ${count(done + pending, "passage")}` : "The model is loading";
  return tile("Embedded", `${Math.floor(share * 100)}%`, bar(share), h("span.hint", { title: model }, detail));
}

function conversations({ state, conversations: held, transcripts, unread, embedded, pending }) {
  const label = "Conversations";
  if (state === "off") return tile(label, "Off", hint("Transcripts are not read."));
  if (state === "unasked") return tile(label, "Not read", hint("`bridgectl import --conversations` agrees to it."));
  if (state === "reading") {
    const read = Math.max(transcripts - unread, 0);
    return tile(label, number(held), bar(read / (transcripts || 1)), hint(`Reading: ${number(read)} of ${count(transcripts, "transcript")}`));
  }
  if (state === "ready") return tile(label, number(held), hint(`From ${count(transcripts, "transcript")}`));
  return tile(label, number(held), bar(embedded / (embedded + pending)), hint(`Embedding: ${number(embedded)} of ${count(embedded + pending, "passage")}`));
}

const problem = (spec) => ({ what, fix }) => h(spec, { key: what }, h("strong", withCode(what)), h("p", withCode(fix)));

const pause = ({ project, since }) => h("div.card.run", { key: project },
  h("p", h("strong", projectName(project)), " was paused ", when(since), ". Its sessions get no recalls, and their conversations are not read."),
  action("Resume", async () => {
    await change("resume", { project });
    toast("Resumed.");
  }));

function overview(status) {
  const { files, entries, learning } = status;
  const group = groupShown();
  const skipped = ({ path, reason }) => h("div.finding", { key: path }, h("div.spot", h("span.path", { title: path }, notePath(path)), h("span", withCode(reason))));
  return [
    group && h("p.notice", { key: "group", class: !group.isOutside && "quiet" }, withCode(group.detail)),
    status.problems.map(problem("div.notice.bad")),
    status.warnings.map(problem("div.notice")),
    h("div.tiles",
      tile("Notes", number(entries.note), facts(count(status.projects, "project"), `${number(files.folded)} folded`, `${number(files.skipped.length)} skipped`)),
      tile("Stored memories", number(total(status) - entries.note), facts(...["pattern", "episode", "skill"].map((kind) => count(entries[kind], kind)))),
      embedding(status.vectors),
      conversations(status.conversations),
      tile("Feedback", number(learning.helpful + learning.unhelpful), facts(`${number(learning.helpful)} helpful`, `${number(learning.unhelpful)} unhelpful`))),
    status.paused.map(pause),
    files.skipped.length && folded("skipped", "details.card.advice", [h("strong", "Files that are not indexed"), h("span.tag", number(files.skipped.length))],
      () => paged("skipped", files.skipped, skipped, PAGE)),
  ];
}

const jobRow = ([name, job]) => h("tr", { key: name },
  [h("strong", name), job.last_run ? when(job.last_run) : "not yet", job.result ?? "–", when(job.next_run)].map((cell) => h("td", cell)));

const jobs = (status) => h("div.card", h("table", h("tbody",
  h("tr", ["Job", "Last run", "Result", "Next run"].map((title) => h("th", title))),
  Object.entries(status.jobs).sort(([a], [b]) => a.localeCompare(b)).map(jobRow))));

const named = (id, title, project) => [id ? linkTo(id, title) : title, project && [" ", h("span.tag.project", projectName(project))]];

const verbOf = (job, action) => (job === "reword" ? "reworded" : VERBS[action]);

// Two notes that were folded often have one name, so the file is given too.
const step = (job) => ({ action, id, title, path, project, other, other_title: otherTitle, other_project: otherProject, reason }) => h("div.tie",
  h("span", `${verbOf(job, action)} `, named(id, title, project),
    other && [action === "fold" ? " into " : " to ", otherTitle ? named(other, otherTitle, otherProject) : "one that has since gone"]),
  h("span.hint", path && `${path.split("/").pop()}: `, reason));

function run(past) {
  const tally = [...Map.groupBy(past.changes, ({ action }) => verbOf(past.job, action))].map(([verb, those]) => `${number(those.length)} ${verb}`).join(", ");
  const then = UNDONE[past.job] ?? "later runs leave those memories alone";
  const undo = action("Undo", async () => {
    if (!(await dialog(`Undo this run of ${past.job}?`, `This reverses it (${tally}), and ${then}.`, "Undo"))) return;
    await change("undo", { run: past.run });
    toast("Undone.");
  });
  return h("div.card.run", { key: past.run },
    folded(`run:${past.run}`, "details", [h("strong", past.job), ` ${tally} · `, when(past.time)], () => paged(past.run, past.changes, step(past.job), PAGE)),
    past.undone ? h("span.tag", "undone") : undo);
}

function history({ runs }) {
  const useful = runs.filter((past) => past.changes.length);
  if (useful.length) return paged("runs", useful, run, RUNS_SHOWN);
  return empty("Upkeep has changed nothing yet", "What it folds, archives or promotes, and each rule that you edit, is listed here, and can be undone.");
}

export function healthView() {
  const { status } = connection;
  return page("health", "Health", "The index, what is wrong in your memory folders, and upkeep.",
    h("div", { id: "index" }, status && overview(status)),
    h("h2", "Audit"),
    auditSection(),
    h("h2", "Jobs"),
    h("div", { id: "jobs" }, status && jobs(status)),
    h("h2", "History"),
    h("div", { id: "history" }, panel("history", { limit: MAX_RUNS }, history)));
}
