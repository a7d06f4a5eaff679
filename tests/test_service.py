"""The login service, against stand-ins for systemctl and launchctl that run the installed file for real."""

import os
import plistlib
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from scratch import BIN, REPOSITORY, wait_until

from bridged.host import login_service, service
from bridged.host.paths import Paths
from bridged.install import programs


class Manager:
    """The only service manager on the home's PATH."""

    def __init__(self, home, program):
        self.folder = home.folder / "bin"
        self.folder.mkdir()
        script = self.folder / f"{program}.py"
        shutil.copy(Path(__file__).with_name("manager_stand_in.py"), script)
        (self.folder / program).write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", str(script)])} "$@"\n')
        (self.folder / program).chmod(0o755)
        home.env["PATH"] = str(self.folder)

    @property
    def pid(self):
        file = self.folder / "pid"
        return int(file.read_text() or 0) if file.exists() else None

    def calls(self):
        return (self.folder / "calls").read_text().split()


def wake(home):
    """Through pipes, so this returns only once no child holds the hook's output."""
    event = b'{"hook_event_name": "SessionStart"}'
    subprocess.run([sys.executable, BIN / "bridge-hook"], input=event, env=home.env, capture_output=True, check=True)


def rendered(home, kind):
    with mock.patch.dict(os.environ, home.env, clear=True):
        login = kind(Paths())
        return login, programs.service_file(login, Paths())


@pytest.mark.parametrize("program", ["systemctl", "launchctl"])
def test_install_start_stop_and_the_hook_go_through_the_manager(home, program):
    manager = Manager(home, program)
    home.env["BRIDGED_HOME"] = str(home.folder / "my 100% state")
    home.start()
    [unit] = (Path(change["path"]) for change in home.json("install")["changes"] if change["part"] == "service")
    assert (first := home.pid) == manager.pid
    assert home.status()["paths"]["claude"] == str(home.claude)
    home.run("install")
    assert home.pid == first
    assert {each["check"]: each["state"] for each in home.json("doctor")["checks"]}["service"] == "ok"

    home.run("stop")
    assert (home.pid, manager.pid) == (None, None)
    wake(home)
    wait_until(lambda: os.path.exists(home.paths.socket))
    assert home.pid == manager.pid
    assert home.json("restart")["pid"] == manager.pid

    home.run("uninstall")
    assert (home.pid, unit.exists(), unit.parent.exists()) == (None, False, False)


@pytest.mark.parametrize("program", ["systemctl", "launchctl"])
def test_a_failed_start_under_the_manager_gives_its_cause(home, program):
    Manager(home, program)
    home.run("install")
    home.configure("[index]\nthreads = 0")
    assert "index.threads must be" in home.run("restart", code=1).stderr


@pytest.mark.parametrize("trouble", ["silent", "refuse-start"])
def test_the_daemon_starts_on_demand_when_the_manager_will_not(home, trouble):
    manager = Manager(home, "systemctl")
    home.run("install")
    home.run("stop")
    (manager.folder / trouble).touch()
    assert home.json("start")["started"]
    assert manager.pid is None
    assert {each["check"]: each["state"] for each in home.json("doctor", code=None)["checks"]}["service"] != "ok"
    assert home.json("stop")["stopped"]


def finding(home, check):
    return next(each for each in home.json("doctor", code=None)["checks"] if each["check"] == check)


def test_a_launchd_job_that_loads_and_dies_gives_its_cause_and_the_daemon_starts_on_demand(home):
    manager = Manager(home, "launchctl")
    (manager.folder / "command").write_text("raise PermissionError(1, 'Operation not permitted', 'pyvenv.cfg')")
    cause = "Operation not permitted: 'pyvenv.cfg'"
    assert cause in " ".join(home.run("install").stdout.split())
    assert home.daemons() == [home.status()["pid"]]
    assert not (manager.folder / "loaded").exists()
    assert cause in finding(home, "service")["what"]

    (manager.folder / "command").unlink()
    assert home.json("restart")["pid"] == manager.pid
    home.run("uninstall", "--purge")
    assert not home.state.exists()


