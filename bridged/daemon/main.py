"""`bridged`: takes the lock, then serves until it is told to stop.

The heavy imports come after the lock, so that of twenty daemons started at once, nineteen cost almost nothing.
"""

import argparse
import contextlib
import faulthandler
import fcntl
import gc
import importlib
import os
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path
from typing import NoReturn

from bridged import __version__
from bridged.daemon.notify import Notifier
from bridged.daemon.successor import RESTART, Successor, hand_back, take_predecessor
from bridged.host import login_service, service
from bridged.host.environment import places
from bridged.host.paths import Paths
from bridged.wire.errors import BridgedError

_LOCK_SECONDS = 0.1  # a client that is only checking the lock holds it for an instant
_GRACE_SECONDS = 2.0
_SWITCH_SECONDS = 0.0005  # how long a request may wait for the GIL, each time, behind background work
# How to fail without being started again. launchd restarts after every status but 0.
_EXIT_FOR_GOOD = {"systemd": login_service.EXIT_NEEDS_THE_USER, "launchd": 0}


def main() -> NoReturn:
    parser = argparse.ArgumentParser(
        prog="bridged",
        description="Runs the bridged daemon in the foreground. `bridgectl start` runs it in the background.",
    )
    parser.add_argument("--version", action="version", version=f"bridged {__version__}")
    parser.add_argument("--detach", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--wake", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--check", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--lock", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--service", choices=["systemd", "launchd"], help="for the login service's own use")
    args = parser.parse_args()
    os.umask(0o077)
    paths = Paths()
    predecessor = take_predecessor()
    environment = os.environ | places(paths)
    notifier = Notifier.from_environment()
    is_launcher = args.detach and args.lock is None
    if is_launcher or args.wake:
        os.closerange(3, 1024)  # whatever the client's own parent left open
        environment.pop("NOTIFY_SOCKET", None)
        notifier = Notifier()  # the variables were meant for the client
    last_words: int | None = None
    try:
        if args.check:
            _check(paths)
        if args.wake:  # the hook can't wait for the service manager, so this process does
            service.start(paths, insist=False)
            sys.exit(0)
        paths.create()
        lock = _take_lock(paths) if args.lock is None else args.lock
        if lock is None:
            print(f"bridged: already running for {paths.state}; see `bridgectl status`", file=sys.stderr)
            sys.exit(0 if args.service == "launchd" else login_service.EXIT_ALREADY_RUNNING)
        if args.service == "systemd" and _is_journal(2):
            last_words = _new_stderr_log(paths)  # a client can't count on reading the journal
        elif is_launcher or args.service:
            os.dup2(_new_stderr_log(paths), 2)
        if is_launcher:
            _detach(lock)
        faulthandler.enable()  # a crash in a library, or the watchdog's SIGABRT, shows where each thread was
        os.set_inheritable(lock, False)
        os.pwrite(lock, f"{os.getpid()}\n".encode(), 0)
        flags = ["--service", args.service] if args.service else []
        try:
            successor = _serve(paths, lock, notifier, echo=sys.stderr.isatty())
        except Exception as error:
            if predecessor and os.path.exists(service.start_mark(paths)):
                hand_back(predecessor, error, lock, environment, flags)
            raise
        if successor:
            successor.take_over(lock, environment, flags)
    except (BridgedError, OSError) as error:
        _copy(f"bridged: {error}\n", last_words)
        print(f"bridged: {error}", file=sys.stderr)
        sys.exit(_EXIT_FOR_GOOD.get(args.service, 1) if isinstance(error, BridgedError) else 1)
    except Exception:
        _copy(traceback.format_exc(), last_words)
        raise
    os._exit(0)  # all is closed, and a thread may still be inside the model


def _is_journal(descriptor: int) -> bool:
    found = os.fstat(descriptor)
    return os.environ.get("JOURNAL_STREAM") == f"{found.st_dev}:{found.st_ino}"


def _new_stderr_log(paths: Paths) -> int:
    """The last one that had anything in it is kept, since a start often follows a crash at once."""
    with contextlib.suppress(OSError):
        if os.path.getsize(paths.stderr):
            os.replace(paths.stderr, paths.earlier_stderr)
    return os.open(paths.stderr, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)


