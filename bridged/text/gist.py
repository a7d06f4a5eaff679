"""What a note says, as a hash. Its name, its cues, its layout and Claude Code's bookkeeping say nothing."""

import re

from bridged.text.document import Content, digest
from bridged.text.words import normalised

_YAML_MARKS = re.compile(r"""["'\[\]{},]|(?<!\S)-(?!\S)""")


def gist(content: Content) -> str:
    """Empty for an empty note."""
    # Claude Code writes the frontmatter out afresh at each edit, with other quotes and without comments.
    facts = sorted(_YAML_MARKS.sub(" ", fact.text) for fact in content.facts if not fact.text.startswith("#"))
    said = " ".join(" ".join((content.description, content.body, *facts)).split()) or content.name
    return said and digest(normalised("NFC", said)).hex()
