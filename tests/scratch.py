"""A user's machine in a scratch folder, driven through the real commands and the real socket."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path
from unittest import mock

from forks import fork_daemon

from bridged import Client
from bridged.agents.claude_code.slugs import slug_of
from bridged.conversations.consent import Consent
from bridged.host import environment, login_service, service
from bridged.host.paths import Paths
from bridged.install import holdings

REPOSITORY = Path(__file__).parent.parent
DATA = Path(__file__).parent / "data"
_ENVIRONMENT = threading.RLock()
BIN = Path(sys.executable).parent


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(0.02)
    return result


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def note(body, name=None, description=None, **metadata):
    fields = [f"{key}: {value}" for key, value in (("name", name), ("description", description)) if value]
    fields += ["metadata:"] * bool(metadata) + [f"  {key}: {value}" for key, value in metadata.items()]
    return ("---\n" + "\n".join(fields) + "\n---\n\n" if fields else "") + body + "\n"


class Home:
    def __init__(self, folder, *, forks=False):
        self.folder = folder
        self.forks = forks  # its daemons; not where a test is about their start or their memory
        self.claude = folder / "claude"
        self.state = folder / "state"
        dropped = ("XDG_", "BRIDGED_", "CLAUDE", "CODEX_", "GEMINI_", "ANTHROPIC", "DBUS_", "NOTIFY_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
        self.env.update(
            HOME=str(folder), CLAUDE_CONFIG_DIR=str(self.claude), BRIDGED_HOME=str(self.state), HF_HUB_OFFLINE="1"
        )

    @property
    def paths(self):
        with _ENVIRONMENT, mock.patch.dict(os.environ, self.env, clear=True):
            return Paths()

    @contextlib.contextmanager
    def without_daemon(self):
        """For an `install` in this process, which then leaves out its last step."""
        with (
            mock.patch.dict(os.environ, self.env, clear=True),
            mock.patch.object(holdings, "first_import", return_value={}),
        ):
            yield

    # Files

    def workdir(self, project):
        path = self.folder / "code" / project
        path.mkdir(parents=True, exist_ok=True)
        return path

    def slug(self, project):
        return slug_of(str(self.workdir(project)))

    def memory(self, project="shop"):
        return self.claude / "projects" / self.slug(project) / "memory"

    def write(self, name, text, project="shop"):
        path = self.memory(project) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def copy_samples(self):
        for folder in (REPOSITORY / "examples" / "claude" / "projects").iterdir():
            shutil.copytree(folder / "memory", self.memory(folder.name.removeprefix("-home-sample-")))

    def configure(self, text):
        path = Path(self.paths.config)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)

    def agree(self):
        """To Claude Code's transcripts being read, without starting the daemon."""
        self.paths.create()
        Consent(self.paths).record("claude", agreed=True)

    def git(self, folder, *args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"]
        subprocess.run(["git", *identity, *map(str, args)], cwd=folder, env=self.env, check=True, capture_output=True)

    def without_model(self):
        self.env["HF_HOME"] = str(self.folder / "empty-cache")
        for name in ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"):
            self.env.pop(name, None)

    def fingerprint(self):
        files = (path for path in (self.claude / "projects").rglob("*") if path.is_file())
        return {path: (hashlib.sha256(path.read_bytes()).digest(), path.stat().st_mtime_ns) for path in files}

    # Processes

    def run(self, *args, cwd=None, code=0, **options):
        command = [BIN / "bridgectl", *map(str, args)]
        options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            command, env=self.env, cwd=cwd or self.folder, capture_output=True, text=True, timeout=120, **options
        )
        assert code is None or done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    @property
    def pid(self):
        return service.running_pid(self.paths)

    def daemons(self):
        """Every process that was started as this home's daemon, whether or not it holds the lock."""
        mark, found = f"BRIDGED_HOME={self.state}\0".encode(), []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if b"--detach" in (process / "cmdline").read_bytes() and mark in (process / "environ").read_bytes():
                    found.append(int(process.name))
        return found

    def gauges(self):
        process = Path(f"/proc/{self.pid}")
        return {
            "resident MB": int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 10**6,
            "descriptors": len(list((process / "fd").iterdir())),
            "threads": len(list((process / "task").iterdir())),
            "WAL MB": round(sum(path.stat().st_size for path in self.state.glob("*-wal")) / 1e6, 1),
            "logs MB": round(sum(path.stat().st_size for path in self.state.glob("*.log*")) / 1e6, 1),
        }

    def logged(self):
        return "".join(path.read_text() for path in self.state.glob("bridged.log*"))

    def start(self):
        with _ENVIRONMENT, mock.patch.dict(os.environ, self.env, clear=True):
            paths = Paths()
            if self.forks and service.running_pid(paths) is None and not login_service.installed(paths):
                paths.create()
                pid = fork_daemon(environment.for_daemon(paths), paths.stderr)
                wait_until(lambda: service.running_pid(paths) == pid or not is_running(pid))
            service.start(paths)

    def start_patched(self, patch):
        """The real daemon, with a few lines of Python run first."""
        code = f"{patch}\nfrom bridged.daemon.main import main; main()"
        subprocess.run([sys.executable, "-c", code, "--detach"], env=self.env, check=True, stdout=subprocess.DEVNULL)

    def stop(self):
        service.stop(self.paths)

    def kill(self):
        [pid] = wait_until(lambda: (pid := self.pid) != 0 and [pid])
        if pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            wait_until(lambda: self.pid is None)

    # The socket

    def client(self, project=None):
        with _ENVIRONMENT, mock.patch.dict(os.environ, self.env, clear=True):
            return Client(cwd=self.workdir(project) if project else self.folder, autostart=False)

    def call(self, op, /, inside=None, **args):
        with self.client(inside) as client:
            return client.call(op, **args)

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(30)
        connection.connect(self.paths.socket)
        return connection

    def settle(self):
        self.start()
        return self.call("import", all_projects=True)

    def status(self):
        return self.call("status")

    def hits(self, query, **args):
        return self.call("search", query=query, **args)["hits"]

    def found(self, query, **args):
        """The hits' file names, or the titles of those that have no file."""
        return [Path(hit["path"]).name if hit["path"] else hit["title"] for hit in self.hits(query, **args)]

    def words(self, query, **args):
        return self.found(query, mode="keyword", **args)

    # The hook

    def hook(self, name="UserPromptSubmit", inside="shop", session=None, env=(), **fields):
        """Runs the real hook on a real event with these fields changed. Its output, or None if it was silent."""
        event = json.loads((DATA / "hook-input" / f"{name}.json").read_text())
        event |= {"cwd": str(self.workdir(inside)), "session_id": session or str(uuid.uuid4()), **fields}
        # A test machine can be slow enough to miss the deadline, which has tests of its own.
        patient = "import bridged.hook as hook; hook.DEADLINE_SECONDS = 20; hook.main()"
        done = subprocess.run(
            [sys.executable, "-c", patient],
            input=json.dumps(event).encode(),
            env=self.env | dict(env),
            capture_output=True,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout) if done.stdout else None

    def context(self, prompt, **options):
        output = self.hook(prompt=prompt, **options)
        return output["hookSpecificOutput"]["additionalContext"] if output else ""

    def recalled(self, prompt, **options):
        return re.findall(r"^File: .*/(.*)$", self.context(prompt, **options), re.MULTILINE)

    def embedded(self):
        return self.settle()["vectors"]["embedded_since_start"]
