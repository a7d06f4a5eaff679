"""Our skills, and how each stands in an agent's folder of skills."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bridged.agents.agent import Footprint
from bridged.install import files
from bridged.install.receipt import Receipt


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
