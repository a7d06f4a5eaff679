"""remember, reword, lessons and forget."""

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np
import structlog
from msgspec import structs

from bridged.brain.link import Brain
from bridged.conversations.archive import Archives
from bridged.cues.cues import KEYS, cue_key
from bridged.embedding.arrays import Mask
from bridged.embedding.profile import RELATED_TASK
from bridged.host.config import Config
from bridged.index.catalog import Entry
from bridged.index.embedding_queue import Backlog
from bridged.index.reconcile import Reconciler
from bridged.memories import operations as ops
from bridged.memories.erasure import Erasure
from bridged.memories.intake import checked_fields, checked_foreign, masked_fields, on_a_line
from bridged.memories.table import Memories, Stored, new_memory
from bridged.memories.texts import cues_of, is_learned, title_of
from bridged.notes.hints import Hints
from bridged.projects.names import GLOBAL, ProjectNames, absolute, is_path
from bridged.recall.disputes import rivals_of
from bridged.recall.sessions import Sessions
from bridged.rules.rule import has_lapsed
from bridged.rules.traps import trap_called
from bridged.search.candidates import Candidates
from bridged.search.naming import described
from bridged.search.pipeline import Policy, recall
from bridged.search.ranking import Signals
from bridged.search.scope import stored_in
from bridged.search.view import View
from bridged.secrets.filenames import printable
from bridged.secrets.masks import redact
from bridged.text.excerpts import clipped
from bridged.text.quotes import in_quotes
from bridged.upkeep.jobs import Upkeep
from bridged.wire.errors import BadRequest, BridgedError, NotFound
from bridged.wire.records import StoredKind, timestamp

log = structlog.get_logger()

_MAX_LABEL = 300
_MAX_RIVALS = 5
_COVERAGE = 0.25  # what all of the task's words add to a cosine
_LESSON_CHARACTERS = 800
_LAPSED = "has no such sentence, so the rule is not in force; copy it word for word, or mend written_in"


