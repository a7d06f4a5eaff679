"""Deletes bridged's own data. A BRIDGED_HOME may be a folder with other things in it, so we go by name."""

import contextlib
import os
import shutil
from pathlib import Path

from bridged import service
from bridged.install.claude_files import servers_path, settings_path
from bridged.install.files import SetupError
from bridged.install.receipt import backup_path, receipt_path
from bridged.paths import Paths
from bridged.saving import DRAFT_PREFIX


def own_files(paths: Paths) -> list[Path]:
    """Those that exist."""
    state = Path(paths.state)
    databases = (paths.memory_db, paths.index_db, paths.brain_db)
    names: list[str | Path] = [database + end for database in databases for end in ("", "-wal", "-shm", "-journal")]
    names += [paths.graph, f"{paths.graph}.tmp", paths.recalls, paths.brain_credentials, paths.brain_machine]
    names += [paths.last_config]
    names += state.glob(f"{DRAFT_PREFIX}*")
    names += [paths.log, *sorted(state.glob(f"{Path(paths.log).name}.[0-9]")), paths.stderr, paths.missed_events]
    names += [
        *sorted(Path(paths.backups).glob("memory-*.db*")),
        Path(paths.backups, "draft"),
        paths.index_seal,
        *state.glob("thesaurus-*.npz"),
        *sorted(state.glob(f"{Path(paths.memory_db).name}.damaged-*")),
    ]
    names += [backup_path(paths, file(paths)) for file in (settings_path, servers_path)]
    names += [receipt_path(paths), service.start_mark(paths), paths.socket, paths.lock]
    # Without BRIDGED_HOME, all state folders share one config.
    if paths.chosen_home or all(other == state for other in state.parent.glob("*/")):
        names.append(paths.config)
    return [Path(name) for name in names if os.path.lexists(name)]


def delete(paths: Paths) -> None:
    for path in own_files(paths):
        try:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise SetupError(f"{path} can't be deleted ({error.strerror}); delete it yourself") from None
    with contextlib.suppress(OSError):  # something else is in it
        os.rmdir(paths.backups)
    with contextlib.suppress(OSError):
        if not paths.chosen_home and os.path.islink(paths.state):
            os.rmdir(os.path.realpath(paths.state))
            os.unlink(paths.state)
        else:
            os.rmdir(paths.state)
