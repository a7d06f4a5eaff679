"""Gets the configured model ready: finds it, downloads it if need be, and tries again later if that fails."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import structlog

from bridged.embedding import model_files
from bridged.embedding.model import Embedder
from bridged.embedding.model_files import ModelError
from bridged.host.background import Worker
from bridged.host.config import Model
from bridged.host.health import Health
from bridged.wire.records import Download

log = structlog.get_logger()

_FIRST_RETRY_SECONDS = 30
_LAST_RETRY_SECONDS = 3600


class ModelLoader:
    def __init__(self, settings: Model, state: Path, health: Health, on_loaded: Callable[[Embedder], None]) -> None:
        self.settings = settings
        self.embedder: Embedder | None = None
        self.state: Literal["loading", "downloading", "ready", "failed"] = "loading"
        self.download: Download | None = None
        self._state = state
        self._health = health
        self._on_loaded = on_loaded
        self._worker = Worker[None](0, at_start=True)
        self._changed = self._worker.changed
        self._patience: float | None = None  # until the next try
        self._child: subprocess.Popen[str] | None = None

    def use(self, settings: Model) -> None:
        if settings != self.settings:
            self.settings = settings
            self._ask()
            self._end_download()

    def retry(self) -> None:
        if self.state == "failed":
            self._ask()

    def wait_while_loading(self, seconds: float) -> None:
        """A model on disk loads in a moment, and is worth waiting for. A download is not."""
        if self.state == "loading":
            with self._changed:
                self._changed.wait_for(lambda: self.state != "loading", seconds)

    def rest(self) -> None:
        if self.embedder:
            self.embedder.rest()

    def stop(self) -> None:
        self._worker.stop()
        self._end_download()

    def run(self) -> None:
        self._worker.run(lambda _: self._turn(), poll=lambda: self._patience)

    def _turn(self) -> None:
        settings = self.settings
        try:
            embedder = self._load(settings)
            self._on_loaded(embedder)
        except Exception as error:
            self._fail(settings, error)
            self._patience = min(2 * (self._patience or 0), _LAST_RETRY_SECONDS) or _FIRST_RETRY_SECONDS
        else:
            self.embedder, self._patience = embedder, None
            self._health.clear("model")
            self._set("ready")
            log.info("model ready", model=settings.name)

    def _ask(self) -> None:
        with self._changed:
            self.state = "loading"
            self._worker.wake()

    def _set(self, state: Literal["downloading", "ready", "failed"]) -> None:
        with self._changed:
            if not self._worker.reasons:
                self.state = state
                self._changed.notify_all()

    def _load(self, settings: Model) -> Embedder:
        try:
            return Embedder(settings, model_files.find(settings), self._state)
        except ModelError as error:
            if model_files.is_folder(settings):
                raise
            log.info("downloading the model", reason=str(error))
            if failure := self._download(settings):
                raise ModelError(f"{error}, and the download failed ({failure})") from None
        return Embedder(settings, model_files.find(settings), self._state)

    def _download(self, settings: Model) -> str | None:
        """Returns why it failed, if it did."""
        offline = "HF_HUB_OFFLINE" if os.environ.get("HF_HUB_OFFLINE") else "TRANSFORMERS_OFFLINE"
        if os.environ.get(offline, "").upper() in ("1", "ON", "YES", "TRUE"):
            return f"{offline} is set"
        self._set("downloading")
        failure = "it was interrupted"
        command = model_files.download_command(settings)
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
            self._child = child
            if self._worker.is_stopping:
                child.kill()
            for line in child.stdout or ():
                report = json.loads(line) if line.startswith("{") else {}
                if "error" in report:
                    failure = " ".join(report["error"].split())[:200]
                elif report:
                    self.download = Download(**report)
        self._child = self.download = None
        return failure if child.returncode else None

    def _end_download(self) -> None:
        if child := self._child:
            child.kill()

    def _fail(self, settings: Model, error: Exception) -> None:
        if model_files.is_folder(settings):
            fix = "Put the model's files there, or correct [model] in config.toml; then run `bridgectl import`"
        else:
            fix = "Make sure that huggingface.co can be reached (HF_HUB_OFFLINE unset), then run `bridgectl import`"
        meanwhile = f"Still using {self.embedder.settings.name}" if self.embedder else "Search uses keywords alone"
        self._health.report("model", f"The model {settings.name} is not available: {error}. {meanwhile}", fix)
        self._set("failed")