@dataclass(frozen=True)
class MemoryHandlers:
    memories: Memories
    stored: Reconciler
    backlog: Backlog
    hints: Hints
    config: Callable[[], Config]
    erasure: Erasure
    brain: Brain
    archive: Archives
    sessions: Sessions
    upkeep: Upkeep

    @ops.REMEMBER.handler
    def remember(self, args: ops.Pattern | ops.Episode | ops.Skill, view: View) -> ops.Remembered:
        return self._store(*self._checked(args, view), view)

    @ops.REMEMBER_ALL.handler
    def remember_all(self, args: ops.RememberAll, view: View) -> ops.AllRemembered:
        """All are checked before any is stored."""
        checked = []
        for number, line in enumerate(args.lines.split("\n"), 1):
            try:
                checked += [self._checked(on_a_line(line, args.project), view)] if line.strip() else []
            except BadRequest as error:
                raise BadRequest(f"line {number}: {error.message}. Nothing was stored") from None
        if not checked:
            raise BadRequest("there is no line to store; write one JSON object on each")
        before = {given.id: self.memories.get(given.id) for given, _ in checked}
        stored = [self._store(*each, view) for each in checked]
        return ops.AllRemembered(self.upkeep.record_storing(before, view.caller), stored)

    @ops.REWORD.handler
    def reword(self, args: ops.Reword, view: View) -> ops.Remembered:
        if view.caller.is_headless:
            raise BridgedError("only the user can reword a rule, and this is a headless run; ask them to")
        entry = view.entry(args.id, may_guess=False)
        if not (old := self.memories.get(entry.id)):
            how = "ask its author" if entry.source == "brain" else f"edit {printable(entry.path or '')}"
            raise BadRequest(f"bridged changes only the memories that it stores; to change {entry.id}, {how}")
        if args.content is not None and old.kind != "pattern":
            raise BadRequest(f"{old.id} is no pattern, so only its cues can be changed here")
        cues = {key: given for key in KEYS if (given := getattr(args, key, None)) is not None}
        # A cue's key may be spelled in several ways.
        metadata = {key: its for key, its in old.fields.get("metadata", {}).items() if cue_key(key) not in cues}
        metadata |= {key: its for key, its in cues.items() if its}
        words = {} if args.content is None else {"content": args.content}
        personal = self.config().redaction.personal
        fields, masked = checked_foreign(old.kind, old.fields | words | {"metadata": metadata}, personal)
        if not cues_of(fields):
            raise BadRequest("a rule needs at least one moment; to stop it from coming, mute it")
        is_same = cues_of(fields) == cues_of(old.fields) and fields.get("content") == old.fields.get("content")
        new = old if is_same else self.upkeep.reword(old, fields, view.caller)
        stored = self._store(new, masked, view, is_edit=True)
        return structs.replace(stored, outcome="unchanged" if is_same else "updated")

    def _checked(self, args: ops.Remember, view: View) -> tuple[Stored, Counter[str]]:
        kind, metadata = cast(StoredKind, args.__struct_config__.tag), dict(args.metadata)
        if isinstance(metadata.get("cues"), dict):  # one reading of "give it cues in metadata"
            args = structs.replace(args, metadata=metadata.pop("cues") | metadata)
        fields, masked = checked_fields(args, self.config().redaction.personal)
        named = (
            GLOBAL
            if args.global_ or args.metadata.get("global") is True
            else args.project or args.metadata.get("project")
        )
        project, home = place_for(named.strip() if isinstance(named, str) else None, view.names, self.config())
        now = time.time()
        # It may be there under the slug that its project had before a `link`.
        olds = (old for old, new in view.projects.records.links.items() if new == project)
        earlier = (each for old in olds if self.memories.get((each := new_memory(kind, old, old, fields, now)).id))
        return next(earlier, None) or new_memory(kind, project, home, fields, now), masked

    def _store(self, given: Stored, masked: Counter[str], view: View, *, is_edit: bool = False) -> ops.Remembered:
        kind, now, standings, before = given.kind, given.modified, view.standings, self.memories.get(given.id)
        is_headless, is_same = view.caller.is_headless, before and cues_of(before.fields) == cues_of(given.fields)
        if is_headless != (given.id in standings.unattended) and not (is_headless and is_same):
            standings.mark(given.id, "unattended", is_headless)  # first, so that it is never briefed as the user's
        memory, outcome = self.memories.save(given)
        # Two texts that are equal only once they are masked may have said different things.
        is_repeat = not (masked or is_edit) and (outcome == "unchanged" or (outcome == "updated" and kind != "skill"))
        cues = cues_of(masked_fields(memory.fields))
        # Adding cues is no sign that it is true.
        has_same_cues = before and cues_of(before.fields) == cues_of(memory.fields)
        if is_repeat and has_same_cues and standings.validate(memory.id, now):
            outcome = "validated"
        rivals, faults = [], cues.faults()
        try:
            self.stored.run([memory.id])
            self.backlog.embed_now(memory.id)
            rivals = _rivals(view, memory.id)
            entry = view.current(memory.id)
            if entry and entry.home in (view.caller.project, None) and has_lapsed(entry, view.caller):
                faults.append(f"wording: {in_quotes(cues.written_in[0])} {_LAPSED}")
            others = (view.current(rival.id) for rival in rivals)
            if is_repeat and any(other and other.modified > memory.modified for other in others):
                # The user has gone back to this rule, and of two the newer is recalled.
                self.memories.renew(memory.id, now)
                self.stored.run([memory.id])
        except sqlite3.Error:  # it is on disk, which is what the reply promises; the index catches up when it can
            log.exception("indexing a stored memory failed")
            self.hints.anything()
        project = given.project and view.projects.current_name(given.project)
        title, validations = title_of(kind, masked_fields(memory.fields)), standings.tally(memory.id).validations
        created, muted = outcome == "created", view.is_muted(memory.id)
        return ops.Remembered(
            memory.id, kind, project, title, outcome, created, validations, dict(masked), faults, rivals, muted
        )

    @ops.LESSONS.handler
    def lessons(self, args: ops.Lessons, view: View) -> ops.Learned:
        return _lessons(view, self.memories, args)

    @ops.FORGET.handler
    def forget(self, args: ops.Forget, view: View) -> ops.Forgotten:
        if args.id and args.learned:
            raise BadRequest("give forget either a memory's id or `learned`, and not both")
        if not args.learned and bool(args.id) == bool(args.project):
            raise BadRequest("give forget either a memory's id or a project, and not both")
        if args.project:
            project: str | None = view.names.exact(args.project)
            is_place = is_path(args.project) or project in view.projects.paths()
            if is_place and not view.caller.sees(project):
                raise BadRequest(f"{args.project} is in another group; run this there, or add --all-groups")
            doomed = stored_in(self.memories, project, view.caller)
            if args.learned and not doomed and (unknown := self.archive(view).unknown(args.project)):
                raise NotFound(unknown)
        elif args.learned:
            doomed, project = stored_in(self.memories, None, view.caller), None
        elif trap := trap_called((args.id or "").strip(), self.archive(view)):
            raise BridgedError(
                f"{trap.id} is a trap, which goes with its transcripts; `bridgectl mute {trap.id}` ends it"
            )
        else:
            entry = view.entry(args.id or "")
            doomed, project = [_forgettable(entry, self.memories)], entry.project
            if not view.current((args.id or "").strip()):
                raise NotFound(f"forget takes only an exact id; if you mean {described(entry)}, give it that id")
        doomed = [memory for memory in doomed if not args.learned or is_learned(memory.kind, memory.fields)]
        doomed, pending = self.memories.with_promotions(doomed), False
        ids = [memory.id for memory in doomed]
        if doomed and not args.dry_run:
            self.memories.forget(doomed)
            view.standings.reload()
            self.brain.forget(ids)
            if pending := not self.erasure.scrub():
                self.hints.anything()  # which has the indexer keep trying
        has_stats, usage = False, view.standings.usage
        if project and args.project and not args.learned and view.caller.sees(project):
            its_names = {project, *(old for old, new in view.projects.records.links.items() if new == project)}
            with self.sessions.lock:
                has_stats = any(past.project in its_names for past in self.sessions.recalls)
            has_stats = has_stats or any(count.project in its_names for count in usage.counts())
            if not args.dry_run:
                self.sessions.forget_projects(its_names)
                usage.forget(projects=its_names)
        paths = sorted(view.projects.paths().get(project or "", ())) if doomed or has_stats else []
        return ops.Forgotten(len(doomed), ids, args.dry_run, project, paths, pending, has_stats)