def test_a_launchd_job_that_dies_in_silence_is_not_waited_for_to_the_end(home):
    manager = Manager(home, "launchctl")
    home.run("install")
    home.run("stop")
    (manager.folder / "command").write_text("raise SystemExit(78)")
    with mock.patch.object(service, "_LAUNCH_SECONDS", 0.2):
        home.start()
    assert home.daemons() == [home.status()["pid"]]


def test_a_label_that_lingers_after_bootout_leaves_no_daemon_outside_launchd(home):
    manager = Manager(home, "launchctl")
    home.run("install")
    (manager.folder / "linger").write_text("3")
    assert home.json("restart")["pid"] == manager.pid

    home.kill()
    (manager.folder / "loaded").unlink()
    (manager.folder / "lingering").write_text("4")  # another client's stop
    assert home.json("start")["pid"] == manager.pid


def test_a_crash_loop_stays_ended_until_the_user_starts_the_daemon_or_an_hour_passes(home):
    def crash_for_the_last_time():
        os.kill(home.pid, signal.SIGSEGV)
        wait_until(lambda: home.pid is None)
        (manager.folder / "failed").touch()

    def woken():
        subprocess.run([BIN / "bridged", "--wake"], env=home.env, capture_output=True)  # as the hook does
        return home.pid

    manager = Manager(home, "systemctl")
    home.run("install")
    crash_for_the_last_time()
    assert "Fatal Python error: Segmentation fault" in (manager.folder / "journal").read_text()
    assert woken() is None
    assert "kept crashing" in home.run("search", "anything", code=1).stderr
    assert "kept crashing" in finding(home, "service")["what"]
    assert home.json("start")["pid"] == manager.pid

    crash_for_the_last_time()
    earlier = os.stat(home.paths.lock).st_mtime - 3601
    os.utime(home.paths.lock, (earlier, earlier))
    assert woken() == manager.pid


def test_a_crashs_output_outlives_the_next_start(home):
    home.start()
    os.kill(home.pid, signal.SIGSEGV)
    wait_until(lambda: home.pid is None)
    for _ in range(2):
        home.run("restart")
        assert "Segmentation fault" in Path(home.paths.earlier_stderr).read_text()


def test_a_start_that_crashes_in_a_library_names_the_signal(home):
    home.start_patched("import os, bridged.daemon.core as c; c.Core.__init__ = lambda *_: os.abort()")
    assert wait_until(lambda: service.failed_start(home.paths)) == "Fatal Python error: Aborted"


def test_a_detached_daemon_is_a_new_program_and_not_a_mere_fork(home):
    home.start_patched(f"import os; print(os.getpid(), file=open({str(home.folder / 'pids')!r}, 'a'), flush=True)")
    pid = home.status()["pid"]
    assert (home.folder / "pids").read_text().split()[1:] == [str(pid)]
    assert os.getsid(pid) == pid


def test_a_service_that_cannot_be_enabled_is_not_left_behind(home):
    (Manager(home, "systemctl").folder / "refuse-enable").touch()
    assert "systemd refused the service (the stand-in refuses)" in home.run("install").stdout
    assert not list(home.folder.rglob("*.service"))


def test_another_programs_service_of_our_name_is_never_touched(home):
    manager = Manager(home, "systemctl")
    (unit := Path(rendered(home, login_service.Systemd)[0].path)).parent.mkdir(parents=True)
    unit.write_text(theirs := "[Service]\nExecStart=/opt/relay/bin/bridged\n")
    assert "is not bridged's" in home.run("install").stdout
    home.run("uninstall")
    assert (unit.read_text(), set(manager.calls())) == (theirs, {"show"})


