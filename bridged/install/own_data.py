"""Looks into bridged's own data from outside the daemon, and deletes it.

A BRIDGED_HOME may be a folder with other things in it, so we go by exact names.
"""

import contextlib
import os
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bridged.agents.known import known_agents
from bridged.host import config, service
from bridged.host.atomic_file import DRAFT_PREFIX
from bridged.host.paths import Paths
from bridged.install import plugin
from bridged.install.files import SetupError
from bridged.install.receipt import backup_path, receipt_path
from bridged.store import backup_files
from bridged.wire.errors import BridgedError

_SQLITE_ENDS = ("", "-wal", "-shm", "-journal")
_VARYING_NAMES = re.compile(
    rf"{re.escape(DRAFT_PREFIX)}\w+|bridged\.log\.\d|thesaurus-\d+-.+-[0-9a-f]{{16}}\.npz"
    r"|memory\.db\.damaged-\d{8}-\d{6}(-wal|-shm|\.json)?"
    rf"|{plugin.MARKS}|[0-9a-f]{{8}}\.mcp"
    r"|[a-z]+-[0-9a-f]{8}-(install-receipt\.json|\w+\.(json|toml)\.before-bridged)"  # of any folder of an agent
)


def query(paths: Paths, database: str, sql: str) -> list[Any]:
    # Even a read-only connection leaves -wal and -shm files behind, unless it is told that nothing can change.
    at_rest = service.running_pid(paths) is None and not os.path.exists(f"{database}-wal")
    address = Path(database).as_uri() + ("?immutable=1" if at_rest else "?mode=ro")
    with contextlib.closing(sqlite3.connect(address, uri=True)) as connection:
        return connection.execute(sql).fetchall()


def stored_memories(paths: Paths) -> int | None:
    """How many patterns, episodes and skills there are, archived ones included; None if that can't be told."""
    if not os.path.exists(paths.memory_db):
        return 0
    try:
        if not query(paths, paths.memory_db, "SELECT 1 FROM sqlite_master WHERE name = 'memories'"):
            return 0
        return int(query(paths, paths.memory_db, "SELECT count(*) FROM memories")[0][0])
    except sqlite3.Error:
        return None


def has_been_used(paths: Paths) -> bool:
    """If not, a BRIDGED_HOME names the wrong folder, and a `memory.db` or `config.toml` in it is someone else's."""
    signs = (paths.lock, paths.log, *map(str, _kept_for_uninstall(paths)))
    return not paths.chosen_home or any(map(os.path.exists, signs))


def _kept_for_uninstall(paths: Paths) -> Iterator[Path]:
    for footprint in (agent.footprint() for agent in known_agents(paths).values()):
        yield from (backup_path(paths, footprint, file) for file in (footprint.hooks, *footprint.servers))
        yield receipt_path(paths, footprint)


def own_files(paths: Paths) -> list[Path]:
    """Those that exist."""
    state = Path(paths.state)
    backups = (*filter(backup_files.is_ours, backup_files.existing(paths.backups)), Path(paths.backups, "draft"))
    databases = (paths.memory_db, paths.index_db, paths.brain_db, paths.usage_db, f"{paths.conversations}.db", *backups)
    names: list[str | Path] = [f"{database}{end}" for database in databases for end in _SQLITE_ENDS]
    names += [paths.graph, f"{paths.graph}.tmp", paths.recalls, paths.brain_credentials, paths.brain_machine]
    names += [f"{paths.recalls}.new", paths.log, paths.stderr, paths.index_seal, paths.last_config]
    names += [f"{paths.conversations}.closed", paths.consent, paths.pause_growth, paths.pause_key]
    names += [] if paths.chosen_home else [state / "pauses.json"]  # where version 0.2.0 had its copy
    names += [paths.earlier_stderr, paths.launchd_log, paths.mcp_lock, paths.mcp_log, paths.mcp_replies]
    names += sorted(Path(paths.reply_ends).glob("unwanted-*"))
    names += sorted(path for path in state.glob("*") if _VARYING_NAMES.fullmatch(path.name))
    names += sorted(path for path in Path(paths.missed_events).glob("*") if path.name.isdecimal())
    names += [*_kept_for_uninstall(paths), service.start_mark(paths), paths.socket, paths.lock]
    if _owns_config(paths):
        names.append(paths.config)
    return [Path(name) for name in dict.fromkeys(names) if os.path.lexists(name) and not os.path.isdir(name)]


def _owns_config(paths: Paths) -> bool:
    if not paths.chosen_home:  # then all state folders share one config
        return all(other == Path(paths.state) for other in Path(paths.state).parent.glob("*/"))
    try:
        config.load(paths.config)
    except BridgedError:  # many programs have a config.toml
        return False
    return True


def delete(paths: Paths) -> None:
    for path in own_files(paths):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise SetupError(f"{path} can't be deleted ({error.strerror})", "delete it yourself") from None
    for folder in (paths.backups, paths.missed_events, paths.reply_ends):
        with contextlib.suppress(OSError):  # something else is in it
            os.rmdir(folder)
    with contextlib.suppress(OSError):
        if not paths.chosen_home and os.path.islink(paths.state):
            os.rmdir(os.path.realpath(paths.state))
            os.unlink(paths.state)
        else:
            os.rmdir(paths.state)
    for folder in () if paths.chosen_home else map(os.path.dirname, (paths.state, paths.config)):
        with contextlib.suppress(OSError):  # another state folder shares it
            os.rmdir(folder)
