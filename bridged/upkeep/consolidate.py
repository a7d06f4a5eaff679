"""Decides what to archive and what to promote. Age alone removes nothing."""

from bridged.feedback.standings import Standings, Tally
from bridged.index.document import Place
from bridged.memories.source import LOW_REWARD
from bridged.memories.table import Memories, Stored, new_memory
from bridged.memories.texts import cues_of, is_warning, title_of
from bridged.projects.callers import Caller
from bridged.upkeep.journal import Journal, JournalChange

MIN_REWARD = 0.3
VALIDATIONS_FOR_A_SKILL = 3
NET_UNHELPFUL = 4  # by then it has already faded as far as ranking lets it
UNHELPFUL = "unhelpful"


def plan(
    memories: Memories, standings: Standings, journal: Journal, caller: Caller, now: float
) -> tuple[list[JournalChange], dict[str, str], list[Stored]]:
    """The changes, the word that each archived memory is marked with, and the skills that the promotions make."""
    spared = {id for id, _ in journal.exemptions("archive")}
    promoted = {id for id, _ in journal.pairs("promote")}
    changes, archived, skills = [], {}, []
    for memory in memories.where("archived IS NULL OR archived = ?", LOW_REWARD):
        tally, place = standings.tally(memory.id), Place(memory.home and caller.projects.current_name(memory.home))
        if not caller.sees(*place):
            continue
        if (why := _why_archive(memory, tally)) and memory.id not in spared:
            archived[memory.id] = why[0]
            changes.append(JournalChange("archive", memory.id, "", ": ".join(why), place))
        elif memory.id not in promoted and _has_earned_promotion(memory, tally):
            skill = _skill_from(memory, now)
            if not (memories.get(skill.id) or memories.is_forgotten(skill)):
                reason = f"found helpful {tally.helpful} times and stored again {tally.validations} times"
                changes.append(JournalChange("promote", memory.id, skill.id, reason, place))
                skills.append(skill)
    return changes, archived, skills


def _why_archive(memory: Stored, tally: Tally) -> tuple[str, str] | None:
    """In a word, and in full."""
    if tally.unhelpful - tally.helpful >= NET_UNHELPFUL:
        return UNHELPFUL, f"marked so {tally.unhelpful} times, and helpful {tally.helpful} times"
    reward = memory.fields.get("reward", 1)
    if reward < MIN_REWARD and not memory.archived and not is_warning(memory.kind, memory.fields):
        return LOW_REWARD, f"{reward:g} is under {MIN_REWARD}"
    return None


def _has_earned_promotion(memory: Stored, tally: Tally) -> bool:
    eligible = memory.kind == "pattern" and not memory.archived and not is_warning(memory.kind, memory.fields)
    return eligible and tally.helpful + tally.validations >= VALIDATIONS_FOR_A_SKILL and tally.helpful > tally.unhelpful


def _skill_from(pattern: Stored, now: float) -> Stored:
    """Its name ends in the pattern's id, so that it never replaces a skill that somebody wrote."""
    topic = pattern.fields.get("metadata", {}).get("topic")
    fields = {
        "name": f"{title_of(pattern.kind, pattern.fields)[:60].rstrip()} ({pattern.id})",
        "description": pattern.fields["content"],
        "metadata": {"evidence": [pattern.id]}
        | ({"topic": topic} if topic else {})
        | cues_of(pattern.fields).written(),
    }
    return new_memory("skill", pattern.project, pattern.home, fields, now)