def test_a_dry_run_only_asks_the_manager_whether_it_is_there(home):
    manager = Manager(home, "systemctl")
    assert "ExecStart=" in home.run("install", "--dry-run").stdout
    assert manager.calls() == ["show"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
@pytest.mark.parametrize("folder", ["my 100% venv", "o'brien's $venv"])
def test_the_unit_passes_systemd_analyze(home, folder):
    python = home.folder / folder / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    home.env["BRIDGED_HOME"] = str(home.folder / folder / 'a "state"')
    with mock.patch.object(sys, "executable", str(python)):
        login, content = rendered(home, login_service.Systemd)
    (unit := home.folder / login.name).write_bytes(content)
    environment = home.env | {"XDG_RUNTIME_DIR": str(home.folder)}
    done = subprocess.run(
        ["systemd-analyze", "--user", "verify", unit], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert login.name not in done.stderr


def test_the_plist_parses_and_carries_the_folders(home):
    home.env["XDG_CONFIG_HOME"] = str(home.folder / "a & b")
    agent = plistlib.loads(rendered(home, login_service.Launchd)[1])
    template = plistlib.loads((REPOSITORY / "launchd" / "bridged.plist").read_bytes())
    assert agent["KeepAlive"] == template["KeepAlive"] == {"SuccessfulExit": False}
    assert (agent["ProcessType"], agent["StandardErrorPath"]) == ("Interactive", home.paths.launchd_log)
    for name in ("BRIDGED_HOME", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME"):
        assert agent["EnvironmentVariables"][name] == home.env[name]


def test_each_state_folder_has_its_own_unit(home):
    names = []
    for dropped in ("BRIDGED_HOME", "CLAUDE_CONFIG_DIR", None):
        names.append(rendered(home, login_service.Systemd)[0].name)
        home.env.pop(dropped, None)
    assert len(set(names)) == 3
    assert names[-1] == "bridged.service"


def test_systemd_hears_ready_and_the_watchdog_only_while_the_daemon_works(home):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := str(home.folder / "notify"))
        systemd.settimeout(30)
        environment = home.env | {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "800000"}
        daemon = subprocess.Popen([BIN / "bridged", "--service", "systemd"], env=environment)
        assert systemd.recv(99) == b"READY=1"
        assert home.status()["pid"] == daemon.pid
        assert systemd.recv(99) == b"WATCHDOG=1"

        def complaints():
            return Path(home.paths.log).read_text().count("the socket has been removed")

        os.unlink(home.paths.socket)
        seen = wait_until(complaints)
        systemd.setblocking(False)
        with pytest.raises(BlockingIOError):
            while systemd.recv(99) == b"WATCHDOG=1":  # sent before the fault
                pass
        systemd.settimeout(30)
        wait_until(lambda: complaints() > seen)
        daemon.send_signal(signal.SIGTERM)
        assert systemd.recv(99) == b"STOPPING=1"
        assert daemon.wait(30) == 0


def test_a_broken_config_ends_with_a_status_that_is_not_restarted(home):
    home.configure("not toml")
    codes = [
        subprocess.run([BIN / "bridged", "--service", kind], env=home.env).returncode for kind in ("systemd", "launchd")
    ]
    assert codes == [login_service.EXIT_NEEDS_THE_USER, 0]
    final = f"RestartPreventExitStatus={login_service.EXIT_ALREADY_RUNNING} {login_service.EXIT_NEEDS_THE_USER}"
    assert final in (REPOSITORY / "systemd" / "bridged.service").read_text().splitlines()


def test_the_hook_leaves_a_failed_start_alone_until_time_passes_or_the_config_changes(home):
    def spawns():
        with mock.patch.dict(os.environ, home.env, clear=True), mock.patch.object(service, "spawn") as spawn:
            service.start_in_background(Paths())
        return spawn.called

    home.configure("not toml")
    home.run("start", code=1)
    assert not spawns()
    mark = service.start_mark(home.paths)
    failed = os.stat(mark).st_mtime
    for file, age in ((mark, 70), (home.paths.config, 80)):
        os.utime(file, (failed - age, failed - age))
    assert spawns()

    home.run("start", code=1)
    assert not spawns()
    home.configure("")
    assert spawns()
    home.run("start")
    home.kill()
    assert spawns()


def test_another_installations_failed_start_does_not_hold_the_hook_back(home):
    (other := home.folder / "other venv").symlink_to(sys.prefix)
    broken = "import sys; sys.modules['numpy'] = None; from bridged.daemon.main import main; main()"
    assert subprocess.run([other / "bin" / "python", "-c", broken], env=home.env, capture_output=True).returncode
    home.hook()
    wait_until(lambda: os.path.exists(home.paths.socket))
