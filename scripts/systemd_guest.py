"""What scripts/check-systemd runs in its guest, as root. Each step begins where the one before it ended."""

import glob
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

UID = 1000
HOME = Path("/home/sample")
STATE = HOME / ".local/share/bridged/default"
CONFIG = HOME / ".config/bridged/config.toml"
UNIT = "bridged.service"
BIN = "/opt/venv/bin"
SESSION = {"HOME": str(HOME), "PATH": f"{BIN}:/usr/bin:/bin", "XDG_RUNTIME_DIR": f"/run/user/{UID}", "LANG": "C.UTF-8"}
PATIENCE = 300  # for an emulated processor


def as_root(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def run(*command, code=0, text=""):
    options = {"user": UID, "group": UID, "extra_groups": [], "env": SESSION, "cwd": HOME / "shop"}
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert code in (None, done.returncode), f"{command} exited with {done.returncode}: {done.stdout}{done.stderr}"
    return done.stderr if done.returncode and not done.stdout else done.stdout


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(0.25)
    return result


def unit(name):
    return run("systemctl", "--user", "show", "--value", f"--property={name}", UNIT, code=None).strip()


def processes(flag):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_text().split("\0")
        except OSError:
            continue
        found += [int(process.name)] * ("bridged" in words and flag in words)
    return found


def status():
    return json.loads(run("bridgectl", "status", "--json"))


def doctor(check):
    return next(
        each for each in json.loads(run("bridgectl", "doctor", "--json", code=None))["checks"] if each["check"] == check
    )


def journal():
    return as_root("journalctl", "--no-pager", "--output=cat", f"_UID={UID}")


def hook():
    """Returns once the process that the hook leaves behind to wake the daemon has ended too."""
    run("bridge-hook", text=json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": f"{HOME}/shop"}))
    time.sleep(0.5)
    wait_until(lambda: not processes("--wake"))


def supervised(other_than=None):
    """Waits for systemd alone to bring a daemon up, and returns its pid."""
    wait_until(lambda: unit("MainPID") not in ("0", str(other_than)) and unit("ActiveState") == "active")
    pid = int(unit("MainPID"))
    assert processes("-m") == [pid] == [int((STATE / "bridged.lock").read_text())]
    return pid


def finds_by_meaning():
    run("bridgectl", "import", "--all-projects")
    query = "why do file transfers fail at random on the build server"
    assert "flaky-upload-test.md" in run("bridgectl", "search", "--json", "-n", "1", "--mode", "semantic", query)


def log_in():
    """Through PAM and logind, as a console or ssh would."""
    as_root("systemd-run", "--quiet", "--collect", f"--uid={UID}", "--property=PAMName=login", "sleep", "infinity")
    wait_until(lambda: run("systemctl", "--user", "is-active", "default.target", code=None).strip() == "active")


def log_out():
    as_root("loginctl", "terminate-user", str(UID))
    wait_until(lambda: not os.path.exists(SESSION["XDG_RUNTIME_DIR"]))


def prepare():
    as_root("useradd", "--create-home", f"--uid={UID}", HOME.name)
    shutil.copytree("/opt/check/claude", HOME / ".claude")
    shutil.copytree("/opt/check/huggingface", HOME / ".cache/huggingface", symlinks=True)
    (HOME / "shop").mkdir()
    (HOME / ".claude/settings.json").write_text('{ "model": "opus" }\n')
    as_root("chown", "-R", f"{UID}:{UID}", str(HOME))
    log_in()
    print(as_root("systemctl", "--version").splitlines()[0])


def upgrade_from_the_release_while_it_runs():
    run("bridgectl", "install")
    old = supervised()
    assert status()["version"] == "0.1.0"
    run("bridgectl", "remember", "pattern", "Integration tests need a real Postgres")
    as_root(f"{BIN}/pip", "install", "--quiet", "--no-index", "--no-deps", *glob.glob("/opt/check/*.whl"))
    wait_until(lambda: status()["version"] != "0.1.0")
    assert supervised() == old, "the newer version takes over in the same process"
    run("bridgectl", "install")
    run("bridgectl", "restart")
    supervised(other_than=old)
    assert "real Postgres" in run("bridgectl", "search", "--json", "--mode", "keyword", "postgres")
    run("bridgectl", "doctor")
    run("bridgectl", "uninstall", "--purge")
    assert not STATE.exists()


def install_over_a_daemon_started_on_demand():
    run("bridgectl", "start")
    run("bridgectl", "install")
    supervised()
    finds_by_meaning()
    run("bridgectl", "doctor")
    assert doctor("service")["state"] == "ok"


def stop_at_logout_and_start_at_login():
    log_out()
    assert not processes("-m")
    assert json.loads((STATE / "bridged.log").read_text().splitlines()[-1])["event"] == "stopped"
    log_in()
    supervised()


def restart_after_a_kill():
    os.kill(pid := supervised(), signal.SIGKILL)
    supervised(other_than=pid)
    finds_by_meaning()


def wake_by_the_hook_after_each_of_six_stops():
    for _ in range(6):
        run("bridgectl", "stop")
        hook()
        supervised()


def restart_after_a_hang():
    os.kill(pid := supervised(), signal.SIGSTOP)
    supervised(other_than=pid)
    assert "Watchdog timeout" in journal()


def stay_down_with_a_broken_config_until_it_is_mended():
    run("mkdir", "-p", str(CONFIG.parent))
    run("tee", str(CONFIG), text="[index]\nthreads = 0\n")
    assert "index.threads must be" in run("bridgectl", "restart", code=1)
    assert (unit("ActiveState"), unit("NRestarts")) == ("failed", "0")
    assert "index.threads must be" in journal()
    run("tee", str(CONFIG), text="\n")
    hook()
    supervised()


def end_a_crash_loop_though_hooks_keep_coming():
    run("bridgectl", "restart")
    crashes = 0
    while unit("ActiveState") == "active":
        os.kill(pid := supervised(), signal.SIGSEGV)
        crashes += 1
        assert crashes <= 6, "the limit on restarts was reset"
        wait_until(lambda: unit("MainPID") != str(pid))
        hook()
        wait_until(lambda: unit("ActiveState") in ("active", "failed"))
    for _ in range(3):
        hook()
        assert (unit("ActiveState"), processes("-m")) == ("failed", [])
    assert "kept crashing" in run("bridgectl", "search", "postgres", code=1)
    assert "kept crashing" in doctor("service")["what"]
    shown = as_root("journalctl", "--no-pager", f"_SYSTEMD_USER_UNIT={UNIT}")
    assert shown.count("Fatal Python error: Segmentation fault") == crashes
    run("bridgectl", "start")
    supervised()


def start_on_demand_when_the_unit_cannot_run():
    override = HOME / f".config/systemd/user/{UNIT}.d/broken.conf"
    run("mkdir", str(override.parent))
    run("tee", str(override), text="[Service]\nExecStart=\nExecStart=/opt/gone/python\n")
    run("systemctl", "--user", "daemon-reload")
    run("bridgectl", "restart")
    wait_until(lambda: unit("ActiveState") == "failed")
    os.kill(status()["pid"], signal.SIGKILL)
    wait_until(lambda: not processes("-m"))
    hook()
    assert [status()["pid"]] == processes("--detach")
    assert "runs outside it" in doctor("service")["what"]
    shutil.rmtree(override.parent)
    run("systemctl", "--user", "daemon-reload")
    run("bridgectl", "restart")
    supervised()


def uninstall_and_leave_nothing():
    run("bridgectl", "uninstall", "--purge")
    assert (unit("LoadState"), unit("ActiveState"), processes("-m")) == ("not-found", "inactive", [])
    assert not list(HOME.rglob("bridged.service")) and not STATE.exists()
    assert (HOME / ".claude/settings.json").read_text() == '{ "model": "opus" }\n'
    log_out()
    log_in()
    assert (unit("LoadState"), processes("-m")) == ("not-found", [])


STEPS = (
    prepare,
    upgrade_from_the_release_while_it_runs,
    install_over_a_daemon_started_on_demand,
    stop_at_logout_and_start_at_login,
    restart_after_a_kill,
    wake_by_the_hook_after_each_of_six_stops,
    stay_down_with_a_broken_config_until_it_is_mended,
    end_a_crash_loop_though_hooks_keep_coming,
    start_on_demand_when_the_unit_cannot_run,
    restart_after_a_hang,
    uninstall_and_leave_nothing,
)

if __name__ == "__main__":
    if "systemd.unit=check.service" not in Path("/proc/cmdline").read_text().split():
        sys.exit("This adds a user and kills processes, so it runs only in the guest of scripts/check-systemd.")
    for step in STEPS:
        began, name = time.monotonic(), step.__name__.replace("_", " ")
        try:
            step()
        except Exception:
            print(f"FAILED  {name}", traceback.format_exc(), *journal().splitlines()[-60:], sep="\n")
            sys.exit(1)
        print(f"ok      {name} ({time.monotonic() - began:.0f} s)")
    print("Every check passed.")
