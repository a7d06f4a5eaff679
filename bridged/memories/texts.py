"""A stored memory's fields as the text that is searched and shown, and what makes two of them the same one."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bridged.cues.cues import Cues, cue_key, cues_of_metadata
from bridged.index.document import Content, digest
from bridged.text.excerpts import clipped

Fields = Mapping[str, Any]  # under their names on the wire

CRITIQUE_LABEL = "What to do differently"
# Version 0.2.0 made episodes of this type from conversations. They were often wrong, so they are kept only archived.
LEARNED = "learned"
_LEARNED_KEY = "learned_by_bridged"  # in the metadata of one
_TITLE_CHARACTERS = 80
_SECTIONS = {
    "episode": {"critique": CRITIQUE_LABEL, "input": "Approach", "output": "Outcome"},
    "skill": {"precondition": "When", "action": "Do", "outcome": "Expect"},
}


def is_warning(kind: str, fields: Fields) -> bool:
    success = fields.get("metadata", {}).get("success", True)
    return kind == "pattern" and str(success).strip().lower() in ("false", "no", "0")


def is_learned(kind: str, fields: Fields) -> bool:
    return kind == "episode" and _LEARNED_KEY in fields.get("metadata", {})


def identity(kind: str, fields: Fields) -> str:
    """Equal for a memory that is stored again: a skill by its name, the others by what they say."""
    parts: list[object]
    if kind == "skill":
        parts = [fields["name"].casefold()]
    elif kind == "pattern":
        parts = [fields["content"], is_warning(kind, fields)]
    else:
        parts = [fields.get(name, "") for name in ("task", "input", "output", "critique", "success")]
        parts.append(float(fields["reward"]))
    return digest(json.dumps([kind, *(" ".join(str(part).split()) for part in parts)])).hex()


def title_of(kind: str, fields: Fields) -> str:
    text = fields[{"pattern": "content", "episode": "task", "skill": "name"}[kind]]
    lead = "Warning: " * is_warning(kind, fields)
    return lead + clipped(" ".join(text[:400].split()), _TITLE_CHARACTERS)


def cues_of(fields: Fields) -> Cues:
    return cues_of_metadata(fields.get("metadata", {}))


def content_of(kind: str, fields: Fields) -> Content:
    return replace(_said(kind, fields), cues=cues_of(fields))


def _said(kind: str, fields: Fields) -> Content:
    metadata = {key: value for key, value in fields.get("metadata", {}).items() if not cue_key(key)}
    labels = " ".join(_words(value) for key, value in metadata.items() if key not in ("project", "success", "evidence"))
    listed = metadata.get("evidence")
    evidence = tuple(map(str, listed)) if isinstance(listed, list) else ()
    if kind == "pattern":
        is_a = "warning" if is_warning(kind, fields) else kind
        return Content(fields["content"], labels=labels, type=is_a, evidence=evidence)
    sections = [f"{label}: {fields[name]}" for name, label in _SECTIONS[kind].items() if fields.get(name)]
    if kind == "skill":
        name, description = title_of(kind, fields), " ".join(fields.get("description", "").split())
        text = "\n\n".join(filter(None, (fields.get("description"), *sections))) or name
        return Content(text, name=name, description=description[:600], labels=labels, type=kind, evidence=evidence)
    result = f"{'succeeded' if fields['success'] else 'failed'}, reward {fields['reward']:g}"
    text = "\n\n".join((f"Task ({result}): {fields['task']}", *sections))
    task = clipped(" ".join(fields["task"].split()), 600)
    outcome = "success" if fields["success"] else "failure"
    return Content(text, description=task, labels=labels, type=LEARNED if is_learned(kind, fields) else outcome)


def _words(value: object) -> str:
    if isinstance(value, dict | list):
        return " ".join(map(_words, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""
