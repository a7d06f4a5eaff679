"""The hook process itself, against daemons that misbehave."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import uuid

import pytest
from scratch import BIN, DATA, REPOSITORY, note, wait_until

from bridged import hook
from bridged.host.origin import usual_socket
from bridged.host.paths import Paths
from bridged.wire import protocol

EVENT = (DATA / "hook-input" / "UserPromptSubmit.json").read_bytes()
GOOD = protocol.encode({"ok": True, "result": {"output": json.dumps({"systemMessage": "x" * 300})}})


def run_hook(home, event=EVENT, *args):
    """The time limit only tells returning from hanging; benchmarks/ measures the deadline."""
    done = subprocess.run([BIN / "bridge-hook", *args], input=event, env=home.env, capture_output=True, timeout=10)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def test_its_hand_packed_request_is_the_protocols():
    request = protocol.decode(hook.request(EVENT)[4:])
    assert (request["v"], request["op"], request["args"]["event"]) == (1, "hook", EVENT.decode())


@pytest.mark.parametrize("size", [40, 300, 70_000])
def test_it_reads_a_reply_of_any_size(size):
    output = json.dumps({"systemMessage": "é" * size}, ensure_ascii=False)
    assert hook.output_of(protocol.encode({"ok": True, "result": {"output": output}})[4:]) == output.encode()


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        GOOD[:100],
        b"\xff" * 64,
        b"HTTP/1.1 200 OK\r\n\r\n",
        protocol.encode({"ok": False, "error": {"code": "bad_request", "message": "unknown operation 'hook'"}}),
        protocol.encode({"ok": True, "result": {"output": "plain text, which would reach the model " * 3}}),
        None,
    ],
    ids=["closes", "half", "garbage", "http", "old", "not json", "never answers"],
)
def test_it_is_silent_whatever_the_daemon_says(home, reply):
    home.paths.create()
    finished = threading.Event()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(home.paths.socket)
        listener.listen()

        def serve():
            with listener.accept()[0] as connection:
                connection.recv(1 << 16)
                connection.sendall(reply) if reply is not None else finished.wait(20)

        threading.Thread(target=serve, daemon=True).start()
        assert run_hook(home) == b""
        finished.set()


def test_it_is_silent_on_bad_input_and_with_a_frozen_daemon(home):
    home.start()
    for event in (b"", b"{", b"[]", b"\xff\xfe", b'{"hook_event_name": 3}', b"[" * 100_000, b"x" * (9 << 20)):
        assert run_hook(home, event, "--unknown-flag") == b""
    with subprocess.Popen([BIN / "bridge-hook"], stdin=subprocess.PIPE, env=home.env) as never_closed:
        assert never_closed.wait(10) == 0
    os.kill(home.pid, signal.SIGSTOP)
    assert run_hook(home) == b""


def test_its_own_deadline_ends_it_when_the_daemon_is_frozen(home):
    """The timer that it sets, and what makes it exit, are watched. So the machine's speed does not matter."""
    spy = """
import _signal, os, posix, runpy, sys
def setitimer(which, seconds, real=_signal.setitimer):
    print(seconds, file=sys.stderr)
    real(which, seconds)
def exit(status, real=os._exit):
    print(sys._getframe(1).f_code is _signal.getsignal(_signal.SIGALRM).__code__, file=sys.stderr, flush=True)
    real(status)
_signal.setitimer, posix._exit = setitimer, exit
_signal.signal(_signal.SIGALRM, _signal.SIG_IGN)  # a parent may leave it so
_signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGALRM])
runpy.run_path(sys.argv[1])
"""
    home.without_model()
    home.start()
    os.kill(home.pid, signal.SIGSTOP)
    command = [sys.executable, "-c", spy, BIN / "bridge-hook"]
    done = subprocess.run(command, input=EVENT, env=home.env, capture_output=True, timeout=60)
    seconds, by_the_alarm = done.stderr.split()
    assert (done.returncode, done.stdout, by_the_alarm) == (0, b"", b"True")
    assert 0 < float(seconds) <= 0.4  # Python's start and exit take the rest of the half second


def test_it_is_silent_with_a_broken_config_or_state_folder(home):
    home.configure("not toml")
    assert run_hook(home) == b""
    wait_until(lambda: os.path.exists(home.paths.stderr) and home.pid is None)
    home.env["BRIDGED_HOME"] = "/dev/null/nowhere"
    assert run_hook(home) == b""


