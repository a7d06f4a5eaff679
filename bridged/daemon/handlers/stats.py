"""stats."""

from bridged import operations as ops
from bridged.projects.names import GLOBAL, ProjectNames
from bridged.recall.library import Library
from bridged.recall.scope import scope_of
from bridged.recall.stats import statistics


def stats(args: ops.Stats, names: ProjectNames, library: Library) -> ops.Statistics:
    scope, notices = scope_of(ops.Filters(project=args.project, since=args.since), names), []
    if scope.project and scope.project != GLOBAL and scope.project not in names.called(scope.project):
        notices.append(f"No project here is called {scope.project}; `bridgectl projects` lists them.")
    return statistics(library, scope, args.limit, notices)
