"""Operations on the shared brain."""

import os
from dataclasses import dataclass, replace

from bridged.brain import account
from bridged.brain import operations as ops
from bridged.brain.link import Brain
from bridged.brain.masked_copy import masked
from bridged.brain.shelves import visible
from bridged.host.repositories import root_of
from bridged.index.catalog import Entry
from bridged.notes.hints import Hints
from bridged.projects.names import ProjectNames, absolute, is_path
from bridged.search.naming import Inexact
from bridged.search.view import View
from bridged.wire.errors import BadRequest, BridgedError, NotFound
from bridged.wire.records import Args, timestamp

_MODEL_WAIT_SECONDS = 30


@dataclass(frozen=True)
class BrainHandlers:
    brain: Brain
    hints: Hints

    @ops.BRAIN_CONNECT.handler
    def connect(self, args: ops.BrainConnect, view: View) -> ops.BrainStatus:
        self.brain.connect(args.url, view.caller.cwd)
        return self.status(args, view)

    @ops.BRAIN_DISCONNECT.handler
    def disconnect(self, args: ops.BrainDisconnect, view: View) -> ops.BrainStatus:
        self.brain.disconnect(withdraw=args.withdraw)
        return self.status(args, view)

    @ops.BRAIN_STATUS.handler
    def status(self, args: Args, view: View) -> ops.BrainStatus:
        caller = view.caller
        account.require_extra()
        with self.brain.parts.index.read() as snapshot:
            copies = snapshot.catalog.sources.counts["brain"]
        policy, session = self.brain.policy(), self.brain.session() if self.brain.connected else None
        shelves = sorted(
            (each.project, each.author, each.machine_name) for each in visible(self.brain.shelves, caller, policy)
        )
        return ops.BrainStatus(
            connected=session is not None,
            server=account.address(session.settings) if session else None,
            machine=self.brain.machine().name if session else None,
            last_sync=timestamp(self.brain.last_sync) if self.brain.last_sync else None,
            error=self.brain.error,
            shared=session.publisher.shared if session else 0,
            waiting=_waiting(self.brain) if session else 0,
            unreadable=len(session.publisher.absent) if session else 0,
            copies=copies,
            sharing=[
                ops.BrainPairing(name, slug) for slug, name in policy.shares.projects.items() if caller.sees(slug)
            ],
            following=[
                ops.BrainPairing(name, slug) for name, slug in policy.shares.followed.items() if caller.sees(slug)
            ],
            available=[ops.BrainShelf(*shelf) for shelf in shelves],
        )

    @ops.BRAIN_SYNC.handler
    def sync(self, args: Args, view: View) -> ops.BrainSynced:
        self.brain.session()
        if self.hints.busy:
            self.hints.rescan().result()
        self.brain.parts.model.wait_while_loading(_MODEL_WAIT_SECONDS)
        return ops.BrainSynced(*self.brain.sync(), _waiting(self.brain))

    @ops.BRAIN_SHARE.handler
    def share(self, args: ops.BrainShare, view: View) -> ops.BrainShared:
        if not args.dry_run:
            self.brain.session()
        self.hints.rescan().result()
        target, policy = _target(args.target, view, self.brain, exact=True), self.brain.policy()
        home, shares = target if isinstance(target, str) else target.home, policy.shares
        if group := policy.closed_group(home):
            raise BridgedError(f'the group {group} may not share; add "{group}" to groups under [brain] in config.toml')
        name = masked(args.name or policy.usual_name(home))
        if isinstance(target, str):
            entries, shares = _entries(view, target), replace(shares, projects=shares.projects | {target: name})
        else:
            memories, withheld = shares.memories | {target.id: name}, shares.withheld - {target.id}
            entries, shares = [target], replace(shares, memories=memories, withheld=withheld)
            name = shares.projects.get(home or "", name)
        policy = replace(policy, shares=shares)
        policy = policy.withholding(self.brain.descendants.among(entries, policy))
        items = sorted((_item(entry, policy.why_not(entry)) for entry in entries), key=lambda item: item.title)
        if not isinstance(target, str) and items[0].reason:
            raise BridgedError(f"{target.id} can't be shared: {items[0].reason}")
        if not args.dry_run and isinstance(target, str):
            self.brain.choose([("project", target, name)])
        elif not args.dry_run:
            self.brain.choose([("memory", entries[0].id, name)], [("withheld", entries[0].id)])
        going, staying = [item for item in items if not item.reason], [item for item in items if item.reason]
        return ops.BrainShared(name, going, staying, args.dry_run)

    @ops.BRAIN_UNSHARE.handler
    def unshare(self, args: ops.BrainTarget, view: View) -> ops.BrainShared:
        self.hints.rescan().result()
        policy, everything = self.brain.policy(), _entries(view)
        if args.target in policy.shares.memories.keys() - {entry.id for entry in everything}:  # its folder is away
            self.brain.choose([("withheld", args.target, "")], [("memory", args.target)])
            return ops.BrainShared(policy.shares.memories[args.target], [], [], False)
        target = _target(args.target, view, self.brain)
        home, entries = (target, _entries(view, target)) if isinstance(target, str) else (target.home, [target])
        if isinstance(target, str):
            self.brain.choose(drop=[("project", target), *(("memory", entry.id) for entry in entries)])
        else:
            self.brain.choose([("withheld", target.id, "")], [("memory", target.id)])
            withheld = self.brain.withhold_descendants(everything, self.brain.policy()).shares.withheld
            entries = [entry for entry in everything if entry.id in withheld]
        withdrawn = [_item(entry, "it was unshared") for entry in entries if not policy.why_not(entry)]
        return ops.BrainShared(policy.usual_name(home), [], withdrawn, False)

    @ops.BRAIN_FOLLOW.handler
    def follow(self, args: ops.BrainTarget, view: View) -> ops.BrainPairing:
        """A name in the brain is followed for the project here that has that name, or else for the current one."""
        caller, policy = view.caller, self.brain.policy()
        self.brain.session()
        shelves = self.brain.ask(lambda server: server.shelves())()
        shared = {shelf.project for shelf in visible(shelves, caller, policy)}
        called = shared & {args.target} or {name for name in shared if os.path.basename(name) == args.target}
        if len(called) > 1:
            raise BadRequest(f"several projects are called {args.target}; give one of: {', '.join(sorted(called))}")
        if called:
            [name] = called
            homes = sorted(filter(caller.sees, policy.homes_called(name)))
            slug = homes[0] if homes and caller.project not in homes else caller.project
            if not slug:
                raise BadRequest(f"no project here is called {name}; run this in the one that should get its memory")
            if slug == caller.project and caller.root:
                caller.projects.learn(slug, caller.root)
        elif slug := _project(args.target, view.names, self.brain):
            name = masked(policy.usual_name(slug))
        else:
            known = ", ".join(sorted(shared)[:20]) or "nothing yet"
            raise NotFound(f"{args.target} is no project, here or in the brain, which has: {known}")
        self.brain.choose([("follow", name, slug)])
        return ops.BrainPairing(name, slug)

    @ops.BRAIN_UNFOLLOW.handler
    def unfollow(self, args: ops.BrainTarget, view: View) -> ops.BrainPairing:
        account.require_extra()
        caller, followed = view.caller, self.brain.policy().shares.followed
        here = view.names.loose(args.target)
        for name, slug in sorted(followed.items(), key=lambda pair: pair[0] != args.target):
            if caller.sees(slug) and (args.target in (name, os.path.basename(name)) or slug == here):
                self.brain.choose(drop=[("follow", name)])
                return ops.BrainPairing(name, slug)
        raise NotFound(f"{args.target} is not followed; `bridgectl brain status` lists what is")


