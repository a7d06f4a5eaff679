"""`doctor --live`. The service manager is a stand-in, and the test plays its part of starting a killed daemon again."""

import json
import os
import subprocess
import sys

import pytest
from scratch import wait_until
from test_service import Manager

QUICK = """
from bridged.install.checks import live_service, live_watching
live_watching._SETTLE_SECONDS = 0.05
{patch}
from bridged.cli.main import main; main()
"""
NO_WATCHING = "live_watching.examine = lambda paths: []\n"


def live(home, patch="", *flags):
    home.env["TMPDIR"] = str(home.workdir("tmp"))
    command = [sys.executable, "-c", QUICK.format(patch=patch), "doctor", "--live", *flags]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, env=home.env, cwd=home.folder, text=True, **pipes)


def findings(process):
    return [(each["state"], each["what"]) for each in json.loads(process.communicate(timeout=90)[0])["checks"]]


def test_watching_is_tried_and_nothing_is_touched_or_left(home):
    home.write("a.md", "alpha")
    home.workdir("tmp")
    before = home.fingerprint(), sorted(home.folder.rglob("*"))
    printed, _ = (process := live(home)).communicate(timeout=90)
    assert (process.returncode, printed.count(": seen in")) == (0, 12), printed
    assert "None is installed" in printed
    assert "watchdog 7" in printed.splitlines()[-1]
    assert (home.fingerprint(), sorted(home.folder.rglob("*"))) == before


def test_a_deaf_watcher_fails(home):
    deaf = (
        "from bridged.notes.watching.watcher import _Folder; _Folder._hint = lambda *_: None; import bridged.__main__"
    )
    patch = (
        "import subprocess; real = subprocess.Popen.__init__; live_watching._SEEN_SECONDS = 0.1\n"
        "subprocess.Popen.__init__ = lambda self, words, **more: real(\n"
        f"    self, [words[0], '-c', {deaf!r}] if words[-1] == 'bridged' else words, **more)"
    )
    state, what = findings(process := live(home, patch, "--json"))[0]
    assert (process.returncode, state) == (1, "failed")
    assert what.startswith("A new project's first note: after")


def test_an_interrupted_trial_leaves_nothing(home):
    process = live(home)
    [lock] = wait_until(lambda: [each for each in home.workdir("tmp").glob("*/state/*.lock") if each.read_text()])
    pid = int(lock.read_text())
    process.terminate()
    process.communicate(timeout=30)
    assert (os.listdir(home.workdir("tmp")), os.path.exists(f"/proc/{pid}")) == ([], False)


@pytest.mark.parametrize(("program", "verb"), [("systemctl", "start"), ("launchctl", "kickstart")])
def test_the_service_passes_if_it_brings_the_daemon_back(home, program, verb):
    home.without_model()
    manager = Manager(home, program)
    home.run("install")
    killed = home.folder / "killed"
    tell = f"import os; kill = os.kill; os.kill = lambda pid, how: (kill(pid, how), how == 9 and os.mkdir('{killed}'))"
    process = live(home, NO_WATCHING + tell, "--json")
    assert "restarts your daemon" in process.stderr.readline() + process.stderr.readline()
    wait_until(lambda: killed.exists() and home.pid is None)
    subprocess.run([manager.folder / program, verb, "the-service"], env=home.env, check=True)
    assert [state for state, _ in findings(process)] == ["ok", "ok"]
    assert home.pid == manager.pid


def test_a_service_that_does_not_return_or_start_fails_and_the_daemon_is_left_running(home):
    home.without_model()
    manager = Manager(home, "systemctl")
    home.run("install")
    state, what = findings(live(home, NO_WATCHING + "live_service._RETURN_SECONDS = 0.3", "--json"))[-1]
    assert (state, "not brought back" in what, bool(home.pid)) == ("failed", True, True)
    (manager.folder / "refuse-start").touch()
    [(state, what)] = findings(live(home, NO_WATCHING, "--json"))
    assert (state, "started on demand" in what, bool(home.pid)) == ("failed", True, True)
