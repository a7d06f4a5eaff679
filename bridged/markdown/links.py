"""What a memory points to, and the names that it can be pointed to by."""

import posixpath
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from urllib.parse import unquote

from bridged.text.blocks import blocks_in

_CODE = re.compile(r"`([^`\n]{1,200})`")
_LINK = re.compile(
    r"\[\[([^\[\]\n|#]{1,200})(?:[|#][^\[\]\n]{0,200})?\]\]|\]\(<?([^()<>\n#:]{1,300}\.md)(?:#[^()\n]{0,200})?>?\)",
    re.I,
)
_TYPE_PREFIX = re.compile(r"^(?:feedback|project|reference|user)-")
_IDENTIFIER = re.compile(r"[\w./:@-]{6,80}")
_COMPOUND = re.compile(r"[A-Za-z][_./:-]+[A-Za-z]|[a-z][A-Z]")
MAX_IDENTIFIERS = 64
MAX_LINKS = 20_000  # of one note


@dataclass(frozen=True, slots=True)
class Link:
    target: str
    line: int
    is_path: bool  # a markdown link, relative to the note; otherwise a [[name]]


def links_in(text: str) -> list[Link]:
    """Code is passed over: `[[ -f x ]]` is a test, not a link."""
    return list(islice(_links(text), MAX_LINKS)) if "[[" in text or "](" in text else []


def _links(text: str) -> Iterator[Link]:
    blocks = blocks_in(text, nested=True) if "```" in text or "~~~" in text else []
    fenced = {line for block in blocks if block.kind == "fence" for line in range(block.start, block.end)}
    for number, line in enumerate(text.split("\n")):
        if ("[[" in line or "](" in line) and number not in fenced:
            for name, path in _LINK.findall(_CODE.sub("code", line)):
                if path or name == name.strip():
                    yield Link(name or unquote(path), number + 1, bool(path))


def spellings(name: str) -> list[str]:
    """A name or a file as links spell it, the most exact first: case, punctuation and a leading type all vary."""
    plain = "-".join(re.findall(r"[^\W_]+", name.rpartition("/")[2].lower().removesuffix(".md")))
    return list(dict.fromkeys(filter(None, (plain, _TYPE_PREFIX.sub("", plain)))))


def may_lead(name: str, source: str | None, target: str | None) -> bool:
    """Takes the paths of two memories. A link that names a folder leads to that very file, and to no namesake."""
    if "/" not in name.removeprefix("./") or not name.lower().endswith(".md"):
        return True
    exact = posixpath.normpath(posixpath.join(posixpath.dirname(source or ""), name))
    return target == exact or (target or "").endswith("/" + name.removeprefix("~/"))


def identifiers_in(text: str) -> list[str]:
    """Names from code, which tie together the few memories that share one."""
    named: dict[str, None] = {}
    for found in _CODE.finditer(text):
        if _IDENTIFIER.fullmatch(span := found[1].removesuffix("()")) and _COMPOUND.search(span):
            named[span] = None
            if len(named) == MAX_IDENTIFIERS:
                break
    return list(named)


def graph_term(role: str, home: str | None, name: str) -> str:
    """The graph lives in the keyword index, under terms that no query can spell, and so is always current."""
    return f"#{role}{zlib.crc32(f'{home}/{name}'.encode()):08x}{zlib.adler32(name.encode()):08x}"


def graph_terms(home: str | None, names: list[str], text: str, evidence: list[str]) -> list[str]:
    """`is` for each of its names, `to` for each link, `id` for each identifier."""
    targets = [*(link.target for link in links_in(text)), *evidence]
    terms = [graph_term("is", home, spelling) for name in names for spelling in spellings(name)]
    terms += [graph_term("to", home, spelling) for target in targets for spelling in spellings(target)[-1:]]
    terms += [graph_term("id", home, identifier) for identifier in identifiers_in(text)]
    return list(dict.fromkeys(terms))
