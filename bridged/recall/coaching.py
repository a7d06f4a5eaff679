"""The line that asks for cues, when the agent has just saved a rule without any."""

import re

from bridged.agents.agent import is_index_file
from bridged.text.cues import cues_of_fields
from bridged.text.frontmatter import read_frontmatter
from bridged.text.quotes import one_line

_RULE = re.compile(r"\b(?:never|always|must|do not|don['’]t|instead of|avoid)\b", re.IGNORECASE)
_ASK = (
    "bridged: this rule has no cues, so it may not come back when it matters. Add those that apply to its frontmatter: "
    'when: ["what the user might type"], avoid_commands: ["a command that breaks it *"], '
    'paths: ["files/it/is/about/**"].'
)


def coaching(name: str, text: str) -> str:
    frontmatter = read_frontmatter(text)
    if cues := cues_of_fields(frontmatter.fields).masked():
        return next((one_line(f"bridged: a cue in this note does nothing. {fault}.") for fault in cues.faults()), "")
    kind = frontmatter.value("type").lower()
    is_rule = kind == "feedback" or (kind not in ("user", "reference") and bool(_RULE.search(text[:2000])))
    return _ASK if is_rule and not is_index_file(name) else ""