def test_it_imports_nothing_heavy(samples):
    def imported(*args):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", *args], input=EVENT, env=samples.env, capture_output=True
        )
        return {line.rpartition(b"|")[2].strip().decode() for line in done.stderr.splitlines()}

    assert imported("-S", REPOSITORY / "bin" / "bridge-hook") - imported("-S", "-c", "pass") == {
        "bridged",
        "bridged.hook",
        "bridged.host",
        "bridged.host.origin",
        "_socket",
    }


def test_a_session_start_wakes_the_daemon_which_then_registers_the_project(home):
    folder = home.workdir("shop") / ".claude" / "agent-memory" / "reviewer"
    folder.mkdir(parents=True)
    (folder / "a.md").write_text(note("The zeppelin leaves at noon."))
    assert home.hook("SessionStart.startup", env={"BRIDGED_DISABLE": "1"}) is None
    assert home.pid is None
    assert home.hook("SessionStart.startup") is None
    [hit] = wait_until(lambda: os.path.exists(home.paths.socket) and home.hits("zeppelin"))
    assert (hit["project"], hit["source"]) == (home.slug("shop"), "auto-memory")


def test_it_returns_when_a_frozen_daemons_backlog_is_full(home):
    home.without_model()
    home.start_patched("import socket; listen = socket.socket.listen; socket.socket.listen = lambda s, _: listen(s, 8)")
    home.start()
    os.kill(home.pid, signal.SIGSTOP)
    with contextlib.ExitStack() as waiting:
        with pytest.raises(BlockingIOError if sys.platform == "linux" else ConnectionRefusedError):
            for _ in range(100):
                connection = waiting.enter_context(socket.socket(socket.AF_UNIX))
                connection.setblocking(False)
                connection.connect(home.paths.socket)
        assert run_hook(home) == b""


@pytest.mark.parametrize("unset", [(), ("BRIDGED_HOME",), ("BRIDGED_HOME", "CLAUDE_CONFIG_DIR")])
def test_its_short_cut_to_the_socket_is_never_another_daemons(monkeypatch, unset):
    for name, value in {"HOME": "/h", "BRIDGED_HOME": "/s", "CLAUDE_CONFIG_DIR": "/c"}.items():
        monkeypatch.delenv(name, raising=False) if name in unset else monkeypatch.setenv(name, value)
    assert usual_socket().decode() == ("" if unset == ("BRIDGED_HOME",) else Paths().socket)


@pytest.mark.parametrize("through", ["install", "plugin"])
@pytest.mark.parametrize("pid", ["4242", ""])
def test_the_end_of_a_reply_starts_no_python_unless_a_call_was_held(home, through, pid):
    home.without_model()
    home.write("a.md", '---\nname: pnpm\navoid_commands: ["npm install*"]\n---\nUse pnpm.\n')
    home.settle()
    if through == "install":
        home.run("install", "--no-service")
    file = home.claude / "settings.json" if through == "install" else REPOSITORY / "plugin/hooks/hooks.json"
    [ending] = json.loads(file.read_text())["hooks"]["PostToolBatch"][0]["hooks"]
    env = home.env | {"CLAUDE_PID": pid, "CLAUDE_PLUGIN_ROOT": str(REPOSITORY / "plugin"), "PIPX_BIN_DIR": str(BIN)}

    def event(name, **fields):
        return home.hook("PostToolUse.Bash", session="s", env=env, hook_event_name=name, **fields)

    def is_held(command):
        return bool(event("PreToolUse", tool_input={"command": command}, tool_use_id=str(uuid.uuid4())))

    def reply_ends():
        """Whether the event is sent. The command is given none, so that its deadline plays no part."""
        line = ending["command"].replace('sh "', 'sh -x "')
        done = subprocess.run(["sh", "-xc", line], input="", env=env, capture_output=True, text=True)
        if is_sent := "exec cat" not in done.stderr:
            event("PostToolBatch")
        return is_sent

    assert [is_held("ls"), reply_ends(), is_held("ls"), reply_ends()] == [False, True, False, False]
    assert [is_held("npm install"), is_held("npm install"), reply_ends()] == [True, True, True]
    assert [is_held("npm install"), reply_ends()] == [False, False]
