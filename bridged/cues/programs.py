"""A simple command, and its other spellings: without its wrappers, its program's folder or its global options."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

Words = tuple[str, ...]

# Programs that run the rest of their words, each with its options that take the next word for their value.
_WRAPPERS = {
    **dict.fromkeys(("{", "builtin", "command", "coproc", "nocorrect", "noglob", "nohup", "rtk", "setsid"), ""),
    **dict.fromkeys(("chronic", "cross-env", "chroot", "chrt", "taskset", "unbuffer"), ""),
    **dict.fromkeys(("timeout", "gtimeout"), r"-[ks]|--(?:kill-after|signal)"),
    **dict.fromkeys(("sudo", "doas"), r"-[A-Za-z]*?[CDRTUghprtu]|--(?:user|group|host|prompt|chdir|chroot|role|type)"),
    **dict.fromkeys(("nice", "ionice"), r"-[cn]|--(?:adjustment|class|classdata)"),
    "arch": r"-[de]|-arch",
    "caffeinate": r"-[a-z]*[tw]",
    "env": r"-i?[uCP]|--(?:unset|chdir)",
    "exec": r"-[cl]*a",
    "flock": r"-[a-z]*[wE]|--(?:timeout|wait|conflict-exit-code)",
    "stdbuf": r"-[ioe]",
    "time": r"-[fo]|--(?:format|output)",
    "watch": r"-n|--interval",
    "xargs": r"-[0rt]*[adEIJLnPs]|--(?:arg-file|delimiter|max-args|max-procs)",
}
_TAKE_A_WORD = ("timeout", "gtimeout", "flock", "chroot", "chrt", "taskset")  # before the command
_RTK_WRAPPERS = ("proxy", "test", "err", "summary")  # its other subcommands are the programs' own names
# These run a project's own copy of a program, which is often just what a note asks for. So they are no wrappers.
RUNNER = re.compile(
    r"\b(?:npx|pnpx|bunx|uvx|python[\d.]* -m|(?:uv|poetry|pipenv|pdm|pipx) run|(?:bundle|npm|pnpm|yarn) (?:exec|dlx))\b"
)
_RUNNER_OPTIONS = r"-[cpw]|--(?:package|python|with|from|project|directory|group|extra|env-file)"  # with a value
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_MAX_LAYERS = _MAX_GLOBAL_WORDS = 16
_SUBCOMMAND = re.compile(r"[A-Za-z][\w:-]*")
_ONLY_ASKS = ("--dry-run", "--help", "--version")
_WITH_VALUE = ("-C", "-c", "-n")
# An option and the next word, where that is not its value.
_WITHOUT_VALUE = re.compile(
    r"--no-|\+|\S*=|\S+ -|(?!-[Ccn] )\S+ (?:run|exec)$"
    r"|(?:-[gqsvy]+|--(?:global|quiet|silent|verbose|yes|force|insecure\S*)) [a-z-]+$"
)


@dataclass(frozen=True)
class Command:
    written: Words  # without quotes
    redirections: tuple[Words, ...] = ()  # each a sign and its target, or one word such as `2>&1`
    folder: str = ""  # where the line's own `cd` has led

    @cached_property
    def words(self) -> Words:
        """From the name of the program that does the work. A wrapper with nothing to run is that program."""
        return _named(self._layers[-1]) if self._layers else ()

    @property
    def program(self) -> str:
        return self.words[0] if self.words else ""

    @cached_property
    def spellings(self) -> list[str]:
        """All that a pattern may match, with and without the redirections."""
        forms = [self.written, *self._layers, *map(_named, self._layers), *_without_global_options(self.words)]
        endings = (sum(self.redirections, ()), ())
        return list(dict.fromkeys(" ".join(form + end) for form in forms for end in endings if form or end))

    @cached_property
    def through_runner(self) -> list[str]:
        """The spellings of what a runner such as `npx` runs, without its version."""
        for line in (self.words, *_without_global_options(self.words)):
            if at := next((size for size in (1, 2) if RUNNER.fullmatch(" ".join(line[:size]))), 0):
                words = _after_options(line[at:], _RUNNER_OPTIONS)
                named = tuple(re.sub(r"(?<=.)@.*", "", word) for word in words[:1])
                return Command(named + words[1:], self.redirections).spellings
        return []

    @cached_property
    def _layers(self) -> list[Words]:
        """The command from each of its wrappers on, and last from its program on."""
        layers: list[Words] = []
        words = self.written
        while len(layers) < _MAX_LAYERS:
            start = next((at for at, word in enumerate(words) if not _ASSIGNMENT.match(word)), None)
            if start is None:
                break
            layers.append(words[start:])
            words = _wrapped(_named(words[start:]))
        return layers


def _named(words: Words) -> Words:
    return (words[0].rpartition("/")[2], *words[1:])


def _wrapped(words: Words) -> Words:
    """What a wrapper runs. Nothing for any other program."""
    if (name := words[0]) not in _WRAPPERS:
        return ()
    rest = _after_options(words[1:], _WRAPPERS[name])
    if name == "command" and "v" in "".join(words[1 : len(words) - len(rest)]).lower():  # it only looks the program up
        return ()
    rest = rest[name in _TAKE_A_WORD or (name == "rtk" and "".join(rest[:1]) in _RTK_WRAPPERS) :]
    if (name == "flock" and rest[:1] in (("-c",), ("--command",))) or (name == "watch" and len(rest) == 1):
        return "sh", "-c", rest[-1]
    return rest


def _after_options(words: Words, with_value: str) -> Words:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if re.fullmatch(with_value, words[at]) else 1
    return words[at:]


def _without_global_options(words: Words) -> Iterator[Words]:
    """`git -C web push` as `git push`. Only the program knows which options take a value, so both readings count."""
    first = 2 if words[1:2] == ("compose",) else 1
    reached = {first}
    for at, word in enumerate(words[:_MAX_GLOBAL_WORDS]):
        if at not in reached or word in _ONLY_ASKS:
            continue
        if word.startswith(("-", "+")):
            if word not in _WITH_VALUE:
                reached.add(at + 1)
            if not _WITHOUT_VALUE.match(" ".join(words[at : at + 2])):
                reached.add(at + 2)
        elif at > first and _SUBCOMMAND.fullmatch(word):
            yield words[:first] + words[at:]
