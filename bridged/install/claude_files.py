"""Claude Code's JSON files: where they are, and how to edit one so that it still looks like its owner's."""

import codecs
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Self

from bridged.charsets import decode
from bridged.install import files
from bridged.install.files import SetupError
from bridged.paths import Paths

Json = dict[str, Any]


def settings_path(paths: Paths) -> Path:
    return Path(paths.claude, "settings.json")


def servers_paths(paths: Paths) -> list[Path]:
    """First the file that Claude Code reads, which is its earliest versions' if that exists; then the other."""
    legacy = Path(paths.claude, ".config.json")
    usual = Path(paths.claude if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home(), ".claude.json")
    return [legacy, usual] if legacy.exists() else [usual, legacy]


@dataclass(frozen=True)
class JsonFile:
    path: Path
    raw: bytes | None
    content: Json

    @classmethod
    def read(cls, path: Path) -> Self:
        raw = files.read(path)
        return cls(path, raw, _parse(path, raw or b""))

    def section(self, key: str) -> Json:
        found = self.content.get(key)
        if not isinstance(found, dict | None):
            raise SetupError(f'"{key}" in {self.path} must be an object, {{...}}; correct it')
        return found or {}

    def rewritten(self, content: Json) -> bytes | None:
        """With the file's own indentation, line ends and byte order mark."""
        if content == self.content:
            return self.raw
        raw = self.raw or b""
        indent = re.search(rb'\n([ \t]+)"', raw)
        text = json.dumps(content, ensure_ascii=False, indent=indent[1].decode() if indent else 2) + "\n"
        return styled_like(raw, text)


def styled_like(raw: bytes, text: str) -> bytes:
    mark = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
    # Half a surrogate pair has no UTF-8, and goes back to being the escape that it was read from.
    return mark + text.replace("\n", "\r\n" if b"\r\n" in raw else "\n").encode(errors="backslashreplace")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _parse(path: Path, raw: bytes) -> Json:
    try:
        raw.decode()  # a guessed encoding will do for reading, but would be written back as fact
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8, which Claude Code expects; save it as UTF-8") from None
    if not raw.removeprefix(codecs.BOM_UTF8).strip():
        return {}
    try:
        content = json.loads(decode(raw), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise SetupError(
            f"{path} is not valid JSON ({error}); correct it, remembering that JSON has no comments or trailing commas"
        ) from None
    if not isinstance(content, dict):
        raise SetupError(f"{path} must hold one JSON object, {{...}}; correct it")
    return content
