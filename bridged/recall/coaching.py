"""The line that asks for cues, when the agent has just saved a rule without any, or names a cue that does nothing."""

import re
from pathlib import Path

from bridged.agents.agent import Agent, is_index_file
from bridged.cues.cues import Cues, cues_of_fields
from bridged.index.document import digest
from bridged.markdown.frontmatter import MAX_CHARACTERS, read_frontmatter
from bridged.recall.decision import Decision
from bridged.recall.occasion import Occasion
from bridged.search.view import View
from bridged.text.quotes import one_line

_RULE = re.compile(r"\b(?:never|always|must|do not|don['’]t|instead of|avoid)\b", re.IGNORECASE)
_ASK = (
    "bridged: this rule has no cues, so it may not come back when it matters. Add those that apply to its frontmatter: "
    'at: ["start"] or ["finishing"], when: ["what the user might type"], '
    'avoid_commands: ["a command that breaks it *"], paths: ["files/it/is/about/**"].'
)


def coach(occasion: Occasion) -> Decision | None:
    """Once for each thing that it has to say of a note."""
    moment, path = occasion.moment, Path(occasion.moment.path)
    if not ((moment.text or moment.is_edited) and is_a_note(moment.path, occasion.agent, occasion.view)):
        return None
    advice = _after_edit(path) if moment.is_edited else coaching(path.name, moment.text)
    if not advice or (key := digest(f"{path}\n{advice}")) in occasion.session.coached:
        return None
    occasion.session.coached.add(key)
    return Decision(advice)


def is_a_note(file: str, agent: Agent, view: View) -> bool:
    if (path := Path(file)).suffix != ".md" or "\0" in file:
        return False
    folders = (*view.projects.common_folders, *(root.path for root in view.projects.roots()))
    return agent.may_keep_notes_at(path) or any(map(path.is_relative_to, folders))


def coaching(name: str, text: str) -> str:
    """For a note that was written whole."""
    frontmatter = read_frontmatter(text)
    if cues := cues_of_fields(frontmatter.fields):
        return _first_fault(cues)
    kind = frontmatter.value("type").lower()
    is_rule = kind == "feedback" or (kind not in ("user", "reference") and bool(_RULE.search(text[:2000])))
    return _ASK if is_rule and not is_index_file(name) else ""


def _after_edit(path: Path) -> str:
    """An edit is not asked for cues, since it may only mend a word of an old note."""
    try:
        if not path.is_file():
            return ""
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return _first_fault(cues_of_fields(read_frontmatter(file.read(MAX_CHARACTERS)).fields))
    except OSError:
        return ""


def _first_fault(cues: Cues) -> str:
    faults = cues.masked().faults()
    return one_line(f"bridged: a cue in this note does nothing. {faults[0]}.") if faults else ""
