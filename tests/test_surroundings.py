"""The shell that starts the daemon, the system's libraries, and the clock."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from scratch import wait_until

from bridged.daemon.schedule import Schedule
from bridged.host.health import Health
from bridged.store.memory_db import MemoryDb

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and the GNU loader")

# Adds the seconds in a file to the wall clock of one process, and leaves its monotonic clock alone, as `date -s` does.
CLOCK = """
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
extern "C" int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = ((int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime"))(clock, now);
    long seconds = 0;
    if (FILE *file = clock == CLOCK_REALTIME ? fopen(getenv("CLOCK_FILE"), "r") : NULL) {
        if (fscanf(file, "%ld", &seconds) == 1) now->tv_sec += seconds;
        fclose(file);
    }
    return result;
}
extern "C" time_t time(time_t *out) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return out ? *out = now.tv_sec : now.tv_sec;
}
"""


@linux
def test_a_shell_that_is_set_up_for_another_program_starts_a_working_daemon(home):
    (broken := home.folder / "broken").mkdir()
    for name in ("numpy.py", "argparse.py", "libstdc++.so.6", "libsqlite3.so.0"):
        (broken / name).write_text("raise ImportError('built for another Python')")
    shell = {
        "PYTHONPATH": str(broken),
        "LD_LIBRARY_PATH": str(broken),
        "PYTHONWARNINGS": "error",
        "NPY_DISABLE_CPU_FEATURES": "everything",
        "NPY_ENABLE_CPU_FEATURES": "everything",
        "PYTHONCOERCECLOCALE": "0",
        "LC_ALL": "C",
        "AWS_SECRET_ACCESS_KEY": "the-shells-own",
    }
    home.write("zürich.md", "The zeppelin leaves at noon.")
    home.hook("SessionStart.startup", env=shell | {"PYTHONUTF8": "0"})
    wait_until(lambda: os.path.exists(home.paths.socket), 15)
    assert home.settle()["problems"] == []
    assert home.found("airship departure", mode="semantic") == ["zürich.md"]
    assert [name for name in shell if f"{name}=".encode() in Path(f"/proc/{home.pid}/environ").read_bytes()] == []


def test_a_python_that_gets_its_libraries_from_the_shell_still_starts_it(home):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home.folder / "bare"], check=True)
    home.without_model()
    home.env["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent.parent), *filter(None, sys.path)])
    code = "from bridged import Client; Client().status()"
    subprocess.run([home.folder / "bare" / "bin" / "python", "-c", code], env=home.env, check=True)


def test_an_old_sqlite_is_named_with_the_remedy(home):
    home.start_patched("import sqlite3; sqlite3.sqlite_version_info, sqlite3.sqlite_version = (3, 34, 1), '3.34.1'")
    wait_until(lambda: home.pid is None, 15)
    assert "SQLite 3.34.1 (too old), and bridged needs 3.35" in home.run("doctor", code=1).stdout


@linux
def test_rescans_and_backups_go_on_when_the_clock_is_set_back_and_the_new_backups_are_kept(home):
    library, clock, backups = home.folder / "clock.so", home.folder / "clock", home.state / "backups"
    subprocess.run(["c++", "-shared", "-fPIC", "-x", "c++", "-o", library, "-"], input=CLOCK.encode(), check=True)
    home.without_model()
    home.configure("[schedule]\nrescan_seconds = 0.1\nhousekeeping_seconds = 0.1\ndedupe_seconds = 3600")
    home.env.update(LD_PRELOAD=str(library), CLOCK_FILE=str(clock))
    home.start_patched("")
    home.start()
    wait_until(lambda: len(list(backups.glob("*.db"))) == 7)
    own_copy = shutil.copy(max(backups.glob("*.db")), backups / "memory-1999.db")
    before = home.status()["jobs"]["rescan"]["last_run"]
    clock.write_text("-86400")
    wait_until(lambda: home.status()["jobs"]["rescan"]["last_run"] < before, 15)
    home.call("remember", kind="pattern", content="marmalade")
    today = f"memory-{before[:10].replace('-', '')}-*.db"
    wait_until(lambda: not list(backups.glob(today)), 15)
    home.stop()
    assert [b"marmalade" in path.read_bytes() for path in (own_copy, max(backups.glob("*.db")))] == [False, True]


def test_a_job_whose_last_run_lies_in_the_future_runs_at_the_next_start(tmp_path):
    memory, ran = MemoryDb(str(tmp_path / "memory.db")), []
    memory.record_job("daily", 0, time.time() + 365 * 86400, "done")
    schedule = Schedule({"daily": lambda: ran.append(1) or "done"}, memory, Health())
    schedule.set_intervals({"daily": 86400})
    wait_until(lambda: ran, 15)
    schedule.stop()
