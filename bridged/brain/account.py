"""How this machine reaches the server, and what it is known by there. Both files are owner-only."""

import json
import os
import uuid
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from bridged.host.atomic_file import save
from bridged.host.paths import Paths
from bridged.wire.errors import BridgedError


def require_extra() -> None:
    if not find_spec("psycopg"):
        raise BridgedError(
            "the brain needs psycopg; run `uv tool install --with 'psycopg[binary]' .` in bridged's checkout, "
            "or `pipx inject bridged 'psycopg[binary]'`, then `bridgectl restart`",
            "missing_extra",
        )


def read_settings(paths: Paths) -> dict[str, str]:
    try:
        return dict(json.loads(Path(paths.brain_credentials).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise BridgedError(
            f"{paths.brain_credentials} can't be read; run `bridgectl brain connect URL` again"
        ) from None


def save_settings(paths: Paths, settings: Mapping[str, str]) -> None:
    save(Path(paths.brain_credentials), json.dumps(settings).encode())


def address(settings: Mapping[str, str]) -> str:
    """Without credentials."""
    host = settings.get("host") or settings.get("hostaddr") or settings.get("service", "")
    return f"{host}{':' * ('port' in settings)}{settings.get('port', '')}/{settings.get('dbname', '')}"


def machine_secret(paths: Paths) -> str:
    """It outlives a disconnect and brain.db, so that this machine's rows stay its own."""
    if not os.path.exists(paths.brain_machine):
        save(Path(paths.brain_machine), uuid.uuid4().hex.encode())
    return Path(paths.brain_machine).read_text().strip()
