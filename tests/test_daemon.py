import os
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scratch import BIN, note, wait_until

import bridged
from bridged.daemon.core import Core
from bridged.wire import protocol
from bridged.wire.operation import declared


def frame(body):
    return len(body).to_bytes(4, "big") + body


def request(op, **args):
    return protocol.encode({"v": 1, "op": op, "args": args})


def read_reply(stream):
    return msgpack.unpackb(stream.read(int.from_bytes(stream.read(4), "big")))


@given(st.lists(st.dictionaries(st.text(), st.text() | st.integers(0, 99)), max_size=4), st.integers(1, 9))
def test_frames_survive_any_split(messages, size):
    stream, reader, received = b"".join(map(protocol.encode, messages)), protocol.FrameReader(1 << 20), []
    for start in range(0, len(stream), size):
        reader.feed(stream[start : start + size])
        while (body := reader.next_body()) is not None:
            received.append(protocol.decode(body))
    assert received == messages


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        (frame(b"\xc1"), "msgpack"),
        (frame(b""), "msgpack"),
        (frame(b'{"op": "status"}'), "msgpack"),
        (frame(b"\x91" * 5000), "msgpack"),
        (frame(msgpack.packb([1])), "must hold a map"),
        (protocol.encode({"v": 2, "op": "status"}), "version 1"),
        (protocol.encode({"v": 1, "op": "status", "args": [1]}), "args must be a map"),
        (request("dance"), "unknown operation 'dance'"),
        (request("search"), "missing argument `query`"),
        (request("search", query="x", limit=0), "limit must be between 1 and 1000"),
        (request("search", query="x", limt=1), "did you mean `limit`"),
        (request("search", query=3), "query must be text"),
        (request("search", query="x", mode="fuzzy"), "one of hybrid, keyword, rrf, semantic"),
        (request("search", query="x", cwd="relative"), "absolute"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_an_error_and_the_connection_goes_on(samples, sent, said):
    with samples.connect() as connection, connection.makefile("rb") as stream:
        connection.sendall(sent + request("status"))
        error = read_reply(stream)["error"]
        assert error["code"] == "bad_request"
        assert said in error["message"]
        assert read_reply(stream)["ok"] is True


def test_an_oversized_frame_is_refused_before_it_is_read(samples):
    with samples.connect() as connection, connection.makefile("rb") as stream:
        connection.sendall((1 << 30).to_bytes(4, "big"))
        assert "over the limit" in read_reply(stream)["error"]["message"]


def test_stalled_clients_delay_nobody_and_meet_a_deadline(samples):
    idle = [samples.connect() for _ in range(250)]
    with samples.connect() as stalled, stalled.makefile("rb") as stream:
        stalled.sendall(request("status")[:6])
        with ThreadPoolExecutor(32) as pool:
            assert set(pool.map(lambda _: samples.found("pnpm, not npm")[0], range(96))) == {"use-pnpm.md"}
        assert "cut short" in read_reply(stream)["error"]["message"]
    for connection in idle:
        connection.close()


@pytest.mark.skipif(not os.path.exists("/proc"), reason="counts processes in /proc")
def test_twenty_clients_at_once_leave_one_daemon(home):
    with ThreadPoolExecutor(20) as pool:
        pids = set(pool.map(lambda _: home.json("start")["pid"], range(20)))
    assert home.daemons() == list(pids)
    assert os.getsid(home.pid) == home.pid  # closing the terminal leaves it running
    second = subprocess.run([BIN / "bridged"], env=home.env, capture_output=True, text=True)
    assert second.returncode != 0
    assert "already running" in second.stderr


def test_sigterm_stops_it_cleanly_and_its_files_are_the_owners_alone(home):
    home.write("a.md", note("The zeppelin leaves at noon."))
    home.state.mkdir(0o755)
    with subprocess.Popen([BIN / "bridged"], env=home.env, umask=0) as daemon:
        wait_until(lambda: os.path.exists(home.paths.socket))
        home.settle()
        assert home.found("zeppelin timetable") == ["a.md"]
        assert {stat.S_IMODE(path.stat().st_mode) for path in home.state.iterdir()} == {0o600}
        assert stat.S_IMODE(home.state.stat().st_mode) == 0o700
        daemon.send_signal(signal.SIGTERM)
        assert daemon.wait(20) == 0
    assert not os.path.exists(home.paths.socket)
    records = home.json("logs")["records"]
    assert [record["event"] for record in records if record["event"].startswith("st")] == [
        "started",
        "stopping",
        "stopped",
    ]
    assert "zeppelin" not in Path(home.paths.log).read_text()


def test_a_stale_pid_is_never_signalled(home):
    home.start()
    home.kill()
    with subprocess.Popen(["sleep", "60"]) as bystander:
        Path(home.paths.lock).write_text(f"{bystander.pid}\n")
        assert home.json("stop") == {"stopped": False}
        assert home.json("start")["started"] is True
        assert home.json("stop") == {"stopped": True}
        assert bystander.poll() is None
        bystander.kill()


def test_a_client_outlives_a_restart(home):
    home.start()
    with home.client() as client:
        first = client.status()["pid"]
        assert home.json("restart")["pid"] == client.status()["pid"] != first
        client.call("stop")
        wait_until(lambda: home.pid is None)
        with pytest.raises(bridged.Unavailable, match="bridgectl start"):
            client.status()
    assert all(issubclass(getattr(bridged, name), bridged.BridgedError) for name in set(bridged.__all__) - {"Client"})


def test_a_state_folder_too_deep_for_a_socket_works(home):
    home.env["BRIDGED_HOME"] = str(home.folder / ("deep " * 30))
    assert home.json("start")["pid"] == home.json("status")["pid"]
    home.run("stop")


def test_each_claude_folder_has_its_own_state_whatever_else_the_environment_says(home):
    del home.env["BRIDGED_HOME"]
    home.write("a.md", "alpha")
    home.env["XDG_DATA_HOME"] = str(home.folder / "data")
    first = home.json("start")["pid"]
    assert list((home.folder / "data").rglob("memory.db"))
    del home.env["XDG_DATA_HOME"]
    home.env["XDG_RUNTIME_DIR"] = str(home.folder)
    assert home.json("status")["pid"] == first
    try:
        home.env["CLAUDE_CONFIG_DIR"] = str(home.folder / "another")
        assert home.json("import")["files"]["found"] == 0
        home.stop()
    finally:
        home.env["CLAUDE_CONFIG_DIR"] = str(home.claude)
    assert home.json("import")["files"]["found"] == 1


def test_every_declared_operation_has_a_handler(home):
    home.paths.create()
    core = Core(home.paths)
    try:
        assert core.handlers.keys() == declared().keys()
    finally:
        core.stop()
