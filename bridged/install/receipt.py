"""What install keeps in the state folder so that uninstall can put things back."""

from pathlib import Path
from typing import Any, Self

import msgspec

from bridged.install import files
from bridged.install.files import SetupError
from bridged.paths import Paths


class Receipt(msgspec.Struct):
    made: set[str] = set()  # files and folders that were not there
    displaced: dict[str, Any] = {}  # other MCP servers whose name ours took
    skills: dict[str, str] = {}  # the checksum of each as we wrote it

    @classmethod
    def read(cls, paths: Paths) -> Self:
        try:
            return msgspec.json.decode(files.read(receipt_path(paths)) or b"{}", type=cls)
        except msgspec.DecodeError as error:
            raise SetupError(f"{receipt_path(paths)} is damaged ({error}); delete it, then run this again") from None

    def write(self, paths: Paths) -> None:
        files.write(receipt_path(paths), msgspec.json.format(msgspec.json.encode(self, order="sorted")))


def receipt_path(paths: Paths) -> Path:
    return Path(paths.state, "install-receipt.json")


def backup_path(paths: Paths, file: Path) -> Path:
    return Path(paths.state, f"{file.name.lstrip('.')}.before-bridged")
