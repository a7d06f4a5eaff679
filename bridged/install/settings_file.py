"""A JSON or TOML file of settings, and how to edit it so that it still looks like its owner's."""

import codecs
import contextlib
import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Self

import tomlkit
from tomlkit.exceptions import TOMLKitError

from bridged.agents.agent import Footprint
from bridged.agents.settings import blanked, comments_in
from bridged.host.charsets import decode
from bridged.install import files, json_edits
from bridged.install.files import FileChange, SetupError

Json = dict[str, Any]
_TOML_STRING_OR_COMMENT = re.compile(r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'|(#[^\r\n]*)""")


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    raw: bytes | None
    content: Json
    allows_comments: bool = False  # as JSON

    @classmethod
    def read(cls, path: Path, footprint: Footprint | None = None) -> Self:
        return cls.parse(path, files.read(path), footprint)

    @classmethod
    def parse(cls, path: Path, raw: bytes | None, footprint: Footprint | None = None) -> Self:
        if ".toml" in path.suffixes:
            return cls(path, raw, _parse_toml(path, raw or b""))
        allows_comments = bool(footprint and footprint.has_comments)
        return cls(path, raw, _parse_json(path, raw or b"", allows_comments), allows_comments)

    @property
    def comments(self) -> list[str]:
        if ".toml" in self.path.suffixes:
            return list(filter(None, _TOML_STRING_OR_COMMENT.findall(decode(self.raw or b""))))
        return comments_in(decode(self.raw or b"")) if self.allows_comments else []

    def section(self, key: str) -> Json:
        found = self.content.get(key)
        if not isinstance(found, dict | None):
            raise SetupError(f'"{key}" in {self.path} must be an object, {{...}}', "correct it")
        return found or {}

    def rewritten(self, content: Json) -> bytes | None:
        """With the file's own comments, indentation, line ends and byte order mark."""
        if content == self.content:
            return self.raw
        raw = self.raw or b""
        indent = found[1].decode() if (found := re.search(rb'\n([ \t]+)"', raw)) else "  "
        if self.path.suffix == ".toml":
            text = _edited_toml(self.path, decode(raw), content)
        elif self.allows_comments:
            text = json_edits.edited(decode(raw), content, indent)
        else:
            text = json.dumps(content, ensure_ascii=False, indent=indent) + "\n"
        mark = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
        # Half a surrogate pair has no UTF-8, and goes back to being the escape that it was read from.
        return mark + text.replace("\n", "\r\n" if b"\r\n" in raw else "\n").encode(errors="backslashreplace")


def config_change(file: SettingsFile, section: str, key: str, value: object) -> FileChange:
    """Sets one key in config.toml, once it is applied."""
    after = file.rewritten(file.content | {section: file.section(section) | {key: value}})
    return FileChange("config", file.path, file.raw, after, f"[{section}] {key} = {tomlkit.item(value).as_string()}")


def config_removal(file: SettingsFile, section: str, key: str) -> FileChange:
    rest = {name: value for name, value in file.section(section).items() if name != key}
    return FileChange(
        "config", file.path, file.raw, file.rewritten(file.content | {section: rest}), f"[{section}] no {key}"
    )


def _edited_toml(path: Path, text: str, content: Json) -> str:
    def update(table: Any, wanted: Json) -> None:
        for key in table.keys() - wanted.keys():
            del table[key]
        for key, value in wanted.items():
            if isinstance(value, dict) and isinstance(table.get(key), dict):
                update(table[key], value)
            elif table.get(key) != value:
                table[key] = value

    with contextlib.suppress(ValueError, TOMLKitError):
        update(document := tomlkit.parse(text), content)
        if tomllib.loads(edited := document.as_string()) == content:  # TOML has many ways to write one table
            return edited
    raise SetupError(f"{path} is laid out in a way that bridged can't edit", "make the change yourself")


def _parse_toml(path: Path, raw: bytes) -> Json:
    try:
        return tomllib.loads(decode(raw))
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path} is not valid TOML ({error})", "correct it") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _parse_json(path: Path, raw: bytes, allows_comments: bool) -> Json:
    try:
        raw.decode()  # a guessed encoding will do for reading, but would be written back as fact
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8, as JSON must be", "save it as UTF-8") from None
    if not (text := blanked(decode(raw)) if allows_comments else decode(raw)).strip():
        return {}
    try:
        content = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        lacks = "trailing commas" if allows_comments else "comments or trailing commas"
        raise SetupError(
            f"{path} is not valid JSON ({error})", f"correct it, remembering that JSON has no {lacks}"
        ) from None
    if not isinstance(content, dict):
        raise SetupError(f"{path} must hold one JSON object, {{...}}", "correct it")
    return content
