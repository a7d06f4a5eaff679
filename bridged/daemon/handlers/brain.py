"""Operations on the shared brain."""

import dataclasses
import os

from bridged import operations as ops
from bridged.brain import account
from bridged.brain.masking import masked
from bridged.brain.searching import visible
from bridged.brain.sharing import choose
from bridged.daemon.core import Core
from bridged.daemon.handlers.finding import entry_for
from bridged.errors import BadRequest, BridgedError, NotFound
from bridged.recall.scope import absolute, caller_of, exact_project, is_path, project_named
from bridged.sources.slugs import root_of, slug_of
from bridged.store.catalog import Entry
from bridged.text.filenames import printable

_MODEL_WAIT_SECONDS = 30


def connect(core: Core, args: ops.BrainConnect) -> ops.BrainStatus:
    core.brain.connect(args.url, args.cwd)
    return status(core, args)


def disconnect(core: Core, args: ops.BrainDisconnect) -> ops.BrainStatus:
    core.brain.disconnect(withdraw=args.withdraw)
    return status(core, args)


def status(core: Core, args: ops.Args) -> ops.BrainStatus:
    account.require_extra()
    brain, caller = core.brain, caller_of(args, core.projects)
    policy, session = brain.policy(), brain.session() if brain.connected else None
    shelves = sorted((each.project, each.author, each.machine_name) for each in visible(brain.shelves, caller, policy))
    return ops.BrainStatus(
        connected=session is not None,
        server=account.address(session.settings) if session else None,
        machine=brain.machine().name if session else None,
        last_sync=ops.timestamp(brain.last_sync) if brain.last_sync else None,
        error=brain.error,
        shared=session.publisher.shared if session else 0,
        waiting=_waiting(core) if session else 0,
        unreadable=len(session.publisher.absent) if session else 0,
        copies=core.index.catalog.sources.counts["brain"],
        sharing=[ops.BrainPairing(name, slug) for slug, name in policy.shares.projects.items() if caller.sees(slug)],
        following=[ops.BrainPairing(name, slug) for name, slug in policy.shares.followed.items() if caller.sees(slug)],
        available=[ops.BrainShelf(*shelf) for shelf in shelves],
    )


def _waiting(core: Core) -> int:
    return len(core.brain.session().local.waiting(has_model=core.model.embedder is not None))


def sync(core: Core, args: ops.Args) -> ops.BrainSynced:
    core.brain.session()
    if core.indexer.busy:
        core.hints.rescan().result()
    core.model.wait_while_loading(_MODEL_WAIT_SECONDS)
    return ops.BrainSynced(*core.brain.sync(), _waiting(core))


def _target(core: Core, args: ops.BrainTarget, *, exact: bool = False) -> Entry | str:
    """A memory, or a project's slug."""
    account.require_extra()
    core.hints.rescan().result()
    try:
        return entry_for(core, ops.ById(id=args.target, cwd=args.cwd, all_groups=args.all_groups))
    except NotFound:
        if slug := _project(core, args):
            path = absolute(args.target, args.cwd)
            name = path if args.target != "." and os.path.isdir(path) else args.target
            return exact_project(name, args.cwd, caller_of(args, core.projects), core.index.catalog) if exact else slug
    raise NotFound(f"{args.target} is no memory's id and no project; `bridgectl list` and `projects` show those")


def _project(core: Core, args: ops.BrainTarget) -> str | None:
    caller, path = caller_of(args, core.projects), absolute(args.target, args.cwd)
    slug = project_named(args.target, args.cwd, caller, core.index.catalog)
    known = {*core.index.catalog.homes.counts, *core.projects.paths(), *core.brain.policy().shares.projects}
    known.update(filter(None, (root.project for root in core.reconciler.roots)))
    if (is_path(args.target) or slug not in known) and os.path.isdir(path):
        slug = project_named(path, args.cwd, caller, core.index.catalog)
        if slug == slug_of(root := root_of(path)) and caller.is_among(frozenset([core.projects.group_at(root)])):
            core.projects.learn(slug, root)  # its remote and its group come from its path
    elif slug not in known:
        return None
    if not caller.sees(slug):
        raise BadRequest(f"{args.target} is in another group; run this there, or add --all-groups")
    return slug


def _entries(core: Core, slug: str) -> list[Entry]:
    with core.index.lock:
        return [entry for entry in core.index.catalog.by_id.values() if entry.home == slug and entry.source != "brain"]


def _item(entry: Entry, reason: str | None = None) -> ops.BrainItem:
    return ops.BrainItem(entry.id, entry.title, entry.path and printable(entry.path), reason)


