"""Sets `[recall] scope` in config.toml, leaving the rest of the user's text as it is."""

import contextlib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from bridged.charsets import decode
from bridged.install import files
from bridged.install.claude_files import styled_like
from bridged.install.files import Change, SetupError


def chosen(path: Path) -> str | None:
    """In a config that is known to load."""
    scope: str | None = tomllib.loads(decode(files.read(path) or b"")).get("recall", {}).get("scope")
    return scope


def _attempts(text: str, scope: str) -> Iterator[str]:
    """TOML has many ways to write one table. Each is tried, and the parser says which one came out right."""
    setting = f'scope = "{scope}"'
    for found in re.finditer(r"""scope["']?[ \t]*=[ \t]*("\w*"|'\w*')""", text):
        yield f'{text[: found.start(1)]}"{scope}"{text[found.end(1) :]}'
    for found in re.finditer(r"""(?m)^[ \t]*\[[ \t]*["']?recall["']?[ \t]*\].*$""", text):
        yield f"{text[: found.end()]}\n{setting}{text[found.end() :]}"
    for found in re.finditer(r"recall[ \t]*=[ \t]*\{", text):
        yield from (f"{text[: found.end()]} {setting}{comma}{text[found.end() :]}" for comma in ", ")
    yield (text.rstrip("\n") + "\n\n" if text.strip() else "") + f"[recall]\n{setting}\n"
    yield f"recall.{setting}\n{text}"


def change(path: Path, scope: str) -> Change:
    before = files.read(path)
    text = decode(before or b"")
    settings = tomllib.loads(text)
    wanted = settings | {"recall": settings.get("recall", {}) | {"scope": scope}}
    what = f'[recall] scope = "{scope}"'
    if wanted == settings:
        return Change("config", path, before, before, what)
    for attempt in _attempts(text, scope):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(attempt) == wanted:
                return Change("config", path, before, styled_like(before or b"", attempt), what)
    raise SetupError(f"{path} is laid out in a way that install can't edit; set {what} yourself, and drop --recall")
