"""Whether the user has agreed that transcripts are read.

A new installation is told so by the README and by `install`. One that was made before bridged read transcripts never
was, so it reads none until the user says that it may. The answer is a word in the state folder.
"""

import contextlib
import glob
import os
from pathlib import Path
from typing import Literal

from bridged.atomic_file import save
from bridged.config import Config
from bridged.paths import Paths

Answer = Literal["agreed", "unasked", "told"]
State = Literal["on", "off", "unasked"]

HOW_TO_AGREE = (
    "bridged can search your past conversations and learn from them, but reads none until you agree: "
    "run `bridgectl import --conversations`"
)
IS_READ = (
    "bridged reads the transcripts of your conversations with Claude Code, so that you can search them and it can "
    "learn from them. Its index of them has secrets masked, and stays on this machine"
)
HOW_TO_STOP = "`bridgectl install --no-conversations` turns that off, and erases the index"
IS_OFF = "Conversations are turned off: see `enabled` under [conversations] in config.toml"


class Consent:
    def __init__(self, paths: Paths) -> None:
        """Made before anything else is written to the state folder, since a used one means an earlier release."""
        self._path = Path(paths.consent)
        receipts = glob.glob("*install-receipt.json", root_dir=paths.state)
        self._default: Answer = (
            "unasked" if receipts or any(map(os.path.lexists, (paths.memory_db, paths.index_db))) else "agreed"
        )

    @property
    def answer(self) -> str:
        try:
            return self._path.read_text(errors="replace").strip()
        except OSError as error:
            return self._default if isinstance(error, FileNotFoundError) else "told"

    def state(self, config: Config) -> State:
        if (enabled := config.conversations.enabled) is not None:
            return "on" if enabled else "off"
        return "on" if self.answer == "agreed" else "unasked"

    def settle(self) -> None:
        with contextlib.suppress(OSError):  # on a full disk, the user is asked next time
            if not self._path.exists():
                self.record(self._default)

    def is_due_a_notice(self) -> bool:
        """True once."""
        with contextlib.suppress(OSError):
            if self.answer == "unasked":
                self.record("told")
                return True
        return False

    def record(self, answer: Answer) -> None:
        save(self._path, f"{answer}\n".encode())
