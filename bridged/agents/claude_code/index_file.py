"""How much of a project's MEMORY.md Claude Code loads by itself.

It drops the frontmatter and each HTML comment that starts a line outside a fence, trims the rest, and loads whole lines
up to two limits. It is JavaScript, so its characters are UTF-16 units. The markdown parser is no use here: it
gives lines and not offsets, and reads only the start of a long text.
"""

import re

LOADED_LINES = 200
LOADED_CHARACTERS = 25_000

_DROPPED = "\0"  # stands in for each character that is dropped, so that offsets stay those of the text
_BLANK = f"{_DROPPED} \t\r\n"
_FRONTMATTER = re.compile(r"---[ \t\r]*\n(?:.*?\n)??---[ \t\r]*$", re.DOTALL | re.MULTILINE)
_FENCE_OR_COMMENT = re.compile(
    r"^(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+).*?(?:^ {0,3}(?P=fence)|\Z)"
    r"|^<!--.*?(?:(?P<closed>-->)(?:[ \t\r]*(?:\n|\Z)[\r\n]*)?|\Z)",
    re.DOTALL | re.MULTILINE,
)


def _counted(text: str) -> tuple[int, str]:
    """Where the part that counts begins, and that part."""
    start = found.end() if (found := _FRONTMATTER.match(text)) else 0
    body = text[start:]
    if "<!--" in body:
        body = _FENCE_OR_COMMENT.sub(lambda block: _DROPPED * len(block[0]) if block["closed"] else block[0], body)
        body = body.replace("\r", _DROPPED)
    body = body.lstrip(_BLANK)
    return len(text) - len(body), body.rstrip(_BLANK)


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2 - text.count(_DROPPED)


def counted_size(text: str) -> tuple[int, int]:
    """The lines and characters that are held against the limits."""
    body = _counted(text)[1]
    return body.count("\n") + 1, _units(body)


def loaded_head(text: str) -> int:
    """Where the loaded part ends."""
    start, body = _counted(text)
    end = units = -1
    for line in body.split("\n", LOADED_LINES)[:LOADED_LINES]:
        if (units := units + 1 + _units(line)) > LOADED_CHARACTERS:
            if end < 0:  # only a first line is cut in the middle
                end = len(line.encode("utf-16-le", "replace")[: 2 * LOADED_CHARACTERS].decode("utf-16-le", "ignore"))
            break
        end += 1 + len(line)
    return len(text) if end == len(body) else start + end
