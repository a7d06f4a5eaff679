"""config.toml, followed while the daemon runs."""

import os
from collections.abc import Callable

from bridged import config
from bridged.config import Config, ConfigError
from bridged.health import Health


class Settings:
    def __init__(self, path: str, first: Config, health: Health, on_change: Callable[[], None]) -> None:
        self.current = first
        self._path = path
        self._health = health
        self._on_change = on_change
        self._stamp: object = object()

    def refresh(self) -> Config:
        """Reads the file again if it has changed. A broken one leaves the last good settings in force."""
        try:
            found = os.stat(self._path)
            stamp: object = (found.st_ctime_ns, found.st_size, found.st_ino)
        except OSError:
            stamp = None
        if stamp != self._stamp:
            self._stamp = stamp
            try:
                settings = config.load(self._path)
            except ConfigError as error:
                self._health.report("config", error.message, "Correct it; until then the last good settings apply")
            else:
                self._health.clear("config")
                if settings != self.current:
                    self.current = settings
                    self._on_change()
        return self.current