def _waiting(brain: Brain) -> int:
    return len(brain.session().local.waiting(has_model=brain.parts.model.embedder is not None))


def _target(name: str, view: View, brain: Brain, *, exact: bool = False) -> Entry | str:
    """A memory, or a project's slug."""
    account.require_extra()
    if entry := view.current(name.strip()):
        return entry
    path = absolute(name, view.caller.cwd)
    is_note = name.lower().endswith(".md") and not os.path.isdir(path)
    if not is_note and (slug := _project(name, view.names, brain)):
        return view.names.exact(path if name != "." and os.path.isdir(path) else name) if exact else slug
    try:
        return view.entry(name, may_guess=not exact)
    except Inexact:
        raise
    except NotFound:
        raise NotFound(f"{name} is no memory's id and no project; `bridgectl list` and `projects` show those") from None


def _project(name: str, names: ProjectNames, brain: Brain) -> str | None:
    caller, projects = names.caller, brain.parts.projects
    slug, path = names.loose(name), absolute(name, caller.cwd)
    known = {*names.with_memories(), *projects.paths(), *brain.policy().shares.projects}
    known.update(filter(None, (root.project for root in brain.parts.notes.roots)))
    if (is_path(name) or slug not in known) and os.path.isdir(path):
        slug, root = names.loose(path), root_of(path)
        if projects.is_named_after(slug, root) and caller.is_among(frozenset([projects.group_at(root)])):
            projects.learn(slug, root)  # its remote and its group come from its path
    elif slug not in known:
        return None
    if not caller.sees(slug):
        raise BadRequest(f"{name} is in another group; run this there, or add --all-groups")
    return slug


def _entries(view: View, slug: str | None = None) -> list[Entry]:
    with view.index.read() as snapshot:
        own = (entry for entry in snapshot.catalog.by_id.values() if entry.source != "brain")
        return [entry for entry in own if slug in (None, entry.home)]


def _item(entry: Entry, reason: str | None = None) -> ops.BrainItem:
    return ops.BrainItem(entry.id, entry.title, entry.shown_path, reason)
