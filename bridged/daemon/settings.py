"""config.toml, followed while the daemon runs. Every request looks, so a new wall is up before the next reply."""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

from bridged.host import config
from bridged.host.atomic_file import save
from bridged.host.config import Config, ConfigError, InForce
from bridged.host.health import Health
from bridged.host.paths import Paths

_SAVING_SECONDS = 0.25  # an editor empties or removes the file for less than this while it saves
_GENERATING_SECONDS = 10  # and `generate > config.toml` leaves it empty for less than this


class Settings:
    def __init__(self, paths: Paths, health: Health) -> None:
        self._paths = paths
        self._health = health
        self._lock = threading.RLock()
        self._empty_until: float | None = None
        self._stamp = self._stamp_now()
        self.current = self._accept(config.in_force(paths))

    def accept_empty(self) -> None:
        """The user has asked for the index to be brought up to date, so an empty file is meant."""
        self._empty_until = 0

    def refresh(self, apply: Callable[[Config], None]) -> Config:
        """Reads the file again if it has changed. A broken one leaves the last good settings in force."""
        if self._stamp_now() != self._stamp:
            with self._lock:
                while (stamp := self._stamp_now()) != self._stamp:
                    if self._reload(stamp, apply):
                        self._stamp = stamp
        return self.current

    def _stamp_now(self) -> object:
        try:
            found = os.stat(self._paths.config)
        except OSError as error:
            return error.errno, os.path.lexists(self._paths.config), os.path.exists(self._paths.last_config)
        if found.st_size or self._empty_until is None:
            self._empty_until = None if found.st_size else time.monotonic() + _GENERATING_SECONDS
        return found.st_ctime_ns, found.st_size, found.st_ino, self._may_be_half_written

    @property
    def _may_be_half_written(self) -> bool:
        return time.monotonic() < (self._empty_until or 0)

    def _reload(self, stamp: object, apply: Callable[[Config], None]) -> bool:
        """False if the file turned out to be half saved."""
        try:
            found = config.in_force(self._paths)
        except ConfigError as error:
            self._health.report("config", error.message, "Correct it; until then the last good settings apply")
            return True
        if self.current.guards - found.config.guards:
            if self._may_be_half_written:
                return True
            time.sleep(_SAVING_SECONDS)
            if self._stamp_now() != stamp:
                return False
        if (settings := self._accept(found)) != self.current:
            self.current = settings
            apply(settings)
        return True

    def _accept(self, found: InForce) -> Config:
        if found.trouble:
            self._health.report("config", found.trouble, config.WHILE_OUT_OF_REACH)
            return found.config
        self._health.clear("config")
        copy = Path(self._paths.last_config)
        with contextlib.suppress(OSError):  # a full disk keeps the earlier copy
            if found.saved is None:
                copy.unlink(missing_ok=True)
            elif not copy.exists() or copy.read_bytes() != found.saved:
                save(copy, found.saved)
        return found.config
