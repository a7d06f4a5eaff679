"""What earlier episodes teach about a task: the critiques of failures, and how the successes went about it."""

import numpy as np

from bridged.embedding.arrays import Mask
from bridged.embedding.profile import RELATED_TASK
from bridged.memories import operations as ops
from bridged.memories.intake import masked_fields
from bridged.memories.table import Memories
from bridged.search.candidates import Candidates
from bridged.search.pipeline import Policy, recall
from bridged.search.ranking import Signals
from bridged.search.view import View
from bridged.text.excerpts import clipped
from bridged.wire.records import timestamp

_COVERAGE = 0.25  # what all of the task's words add to a cosine
_LESSON_CHARACTERS = 800


def _closeness(found: Candidates) -> tuple[Signals, Mask]:
    """The hook's gate asks which one memory is wanted. Here any number may be, so this is a plain floor."""
    coverage = found.signals["coverage"] * np.where(found.trust > 0.5, _COVERAGE, 1)
    return {"meaning": found.signals["meaning"], "coverage": coverage}, found.signals[
        "meaning"
    ] + coverage >= RELATED_TASK


def _line(lesson: ops.Lesson) -> str:
    return f"- {'[muted] ' * lesson.muted}{' '.join(lesson.lesson.split())} (from: {clipped(lesson.task, 80)})"


def lessons(view: View, memories: Memories, args: ops.Lessons) -> ops.Learned:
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
                when = timestamp(entry.modified)
                into.setdefault(
                    said,
                    ops.Lesson(
                        entry.id, entry.project, entry.description, said, fields["reward"], when, entry.slot in mutes
                    ),
                )
    paragraphs = [
        "\n".join([heading, *map(_line, listed.values())])
        for heading, listed in (("What to do differently:", critiques), ("What worked:", strategies))
        if listed
    ]
    summary = "\n\n".join(paragraphs) or "No lessons: no earlier episode is related to this task."
    return ops.Learned(list(critiques.values()), list(strategies.values()), summary)
