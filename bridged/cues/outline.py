"""A command line's outline: the line, byte for byte, with what the Bash grammar would misread made plain.

The grammar ends a here-document at an indented copy of its delimiter, fails on much that may follow `<<END`, runs two
substitutions in backticks together, and knows nothing of zsh. Its scanner is C, which overruns a buffer on long
delimiters, and its tables on anything but ASCII. So it is shown none of these.
"""

import re

_AS_ASCII = bytes(code if 0 < code < 128 else ord("x") for code in range(256))
_ANYWHERE = rb"""
    \\. | (?P<backticks>`(?P<script>(?:\\.|[^`\\])*+)`?) | (?P<plain>\$\{(?:[^{}"'`$\\]|\$(?!\())*+\})
    | (?P<arithmetic>\$\[[^][$`]*+\]) | (?P<opens>\$\(\(?) | (?P<quote>")
"""
_IN_QUOTES = re.compile(_ANYWHERE + rb"""| (?P<text>[^"\\$`]+)""", re.VERBOSE | re.DOTALL)
_OUTSIDE_QUOTES = re.compile(
    _ANYWHERE
    + rb"""
    | (?:\$'(?P<escaped>(?:\\.|[^'\\])*+)|'(?P<text>[^']*+))(?P<end>'?)
    | (?<![^\s;&|(])\#[^\n]* | <<<
    | (?P<document><<(?P<tabs>-?)[ \t]*(?P<delimiter>(?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()'"`\\])+))
    | (?P<qualifier>(?<=[\w*?+@./\]}])\([^\s()'"`$]+\))  # of a glob, as in zsh's *.pyc(N)
    | (?P<group>\(\(?) | (?P<closes>\)) | [<>][&|] | &> | (?P<separator>[;&|\n])
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTING = re.compile(rb"""['"\\]""")


class Outline:
    def __init__(self, source: bytes) -> None:
        """The source ends in a newline."""
        self.documents: dict[int, bytes] = {}  # each here-document's text, by where its delimiter starts
        self.scripts: list[bytes] = []  # what runs from the parts that are hidden
        self.separators: list[int] = []  # between commands, outside quotes and substitutions
        self._source, self._shown = source, bytearray(source.translate(_AS_ASCII))
        self._open: list[bytes] = []
        self._documents_due: list[re.Match[bytes]] = []
        at = 0
        while token := (_IN_QUOTES if self._is_quoted() else _OUTSIDE_QUOTES).search(source, at):
            at = self._read(token)
        if self._is_quoted():
            self._shown[-1:] = b'"'
        # These redirections have the same lengths, and take the same word.
        self.shown = bytes(self._shown).replace(b"<<<", b"&>>").replace(b"<<-", b">> ").replace(b"<<", b">>")

    def _is_quoted(self) -> bool:
        return self._open[-1:] == [b'"']

    def _read(self, token: re.Match[bytes]) -> int:
        """Returns where the next token may start."""
        match token.lastgroup:
            case "plain" | "arithmetic" | "text" | "qualifier":
                self._hide(*token.span())
            case "end":
                self._hide(*token.span("text" if token["escaped"] is None else "escaped"))
                self._shown[token.end() - 1] = ord("'")  # if it was left open, this closes it
            case "backticks":
                self._hide(*token.span())
                self.scripts.append(re.sub(rb"\\([$`\\])", rb"\1", token["script"]))
            case "quote" if self._is_quoted():
                self._open.pop()
            case "quote" | "opens" | "group":
                self._open += [b"((", b"("] if token[0].endswith(b"((") else [token[0]]
            case "closes":
                del self._open[-1:]  # a pattern of `case` closes nothing
            case "document" if b"((" not in self._open[-4:]:  # in arithmetic it is a shift
                self._documents_due.append(token)
            case "separator":
                if self._open in ([], [b"("]):
                    self.separators.append(token.start())
                if token[0] == b"\n":
                    return self._take_documents(token.end())
        return token.end()

    def _take_documents(self, at: int) -> int:
        for token in self._documents_due:
            delimiter = _QUOTING.sub(b"", token["delimiter"])
            indent, ending = rb"\t*" if token["tabs"] else b"", rb"(?=\)|$)" if self._open else b"$"
            last_line = re.compile(b"^" + indent + re.escape(delimiter) + ending, re.MULTILINE).search(self._source, at)
            text_end, end = last_line.span() if last_line else (len(self._source), len(self._source))
            self.documents[token.start("delimiter")] = text = self._source[at:text_end]
            if delimiter == token["delimiter"] and (b"$(" in text or b"`" in text):  # it is expanded as a string is
                self.scripts.append(b'text="' + text.replace(b'"', b"'") + b'"')
            self._hide(at, end, b" ")
            at = end + (self._source[end : end + 1] == b"\n")
        self._documents_due.clear()
        return at

    def _hide(self, start: int, end: int, filling: bytes = b"x") -> None:
        self._shown[start:end] = filling * (end - start)