def _copy(text: str, descriptor: int | None) -> None:
    if descriptor is not None:
        with contextlib.suppress(OSError):
            os.write(descriptor, text.encode(errors="backslashreplace"))


def _detach(lock: int) -> NoReturn:
    """Passes the lock to a new Python. A mere fork may not use macOS's CoreFoundation, which watches the folders."""
    command = [sys.executable, *sys.orig_argv[1:], "--lock", str(lock)]
    daemon = subprocess.Popen(command, pass_fds=[lock], start_new_session=True)
    with contextlib.suppress(OSError):  # the daemon signs too, and says so if it can't
        os.pwrite(lock, f"{daemon.pid}\n".encode(), 0)
    os._exit(0)


def _check(paths: Paths) -> NoReturn:
    """Loads what a start would, and touches nothing. The running daemon asks this of a build before it hands over."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    for module in ("bridged.daemon.dispatch", "bridged.daemon.logs", "onnxruntime", "tokenizers", "packaging"):
        importlib.import_module(module)
    from bridged.host import config
    from bridged.store.sqlite import require_features

    require_features()
    config.in_force(paths)
    print(__version__)
    sys.exit(0)


def _take_lock(paths: Paths) -> int | None:
    lock = os.open(paths.lock, os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                return None
            time.sleep(0.01)
        else:
            os.ftruncate(lock, 0)
            return lock


def _is_still_ours(lock: int, paths: Paths) -> bool:
    try:
        return os.path.samestat(os.fstat(lock), os.stat(paths.lock))
    except OSError as error:
        return not isinstance(error, FileNotFoundError)


def _leave(mark: Path) -> None:
    mark.touch()
    with contextlib.suppress(OSError):  # a full disk does not stop a start
        mark.write_bytes(os.fsencode(sys.executable))


def _serve(paths: Paths, lock: int, notifier: Notifier, *, echo: bool) -> Successor | None:
    """Returns what is to run next in this process, if anything."""
    mark = Path(service.start_mark(paths))
    _leave(mark)
    # Blocked before any thread exists, so that every thread inherits that and only sigwait hears them.
    endings = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, RESTART}
    signal.pthread_sigmask(signal.SIG_BLOCK, endings)
    os.environ.update(places(paths), OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    os.environ["NUMPY_MADVISE_HUGEPAGE"] = "0"  # or an array's spare room is resident too
    os.chdir("/")
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(20_000)
    sys.modules["rich"] = None  # type: ignore[assignment]  # or structlog imports it, for 5 MB

    import sqlite3

    import structlog

    from bridged.daemon import allocator, dispatch, logs
    from bridged.daemon.core import Core
    from bridged.daemon.server import Listener
    from bridged.store.sqlite import require_features

    gc.freeze()  # the modules stay, so no collection need walk them
    allocator.configure()
    logs.configure(paths.log, echo=echo)
    log = structlog.get_logger()
    require_features()
    try:
        core = Core(paths)
    except sqlite3.Error as error:
        raise OSError(
            f"the databases in {paths.state} can't be opened ({error}); is the disk full or read-only?"
        ) from None
    mark.unlink(missing_ok=True)  # before the socket exists, which is when clients take us to have started
    try:
        server = Listener(
            paths.socket,
            lambda body: dispatch.answer(core, body),
            lambda: _is_still_ours(lock, paths),
            allocator.Trimmer(core.model.rest).look,
        )
        dispatch.answer_missed_events(core)
        core.start()
    except BaseException:
        with contextlib.suppress(OSError):
            _leave(mark)
        raise
    core.background.spawn("server", server.run)
    notifier.send("READY=1")
    if notifier.watchdog_seconds:
        core.background.spawn("watchdog", lambda: notifier.keep_watch(core.background.stopping))
    log.info("started", version=__version__, pid=os.getpid())

    ending = signal.sigwait(endings)
    log.info("stopping", signal=signal.Signals(ending).name)
    if ending != RESTART:
        notifier.send("STOPPING=1")
    core.background.stopping.set()
    server.close(_GRACE_SECONDS)
    core.stop()
    log.info("stopped")
    return core.successor if ending == RESTART else None
