"""recall: what a moment would get, and why it would not get more."""

import os
from collections.abc import Iterator
from dataclasses import replace

from bridged import operations as ops
from bridged.agents.agent import Agent
from bridged.agents.known import DEFAULT_AGENT, Agents
from bridged.agents.moment import Moment
from bridged.daemon.handlers.hook import recalled
from bridged.errors import BadRequest, NotFound
from bridged.projects.callers import Caller, caller_at
from bridged.projects.names import ProjectNames, absolute, is_path, no_such_project
from bridged.projects.pauses import Pauses
from bridged.recall import files
from bridged.recall.handover import Handover, Said
from bridged.recall.library import Library, summary_fields
from bridged.recall.misses import Miss
from bridged.recall.past import Turn
from bridged.recall.trial import try_moment
from bridged.sources.notes import Notes
from bridged.text.filenames import printable
from bridged.text.shell import simple_commands
from bridged.text.terms import index_terms, query_terms

_MAX_NAMED = 3


def preview(
    args: ops.Preview,
    names: ProjectNames,
    agents: Agents,
    handover: Handover,
    library: Library,
    notes: Notes,
    pauses: Pauses,
) -> ops.Previewed:
    agent, caller = agents[DEFAULT_AGENT], replace(_inside(args.project, names), all_groups=False)
    moment = _tried(args, agent, caller.cwd or "")
    said, misses = try_moment(handover, library, agent, moment, caller, Turn(answer=args.after))
    if is_paused := pauses.is_paused(caller.project, caller.cwd or ""):
        stopped = dict.fromkeys(each.entry for each in (*said.quoted, *said.pointers))
        rest = [miss for miss in misses if miss.entry not in stopped]
        said, misses = Said(), [*(Miss(entry, "paused", "this project is paused") for entry in stopped), *rest]
    quoted, pointers = ([recalled(each.entry, each) for each in those] for those in (said.quoted, said.pointers))
    near = [
        ops.Missed(
            **summary_fields(miss.entry, muted=library.is_muted(miss.entry.id)),
            cause=miss.cause,
            reason=miss.reason,
            confidence=miss.confidence,
            needed=miss.needed,
        )
        for miss in misses
    ]
    notices = [*_about_the_moment(moment, caller), *_unread(notes, moment, caller)]
    notices += ["This project is paused, so nothing is recalled in it; `bridgectl resume` ends that."] * is_paused
    if caller.project and caller.project not in names.with_memories():
        notices.append(f"The project {caller.project} has no memories of its own.")
    return ops.Previewed(quoted, said.context, pointers, said.holds, caller.project, near, notices)


def _inside(name: str | None, names: ProjectNames) -> Caller:
    """The caller as a conversation in that project would be."""
    caller, projects = names.caller, names.caller.projects
    if not name or (slug := names.loose(name)) == caller.project:
        return caller
    folders = [absolute(name, caller.cwd)] if is_path(name) else sorted(projects.paths().get(slug, ()))
    if caller.sees(slug) and (folder := next(filter(os.path.isdir, folders), None)):
        inside = caller_at(folder, projects, slug=slug)
        if caller.is_among(frozenset([inside.group])):
            return inside
    if slug not in names.with_memories():
        raise NotFound(no_such_project(name))
    group = min(projects.groups_of(slug) or [None], key=str) if caller.all_groups else caller.group
    return Caller(projects, project=slug, group=group)


def _tried(args: ops.Preview, agent: Agent, cwd: str) -> Moment:
    if sum(each is not None for each in (args.prompt, args.command, args.file, args.error)) != 1:
        raise BadRequest("give one moment to try: a prompt, a command, a file or an error")
    if args.after and args.prompt is None:
        raise BadRequest("`after` is the answer that a prompt follows, so give a prompt too")
    if args.command is not None:
        return Moment("command", cwd, command=args.command)
    if args.file is not None:
        return Moment("file", cwd, path=absolute(args.file, cwd))
    if args.error is not None:
        return Moment("failure", cwd, args.error)
    return Moment("prompt", cwd, *agent.typed_and_pasted(args.prompt or ""))


def _about_the_moment(moment: Moment, caller: Caller) -> Iterator[str]:
    if moment.trigger == "prompt" and not (moment.text.strip() or moment.pasted):
        yield "Nothing is left to search for: a bare slash command and the blocks that a client adds are not read."
    if moment.command and not simple_commands(moment.command):
        yield "No shell command can be made out in this, so no cue matches it."
    if moment.path and not files.in_repository(moment.path, caller):
        yield "This file is not in a known folder of the project, and notes come only with those that are."


def _unread(notes: Notes, moment: Moment, caller: Caller) -> Iterator[str]:
    """What bridged may not or can't read could have matched. Only their names say which might."""
    folders = tuple(f"{root.path}/" for root in notes.roots if root.project and root.project == caller.project)
    causes = dict.fromkeys(notes.excluded.copy(), "it is excluded")
    causes |= {note.path: reason for note, reason in notes.skipped.copy().items()}
    wanted = {term.key for term in query_terms(f"{moment.text} {moment.command} {moment.path}"[:2000])}

    def shared(path: str) -> int:
        return len(wanted.intersection(index_terms(printable(os.path.basename(path)).replace("_", " "))[0]))

    paths = sorted((path for path in causes if f"{path}/".startswith(folders)), key=lambda path: (-shared(path), path))
    yield from (f"{printable(path)} was not considered: {causes[path]}." for path in paths[:_MAX_NAMED])
    if more := len(paths[_MAX_NAMED:]):
        yield f"Nor were {more:,} more files that are excluded or can't be read."
