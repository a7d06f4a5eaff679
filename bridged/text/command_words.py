"""A command line as words to compare with another's.

The shell's grammar is no help here: a line that failed may not parse, and a fix may be only a quote or a variable.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from bridged.text.failures import only_looks
from bridged.text.shell import ASSIGNMENT

_LEFT_OUT = "…"
_LONG = 120  # characters of a quoted argument
_HEREDOC = re.compile(r"<<-?\s*(['\"]?)(\w+)\1([^\n]*)\n.*?(?:\n\s*\2\b|\Z)", re.S)
_QUOTED = r"\"(?:\\.|[^\"\\])*+\"?|'[^']*+'?"
_MESSAGE = re.compile(r"(?:\s(?:-[a-z]?m|--message|--title|--body|--notes)[ =]|\bbody=)$")
_WORD = re.compile(rf"&&|\|\|?|[;\n()]|(?:{_QUOTED}|\\.|[^\s;|()'\"&]|&(?!&))+", re.S)
_PLUMBING = re.compile(r"(?<!\S)(?:2>&1|[12&]?> ?/dev/null)")
_INLINE_SCRIPT = re.compile(rf"<<{_LEFT_OUT}|\s(?:-c|-e|--eval)\s+['\"]{_LEFT_OUT}")
_JOINTS = ("&&", "||", "|", ";", "\n", "(", ")")
_IDLE = ("cd", "pushd", "popd", "pwd", "echo", "head", "tail", "sleep", "true")
_PROBES = ("which", "type", "whereis", "command", "test", "[", "file", "stat", "man", "ps", "lsof", "printenv")
_FOLDER_OPTIONS = ("-C", "--cwd", "--prefix", "--dir", "--directory", "--manifest-path", "--rootdir", "-chdir")
_EDITS = re.compile(
    r"\b(?:sed|perl)\b[^|;&]* -\w*i|(?<![\d&-])>>? ?(?!/dev/|/tmp/|&)[\w.~/]|\btee\b|\bpatch\b|--fix|--write|\bmv\b"
    r"|\b(?:fmt|gofmt|format|black|prettier)\b|\bgit (?:apply|stash|checkout|switch|restore|revert|merge|rebase|pull)\b"
)


@dataclass(frozen=True)
class Line:
    written: str

    @cached_property
    def shown(self) -> str:
        """Without the messages, documents and scripts that it carries, which belong to one occasion."""
        return self._without(long_arguments=True)

    @property
    def meant(self) -> str:
        """All that it tells a program to do."""
        return self._without(long_arguments=False)

    def _without(self, *, long_arguments: bool) -> str:
        def shortened(quoted: re.Match[str]) -> str:
            is_message = _MESSAGE.search(quoted.string[max(quoted.start() - 12, 0) : quoted.start()])
            is_long = len(quoted[0]) > _LONG or "\n" in quoted[0] or _LEFT_OUT in quoted[0]
            return (
                f"{quoted[0][0]}{_LEFT_OUT}{quoted[0][0]}" if is_message or (is_long and long_arguments) else quoted[0]
            )

        line = _HEREDOC.sub(rf"<<{_LEFT_OUT}\3", self.written)
        return re.sub(_QUOTED, shortened, re.sub(r"\s*\\\n\s*", " ", line), flags=re.S).strip()

    @cached_property
    def parts(self) -> list[list[str]]:
        """Its simple commands, but for those that only change the folder, wait or trim output."""
        parts: list[list[str]] = [[]]
        for word in _WORD.findall(_PLUMBING.sub("", re.sub(r"(?m)^\s*#.*", "", self.shown))):
            if word in _JOINTS:
                parts.append([])
            else:
                parts[-1].append(word)
        return [_placeless(part) for part in parts if part and (part[0] not in _IDLE or ">" in part)]

    @cached_property
    def words(self) -> list[str]:
        return [word for part in self.parts for word in part]

    @cached_property
    def programs(self) -> list[str]:
        return [word for part in self.parts for word in [each for each in part if not ASSIGNMENT.match(each)][:1]]

    @cached_property
    def only_looks(self) -> bool:
        return not (self.work or self.edits)

    @cached_property
    def work(self) -> list[list[str]]:
        """The parts that do more than look at something, or filter it."""
        return [part for part in self.parts if not (only_looks(tuple(part)) or part[0] in _PROBES)]

    @property
    def edits(self) -> bool:
        return self.carries_a_script or bool(_EDITS.search(re.sub(_QUOTED, "x", self.shown)))

    @property
    def carries_a_script(self) -> bool:
        return bool(_INLINE_SCRIPT.search(self.shown))

    @property
    def folders(self) -> list[str]:
        return re.findall(r"\b(?:cd|pushd) +([^\s;&)]+)", self.shown)


def _placeless(part: list[str]) -> list[str]:
    """Without the options that name a folder to work in."""
    pairs = zip(["", *part], part, strict=False)
    kept = [word for before, word in pairs if {before, word.partition("=")[0]}.isdisjoint(_FOLDER_OPTIONS)]
    return kept or part
