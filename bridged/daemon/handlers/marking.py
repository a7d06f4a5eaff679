"""Operations that say where a memory may be recalled."""

from bridged import operations as ops
from bridged.daemon.core import Core
from bridged.daemon.handlers.finding import entry_for
from bridged.store.standings import Mark


def _mark(core: Core, args: ops.ById, mark: Mark, on: bool) -> ops.Marked:
    entry = entry_for(core, args)
    core.standings.mark(entry.id, mark, on)
    standing = core.standings
    return ops.Marked(entry.id, entry.title, entry.id in standing.muted, standing.scope_of(entry.id))


def mute(core: Core, args: ops.Mute) -> ops.Marked:
    return _mark(core, args, "muted", args.muted)


def unmute(core: Core, args: ops.ById) -> ops.Marked:
    return _mark(core, args, "muted", False)


def scope(core: Core, args: ops.SetScope) -> ops.Marked:
    return _mark(core, args, "everywhere", args.scope == "all")
