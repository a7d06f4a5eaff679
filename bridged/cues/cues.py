"""What a memory's writer says it is for: stages of work, phrases, files, and commands or code that go against it.

Cues are kept as they were written. One that has a fault is shown with it, and matches nothing.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Literal, get_args

import msgspec

from bridged.cues.globs import MAX_CHOICES, Glob, command_glob, needles_of, path_glob
from bridged.cues.programs import Command
from bridged.secrets import redact
from bridged.text.terms import STOP_WORDS, is_unspaced, plain_words
from bridged.text.words import normalised
from bridged.text.yaml_fields import Field

MAX_CUES = 50  # under each key
MAX_CHARACTERS = 200
Stage = Literal["start", "finishing"]  # of a conversation's work

# A pattern that matches four of these would stop ordinary work. So git, cd and ls have four each, and a tool that a
# project may well forbid outright, such as npm, pip or grep, has fewer.
_EVERYDAY_COMMANDS = (
    *("git status", "git diff --stat", "git log --oneline -5", "git add src/app.py", "git show HEAD", "git branch"),
    *("cd /home/me/project", "cd ..", "cd src", "cd web/app", "ls", "ls -la", "ls src/", "ls -R docs"),
    *("cat README.md", "grep -rn TODO .", "find . -name *.json", "echo done", "pwd", "head -20", "tail -n 5 out.log"),
    *("npm test", "python main.py", "make", "mkdir -p build", "sed -n 1,40p index.ts", "wc -l", "which node"),
)
_EVERYDAY_FILES = (
    *("README.md", "Makefile", "package.json", "src/main.py", "src/ui/App.tsx", "lib/core/io/reader.go"),
    *("tests/cart_spec.rb", "docs/guide.html", "app/models/User.java", "config/ci.yml"),
)
_EVERYDAY = {"avoid_commands": (_EVERYDAY_COMMANDS, 4), "paths": (_EVERYDAY_FILES, 5)}  # and how many are too many
_NOT_TEXT = re.compile(r"""\{.*:|\[(?:\s*["']|[^\]]*$)""")  # a map, or a list that was not read as one
_QUOTED = re.compile(r"""\"[^"]*"|'[^']*'""")
_CHOICES = re.compile(r"\{[^{}]*\}|\\[, ]")  # where a comma or a space does not part two patterns
# A cue may be written as a rule of Claude Code's permissions is.
_PERMISSION = {
    "avoid_commands": re.compile(r"Bash\(((?:(?!Bash\().)*)\)"),
    "paths": re.compile(r"(?:Read|Edit|Write)\(((?:(?!(?:Read|Edit|Write)\().)*)\)"),
}
_SEVERAL = "is several patterns in one; write them as a list"
_EXPRESSION = "is a regular expression; use * for any text, and {a,b} for a choice"
# What shows that a pattern can't match what its writer meant. Quoted text and choices in braces are not looked at.
_SIGNS = {
    "avoid_commands": {
        r"[ :]\*,|(?:\*|\w\w), |^(\S+) .*,\1 |\)[, ]+Bash\(": _SEVERAL,
        r"^\w+\(": "is not a command; write one such as npm install *",
        r"^\^|\$$|\\[sbdw][+*]|\\b|\.[*+]-|\([^$]*\||(?<!\S)-\[": _EXPRESSION,
        r"\[\w-\w\]|(?<!\S)-\w*\?": "has a ? or a range, which is only itself here; use * or {a,b}",
        # Only after a program that takes files does `.*` mean the hidden ones.
        r"^(?!(?:git )?(?:rm|cp|mv|cat|source|add|checkout|restore) )\w[\w-]*(?: \w+)* \.\*(?: |$)": _EXPRESSION,
        r" #|(?<!\\);$": "ends in a comment or a semicolon; leave that out",
        r"[“”‘’]|[ -][–—]": "has a curly quote or a long dash; type it as in a shell",
        r"\||&&|; |(?:^| )[&;](?: |$)": (
            "spans several commands, and each is matched alone; keep the one that does the harm"
        ),
        r"^(?:while|until|for|if) ": "is a loop or a test, and only the commands inside one are matched; name one",
        r"(?:<[a-z][\w-]*>| \[[a-z-]{3,}\])(?: |$)| (?:\.\.\.|…)$": "has a placeholder; use * for any text",
        r"^`|^\$ ": "has marks around the command; leave them out",
    },
    "paths": {
        r"^(?:[~@]/|//|\.\.[/\\]|[A-Za-z]:[/\\]|/(?:home|Users)/[^/*]+/|\$(?:[A-Z_]+|x)/)": (
            "does not start at the repository's root; write it from there"
        ),
        r"^\^|\$$|\.\*\\\.|\(.*\|": _EXPRESSION,
        r"[,;|]|\S \*[*.]|\*\* |\) \w+\(": _SEVERAL,
        r"(?::|#L)\d+(?:[-:]L?\d+)?$": "names a line; name only the file",
        r"^(?:Bash|WebFetch)\(|^\w+://|^- |/\.\.\.$|\*\*\*": "is not a file; write a glob such as src/**",
        r"<[a-z][\w-]*>": "has a placeholder; use * for any name",
        r"^`": "has marks around the glob; leave them out",
    },
}


class Cues(msgspec.Struct, frozen=True, dict=True, omit_defaults=True):
    when: tuple[str, ...] = ()
    avoid_commands: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    at: tuple[str, ...] = ()
    avoid_code: tuple[str, ...] = ()
    # A rule that restates a sentence of a file lapses when the file no longer has it.
    written_in: tuple[str, ...] = ()
    wording: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return any(msgspec.structs.astuple(self))

    def is_for(self, stage: Stage) -> bool:
        return any(stage in _stages(cue) for cue in self.at)

    def forbids_code(self, added: str) -> str | None:
        """The pattern that one of these lines holds, unless it holds an exception too."""
        if not (sound := [cue for cue in self.avoid_code[:MAX_CUES] if not _fault("avoid_code", cue)]):
            return None
        for line in (" ".join(line.split()) for line in added.split("\n")):
            found = [cue for cue in sound if _holds(line, cue.removeprefix("!") if _is_exception(cue) else cue)]
            if found and not any(map(_is_exception, found)):
                return found[0]
        return None

    def forbids(self, commands: Iterable[Command], *, through_runners: bool = True) -> str | None:
        """The pattern that one of these commands matches, unless an exception matches that command too."""
        for command in commands if self.avoid_commands else ():
            run = command.through_runner if through_runners else []
            if found := self._commands.matching(command.spellings, behind_runner=run):
                return found
        return None

    def covers(self, relative_path: str, top: str = "") -> str | None:
        """The glob that matches this path, which is from the repository's root. A glob may call that `top`."""
        path = _composed(relative_path.removeprefix("./"))
        return self._paths.matching([path], top=top) if self.paths else None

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
        if cues and key in ("written_in", "wording") and not (self.written_in and self.wording):
            yield "written_in and wording go together; give the file, and its sentence"
        if cues and key in _EVERYDAY and all(cue.startswith("!") for cue in cues):
            yield f"{key} has only exceptions; add the pattern that they are exceptions to"

    def written(self) -> dict[str, list[str]]:
        """As frontmatter or metadata has them."""
        return {key: list(cues) for key in KEYS if (cues := getattr(self, key))}

    def masked(self, mask: Callable[[str], str] = lambda cue: redact(cue)[0]) -> "Cues":
        return Cues(*(tuple(map(mask, getattr(self, key))) for key in KEYS)) if self else NO_CUES

    @cached_property
    def _commands(self) -> "_Patterns":
        return _Patterns("avoid_commands", self.avoid_commands)

    @cached_property
    def _paths(self) -> "_Patterns":
        return _Patterns("paths", self.paths)

    @cached_property
    def _phrases(self) -> list[tuple[str, str, float]]:
        phrases = []
        for cue in (cue for cue in self.when[:MAX_CUES] if not _fault("when", cue)):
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


class _Patterns:
    """A pattern is checked and compiled only once a text holds all its words, since the hook may meet thousands."""

    def __init__(self, key: str, cues: Sequence[str]) -> None:
        self._key = key
        self._needles = [(cue, needles_of(_pattern(key, cue))) for cue in cues[:MAX_CUES]]

    def matching(self, spellings: Sequence[str], *, behind_runner: Sequence[str] = (), top: str = "") -> str | None:
        """The first spelling has all the words of the others."""
        has, rule = (whole := top + spellings[0]).__contains__, None
        for cue, needles in self._needles:
            if not (all(map(has, needles)) and (glob := _sound(self._key, cue))):
                continue
            pattern, texts = _pattern(self._key, cue), spellings
            if top and pattern.startswith(top):
                texts = [whole]
            elif cue.startswith("!") or " " in pattern.rstrip(" *"):  # `pytest *` is likely against the bare program
                texts = [*spellings, *behind_runner]
            if any(map(glob, texts)):
                if cue.startswith("!"):
                    return None
                rule = rule or cue
        return rule


@lru_cache(maxsize=4096)
def _sound(key: str, cue: str) -> Glob | None:
    return None if _fault(key, cue) else _glob(key, _pattern(key, cue))


def _pattern(key: str, cue: str) -> str:
    pattern = cue.removeprefix("!").strip()
    return rule[1].strip() if (rule := _PERMISSION[key].fullmatch(pattern)) else pattern


def _glob(key: str, pattern: str) -> Glob | None:
    return path_glob(_composed(pattern)) if key == "paths" else command_glob(pattern)


def _composed(path: str) -> str:
    return normalised("NFC", path)  # macOS may spell an accent as two characters


def _spoken(text: str) -> tuple[str, float]:
    """Its words, each between spaces, and their number. Unspaced, a word is two ideographs or four letters."""
    words = plain_words(text)
    size = sum(1 if not is_unspaced(word[0]) else 0.5 if word >= "\u3400" else 0.25 for word in words)
    return f" {' '.join(words)} ", size


_prompt = lru_cache(maxsize=4)(_spoken)


def _stages(cue: str) -> list[str]:
    return [{"finish": "finishing"}.get(word, word) for word in re.findall(r"\w+", cue.lower())]


def _is_exception(cue: str) -> bool:
    """Code may well start with `!`, so one is written with a space after it."""
    return cue.startswith("! ")


def _holds(line: str, pattern: str) -> bool:
    at = 0
    for part in re.sub(r"^`(.+)`$", r"\1", pattern.strip()).split("*"):  # Markdown's marks are not code
        if (at := line.find(part, at)) < 0:
            return False
        at += len(part)
    return True


def _fault(key: str, cue: str) -> str | None:
    if key in ("written_in", "wording"):
        return None
    if key == "at":
        return None if {*get_args(Stage)} >= {*_stages(cue)} > set() else 'is no moment; write "start" or "finishing"'
    if key != "when" and "[REDACTED:" in cue:
        return "holds a secret, which is masked; write * in its place"
    if key == "avoid_code" and len(cue) <= MAX_CHARACTERS:
        if re.fullmatch(r"""\[(["']).*\1\]""", cue):
            return 'is a list inside quotes; write ["one", "another"], or more of the code around it'
        if re.search(r"\\[sbdw.(]|^\^|\S\.\*\S", cue):
            return "is a regular expression; write the text itself, with * for any text"
        return None if len(re.sub(r"[* ]", "", cue)) > 1 else "matches nearly every line; write more of the text"
    if len(cue) > MAX_CHARACTERS:
        return f"is over {MAX_CHARACTERS} characters long; shorten it"
    if _NOT_TEXT.match(cue):
        return 'is neither text nor a list of texts; write ["one", "another"]'
    if key == "when":
        return None if plain_words(cue) else "has no words; write what a person would type"
    pattern, thing = _pattern(key, cue), "file" if key == "paths" else "command"
    if not pattern.strip("* "):
        return f"matches {'everything' if pattern else 'nothing'}; name a {thing}"
    bare = _CHOICES.sub("x", _QUOTED.sub("x", pattern))
    if fault := next((fault for sign, fault in _SIGNS[key].items() if re.search(sign, bare)), None):
        return fault
    everyday, too_many = _EVERYDAY[key]
    needles = needles_of(pattern)
    suspects = [] if cue.startswith("!") else [each for each in everyday if all(map(each.__contains__, needles))]
    if len(suspects) < too_many and not re.search(r"[{[]", pattern):  # compiling would find nothing, and is slow
        return None
    if not (glob := _glob(key, pattern)):
        return f"has more than {MAX_CHOICES} choices in braces; use * instead"
    if sum(map(glob, suspects)) < too_many:
        return None
    if key == "paths":
        return "matches nearly every file; name the folder or the kind of file that the note is about"
    return "matches nearly every command; add the subcommand or the flag that goes against the note"
