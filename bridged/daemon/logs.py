"""JSON lines in a rotated file. They hold counts, ids and paths, and never the text of a note, query or prompt."""

import logging
import logging.handlers
import sys
import traceback
from pathlib import Path

import structlog
from structlog.typing import EventDict, WrappedLogger

MAX_BYTES = 1 << 20
KEPT_FILES = 2


def _locate_exception(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    """Where it was raised, without its message, which may quote the text that was being handled."""
    if event.pop("exc_info", None) and (error := sys.exception()):
        frames = traceback.extract_tb(error.__traceback__)[-8:]
        event["error"] = getattr(error, "sqlite_errorname", None) or type(error).__name__
        event["at"] = [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames]
    return event


def configure(path: str, *, echo: bool) -> None:
    logger = logging.getLogger("bridged")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(logging.handlers.RotatingFileHandler(path, "a", MAX_BYTES, KEPT_FILES, "utf-8", delay=True))
    if echo:
        logger.addHandler(logging.StreamHandler())
    logging.getLogger().addHandler(logging.NullHandler())  # libraries' own messages go nowhere
    logging.raiseExceptions = False  # a full disk loses log lines, and nothing else
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            _locate_exception,
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.stdlib.BoundLogger,
        logger_factory=lambda *_: logger,
        cache_logger_on_first_use=True,
    )