def share(core: Core, args: ops.BrainShare) -> ops.BrainShared:
    if not args.dry_run:
        core.brain.session()
    target, policy = _target(core, args, exact=True), core.brain.policy()
    home, shares = target if isinstance(target, str) else target.home, policy.shares
    if group := policy.closed_group(home):
        raise BridgedError(f'the group {group} may not share; add "{group}" to groups under [brain] in config.toml')
    name = masked(args.name or policy.usual_name(home))
    if isinstance(target, str):
        entries, shares = _entries(core, target), dataclasses.replace(shares, projects=shares.projects | {target: name})
    else:
        memories, withheld = shares.memories | {target.id: name}, shares.withheld - {target.id}
        entries, shares = [target], dataclasses.replace(shares, memories=memories, withheld=withheld)
        name = shares.projects.get(home or "", name)
    policy = dataclasses.replace(policy, shares=shares)
    policy = policy.withholding(core.brain.descendants.among(entries, policy))
    items = sorted((_item(entry, policy.why_not(entry)) for entry in entries), key=lambda item: item.title)
    if not isinstance(target, str) and items[0].reason:
        raise BridgedError(f"{target.id} can't be shared: {items[0].reason}")
    if not args.dry_run:
        if isinstance(target, str):
            choose(core.memory, [("project", target, name)], ())
        else:
            choose(core.memory, [("memory", target.id, name)], [("withheld", target.id)])
        core.brain.changed()
    going, staying = [item for item in items if not item.reason], [item for item in items if item.reason]
    return ops.BrainShared(name, going, staying, args.dry_run)


def unshare(core: Core, args: ops.BrainTarget) -> ops.BrainShared:
    policy = core.brain.policy()
    if args.target in policy.shares.memories and args.target not in core.index.catalog.by_id:  # its folder is away
        choose(core.memory, [("withheld", args.target, "")], [("memory", args.target)])
        core.brain.changed()
        return ops.BrainShared(policy.shares.memories[args.target], [], [], False)
    target = _target(core, args)
    home, entries = (target, _entries(core, target)) if isinstance(target, str) else (target.home, [target])
    if isinstance(target, str):
        choose(core.memory, (), [("project", target), *(("memory", entry.id) for entry in entries)])
    else:
        choose(core.memory, [("withheld", target.id, "")], [("memory", target.id)])
        with core.index.lock:
            entries = list(core.index.catalog.by_id.values())
        withheld = core.brain.withhold_descendants(entries, core.brain.policy()).shares.withheld
        caller = caller_of(args, core.projects)
        entries = [entry for entry in entries if entry.id in withheld and caller.sees(*entry.place)]
    core.brain.changed()
    withdrawn = [_item(entry, "it was unshared") for entry in entries if not policy.why_not(entry)]
    return ops.BrainShared(policy.usual_name(home), [], withdrawn, False)


def follow(core: Core, args: ops.BrainTarget) -> ops.BrainPairing:
    """A name in the brain is followed for the project here that has that name, or else for the current one."""
    caller, policy = caller_of(args, core.projects), core.brain.policy()
    core.brain.session()
    shelves = core.brain.ask(lambda server: server.shelves())()
    names = {shelf.project for shelf in visible(shelves, caller, policy)}
    called = names & {args.target} or {name for name in names if os.path.basename(name) == args.target}
    if len(called) > 1:
        raise BadRequest(f"several projects are called {args.target}; give one of: {', '.join(sorted(called))}")
    if called:
        [name] = called
        homes = sorted(filter(caller.sees, policy.homes_called(name)))
        slug = homes[0] if homes and caller.project not in homes else caller.project
        if not slug:
            raise BadRequest(f"no project here is called {name}; run this in the one that should get its memory")
        if slug == caller.project and caller.root:
            core.projects.learn(slug, caller.root)
    elif slug := _project(core, args):
        name = masked(policy.usual_name(slug))
    else:
        known = ", ".join(sorted(names)[:20]) or "nothing yet"
        raise NotFound(f"{args.target} is no project, here or in the brain, which has: {known}")
    choose(core.memory, [("follow", name, slug)], ())
    core.brain.changed()
    return ops.BrainPairing(name, slug)


def unfollow(core: Core, args: ops.BrainTarget) -> ops.BrainPairing:
    account.require_extra()
    caller, followed = caller_of(args, core.projects), core.brain.policy().shares.followed
    here = project_named(args.target, args.cwd, caller, core.index.catalog)
    for name, slug in sorted(followed.items(), key=lambda pair: pair[0] != args.target):
        if caller.sees(slug) and (args.target in (name, os.path.basename(name)) or slug == here):
            choose(core.memory, (), [("follow", name)])
            core.brain.changed()
            return ops.BrainPairing(name, slug)
    raise NotFound(f"{args.target} is not followed; `bridgectl brain status` lists what is")
