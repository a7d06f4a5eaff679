"""Operations that say where a memory may be recalled."""

from bridged import operations as ops
from bridged.daemon.core import Core
from bridged.daemon.handlers.finding import entry_for
from bridged.store.standings import Mark


def _mark(core: Core, args: ops.ById, mark: Mark, on: bool) -> ops.Marked:
    entry = entry_for(core, args)

    def mutes() -> set[str]:
        with core.index.lock:
            now = core.index.catalog.by_id.get(entry.id, entry)
            return core.library.mutes(core.projects).get(now.slot, set())

    for id in {entry.id, *(mutes() if mark == "muted" and not on else ())}:
        core.standings.mark(id, mark, on)
    core.succession.settle()
    return ops.Marked(entry.id, entry.title, bool(mutes()), core.standings.scope_of(entry.id))


def mute(core: Core, args: ops.Mute) -> ops.Marked:
    return _mark(core, args, "muted", args.muted)


def unmute(core: Core, args: ops.ById) -> ops.Marked:
    return _mark(core, args, "muted", False)


def scope(core: Core, args: ops.SetScope) -> ops.Marked:
    return _mark(core, args, "everywhere", args.scope == "all")
