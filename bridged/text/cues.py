"""What a memory's writer says it is for: phrases of a prompt, commands that go against it, and files.

Cues are kept as they were written. One that has a fault is shown with it, and matches nothing.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Generic, TypeVar

import msgspec

from bridged.text.fields import Field
from bridged.text.globs import MAX_CHOICES, CommandGlob, PathGlob
from bridged.text.redact import redact
from bridged.text.shell import ASSIGNMENT, WRAPPERS
from bridged.text.terms import STOP_WORDS, is_unspaced, plain_words
from bridged.text.words import normalised

MAX_CUES = 50  # under each key
MAX_CHARACTERS = 200

# A pattern that matches four of these would stop ordinary work. So git, cd and ls have four each, and a tool that a
# project may well forbid outright, such as npm, pip or grep, has fewer.
_EVERYDAY_COMMANDS = (
    *("git status", "git diff --stat", "git log --oneline -5", "git add src/app.py", "git show HEAD", "git branch"),
    *("cd /home/me/project", "cd ..", "cd src", "cd web/app", "ls", "ls -la", "ls src/", "ls -R docs"),
    *("cat README.md", "grep -rn TODO .", "find . -name *.json", "echo done", "pwd", "head -20", "tail -n 5 out.log"),
    *("npm test", "python main.py", "make", "mkdir -p build", "sed -n 1,40p index.ts", "wc -l", "which node"),
)
_TOO_MANY_COMMANDS = 4
_EVERYDAY_FILES = (
    *("README.md", "Makefile", "package.json", "src/main.py", "src/ui/App.tsx", "lib/core/io/reader.go"),
    *("tests/cart_spec.rb", "docs/guide.html", "app/models/User.java", "config/ci.yml"),
)
_TOO_MANY_FILES = 5
_NOT_TEXT = re.compile(r"""\{.*:|\[(?:\s*["']|[^\]]*$)""")  # a map, or a list that was not read as one
_JOINED = re.compile(r"&&?|\|\|?|;")
_QUOTED = re.compile(r"""\"[^"]*"|'[^']*'""")

Glob = TypeVar("Glob", CommandGlob, PathGlob)


class Cues(msgspec.Struct, frozen=True, dict=True, omit_defaults=True):
    when: tuple[str, ...] = ()
    avoid_commands: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.when or self.avoid_commands or self.paths)

    def forbids(self, commands: Iterable[Sequence[str]]) -> str | None:
        """The pattern that one of these simple commands matches, unless an exception matches that command too."""
        for words in commands if self.avoid_commands else ():
            if found := self._commands.matching(_joined(tuple(words))):
                return found
        return None

    def covers(self, relative_path: str) -> str | None:
        """The glob that matches this path, which is from the repository's root."""
        return self._paths.matching(_composed(relative_path.removeprefix("./"))) if self.paths else None

    def named_by(self, prompt: str) -> str | None:
        """A phrase that the prompt holds word for word. One that says little must be nearly all of the prompt."""
        if self.when:
            said, size = _prompt(prompt)
            for cue, phrase, longest_prompt in self._phrases:
                if size <= longest_prompt and phrase in said:
                    return cue
        return None

    def faults(self) -> list[str]:
        """A sentence for each cue that does nothing, with its remedy."""
        return [sentence for key in KEYS for sentence in self.faults_of(key)]

    def faults_of(self, key: str) -> Iterator[str]:
        cues: tuple[str, ...] = getattr(self, key)
        for cue in cues[:MAX_CUES]:
            if fault := _fault(key, cue):
                shown = cue[:60] + "…" * bool(cue[60:])
                yield f"{key}: {json.dumps(shown, ensure_ascii=False)} {fault}"
        if len(cues) > MAX_CUES:
            yield f"{key} has {len(cues)} items, and only the first {MAX_CUES} count; keep those that matter"
        if cues and key != "when" and all(cue.startswith("!") for cue in cues):
            yield f"{key} has only exceptions; add the pattern that they are exceptions to"

    def written(self) -> dict[str, list[str]]:
        """As frontmatter or metadata has them."""
        return {key: list(cues) for key in KEYS if (cues := getattr(self, key))}

    def masked(self, mask: Callable[[str], str] = lambda cue: redact(cue)[0]) -> "Cues":
        return Cues(*(tuple(map(mask, getattr(self, key))) for key in KEYS)) if self else NO_CUES

    def _sound(self, key: str) -> list[str]:
        return [cue for cue in getattr(self, key)[:MAX_CUES] if not _fault(key, cue)]

    @cached_property
    def _commands(self) -> "_Patterns[CommandGlob]":
        return _Patterns(self._sound("avoid_commands"), CommandGlob.of)

    @cached_property
    def _paths(self) -> "_Patterns[PathGlob]":
        return _Patterns(self._sound("paths"), lambda cue: PathGlob.of(_composed(cue)))

    @cached_property
    def _phrases(self) -> list[tuple[str, str, float]]:
        phrases = []
        for cue in self._sound("when"):
            phrase, size = _spoken(cue)
            says_little = size < 2 or STOP_WORDS.issuperset(phrase.split())
            phrases.append((cue, phrase, size + 1 if says_little else float("inf")))
        return phrases


KEYS = Cues.__struct_fields__
NO_CUES = Cues()
_KEY_SPELLINGS = {
    label.replace("_", joint): key
    for label, key in (*zip(KEYS, KEYS, strict=True), ("avoid_command", "avoid_commands"))  # as the flag is spelled
    for joint in ("_", "-", " ", "")
}


def cue_key(label: str) -> str | None:
    return _KEY_SPELLINGS.get(label.lower())


def cues_of_fields(fields: Iterable[Field]) -> Cues:
    """Of a note's frontmatter. A block of text has a cue on each line."""
    return _gathered(
        (field.key, field.text if len(field.items) == 1 and "\n" in field.text else field.items) for field in fields
    )


def cues_of_metadata(metadata: Mapping[str, object]) -> Cues:
    return _gathered(metadata.items())


def _gathered(values: Iterable[tuple[str, object]]) -> Cues:
    found: dict[str, list[str]] = {key: [] for key in KEYS}
    for label, value in values:
        if key := cue_key(label):
            items = (
                value.split("\n") if isinstance(value, str) else value if isinstance(value, list | tuple) else [value]
            )
            texts = (item if isinstance(item, str) else json.dumps(item) for item in items if item is not None)
            found[key] += (" ".join(text.split()) for text in texts)
    return Cues(*(tuple(dict.fromkeys(filter(None, cues))) for cues in found.values())) or NO_CUES


class _Patterns(Generic[Glob]):
    def __init__(self, cues: list[str], read: Callable[[str], Glob]) -> None:
        self._rules: list[tuple[str, Glob]] = [(cue, read(cue)) for cue in cues if cue[0] != "!"]
        self._exceptions: list[Glob] = [read(cue[1:].strip()) for cue in cues if cue[0] == "!"]

    def matching(self, text: str) -> str | None:
        for cue, glob in self._rules:
            if glob.needle in text and glob.matches(text):
                return None if any(exception.matches(text) for exception in self._exceptions) else cue
        return None


def _composed(path: str) -> str:
    return normalised("NFC", path)  # macOS may spell an accent as two characters


@lru_cache(maxsize=64)  # every cued memory is asked about the same commands
def _joined(words: tuple[str, ...]) -> str:
    return " ".join(words)


def _spoken(text: str) -> tuple[str, float]:
    """Its words, each between spaces, and their number. Unspaced, a word is two ideographs or four letters."""
    words = plain_words(text)
    size = sum(1 if not is_unspaced(word[0]) else 0.5 if word >= "\u3400" else 0.25 for word in words)
    return f" {' '.join(words)} ", size


_prompt = lru_cache(maxsize=4)(_spoken)


def _fault(key: str, cue: str) -> str | None:
    if len(cue) > MAX_CHARACTERS:
        return f"is over {MAX_CHARACTERS} characters long; shorten it"
    if _NOT_TEXT.match(cue):
        return 'is neither text nor a list of texts; write ["one", "another"]'
    if key == "when":
        return None if plain_words(cue) else "has no words; write what a person would type"
    pattern, is_exception = cue.removeprefix("!").strip(), cue.startswith("!")
    if not pattern.strip("* "):
        return f"matches {'everything' if pattern else 'nothing'}; name a {'file' if key == 'paths' else 'command'}"
    return (_path_fault if key == "paths" else _command_fault)(pattern, is_exception)


def _command_fault(pattern: str, is_exception: bool) -> str | None:
    glob, unquoted = CommandGlob.of(pattern), _QUOTED.sub("x", pattern)
    first, *rest = glob.words
    if any(_JOINED.fullmatch(word) for word in unquoted.split()):
        return "spans several commands, and each is matched alone; keep the one that does the harm"
    if "*, " in unquoted:
        return "is several patterns in one; write them as a list"
    if ASSIGNMENT.match(first) or (first in WRAPPERS and not all(word.startswith("-") for word in rest)):
        return (
            "starts with a word that is dropped before matching (sudo, env, time, timeout, VAR=value); leave that out"
        )
    if first in ("while", "until", "for", "if"):
        return "is a loop or a test, and only the commands inside one are matched; name one of those"
    if pattern.startswith("^"):
        return "is a regular expression; use * for any text"
    if not is_exception and sum(map(glob.matches, _EVERYDAY_COMMANDS)) >= _TOO_MANY_COMMANDS:
        return "matches nearly every command; add the subcommand or the flag that goes against the note"
    return None


def _path_fault(pattern: str, is_exception: bool) -> str | None:
    if re.match(r"~/|\.\.[/\\]|[A-Za-z]:[/\\]|/(?:home|Users)/[^/*]+/", pattern):
        return "does not start at the repository's root; write it from there"
    if ", " in re.sub(r"\{[^{}]*\}", "", pattern):
        return "is several globs in one; write them as a list"
    if len((glob := PathGlob.of(pattern)).forms) > MAX_CHOICES:
        return f"has more than {MAX_CHOICES} choices in braces; use * instead"
    if not is_exception and sum(map(glob.matches, _EVERYDAY_FILES)) >= _TOO_MANY_FILES:
        return "matches nearly every file; name the folder or the kind of file that the note is about"
    return None
