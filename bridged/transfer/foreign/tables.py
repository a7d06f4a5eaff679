"""What a row of each of their tables means as a pattern, an episode or a skill."""

from collections.abc import Callable
from typing import Any

from bridged.transfer.foreign.cells import flag, moment, number, parsed, plain, text
from bridged.transfer.foreign.rows import Cells, PassedOver
from bridged.wire.records import StoredKind

Memory = tuple[StoredKind, dict[str, Any]]

DELETED = "it was deleted in the source"
EXPIRED = "it has expired"
RETIRED = "it was archived or superseded in the source"
NO_TEXT = "it has no text"
NO_KIND = "its table holds traces, links or statistics, which are not a pattern, an episode or a skill"

_EMPTY: tuple[object, ...] = (None, "", [], {})


def memory_of(table: str, cells: Cells, now: float) -> Memory:
    if table not in READERS:
        raise PassedOver(NO_KIND)
    status = text(cells.get("status")).lower()
    if status == "deleted":
        raise PassedOver(DELETED)
    if status in ("archived", "deprecated") or flag(cells.get("archived")) or cells.get("superseded_by"):
        raise PassedOver(RETIRED)
    if (end := moment(cells.get("expires_at")) or moment(cells.get("valid_until"))) and end <= now:
        raise PassedOver(EXPIRED)
    return READERS[table](cells)


def _filled(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in _EMPTY}


def _metadata(cells: Cells, **ours: object) -> dict[str, Any]:
    theirs = parsed(cells.get("metadata"))
    metadata: dict[str, Any] = theirs if isinstance(theirs, dict) else _filled(source_metadata=theirs)
    if "project" in metadata:  # it would decide which project the memory belongs to
        metadata["source_project"] = metadata.pop("project")
    for name, value in _filled(tags=parsed(cells.get("tags")), **ours).items():
        if metadata.get(name, value) != value:
            metadata[f"source_{name}"] = metadata[name]
        metadata[name] = plain(value)
    return metadata


def _reward(cell: object, metadata: dict[str, Any]) -> float | None:
    """A reward of 7 is on a scale that we don't know, so it is recorded and rates nothing."""
    if (reward := number(cell)) is not None and 0 <= reward <= 1:
        return reward
    if cell not in _EMPTY:
        metadata["source_reward"] = plain(cell)
    return None


def _joined(*cells: object, by: str = "\n\n") -> str:
    return by.join(dict.fromkeys(filter(None, map(text, cells))))


def _pattern(content: str, metadata: dict[str, Any], reward: object = None) -> Memory:
    if not content:
        raise PassedOver(NO_TEXT)
    return "pattern", {"content": content, "metadata": metadata} | _filled(reward=_reward(reward, metadata))


def _entry(cells: Cells) -> Memory:
    content = text(cells.get("content")) or text(cells.get("value"))
    namespace, key, provenance = (text(cells.get(name)) for name in ("namespace", "key", "provenance_type"))
    labels = {
        "namespace": namespace,
        "key": key,
        "tier": text(cells.get("tier")),
        "provenance": "" if provenance == "unknown" else provenance,
    }
    value = parsed(content)
    if namespace == "pattern" and isinstance(value, dict) and text(value.get("pattern")):
        metadata = _metadata(cells, **labels, topic=text(value.get("type")))
        return _pattern(text(value["pattern"]), metadata, value.get("confidence"))
    if isinstance(value, str):
        content = value
    elif key:  # 5432 or {"monthly_usd":400} means nothing without its key
        content = f"{key}: {content}"
    return _pattern(content, _metadata(cells, **labels))


def _reasoning_pattern(cells: Cells) -> Memory:
    metadata = _metadata(cells, topic=text(cells.get("task_type")))
    return _pattern(text(cells.get("approach")), metadata, cells.get("success_rate"))


def _learned_pattern(cells: Cells) -> Memory:
    """Three layouts share the name: 2.x's ReasoningBank, v3's table and neural/patterns.json."""
    data = parsed(cells.get("pattern_data"))
    named = _joined(data.get("title"), data.get("description"), data.get("content")) if isinstance(data, dict) else ""
    columns = ("name", "description", "condition", "action", "content")
    content = named or _joined(data, *map(cells.get, columns))
    topic = text(cells.get("pattern_type") or cells.get("type"))
    return _pattern(content, _metadata(cells, topic=topic), cells.get("confidence"))


def _fact(cells: Cells) -> Memory:
    content = " ".join(filter(None, (text(cells.get(name)) for name in ("subject", "predicate", "object"))))
    return _pattern(content, _metadata(cells), cells.get("confidence"))


def _note(cells: Cells) -> Memory:
    content = _joined(*map(cells.get, ("title", "summary", "text")))
    return _pattern(content, _metadata(cells, topic=text(cells.get("note_type"))))


def _summary(cells: Cells) -> Memory:
    lists = (parsed(cells.get(name)) or None for name in ("key_insights", "success_patterns", "failure_patterns"))
    insights, worked, failed = (_joined(*item, by="; ") if isinstance(item, list) else text(item) for item in lists)
    content = _joined(cells.get("summary"), insights, worked and f"Worked: {worked}", failed and f"Failed: {failed}")
    return _pattern(content, _metadata(cells, topic=text(cells.get("phase"))), cells.get("quality_score"))


def _episode(cells: Cells) -> Memory:
    task, tried, output, critique = (text(cells.get(name)) for name in ("task", "input", "output", "critique"))
    metadata = _metadata(cells)
    written = number(cells.get("reward"))
    if task == tried and written == 1 and not (output or critique):  # how agentdb_insert stores plain text
        return _pattern(task, metadata)
    if not (task := task or tried or critique or output):
        raise PassedOver(NO_TEXT)
    if (success := flag(cells.get("success"))) is None:
        success = written is not None and written >= 0.5
    if (reward := _reward(cells.get("reward"), metadata)) is None:  # an episode can't be unrated
        reward = float(success)
    session = text(cells.get("session_id"))
    rest = _filled(sessionId=session, input=tried, output=output, critique=critique, metadata=metadata)
    return "episode", {"task": task, "reward": reward, "success": success} | rest


def _skill(cells: Cells) -> Memory:
    name, description, code = (text(cells.get(column)) for column in ("name", "description", "code"))
    if not name:
        return _pattern(_joined(description, code), _metadata(cells))
    signature = parsed(cells.get("signature"))
    if isinstance(signature, dict):
        signature = {part: value for part, value in signature.items() if value}
    uses = number(cells.get("uses"))
    metadata = _metadata(cells, signature=signature, uses=cells["uses"] if uses else None)
    reward = _reward(cells.get("success_rate"), metadata)
    if not reward and not uses:  # 0 is the column's default
        reward = None
    rest = _filled(action=code, reward=reward, metadata=metadata)
    return "skill", {"name": name, "description": description or name} | rest


READERS: dict[str, Callable[[Cells], Memory]] = {
    "memory_entries": _entry,
    "tiered_memory": _entry,
    "reasoning_patterns": _reasoning_pattern,
    "patterns": _learned_pattern,
    "facts": _fact,
    "notes": _note,
    "consolidated_memories": _summary,
    "episodes": _episode,
    "skills": _skill,
}
