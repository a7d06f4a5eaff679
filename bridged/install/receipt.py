"""What install keeps in the state folder so that uninstall can put things back."""

from pathlib import Path
from typing import Any, Self

import msgspec

from bridged.agents.agent import Footprint
from bridged.agents.homes import RECEIPT
from bridged.host.paths import Paths
from bridged.install import files
from bridged.install.files import SetupError


class Receipt(msgspec.Struct):
    made: set[str] = set()  # files and folders that were not there
    displaced: dict[str, Any] = {}  # other MCP servers whose name ours took
    skills: dict[str, str] = {}  # the checksum of each as we wrote it
    allow_tools: bool | None = None  # the user's answer, if they have given one
    rules: set[str] = set()  # the permission rules that were not there
    folder: str = ""  # the agent's own, which agents/homes.py reads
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
