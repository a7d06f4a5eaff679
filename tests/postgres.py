"""A real PostgreSQL with pgvector, on loopback and in a scratch folder."""

import contextlib
import os
import pwd
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
import uuid
from importlib.util import find_spec
from pathlib import Path

from scratch import REPOSITORY, wait_until

PASSWORD = "quince-Tr0mbone"


def programs():
    """The folder that holds initdb and postgres, or None."""
    folder = Path(os.environ.get("BRIDGED_TEST_POSTGRES") or REPOSITORY / ".cache" / "postgres" / "bin")
    return folder if (folder / "initdb").exists() else None


def why_unavailable():
    if not find_spec("psycopg"):
        return "psycopg is not installed; install the extra [brain]"
    if not programs():
        return "no PostgreSQL; run `micromamba create -p $PWD/.cache/postgres -c conda-forge postgresql pgvector`"
    if os.getuid() == 0 and not all(parent.stat().st_mode & stat.S_IXOTH for parent in programs().parents):
        return f"only root can reach {programs()}; install it elsewhere, and name its bin in BRIDGED_TEST_POSTGRES"
    return None


class Postgres:
    def __init__(self, *settings):
        self.folder = Path(tempfile.mkdtemp(prefix="bridged-pg-"))
        self.programs, self.settings, self.process = programs(), settings, None
        self.options = {"cwd": self.folder, "stdout": subprocess.DEVNULL}
        if os.getuid() == 0:  # PostgreSQL refuses to run as root
            user = pwd.getpwnam("nobody")
            os.chown(self.folder, user.pw_uid, user.pw_gid)
            self.options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        flags = "-D data -U admin -E UTF8 --no-locale --no-sync -A scram-sha-256 --pwfile password"
        subprocess.run([self.programs / "initdb", *flags.split()], check=True, **self.options)
        self.start()

    def url(self, role="admin", database="postgres"):
        return f"postgresql://{role}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def connect(self, role="admin", database="postgres"):
        import psycopg

        return psycopg.connect(self.url(role, database), autocommit=True, connect_timeout=10)

    def sql(self, statement, role="admin", database="postgres"):
        with self.connect(role, database) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else cursor.rowcount

    def start(self):
        import psycopg

        settings = (f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *self.settings)
        command = [self.programs / "postgres", "-D", "data", *(f"--{setting}" for setting in settings)]

        def answers():
            if not self.process or self.process.poll() is not None:  # it exits while a killed one's children linger
                with open(self.folder / "log", "ab") as log:
                    self.process = subprocess.Popen(command, stderr=log, **self.options)
            with contextlib.suppress(psycopg.OperationalError):
                return self.sql("SELECT 1")

        wait_until(answers, 60)

    def signal(self, number):
        """To the server and each of its children, which are in process groups of their own."""
        os.kill(self.process.pid, signal.SIGSTOP)
        listed = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
        children = [int(pid) for pid, parent in map(str.split, listed.splitlines()) if int(parent) == self.process.pid]
        for pid in (*children, self.process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()

    def remove(self):
        if self.process.poll() is None:
            self.signal(signal.SIGCONT)
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def new_database(self, owner):
        name = f"brain_{uuid.uuid4().hex[:8]}"
        self.sql(f"CREATE DATABASE {name} OWNER {owner}")
        self.sql("CREATE EXTENSION vector", database=name)
        return name

    def new_role(self, name):
        self.sql(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'")
