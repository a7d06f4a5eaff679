"""stats."""

from bridged import operations as ops
from bridged.projects.names import ProjectNames
from bridged.recall.library import Library
from bridged.recall.scope import scope_of
from bridged.recall.stats import statistics


def stats(args: ops.Stats, names: ProjectNames, library: Library) -> ops.Statistics:
    scope = scope_of(ops.Filters(project=args.project, since=args.since), names)
    return statistics(library, scope, args.limit, names.notices(args.project))
