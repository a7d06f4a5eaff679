"""Finds, among a conversation's steps, a command that failed and the different one that then did its job.

A wrong guess costs more than a missed one, so a failure teaches nothing unless a rule here says that it does.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from bridged.agents.step import Step
from bridged.text import error_signs as signs
from bridged.text.command_words import Line
from bridged.text.hazards import is_hazardous
from bridged.text.shell import ASSIGNMENT

# These were set on the labelled transcripts of benchmarks/fixes.py.
_MAX_LATER = 10  # commands that are looked at after a failure
_MAX_SECONDS = 1800
_KEPT = 0.6  # the share of a failed command's words that another must have to be doing its job
_MAX_CHANGED = 8  # words; more is a new command, and not a mended one
_MAX_PREPARATIONS = 2
_MAX_CHARACTERS = 400

_PREPARES = re.compile(
    r"(?<![\w./])(?<!\s-)(?<!--)(?:install|ci|sync|i|add|generate|codegen|migrate|upgrade|build|rebuild|up|start|login|init|setup"
    r"|bootstrap|tidy|download|vendor|fetch|activate|use|trust|enable|mkdir|createdb|export|source|chmod|seed"
    r"|prepare|restart|compile)(?![\w./])"
    r"|^cp \S+\.(?:example|sample|template)\b"
)
_ASKS = re.compile(
    r"(?<!\S)(?:--help|-h|help|--version|--dry-run|--collect-only|--list|list|show|info|view|why|status)(?!\S)"
)
_BUILD_OPTION = re.compile(r"--?(?:tags|features|all-features|std)\b")
_SELECTS = re.compile(  # some of the tests, or of the rules
    r"(?:-[kmt]|-run|-short|--(?:filter|grep|test\w+Pattern|lf|only|select))(?:=|$)|.*\b(?:unit|fast|quick|smoke)$"
)
_ONLY_REPORTS = re.compile(r"-[vqsx]+|--|--(?:verbose|quiet|silent|debug|tb|reporter|color|no-color)\b.*")
_JOBS = {"test": "test|pytest|jest|vitest|rspec|unittest", "lint": "lint|eslint|clippy", "install": "install|add|sync"}


@dataclass(frozen=True)
class Fix:
    error: str  # one line
    failed: str
    commands: tuple[str, ...]  # the last did the job, and any before it prepared for that
    change: str  # equal for the same fix on other operands
    failure: Step  # the command that failed
    success: Step


@dataclass(frozen=True)
class _Attempt:
    step: Step
    line: Line
    error: str | None  # None if it ended well
    began: int  # these two count steps
    ended: int
    edits: int  # before it began


def fixes_in(steps: Iterable[Step]) -> Iterator[Fix]:
    """It holds only a few commands at a time, however long the conversation."""
    windows: dict[bool, deque[_Attempt]] = {False: deque(), True: deque()}  # old clients write subagents inline
    for attempt in _attempts(steps):
        (window := windows[attempt.step.is_subagent]).append(attempt)
        if len(window) > _MAX_LATER and (fix := _fix_of(window.popleft(), window)):
            yield fix
    for window in windows.values():
        while window:
            if fix := _fix_of(window.popleft(), window):
                yield fix


def _attempts(steps: Iterable[Step]) -> Iterator[_Attempt]:
    """A call that was refused never ran, and so is no attempt."""
    running: dict[str, tuple[Step, int, int]] = {}
    edits = 0
    for at, step in enumerate(steps):
        edits += step.kind == "edit"
        if step.kind == "command":
            running[step.call] = step, at, edits
        elif step.kind in ("result", "error") and (call := running.pop(step.call, None)):
            error = step.text if step.kind == "error" else None
            yield _Attempt(call[0], Line(call[0].text), error, call[1], at, call[2])


def _fix_of(failed: _Attempt, later: Iterable[_Attempt]) -> Fix | None:
    if not (failed.error and (error := signs.telling_line(failed.error)) and failed.line.words):
        return None
    is_misspoken = signs.is_of_the_call(error)
    if signs.may_pass(error) or (failed.line.only_looks and not is_misspoken):
        return None
    between: list[_Attempt] = []
    for attempt in islice(later, _MAX_LATER):
        if attempt.step.time - failed.step.time > _MAX_SECONDS:
            return None
        if attempt.began < failed.ended:  # it was sent before the failure was known
            continue
        if attempt.error is None and _does_the_job(failed.line, attempt.line, error):
            return _judged(failed, error, between, attempt)
        between.append(attempt)
    return None


def _judged(failed: _Attempt, error: str, between: Sequence[_Attempt], worked: _Attempt) -> Fix | None:
    before, after = failed.line, worked.line
    done = [each.line for each in between if each.error is None and not each.line.only_looks]
    is_edited = worked.edits > failed.edits or any(line.edits for line in done)
    if is_edited and not signs.is_of_the_call(error):
        return None
    if any(is_hazardous(line.meant) for line in done):  # that may be what really mended it
        return None
    added, removed = _missing(after, before), _missing(before, after)
    has_moved = failed.step.cwd != worked.step.cwd or before.folders != after.folders
    prepared = [line for line in done if _prepares(line, failed.error or "")]
    if added or removed or (signs.is_of_the_shell(error) and before.shown != after.shown):
        is_as_it_was = not (removed or signs.is_of_the_shell(error) or any(map(ASSIGNMENT.match, added)))
        is_slip = (
            has_moved and set(after.programs) <= set(before.programs) and (is_as_it_was or signs.is_of_a_path(error))
        )
        if is_slip or not _is_a_mending(failed, error, after, added, removed, is_edited=is_edited):
            return None
        prepared = [line for line in prepared if not _does_the_job(before, line, error)]
        change = _change(added, removed)
    elif prepared and not (is_edited or has_moved):
        change = " ".join(word for line in prepared for word in line.words)
    else:
        return None
    lines = [*prepared, after]
    if len(prepared) > _MAX_PREPARATIONS or before.carries_a_script or not all(map(_may_be_suggested, lines)):
        return None
    shown = tuple(dict.fromkeys(line.shown for line in lines))
    return Fix(error, before.shown[:_MAX_CHARACTERS], shown, change, failed.step, worked.step)


def _does_the_job(failed: Line, other: Line, error: str) -> bool:
    if not other.words or (other.only_looks and not failed.only_looks) or _asks(other) > _asks(failed):
        return False
    preparing = [bool(_PREPARES.search(" ".join(part))) for part in other.work]
    if preparing and all(preparing) and not _PREPARES.search(failed.shown):
        return False  # `pip install pytest` has every word of `pytest`
    if _does_less(failed, other, error):
        return False
    wanted, had = _pieces(failed), _pieces(other)
    if _subcommand(failed) and _subcommand(other) and failed.programs[0] == other.programs[0]:
        is_replaced = signs.is_of_the_call(error) and _subcommand(failed) in error
        if _subcommand(failed) not in had and not is_replaced:
            return False
    if max(len(wanted & had) / (len(wanted) or 1), 1 - len(_missing(failed, other)) / len(failed.words)) >= _KEPT:
        return True
    if len(failed.words) > 1 and failed.words[1:] == other.words[1 - len(failed.words) :]:
        return True  # the same arguments for another program
    is_same_kind = bool(_jobs(failed) & _jobs(other))
    if is_same_kind and failed.words[-1] == other.words[-1] and failed.programs != other.programs:
        return True
    is_named = " ".join(other.words[:2]) in error and other.programs != failed.programs
    return is_named or (signs.is_of_the_call(error) and is_same_kind)


def _does_less(failed: Line, other: Line, error: str) -> bool:
    """It has left out a program that the shell never got to run, or most of the options, though none was at fault."""
    if signs.is_of_the_shell(error):
        programs = Line(failed.shown.partition("||")[0]).programs
        return any(program.isalnum() and program not in other.words for program in programs)
    if signs.is_of_the_call(error) or failed.programs[:1] != other.programs[:1]:
        return False
    options = {word for word in failed.words if _is_an_option(word) and word.lstrip("-") not in error.split()}
    return 2 * len({word for word in options if word in other.words or word in error}) < len(options)


def _is_an_option(word: str) -> bool:
    return word.startswith("-") and not _ONLY_REPORTS.fullmatch(word)


def _is_a_mending(
    failed: _Attempt, error: str, after: Line, added: list[str], removed: list[str], *, is_edited: bool
) -> bool:
    """And not the same command on something else, or on less."""
    before, is_misspoken = failed.line, signs.is_of_the_call(error)
    if signs.is_of_the_shell(error):
        return len(added) <= _MAX_CHANGED
    if is_edited and not (is_misspoken and any(word.strip("-") in error for word in (*removed, *before.programs))):
        return False
    if len(added) > _MAX_CHANGED or (before.work == after.work and not is_misspoken):
        return False
    arguments = after.words[max((at for at, word in enumerate(after.words) if _jobs(Line(word))), default=0) :]
    if _jobs(before) and any(_SELECTS.match(word) for word in added if word in arguments):
        return False
    is_narrowed = (
        "test" in _jobs(before) and not removed and any(_is_a_file(word) for word in arguments if word in added)
    )
    if not is_misspoken and (is_narrowed or any(map(str.isdigit, set(removed) - _values(before)))):
        return False
    telling = [word for word in added if not _ONLY_REPORTS.fullmatch(word)]
    is_run_otherwise = any(word in after.programs or ASSIGNMENT.match(word) for word in telling)
    if signs.is_of_the_code(failed.error or "") and not is_misspoken:
        is_built_otherwise = not removed and any(map(_BUILD_OPTION.match, telling))
        return is_built_otherwise or (is_run_otherwise and _programs_kept(before, after))
    if is_run_otherwise or is_misspoken:
        return True
    if signs.is_of_a_path(error):  # a wrong guess at a file's name
        return False
    if any(new.startswith(old) and not new[len(old) :][:1].isalnum() for old in removed for new in telling):
        return True  # a variant, such as psycopg2-binary or build:local
    has_a_new_value = not _values(after).isdisjoint(telling)
    return has_a_new_value or any(map(_is_an_option, (*telling, *removed)))


def _values(line: Line) -> set[str]:
    return {value for option, value in pairwise(line.words) if option.startswith("--")}


def _is_a_file(word: str) -> bool:
    return not word.startswith("-") and "/" in word


def _programs_kept(before: Line, after: Line) -> bool:
    """Only what comes before the command is new: a variable, a runner or an environment."""
    return [_placed(word) for word in after.words[-len(before.words) :]] == list(map(_placed, before.words))


def _prepares(line: Line, error: str) -> bool:
    is_advised = len(line.words) > 1 and " ".join(line.words) in error
    is_staging = line.words[:2] == ["git", "add"]
    return is_advised or (bool(_PREPARES.search(" ".join(line.words))) and not (_asks(line) or is_staging))


def _may_be_suggested(line: Line) -> bool:
    is_whole = len(line.shown) <= _MAX_CHARACTERS and not line.carries_a_script
    return is_whole and not is_hazardous(line.meant)


def _missing(line: Line, other: Line) -> list[str]:
    """The words that the other lacks. A file is the same one by whatever path it is reached."""
    there = set(map(_placed, other.words))
    return [
        word
        for word in line.words
        if _placed(word) not in there or (word in line.programs and word not in other.words and _is_found(word, other))
    ]


def _is_found(program: str, other: Line) -> bool:
    """Whether one of the two was looked for on PATH, and the other named by its path."""
    return any(_placed(each) == _placed(program) and ("/" in each) != ("/" in program) for each in other.programs)


def _placed(word: str) -> str:
    bare = word.strip("'\"")
    return bare if ASSIGNMENT.match(bare) or " " in bare else bare.rstrip("/").rpartition("/")[2]


def _change(added: list[str], removed: list[str]) -> str:
    """Operands differ from one occasion to the next, so they count only where nothing else changed."""
    operand = re.compile(r"[^=]*[/.'\"\d]")
    lasting = [word for word in added if not (operand.match(word) or _ONLY_REPORTS.fullmatch(word))]
    dropped = [f"without {word}" for word in removed if word.startswith("-")]
    return " ".join(lasting or dropped or added[:1]) or "quoting"


def _pieces(line: Line) -> set[str]:
    return {piece.rstrip("0123456789") for word in line.words for piece in re.findall(r"[^\W_]+", _stem(word))} - {""}


def _stem(word: str) -> str:
    return _placed(word) if word.startswith(("/", "~", ".")) else word


def _subcommand(line: Line) -> str:
    return line.words[1] if line.programs[:1] == line.words[:1] and "".join(line.words[1:2]).isalpha() else ""


def _asks(line: Line) -> bool:
    return bool(_ASKS.search(line.shown))


def _jobs(line: Line) -> set[str]:
    return {job for job, names in _JOBS.items() if any(re.fullmatch(names, _placed(word)) for word in line.words)}
