"""Where things live.

The hook, a login service and a shell have different environments and must find the same daemon. So the state folder
is always reached through one path under the home folder, and only `BRIDGED_HOME` and `CLAUDE_CONFIG_DIR` change it.
The hook may need this module, so it imports little.
"""

import os
import sys

_MAX_SOCKET_PATH_BYTES = 103  # macOS; Linux allows 107


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def fingerprint(path: str) -> str:
    import zlib

    return f"{zlib.crc32(os.fsencode(os.path.realpath(path))):08x}"


class Paths:
    def __init__(self, home: "str | os.PathLike[str] | None" = None) -> None:
        default_claude = _absolute("~/.claude")
        self.claude = _absolute(os.environ.get("CLAUDE_CONFIG_DIR") or default_claude)
        chosen = os.fspath(home) if home else os.environ.get("BRIDGED_HOME")
        self.chosen_home = _absolute(chosen) if chosen else None
        if self.chosen_home:
            self.state = self.chosen_home
            self.config = os.path.join(self.state, "config.toml")
        else:
            is_default = self.claude == default_claude or (
                os.path.realpath(self.claude) == os.path.realpath(default_claude)
            )
            name = "default" if is_default else f"claude-{fingerprint(self.claude)}"
            mac = "~/Library/Application Support" if sys.platform == "darwin" else None
            self.state = os.path.join(_absolute(mac or "~/.local/share"), "bridged", name)
            settings = mac or os.environ.get("XDG_CONFIG_HOME") or "~/.config"
            self.config = os.path.join(_absolute(settings), "bridged", "config.toml")

        self.last_config = os.path.join(self.state, "config.last-good.toml")
        self.memory_db = os.path.join(self.state, "memory.db")
        self.index = os.path.join(self.state, "index")  # the stem of a collection's files
        self.index_db, self.graph, self.index_seal = f"{self.index}.db", f"{self.index}.hnsw", f"{self.index}.closed"
        self.conversations = os.path.join(self.state, "conversations")  # likewise
        self.consent = os.path.join(self.state, "conversations.consent")
        self.told = os.path.join(self.state, "plugin-told-transcripts")  # the plugin's script makes it too
        self.log = os.path.join(self.state, "bridged.log")
        self.stderr = os.path.join(self.state, "stderr.log")
        self.earlier_stderr = f"{self.stderr}.1"
        self.launchd_log = os.path.join(self.state, "launchd.log")  # from a job that died before it was the daemon
        self.recalls = os.path.join(self.state, "recalls.msgpack")
        self.pauses = os.path.join(self.chosen_home or os.path.dirname(self.state), "pauses.json")
        self.pause_growth = os.path.join(self.state, "pause-growth.json")
        self.pause_key = os.path.join(self.state, "pauses.key")
        self.usage_db = os.path.join(self.state, "usage.db")
        self.missed_events = os.path.join(self.state, "missed-events")
        self.reply_ends = os.path.join(self.state, "reply-ends")
        self.mcp_lock, self.mcp_log, self.mcp_replies = (f"{self.state}/mcp.{end}" for end in ("lock", "log", "json"))
        self.backups = os.path.join(self.state, "backups")
        self.brain_db = os.path.join(self.state, "brain.db")
        self.brain_credentials = os.path.join(self.state, "brain.credentials")
        self.brain_machine = os.path.join(self.state, "brain.machine")
        self.lock = os.path.join(self.state, "bridged.lock")
        self.socket = os.path.join(self.state, "bridged.sock")
        if len(os.fsencode(self.socket)) > _MAX_SOCKET_PATH_BYTES:
            self.socket = f"/tmp/bridged-{os.getuid()}/{fingerprint(self.state)}.sock"

    def environment(self) -> dict[str, str]:
        """The variables that make another process arrive at these paths."""
        variables = {"BRIDGED_HOME": self.chosen_home} if self.chosen_home else {}
        if os.environ.get("CLAUDE_CONFIG_DIR"):
            variables["CLAUDE_CONFIG_DIR"] = self.claude
        return variables

    def create(self) -> None:
        """Makes the owner-only folders. With XDG_DATA_HOME set, a new state folder is made there and linked to."""
        data_home = os.environ.get("XDG_DATA_HOME", "")
        if not self.chosen_home and os.path.isabs(data_home) and not os.path.lexists(self.state):
            target = os.path.join(data_home, "bridged", os.path.basename(self.state))
            os.makedirs(target, 0o700, exist_ok=True)
            os.makedirs(os.path.dirname(self.state), exist_ok=True)
            try:  # noqa: SIM105 (contextlib is an import)
                os.symlink(target, self.state)
            except FileExistsError:
                pass
        for folder in (self.state, os.path.dirname(self.socket)):
            os.makedirs(folder, 0o700, exist_ok=True)
            found = os.stat(folder) if folder == self.state else os.lstat(folder)
            if found.st_uid != os.getuid():
                raise PermissionError(f"{folder} belongs to another user; set BRIDGED_HOME to a folder of your own")
            if found.st_mode & 0o077:
                os.chmod(folder, 0o700)


def head_of(path: str | os.PathLike[str], size: int = -1) -> bytes:
    """Nothing, unless it is a regular file that can be read: opening a pipe would wait for ever."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(size)
    except OSError:
        pass
    return b""
