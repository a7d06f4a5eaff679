"""Run as systemctl.py or launchctl.py. Files beside it hold its state, and say how it should misbehave."""

import contextlib
import os
import plistlib
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

here, program = Path(__file__).parent, Path(__file__).stem
verb, *args = [word for word in sys.argv[1:] if word != "--user"]
with open(here / "calls", "a") as calls:
    print(verb, file=calls)
if (here / "silent").exists() or (here / f"refuse-{verb}").exists():
    sys.exit("the stand-in refuses")
pid_file, enabled, loaded = here / "pid", here / "enabled", here / "loaded"
failed, lingering = here / "failed", here / "lingering"

# After `bootout`, the label stays for as many calls as the file "linger" says. `bootstrap` fails for two more.
if lingering.exists():
    lingering.write_text(str(left := int(lingering.read_text()) - 1))
    if left < -2:
        lingering.unlink()
    elif verb != "print" or args[0].count("/") == 2:
        sys.exit(0 if verb == "print" and left >= 0 else "5: Input/output error")


def alive():
    state = subprocess.run(["/bin/cat", f"/proc/{pid_file.read_text()}/cmdline"], capture_output=True).stdout
    return b"--service" in state if os.path.exists("/proc/self") else True


def launch(command, variables, stderr):
    variables |= {"HOME": os.environ["HOME"], "HF_HUB_OFFLINE": "1"}
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    if (here / "command").exists():
        command = [sys.executable, "-c", (here / "command").read_text()]
    with open(stderr, "a") as errors:
        child = subprocess.Popen(command, env=variables, start_new_session=True, stderr=errors, **quiet)
    pid_file.write_text(str(child.pid))
    return child


active = pid_file.exists() and alive()
if verb == "start" and failed.exists():
    sys.exit("Start request repeated too quickly")
elif verb == "reset-failed":
    failed.unlink(missing_ok=True)
elif verb == "show" and failed.exists():
    print(f"ActiveState=failed\nNRestarts=5\nExecMainPID={pid_file.read_text()}\nExecMainStatus=11")
elif verb == "start" and not active:
    [unit] = Path.home().glob(".config/systemd/user/*.service")
    lines = [line.replace("%%", "%").partition("=") for line in unit.read_text().splitlines()]
    [command] = [shlex.split(value) for key, _, value in lines if key == "ExecStart"]
    variables = dict(shlex.split(value)[0].split("=", 1) for key, _, value in lines if key == "Environment")
    (here / "notify").unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    listener.bind(str(here / "notify"))
    listener.settimeout(0.02)
    (journal := here / "journal").touch()
    variables["JOURNAL_STREAM"] = f"{journal.stat().st_dev}:{journal.stat().st_ino}"
    child = launch(command, variables | {"NOTIFY_SOCKET": str(here / "notify")}, journal)
    while child.poll() is None:
        with contextlib.suppress(TimeoutError):
            sys.exit(listener.recv(99) != b"READY=1")
    sys.exit("Job failed")
elif verb == "kickstart" and not loaded.exists():
    sys.exit("113: Could not find service")
elif verb in ("bootstrap", "kickstart") and not active:
    [file] = Path.home().glob("Library/LaunchAgents/*.plist")
    agent = plistlib.loads(file.read_bytes())
    loaded.touch()
    launch(agent["ProgramArguments"], agent["EnvironmentVariables"], agent["StandardErrorPath"])
elif verb in ("stop", "bootout"):
    if active:
        os.kill(int(pid_file.read_text()), signal.SIGTERM)
    pid_file.unlink(missing_ok=True)
    loaded.unlink(missing_ok=True)
    if (here / "linger").exists():
        lingering.write_text((here / "linger").read_text())
elif verb == "enable":
    enabled.touch()
elif verb == "disable":
    enabled.unlink()
elif verb == "print":
    sys.exit(args[0].count("/") == 2 and not loaded.exists())
else:
    sys.exit(not {"is-active": active, "is-enabled": enabled.exists(), "is-failed": failed.exists()}.get(verb, True))
