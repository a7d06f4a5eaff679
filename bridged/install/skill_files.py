"""The skills that tell Claude Code how to use bridged. One that the user has edited is theirs."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from bridged.install.receipt import Receipt
from bridged.paths import Paths


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def shipped(paths: Paths) -> Iterator[tuple[Path, bytes]]:
    """Where each one goes, and its text."""
    for source in sorted(Path(__file__).parent.glob("skills/*/SKILL.md")):
        yield Path(paths.claude, "skills", source.parent.name, source.name), source.read_bytes()


def is_edited(path: Path, found: bytes | None, text: bytes, receipt: Receipt) -> bool:
    return found is not None and found != text and checksum(found) != receipt.skills.get(path.parent.name)
