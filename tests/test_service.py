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

from bridged import login_service, service
from bridged.install import units
from bridged.paths import Paths

STAND_IN = """
import os, plistlib, shlex, signal, socket, subprocess, sys
from pathlib import Path

here, program = Path(__file__).parent, Path(__file__).stem
verb, *args = [word for word in sys.argv[1:] if word != "--user"]
with open(here / "calls", "a") as calls:
    print(verb, file=calls)
if (here / "silent").exists() or (here / f"refuse-{verb}").exists():
    sys.exit("the stand-in refuses")
pid_file, enabled, loaded = here / "pid", here / "enabled", here / "loaded"

def alive():
    state = subprocess.run(["/bin/cat", f"/proc/{pid_file.read_text()}/cmdline"], capture_output=True).stdout
    return b"--service" in state if os.path.exists("/proc/self") else True

def launch(command, variables):
    variables |= {"HOME": os.environ["HOME"], "HF_HUB_OFFLINE": "1"}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    child = subprocess.Popen(command, env=variables, start_new_session=True, **quiet)
    pid_file.write_text(str(child.pid))
    return child

active = pid_file.exists() and alive()
if verb == "start" and not active:
    [unit] = Path.home().glob(".config/systemd/user/*.service")
    lines = [line.replace("%%", "%").partition("=") for line in unit.read_text().splitlines()]
    [command] = [shlex.split(value) for key, _, value in lines if key == "ExecStart"]
    variables = dict(shlex.split(value)[0].split("=", 1) for key, _, value in lines if key == "Environment")
    (here / "notify").unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    listener.bind(str(here / "notify"))
    listener.settimeout(0.02)
    child = launch(command, variables | {"NOTIFY_SOCKET": str(here / "notify")})
    while child.poll() is None:
        try:
            sys.exit(listener.recv(99) != b"READY=1")
        except TimeoutError:
            pass
    sys.exit("Job failed")
elif verb in ("bootstrap", "kickstart") and not active:
    [file] = Path.home().glob("Library/LaunchAgents/*.plist")
    agent = plistlib.loads(file.read_bytes())
    loaded.touch()
    launch(agent["ProgramArguments"], agent["EnvironmentVariables"])
elif verb in ("stop", "bootout"):
    if active:
        os.kill(int(pid_file.read_text()), signal.SIGTERM)
    pid_file.unlink(missing_ok=True)
    loaded.unlink(missing_ok=True)
elif verb == "enable":
    enabled.touch()
elif verb == "disable":
    enabled.unlink()
elif verb == "print":
    sys.exit(args[0].count("/") == 2 and not loaded.exists())
else:
    sys.exit(not {"is-active": active, "is-enabled": enabled.exists()}.get(verb, True))
"""


class Manager:
    """The only service manager on the home's PATH."""

    def __init__(self, home, program):
        self.folder = home.folder / "bin"
        self.folder.mkdir()
        script = self.folder / f"{program}.py"
        script.write_text(STAND_IN)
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
        return login, units.render(login, Paths())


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
    assert codes == [service.EXIT_NEEDS_THE_USER, 0]
    final = f"RestartPreventExitStatus={service.EXIT_ALREADY_RUNNING} {service.EXIT_NEEDS_THE_USER}"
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
