"""What a memory points to, and the names that it can be pointed to by."""

import re
import zlib
from dataclasses import dataclass
from urllib.parse import unquote

_FENCE = re.compile(r"[ \t]*(`{3,}+(?!.*`)|~{3,})")
_CODE = re.compile(r"`([^`\n]{1,200})`")
_LINK = re.compile(
    r"\[\[([^\[\]\n|#]{1,200})(?:[|#][^\[\]\n]{0,200})?\]\]|\]\(<?([^()<>\n#:]{1,300}\.md)(?:#[^()\n]{0,200})?>?\)",
    re.I,
)
_TYPE_PREFIX = re.compile(r"^(?:feedback|project|reference|user)-")
_IDENTIFIER = re.compile(r"[\w./:@-]{6,80}")
_COMPOUND = re.compile(r"[A-Za-z][_./:-]+[A-Za-z]|[a-z][A-Z]")
MAX_IDENTIFIERS = 64


@dataclass(frozen=True, slots=True)
class Link:
    target: str
    line: int
    is_path: bool  # a markdown link, relative to the note; otherwise a [[name]]


def links_in(text: str) -> list[Link]:
    """Code is passed over: `[[ -f x ]]` is a test, not a link."""
    links = []
    opened = ""
    for number, line in enumerate(text.split("\n"), 1):
        if (fence := _FENCE.match(line)) and fence[1].startswith(opened):
            opened = "" if opened else fence[1]
        if not opened and ("[[" in line or "](" in line):
            for name, path in _LINK.findall(_CODE.sub("code", line)):
                if path or name == name.strip():
                    links.append(Link(name or unquote(path), number, bool(path)))
    return links


def spellings(name: str) -> list[str]:
    """A name or a file as links spell it, the most exact first: case, punctuation and a leading type all vary."""
    plain = "-".join(re.findall(r"[^\W_]+", name.rpartition("/")[2].lower().removesuffix(".md")))
    return list(dict.fromkeys(filter(None, (plain, _TYPE_PREFIX.sub("", plain)))))


def identifiers_in(text: str) -> list[str]:
    """Names from code, which tie together the few memories that share one."""
    found = (span.removesuffix("()") for span in _CODE.findall(text))
    named = (span for span in found if _IDENTIFIER.fullmatch(span) and _COMPOUND.search(span))
    return list(dict.fromkeys(named))[:MAX_IDENTIFIERS]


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
