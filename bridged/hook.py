"""`bridge-hook`: forwards an agent's event to the daemon, unparsed, and prints the reply.

Whatever happens it exits 0 within the deadline, because exit status 2 erases the user's prompt. It runs before every
prompt and imports decide its speed, so it uses the C modules that `os`, `socket` and `signal` wrap, and packs its one
request by hand: msgpack alone would add half of Python's start-up time.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix

from bridged.host.origin import AGENT_VARIABLE, project_name, this_build, usual_socket, variable

DEADLINE_SECONDS = 0.38  # leaves Python's own start and exit inside half a second
MAX_EVENT_BYTES = 7 << 20
_VARIABLES = {"project_dir": "CLAUDE_PROJECT_DIR", "entrypoint": "CLAUDE_CODE_ENTRYPOINT", "pid": "CLAUDE_PID"}
_OFF = (b"", b"0", b"false", b"no", b"off")
_REPLY_START = b"\x82\xa2ok\xc3\xa6result\x81\xa6output"  # {"ok": true, "result": {"output": ...
_LENGTH_BYTES = {b"\xd9": 1, b"\xda": 2, b"\xdb": 4}  # msgpack's strings; a shorter one is no output


def _text(value: bytes | str) -> bytes:
    data = value.encode(errors="surrogateescape") if isinstance(value, str) else value
    return b"\xdb" + len(data).to_bytes(4) + data


def request(event: bytes) -> bytes:
    args: dict[str, bytes | str] = {key: variable(name) for key, name in _VARIABLES.items()}
    args |= {"project_name": project_name(), "event": event}
    if agent := variable(AGENT_VARIABLE):
        args |= {"agent": agent, "pid": b"%d" % posix.getppid()}
    body = b"\x84\xa1v\x01\xa2op\xa4hook\xa6client\x93" + b"".join(map(_text, this_build()))
    body += b"\xa4args"
    body += bytes([0x80 | len(args)]) + b"".join(_text(name) + _text(value) for name, value in args.items())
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
    while len(event) <= MAX_EVENT_BYTES and (data := posix.read(0, 1 << 20)):
        event += data
    return event if len(event) <= MAX_EVENT_BYTES else b""


def _connects(connection: _socket.socket, path: bytes | str) -> bool:
    """False if no daemon is there."""
    try:
        if posix.stat(path).st_uid != posix.getuid():
            raise PermissionError(path)
        connection.connect(path)
    except (FileNotFoundError, ConnectionRefusedError):
        return False
    return True


def _finds_daemon(connection: _socket.socket, event: bytes) -> bool:
    """Otherwise it wakes one, and a session's start is kept for that to read. A prompt never touches the disk."""
    import os

    from bridged.host.paths import Paths

    if _connects(connection, (paths := Paths()).socket):
        return True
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
    return False


def _run(connection: _socket.socket) -> None:
    if not (event := _read_event()) or variable("BRIDGED_DISABLE").lower() not in _OFF:
        return
    if not (_connects(connection, usual_socket()) or _finds_daemon(connection, event)):
        return
    connection.sendall(request(event))
    length = int.from_bytes(connection.recv(4, _socket.MSG_WAITALL))
    if length < 1 << 18:
        posix.write(1, output_of(connection.recv(length, _socket.MSG_WAITALL)))


def main() -> None:
    try:
        _signal.signal(_signal.SIGALRM, lambda *_: posix._exit(0))
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [_signal.SIGALRM])
        _signal.setitimer(_signal.ITIMER_REAL, DEADLINE_SECONDS)
        connection = _socket.socket(_socket.AF_UNIX)  # held until the exit, or Python may warn that it is open
        _run(connection)
    finally:
        posix._exit(0)
