"""rules, adopt, reflect and reviewed. An agent reads the last two, so they cover the caller's project alone."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import get_args

from bridged.agents.known import DEFAULT_AGENT, Agents
from bridged.agents.moment import Moment
from bridged.conversations.archive import Archives
from bridged.conversations.matches import turn_id
from bridged.conversations.reader import Conversations
from bridged.cues.cues import Stage
from bridged.host.config import Config
from bridged.index.catalog import Entry
from bridged.notes.exclusions import Exclusions
from bridged.projects.pauses import Pauses
from bridged.recall.briefing import briefing, finishing, worth_reflecting_on
from bridged.recall.occasion import Occasion
from bridged.recall.past import LastTurn
from bridged.recall.sessions import Session
from bridged.rules import operations as ops
from bridged.rules.demands import demands_in
from bridged.rules.digest import digest_of
from bridged.rules.exchanges import Exchange, exchanges_in
from bridged.rules.prompts import Ranked, sifted
from bridged.rules.rule import by_evidence, evidence_for, has_lapsed, is_the_users, line_of, origin_of, wording_of
from bridged.rules.traps import Trap, traps_in
from bridged.search.naming import CONVERSATION_ID
from bridged.search.scope import Scope, scope_of
from bridged.search.view import View, summary_fields
from bridged.store.memory_db import MemoryDb
from bridged.text.excerpts import clipped
from bridged.wire.errors import BadRequest, BridgedError, NotFound
from bridged.wire.records import ById, Filters, timestamp

_PATIENCE_SECONDS = 5
_LISTED = "listed"


@dataclass(frozen=True)
class RuleHandlers:
    archive: Archives
    conversations: Conversations
    memory: MemoryDb
    agents: Agents
    pauses: Pauses
    config: Callable[[], Config]
    _listed: dict[str | None, set[str]] = field(default_factory=dict)  # by project, the prompts of the last digest

    @ops.RULES.handler
    def rules(self, args: ops.InProject, view: View) -> ops.Rules:
        view = view.inside(args.project)
        caller, archive = view.caller, self.archive(view)
        notices = [f"{archive.refusal}."] if archive.refusal else archive.read_now()
        moment, agent = Moment("start", caller.cwd or ""), self.agents[DEFAULT_AGENT]
        occasion = Occasion(
            moment, agent, view, archive.as_heard_by(DEFAULT_AGENT), self.config().recall, Session(), LastTurn
        )
        lists = briefing(occasion), finishing(occasion)
        left_out = {each.entry: each.reason for one in lists for each in one.rejections if each.cause != "unadopted"}
        with view.index.read() as snapshot:
            catalog, reach = snapshot.catalog, occasion.reach(snapshot)
            here = catalog.homes.among([caller.project, None, ""]) | catalog.mask_of(view.standings.everywhere)
            here &= catalog.states.among(["live"])
            entries = catalog.entries((reach.own | (here & (reach.muted | reach.lapsed))) & catalog.is_cued)
            lines = {entry: line_of(snapshot, entry) for entry in entries}
        traps = traps_in(archive, caller.project) if caller.project and archive.is_open else []
        ids = [each.id for each in entries] + [each.id for each in traps]
        totals = view.standings.usage.totals(ids, lambda project: caller.sees(view.projects.current_name(project)))
        rules = [
            _rule(each, lines[each], totals[each.id], left_out.get(each), view, is_lapsed=reach.lapsed[each.slot])
            for each in by_evidence(entries, view)
        ]
        known = [_trap(each, totals[each.id], view, is_given=each.id in lists[0].traps) for each in traps]
        if self.pauses.is_paused(caller.project, caller.cwd or ""):
            notices.append("This project is paused, so none of these is given; `bridgectl resume` ends that.")
        return ops.Rules(
            project=caller.project,
            rules=[each for each in rules if each.state in ("in force", "not adopted")],
            traps=[each for each in known if not each.muted],
            inactive=[each for each in rules if each.state in ("muted", "lapsed")],
            muted_traps=[each for each in known if each.muted],
            briefing=lists[0].context,
            finishing=lists[1].context,
            to_reflect_on=worth_reflecting_on(occasion),
            notices=notices,
        )

    @ops.ADOPT.handler
    def adopt(self, args: ById, view: View) -> ops.Adopted:
        if view.caller.is_headless:
            raise BridgedError("only the user can adopt a rule, and this is a headless run; ask them to")
        with view.index.read() as snapshot:
            if not (entry := view.entry(args.id, may_guess=False)).cues and is_the_users(entry, view):
                raise BadRequest(f"{entry.id} has no cues, so it is no rule; `bridgectl rules` lists those")
            line = line_of(snapshot, entry)
        view.standings.adopt(entry.id, wording_of(entry))
        return ops.Adopted(entry.id, line, entry.cues.written())

    @ops.REFLECT.handler
    def reflect(self, args: ops.Reflect, view: View) -> ops.Reflection:
        archive, since = self.archive(view), scope_of(Filters(since=args.since), view.names).since or 0
        notices, waiting, traps = [f"{archive.refusal}."] if archive.refusal else archive.read_now(), [], []
        if archive.is_open:
            done = set() if args.again else self._reviewed()
            waiting = [each for each in self._typed(view) if each.time >= since and done.isdisjoint(each.marks)]
            traps = [each for each in traps_in(archive, view.caller.project or "", times=1) if each.last >= since]
            notices += [] if waiting else archive.unshared()
        ranked, repeats = sifted(waiting, archive, view) if waiting else ([], [])
        with view.index.read() as snapshot:
            catalog = snapshot.catalog
            own = catalog.homes.among([view.caller.project, None]) & catalog.states.among(["live"]) & catalog.is_cued
            standing = (entry for entry in catalog.entries(own) if not has_lapsed(entry, view.caller))
            rules = [clipped(line_of(snapshot, entry), 160) for entry in standing]
        traps = [each for each in traps if each.id not in view.standings.muted]
        demands = demands_in(view, Exclusions(self.config().sources.exclude))
        text, covered = digest_of(args.characters, rules, repeats, traps, demands, ranked)
        self._listed[view.caller.project] = {each.exchange.id for each in covered}
        return ops.Reflection([*map(_prompt, covered)], len(ranked) - len(covered), text, notices)

    @ops.REVIEWED.handler
    def reviewed(self, args: ops.Review, view: View) -> ops.Reviewed:
        if refusal := self.archive(view).refusal:
            raise BridgedError(refusal)
        self.conversations.first_pass.wait(_PATIENCE_SECONDS)
        typed, project = self._typed(view), view.caller.project
        meant = {name: {each.id} for each in typed for name in (each.id, turn_id(each.page, each.line))}
        meant |= {_LISTED: self._listed[project]} if project in self._listed else {}
        if unknown := sorted({id.strip() for id in args.ids} - meant.keys()):
            raise NotFound(
                f"no prompt of this project has the id {', '.join(repr(id[:40]) for id in unknown[:10])}, so none was "
                "marked; `bridgectl reflect` shows ids"
            )
        ids = {id for name in args.ids for id in meant[name.strip()]}
        with self.memory.writing() as sql:
            marks = [(mark, project or "") for each in typed if each.id in ids for mark in each.marks]
            sql.executemany("INSERT OR IGNORE INTO reviews VALUES (?, ?)", marks)
        done = self._reviewed()
        return ops.Reviewed(len(ids), len({each.id for each in typed if done.isdisjoint(each.marks)}))

    def _reviewed(self) -> set[str]:
        """A mark is a hash, so none of a prompt's text is kept."""
        return {mark for (mark,) in self.memory.read("SELECT mark FROM reviews")}

    def _typed(self, view: View) -> list[Exchange]:
        if not (project := view.caller.project):
            raise BadRequest("this is about one project's prompts, so give a cwd inside that project")
        return exchanges_in(self.archive(view).pages, Scope(view.caller, project))


