"""`bridge-hook`: forwards an agent's event to the daemon, unparsed, and prints the reply.

Whatever happens it exits 0 within the deadline, because exit status 2 erases the user's prompt. It runs before every
prompt and imports decide its speed, so it uses the C modules that `socket` and `signal` wrap, and packs its one
request by hand: msgpack alone would add half of Python's start-up time.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os

from bridged.host.paths import AGENT_VARIABLE, Paths, project_name, this_build

DEADLINE_SECONDS = 0.38  # leaves Python's own start and exit inside half a second
MAX_EVENT_BYTES = 7 << 20
_VARIABLES = {"project_dir": b"CLAUDE_PROJECT_DIR", "entrypoint": b"CLAUDE_CODE_ENTRYPOINT", "pid": b"CLAUDE_PID"}
_OFF = ("", "0", "false", "no", "off")
_REPLY_START = b"\x82\xa2ok\xc3\xa6result\x81\xa6output"  # {"ok": true, "result": {"output": ...
_LENGTH_BYTES = {b"\xd9": 1, b"\xda": 2, b"\xdb": 4}  # msgpack's strings; a shorter one is no output


def _text(value: bytes) -> bytes:
    return b"\xdb" + len(value).to_bytes(4) + value


def request(event: bytes) -> bytes:
    args = {name: os.environb.get(variable, b"") for name, variable in _VARIABLES.items()}
    args |= {"project_name": os.fsencode(project_name()), "event": event}
    if agent := os.environ.get(AGENT_VARIABLE):
        args |= {"agent": os.fsencode(agent), "pid": b"%d" % os.getppid()}
    body = b"\x84\xa1v\x01\xa2op\xa4hook\xa6client\x93" + b"".join(_text(os.fsencode(part)) for part in this_build())
    body += b"\xa4args"
    body += bytes([0x80 | len(args)]) + b"".join(_text(name.encode()) + _text(value) for name, value in args.items())
    return len(body).to_bytes(4) + body


def output_of(body: bytes) -> bytes:
    """The JSON object in a reply, or nothing if the reply is anything else."""
    rest = body[len(_REPLY_START) :]
    if not body.startswith(_REPLY_START) or not (size := _LENGTH_BYTES.get(rest[:1])):
        return b""
    output = rest[1 + size :]
    whole = len(output) == int.from_bytes(rest[1 : 1 + size]) and output[:1] + output[-1:] == b"{}"
    return output if whole else b""


def _read_event() -> bytes:
    event = b""
    while len(event) <= MAX_EVENT_BYTES and (data := os.read(0, 1 << 20)):
        event += data
    return event if len(event) <= MAX_EVENT_BYTES else b""


def _wake_daemon(paths: Paths, event: bytes) -> None:
    """A session's start is kept for the daemon to read. A prompt never touches the disk."""
    from bridged.host import service

    paths.create()
    try:
        if b'"SessionStart"' in event:
            os.makedirs(paths.missed_events, 0o700, exist_ok=True)
            name = os.path.join(paths.missed_events, str(os.getpid() % 64))  # bounded, if no daemon ever reads them
            with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as kept:
                kept.write(request(event)[4:])
    finally:
        service.start_in_background(paths)


def _run(connection: _socket.socket) -> None:
    if not (event := _read_event()) or os.environ.get("BRIDGED_DISABLE", "").lower() not in _OFF:
        return
    paths = Paths()
    try:
        if os.stat(paths.socket).st_uid != os.getuid():
            return
        connection.connect(paths.socket)
    except (FileNotFoundError, ConnectionRefusedError):
        _wake_daemon(paths, event)
        return
    connection.sendall(request(event))
    length = int.from_bytes(connection.recv(4, _socket.MSG_WAITALL))
    if length < 1 << 18:
        os.write(1, output_of(connection.recv(length, _socket.MSG_WAITALL)))


def main() -> None:
    try:
        _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [_signal.SIGALRM])
        _signal.setitimer(_signal.ITIMER_REAL, DEADLINE_SECONDS)
        connection = _socket.socket(_socket.AF_UNIX)  # held until the exit, or Python may warn that it is open
        _run(connection)
    finally:
        os._exit(0)
