"""What earlier episodes teach about a task: the critiques of failures, and how the successes went about it."""

import numpy as np

from bridged import operations as ops
from bridged.recall.library import Library
from bridged.recall.query import read_query
from bridged.recall.scope import Caller
from bridged.recall.signals import gather
from bridged.sources.stored import masked_fields
from bridged.store.embedder import Embedder
from bridged.store.memories import Memories
from bridged.text.excerpts import clipped

# The hook's gate asks which one memory is wanted. Here any number may be, so this is a plain floor on closeness.
_RELATED = 0.5
_COVERAGE = 0.25
_LESSON_CHARACTERS = 800


def lessons(
    library: Library, embedder: Embedder | None, memories: Memories, caller: Caller, args: ops.Lessons
) -> ops.Learned:
    query = read_query(args.task, embedder, library.index)
    related = []
    with library.index.lock:
        catalog = library.index.catalog
        scope = caller.visible(catalog) & catalog.kinds.among(["episode"]) & catalog.states.among(["live", "lesson"])
        scope &= ~catalog.sources.among(["brain"])  # a copy has only the text, and none of the fields
        if found := gather(library, query, library.folds.view(scope, caller.project), None, 4 * args.limit):
            meaning, coverage = found.signals["meaning"], found.signals["coverage"]
            closeness = meaning + np.where(found.trust > 0.5, _COVERAGE * coverage, coverage)
            related = [
                catalog.by_slot[int(found.slots[at])] for at in np.argsort(-closeness) if closeness[at] >= _RELATED
            ]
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
                when = ops.timestamp(entry.modified)
                into.setdefault(
                    said, ops.Lesson(entry.id, entry.project, entry.description, said, fields["reward"], when)
                )
    paragraphs = [
        "\n".join(
            [
                heading,
                *(f"- {' '.join(each.lesson.split())} (from: {clipped(each.task, 80)})" for each in listed.values()),
            ]
        )
        for heading, listed in (("What to do differently:", critiques), ("What worked:", strategies))
        if listed
    ]
    summary = "\n\n".join(paragraphs) or "No lessons: no earlier episode is related to this task."
    return ops.Learned(list(critiques.values()), list(strategies.values()), summary)
