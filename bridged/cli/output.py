"""How bridgectl prints. Results go to stdout and messages to stderr; colour is dropped in a pipe.

A note's text is data: `plain` removes whatever a terminal would act on, and every line goes through it.
"""

import os
import sys
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import click

_CONTROLS = [*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_REPLACED = dict.fromkeys(_CONTROLS, "\ufffd")
_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))
_MAX_WIDTH = 110
_OF_A_MEMORY = {
    "quoted": "quoted",
    "pointed": "pointed to",
    "followed": "followed",
    "held": "held a command",
    "changed": "command changed",
    "overridden": "run anyway",
}


def plain(text: object) -> str:
    """Of the same length, so that highlights stay in place."""
    return str(text).translate(_REPLACED)


def paint(text: object, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    if os.environ.get("NO_COLOR") or not (colour or bold or dim):
        return plain(text)
    return click.style(plain(text), fg=colour, bold=bold or None, dim=dim or None)


def dim(text: object) -> str:
    return paint(text, dim=True)


def say(line: str = "") -> None:
    """For a line whose variable parts have been through `plain` or `paint`."""
    click.echo(line)


def tell(message: str) -> None:
    click.echo(plain(message), err=True)


def print_json(result: Any) -> None:
    import json

    click.echo(json.dumps(result, ensure_ascii=False).translate({code: f"\\u{code:04x}" for code in _CONTROLS}))


def rows(pairs: Iterable[tuple[str, str]]) -> None:
    for label, value in pairs:
        say(f"  {dim(label.ljust(12))} {value}")


def cue_rows(cues: dict[str, list[str]]) -> dict[str, str]:
    labels = {"avoid_commands": "avoid", "avoid_code": "avoid code", "written_in": "written in"}
    return {labels.get(key, key): ", ".join(f'"{cue}"' for cue in items) for key, items in cues.items()}


def count(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def age(stamp: str) -> str:
    seconds = time.time() - datetime.fromisoformat(stamp).timestamp()
    for unit, length in _UNITS:
        if abs(seconds) >= length:
            span = count(round(abs(seconds) / length), unit)
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now" if seconds > -2 else f"in {-seconds:.0f} s"


def short_path(path: str) -> str:
    """With `~` for a reader; whole in a pipe, for a program."""
    home = os.path.expanduser("~")
    return plain("~" + path[len(home) :] if sys.stdout.isatty() and path.startswith(home + "/") else path)


def highlighted(text: str, spans: Sequence[Sequence[int]], indent: str) -> str:
    """Wrapped to the terminal, with the spans in colour. In a pipe it stays one line."""
    pieces, at = [], 0
    for start, end in spans:
        pieces += [plain(text[at:start]), paint(text[start:end], "yellow", bold=True)]
        at = end
    words = "".join([*pieces, plain(text[at:])]).split(" ")
    room = sys.maxsize
    if sys.stdout.isatty():
        import shutil

        room = min(shutil.get_terminal_size().columns, _MAX_WIDTH) - len(indent)
    lines: list[list[str]] = [[]]
    used = 0
    for word in words:
        size = len(click.unstyle(word)) + 1
        if used and used + size > room:
            lines.append([])
            used = 0
        lines[-1].append(word)
        used += size
    return "\n".join(indent + " ".join(line) for line in lines)


def usage_in_words(counts: dict[str, int]) -> str:
    return ", ".join(f"{label} {counts[name]:,}" for name, label in _OF_A_MEMORY.items() if counts.get(name))
