"""The keys and values of a block of frontmatter, valid YAML or not, with no word lost.

Models write `description: Fix: see PR #12` unquoted, so a strict reading would lose one note in twenty. YAML is read
as a stream of events: no alias is expanded and no object is built. What YAML takes for a tag, an anchor or an alias
(`!important`, `&nbsp`, `*never`) is text, and a comment is a field with no key.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import yaml

MAX_DEPTH = 16
PROSE_KEYS = ("name", "title", "description")

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # ten times as fast, where PyYAML was built with it
_INVALID = (yaml.YAMLError, ValueError, OverflowError)
_MISCOUNTED = re.compile("[\r\x85\u2028\u2029\ufeff]")  # YAML's lines and columns would not be ours
_UNCLOSED = re.compile("quoted|flow (sequence|mapping)|simple key")  # in what the parser says it was reading
_KEY = re.compile(r"[\"']?(\w[\w.-]*+(?: [\w.-]++){0,4})[\"']?[ \t]*:")
_DASH = re.compile(r"-(?:\s|\Z)")
_REMARK = re.compile(r"(?:[#!&%]|\w)[^\n]*")
_COMMENT = re.compile(r"(?<!\S)#(?!\S)[^\n]*")  # `#88` and `#ocelot` are words
_QUOTED = r"\"(?:[^\"\\\n]|\\.)*+\"|'(?:[^'\n]|'')*+'"
_FLOW_ITEM = re.compile(rf"\s*+({_QUOTED}|(?:\{{[^{{}}]*+\}}|\[[^\[\]]*+\]|[^,\[\]])*+)\s*+([,\]])")
_QUOTED_OR_COMMENT = re.compile(rf"(?<![^\s,\[])(?:{_QUOTED})|({_COMMENT.pattern})")
_PROPERTIES = re.compile(r"(?:[!&]\S*\s*)*")
# In double quotes, YAML would make a tab of the `\t` in `C:\temp`, and a backspace of a regex's `\b`.
_UNMEANT_ESCAPE = re.compile(r"\b[A-Za-z]:\\[abefrtv]|\b[A-Z]:\\n[a-z]|(?<!\\)(?:\\\\)*+\\[abfv]")
_HAS_WORD = re.compile(r"[^\W_]")


@dataclass(frozen=True, slots=True)
class Field:
    label: str  # the key as it is written; empty for a comment
    text: str  # the whole value, to be shown
    items: tuple[str, ...]  # each on one line; none if the value is empty or null
    line: int
    in_metadata: bool = False

    @property
    def key(self) -> str:
        return self.label.lower()

    def __str__(self) -> str:
        return f"{self.label}: {self.text}".rstrip() if self.label else self.text


def read_fields(block: str, line: int) -> tuple[list[Field], int | None]:
    """The fields of a block that starts on this line, and the line of its first fault as YAML, if it has one."""
    try:
        return _Yaml(block, line).fields(), None
    except _INVALID as error:
        fields, bad_line = read_fields_leniently(block, line)
        return fields, bad_line or _line_of(error, block, line)


def _line_of(error: Exception, block: str, line: int) -> int:
    """A quote or a bracket that is never closed is noticed far from where it was opened."""
    is_unclosed = isinstance(error, yaml.MarkedYAMLError) and _UNCLOSED.search(error.context or "")
    opened = getattr(error, "context_mark", None) if is_unclosed else None
    mark = opened or getattr(error, "problem_mark", None)
    return line + min(mark.line if mark else 0, block.rstrip().count("\n"))


def _clean(value: str) -> str:
    return value.encode(errors="replace").decode().replace("\0", " ").strip()  # escapes can spell anything


def _flat(value: str) -> str:
    return " ".join(value.split())


def _scalar_field(label: str, value: str, line: int, *, null: bool = False) -> Field:
    return Field(label, value, (_flat(value),) if value and not null else (), line)


def _list_field(label: str, values: Sequence[str], line: int) -> Field:
    items = tuple(filter(None, map(_flat, values)))
    shown = (json.dumps(item, ensure_ascii=False) if "," in item else item for item in items)
    return Field(label, f"[{', '.join(shown)}]" if items else "", items, line)


@dataclass
class _Node:
    event: yaml.Event
    children: list["_Node"]
    start: int
    end: int


class _Yaml:
    """Reads valid YAML from left to right. Whatever lies between the pieces that it takes is kept as a comment."""

    def __init__(self, block: str, line: int) -> None:
        self._block = _MISCOUNTED.sub(" ", block).removesuffix("\n") + "\n"  # YAML counts a last line break anyway
        self._line_starts = [0, *accumulate(len(each) + 1 for each in self._block.split("\n"))]
        self._taken, self._first_line = 0, line
        self._fields: list[Field] = []

    def fields(self) -> list[Field]:
        for root in self._roots():
            if isinstance(root.event, yaml.MappingStartEvent):
                self._read_mapping(root, in_metadata=False)
            elif root.start < root.end:
                raise ValueError("it has no keys")
        self._take(len(self._block), len(self._block))
        return sorted(self._fields, key=lambda field: field.line)

    def _roots(self) -> list[_Node]:
        open_nodes = [_Node(yaml.Event(), [], 0, 0)]
        for event in yaml.parse(self._block, _LOADER):
            assert event.start_mark and event.end_mark
            start, end = (self._line_starts[mark.line] + mark.column for mark in (event.start_mark, event.end_mark))
            if isinstance(event, yaml.CollectionEndEvent):
                node = open_nodes.pop()
                node.end = end if start < end else node.children[-1].end  # only a flow collection has an end mark
            elif isinstance(event, yaml.NodeEvent):
                open_nodes[-1].children.append(node := _Node(event, [], start, end))
                if isinstance(event, yaml.CollectionStartEvent):
                    open_nodes.append(node)
                    if len(open_nodes) > MAX_DEPTH + 1:
                        raise ValueError("it is nested too deeply")
        return open_nodes[0].children

    def _read_mapping(self, mapping: _Node, *, in_metadata: bool) -> None:
        for key, value in zip(mapping.children[::2], mapping.children[1::2], strict=True):
            label, line = _flat(self._text(key)) or "?", self._first_line + self._lines_before(key.start)
            is_metadata, prose = label.lower() == "metadata" and not in_metadata, label.lower() in PROSE_KEYS
            if is_metadata and isinstance(value.event, yaml.MappingStartEvent):
                self._read_mapping(value, in_metadata=True)
                continue
            if isinstance(value.event, yaml.SequenceStartEvent) and not self._properties(value):
                field = _list_field(label, [self._text(child) for child in value.children], line)
            else:
                text = self._text(value, prose=prose)
                field = _scalar_field(label, text, line, null=text in ("null", "~") and not _is_styled(value))
            if field.text or not is_metadata:
                self._fields.append(replace(field, in_metadata=in_metadata))

    def _properties(self, node: _Node) -> str:
        """Its tag and anchor, as they are written."""
        marked = getattr(node.event, "tag", None) or getattr(node.event, "anchor", None)
        found = _PROPERTIES.match(self._block, node.start, node.end)
        return found[0] if found and marked else ""

    def _text(self, node: _Node, *, prose: bool = False) -> str:
        if not isinstance(node.event, yaml.ScalarEvent):
            return _flat(self._take(node.start, node.end))
        properties = self._properties(node)
        written = self._take(node.start, node.end)
        if "#" in properties + written[len(properties) :].partition("\n")[0] and node.event.style in ("|", ">"):
            return _clean(written)  # the comment on its first line is in no event
        if _is_styled(node):
            literal = node.event.style == '"' and _UNMEANT_ESCAPE.search(written)
            return _clean(properties + (written[len(properties) + 1 : -1] if literal else node.event.value))
        rest = self._block[node.end : self._line_starts[self._lines_before(node.end) + 1] - 1]
        if rest.lstrip().startswith("#"):  # "PR #12" is a sentence, whatever YAML makes of it
            comment = None if prose else _COMMENT.search(rest)
            written += self._take(node.end, node.end + (comment.start() if comment else len(rest)))
        return _flat(written)

    def _lines_before(self, position: int) -> int:
        return bisect_right(self._line_starts, position) - 1

    def _take(self, start: int, end: int) -> str:
        start = max(start, self._taken)
        for found in _REMARK.finditer(self._block, self._taken, start):
            if _HAS_WORD.search(found[0]):
                self._fields.append(
                    Field("", _flat(found[0]), (), self._first_line + self._lines_before(found.start()))
                )
        self._taken = max(start, end)
        return self._block[start:end]


def _is_styled(node: _Node) -> bool:
    return bool(getattr(node.event, "style", None))


def read_fields_leniently(block: str, line: int, *, in_metadata: bool = False) -> tuple[list[Field], int | None]:
    """Key by key, so that one value that is not YAML does not change how the others are read."""
    fields: list[Field] = []
    bad_lines: list[int] = []
    for number, piece in _pieces(block, line, _KEY):
        try:
            fields += _Yaml(piece, number).fields()
        except _INVALID as error:
            bad_lines.append(_line_of(error, piece, number))
            found = _KEY.match(piece)
            label, value = (found[1], piece[found.end() :]) if found else ("", piece)
            if label.lower() == "metadata" and not in_metadata and not value.partition("\n")[0].strip():
                fields += read_fields_leniently(value, number, in_metadata=True)[0]
            else:
                fields += _as_written(label, value, number)
    return [replace(field, in_metadata=True) if in_metadata else field for field in fields], min(
        bad_lines, default=None
    )


def _pieces(block: str, line: int, opening: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    """Cut before each line that has this opening and is indented no further than the last such line."""
    piece: list[str] = []
    margin = len(block)
    for written in block.split("\n"):
        indent = len(written) - len(written.lstrip(" \t"))
        if indent <= margin and opening.match(written, indent):
            yield line, "\n".join(piece)
            line, piece, margin = line + len(piece), [], indent
        piece.append(written[min(indent, margin) :])
    yield line, "\n".join(piece)


def _as_written(label: str, value: str, line: int) -> list[Field]:
    """A value that is not YAML. It may still be a list, such as `[*.tf, *.hcl]`."""
    if not label:
        return [Field("", _clean(value), (), line)] if value.strip() else []
    if label.lower() in PROSE_KEYS:
        return [_scalar_field(label, _unquoted(value), line)]
    comments = [found[1] for found in _QUOTED_OR_COMMENT.finditer(value) if found[1]]
    value = _QUOTED_OR_COMMENT.sub(lambda found: "" if found[1] else found[0], value)
    before, *dashed = (piece for _, piece in _pieces(value, line, _DASH))
    if dashed and not before.strip() and "\n" in value:
        field = _list_field(label, [_unquoted(item[1:]) for item in dashed], line)
    elif (listed := _flow_items(value.strip())) is not None:
        field = _list_field(label, list(map(_unquoted, listed)), line)
    else:
        field = _scalar_field(label, _unquoted(value), line)
    return [field, *(Field("", _flat(_clean(each)), (), line) for each in comments if _HAS_WORD.search(each))]


def _flow_items(value: str) -> list[str] | None:
    items, at = [], 1
    while value.startswith("[") and (found := _FLOW_ITEM.match(value, at)):
        items.append(found[1])
        at = found.end()
        if found[2] == "]":
            return items if at == len(value) else None
    return None


def _unquoted(written: str) -> str:
    value = _flat(_clean(re.sub(r"\A[ \t]*[|>][+-]?[ \t]*\n", "", written)))
    if len(value) < 2 or value[0] != value[-1] or value[0] not in "\"'":
        return value
    try:
        [scalar] = (event for event in yaml.parse(value, _LOADER) if isinstance(event, yaml.ScalarEvent))
        return _flat(_clean(scalar.value))
    except _INVALID:
        return value[1:-1]


@dataclass(frozen=True, slots=True)
class Fact:
    text: str  # `key: value`, or a comment
    line: int
