"""What install keeps in the state folder so that uninstall can put things back, and how each skill stands by it."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec

from bridged.agents.agent import Footprint
from bridged.agents.settings import RECEIPT
from bridged.host.paths import Paths
from bridged.install import files
from bridged.install.files import SetupError


class Receipt(msgspec.Struct):
    made: set[str] = set()  # files and folders that were not there
    displaced: dict[str, Any] = {}  # other MCP servers whose name ours took
    skills: dict[str, str] = {}  # the checksum of each as we wrote it
    allow_tools: bool | None = None  # the user's answer, if they have given one
    rules: set[str] = set()  # the permission rules that were not there
    folder: str = ""  # the agent's own, which agents/settings.py reads
    policy: str = ""  # the checksum of our file of rules as we wrote it

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return msgspec.json.decode(files.read(path) or b"{}", type=cls)
        except msgspec.DecodeError as error:
            raise SetupError(f"{path} is damaged ({error})", "delete it, then run this again") from None

    def write(self, path: Path) -> None:
        files.write(path, msgspec.json.format(msgspec.json.encode(self, order="sorted")))


def receipt_path(paths: Paths, footprint: Footprint) -> Path:
    return Path(paths.state, f"{footprint.prefix}{RECEIPT}")


def backup_path(paths: Paths, footprint: Footprint, file: Path) -> Path:
    return Path(paths.state, f"{footprint.prefix}{file.name.lstrip('.')}.before-bridged")


@dataclass(frozen=True)
class SkillFile:
    name: str
    path: Path
    found: bytes | None
    text: bytes  # this version's
    is_edited: bool  # and therefore the user's


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def skill_sources() -> list[Path]:
    return sorted(Path(__file__).parent.glob("skills/*/SKILL.md"))


def skill_files(footprint: Footprint, receipt: Receipt) -> Iterator[SkillFile]:
    for source in skill_sources():
        name = source.parent.name
        path = footprint.skills / name / source.name
        found, text = files.read(path), source.read_bytes()
        is_ours = found is None or found == text or checksum(found) == receipt.skills.get(name)
        yield SkillFile(name, path, found, text, is_edited=not is_ours)