def place_for(named: str | None, names: ProjectNames, config: Config) -> tuple[str | None, str | None]:
    """A new memory's project and home. A name that is no known project is a label, and stays with its caller."""
    caller = names.caller
    if caller.project and caller.root:
        caller.projects.learn(caller.project, caller.root)
    if not named:
        return caller.project, caller.project or ""
    if named.lower() == GLOBAL:
        if caller.group and not caller.all_groups:
            raise BadRequest(
                f"a global memory would reach beyond the group {caller.group}; store it in this project, "
                "or ask the user to run `bridgectl remember` with --global"
            )
        return None, None
    if is_path(named) or named in caller.projects.paths() or len(names.called(named)) == 1:
        # A folder that has gone must be named exactly, or the project above would get it.
        existing = not is_path(named) or os.path.exists(absolute(named, caller.cwd))
        project = names.loose(named) if existing else names.exact(named)
        if not caller.sees(project):
            raise BadRequest(f"{named} is in another group; name no project, to store it in this project")
        return project, project
    return redact(named.replace("\0", " "), config.redaction.personal)[0][:_MAX_LABEL], caller.project or ""


def _rivals(view: View, id: str) -> list[ops.Rival]:
    view.index.compare_latest()
    with view.index.read() as snapshot:
        entry = snapshot.catalog.by_id.get(id)
        seen = rivals_of(snapshot, entry) if entry else []
        return [
            ops.Rival(other.id, other.title, other.shown_path, clipped(" ".join(snapshot.body(other).split()), 200))
            for other in seen[:_MAX_RIVALS]
        ]


def _forgettable(entry: Entry, memories: Memories) -> Stored:
    mute = f"keep it out of prompts with `bridgectl mute {entry.id}`"
    if entry.source == "brain":
        raise BridgedError(
            f"{entry.id} is a copy of {entry.author}'s memory, which only its own machine can remove; {mute}, "
            "or drop the copies with `bridgectl brain unfollow`"
        )
    if entry.path:
        raise BridgedError(
            f"{entry.id} is a note, and its file is yours: delete {printable(entry.path)} to forget it, {mute}, "
            "or exclude it under [sources] in config.toml"
        )
    if not (memory := memories.get(entry.id)):
        raise NotFound(f"{entry.id} has just been forgotten")
    return memory


def _closeness(found: Candidates) -> tuple[Signals, Mask]:
    """The hook's gate asks which one memory is wanted. Here any number may be, so this is a plain floor."""
    coverage = found.signals["coverage"] * np.where(found.trust > 0.5, _COVERAGE, 1)
    meaning = found.signals["meaning"]
    return {"meaning": meaning, "coverage": coverage}, meaning + coverage >= RELATED_TASK


def _line(lesson: ops.Lesson) -> str:
    return f"- {'[muted] ' * lesson.muted}{' '.join(lesson.lesson.split())} (from: {clipped(lesson.task, 80)})"


def _lessons(view: View, memories: Memories, args: ops.Lessons) -> ops.Learned:
    """What earlier episodes teach about a task: the critiques of failures, and how the successes went about it."""
    query = view.query(args.task)
    with view.index.read() as snapshot:
        catalog = snapshot.catalog
        scope = catalog.kinds.among(["episode"]) & catalog.states.among(["live", "lesson"])
        scope &= ~catalog.sources.among(["brain"])  # a copy has only the text, and none of the fields
        policy = Policy(snapshot.folds.view(scope, view.caller.project), _closeness, 4 * args.limit)
        related = [match.entry for match in recall(snapshot, view.standings, query, policy)]
        mutes = view.mutes()
    critiques: dict[str, ops.Lesson] = {}
    strategies: dict[str, ops.Lesson] = {}
    for entry in related:
        if episode := memories.get(entry.id):
            fields = masked_fields(episode.fields)
            tried = " → ".join(fields[name] for name in ("input", "output") if name in fields)
            said = (tried or fields.get("critique")) if fields["success"] else fields.get("critique")
            into = strategies if fields["success"] else critiques
            if said and len(into) < args.limit:
                said = clipped(said, _LESSON_CHARACTERS)
                when, muted = timestamp(entry.modified), entry.slot in mutes
                lesson = ops.Lesson(entry.id, entry.project, entry.description, said, fields["reward"], when, muted)
                into.setdefault(said, lesson)
    paragraphs = [
        "\n".join([heading, *map(_line, listed.values())])
        for heading, listed in (("What to do differently:", critiques), ("What worked:", strategies))
        if listed
    ]
    summary = "\n\n".join(paragraphs) or "No lessons: no earlier episode is related to this task."
    return ops.Learned(list(critiques.values()), list(strategies.values()), summary)