def _rule(
    entry: Entry, line: str, totals: Counter[str], left_out: str | None, view: View, *, is_lapsed: bool
) -> ops.Rule:
    is_muted, is_own = view.is_muted(entry.id), is_the_users(entry, view)
    return ops.Rule(
        **summary_fields(entry, muted=is_muted),
        text=line,
        cues=entry.cues.written(),
        stages=[stage for stage in get_args(Stage) if entry.cues.is_for(stage)],
        cue_faults=entry.cues.faults(),
        origin=origin_of(entry, view),
        is_global=entry.home is None or entry.id in view.standings.everywhere,
        state="muted" if is_muted else "lapsed" if is_lapsed else "in force" if is_own else "not adopted",
        left_out=left_out,
        evidence=evidence_for(entry, view, totals["late"]),
        turns=[each for each in entry.evidence if CONVERSATION_ID.fullmatch(each)],
        given=totals["quoted"] + totals["pointed"],
        held=totals["held"],
        overridden=totals["overridden"],
        repeated=totals["late"],
    )


def _trap(trap: Trap, totals: Counter[str], view: View, *, is_given: bool) -> ops.KnownTrap:
    about = trap.id, trap.command, trap.error, trap.line, len(trap.turns), timestamp(trap.last), [*trap.turns]
    is_muted = trap.id in view.standings.muted
    return ops.KnownTrap(*about, totals["quoted"], is_muted, not is_given, trap.folder, trap.is_lint)


def _prompt(ranked: Ranked) -> ops.PastPrompt:
    each, nearest = ranked.exchange, None
    if note := ranked.note:
        nearest = ops.NearestNote(note.id, note.title, clipped(note.description or note.title, 140), note.shown_path)
    return ops.PastPrompt(
        id=each.id,
        text=each.text,
        time=timestamp(each.time),
        session=each.page.session,
        turn=turn_id(each.page, each.line),
        path=each.page.shown_path,
        line=each.line,
        said=each.said,
        action=each.action,
        refused=each.refused,
        interrupts=each.interrupts,
        conversations=ranked.conversations,
        score=round(ranked.score, 4),
        note=nearest,
    )
