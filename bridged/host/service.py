"""Starting and stopping the daemon.

The daemon holds an flock on the lock file for as long as it lives. The pid written there means nothing unless the
lock is held, so a stale file never gets an unrelated process signalled.

Where a login service is installed and its manager answers, starts and stops go through it. Otherwise, and when the
manager can't launch it, the daemon is started on demand.
"""

import fcntl
import os
import signal
import socket
import sys
import time

from bridged.host import environment, login_service
from bridged.host.login_service import EXIT_ALREADY_RUNNING, LoginService
from bridged.host.paths import Paths, head_of
from bridged.wire.errors import Unavailable

START_SECONDS = 60.0
STOP_SECONDS = 10.0
_POLL_SECONDS = 0.01
_RESPAWN_SECONDS = 60.0
_CRASH_LOOP_SECONDS = 3600.0  # the cause may pass, as a lack of memory does, and nobody may be looking
_LAUNCH_SECONDS = 15.0  # launchd holds a job back for up to 10 s after its last run
_DYING_SECONDS = 2.0  # a job that has printed something may only have been warning


class _CouldNotStart(Unavailable):
    pass


def running_pid(paths: Paths) -> int | None:
    """The daemon's pid; 0 if it holds the lock but has not signed it yet; None if there is no daemon."""
    try:
        with open(paths.lock, "rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                signed = lock.read().strip()
                return int(signed) if signed.isdigit() else 0
    except OSError:
        pass
    return None


def connect(paths: Paths, timeout: float | None) -> socket.socket:
    """A connection to the daemon. Raises OSError if none is listening."""
    if os.stat(paths.socket).st_uid != os.getuid():
        raise Unavailable(f"{paths.socket} belongs to another user; set BRIDGED_HOME to a folder of your own")
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(paths.socket)
    except OSError:
        connection.close()
        raise
    return connection


def start_mark(paths: Paths) -> str:
    """A file that the daemon makes once it has the lock, with its Python's path, and removes once it has started."""
    return os.path.join(paths.state, "bridged.starting")


def _changed_at(path: str) -> float | None:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return None


def failed_start(paths: Paths) -> str | None:
    """Why the last start failed, if it did."""
    return _last_words(paths) if os.path.exists(start_mark(paths)) and running_pid(paths) is None else None


def spawn(paths: Paths, flag: str, libraries: dict[str, str]) -> int:
    """Launches a process that gets a daemon going and exits. It shares no output with ours.

    With `--detach` it becomes the daemon. With `--wake` it calls `start`, which may take time and need `libraries`.
    """
    ignores_variables = flag == "--wake" and not environment.needs_python_variables()
    return os.posix_spawn(
        sys.executable,
        [sys.executable, "-EP" if ignores_variables else "-P", "-m", "bridged", flag],
        environment.for_daemon(paths) | libraries,
        file_actions=[(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)],
        setpgroup=0,  # the daemon takes a session of its own; conda's Python, for one, can't do that here
        setsigmask=(),
        setsigdef=(signal.SIGCHLD,),  # if that is ignored, no child's exit status can be read
    )


def start_in_background(paths: Paths) -> None:
    """For the hook, which waits for nothing. A daemon that has just failed to start is left alone for a while."""
    if running_pid(paths) is not None:
        return
    login, failed = login_service.installed(paths), _changed_at(start_mark(paths))
    if _is_too_soon(paths, failed, _RESPAWN_SECONDS) and (login or _failed_as_this_python(paths)):
        return
    libraries = environment.library_paths()
    spawn(paths, "--wake" if login or libraries else "--detach", libraries)


def _is_too_soon(paths: Paths, failed: float | None, seconds: float) -> bool:
    if not (failed and 0 <= time.time() - failed < seconds):
        return False
    configured = _changed_at(paths.config)
    return not (configured and failed < configured <= time.time())  # an edit may be the cure


def _failed_as_this_python(paths: Paths) -> bool:
    """Another installation's failure says nothing about this one."""
    return head_of(start_mark(paths)) in (b"", os.fsencode(sys.executable))


def start(paths: Paths, *, insist: bool = True) -> bool:
    """Returns once the socket answers: True if we started the daemon, False if it was running.

    A caller that only needs the daemon, and was not told to start it, does not `insist`. That lets a crash loop end.
    """
    try:
        return _start(paths, {}, insist)
    except _CouldNotStart as error:
        if not (libraries := environment.library_paths()):
            raise
        first = error.message
    try:
        return _start(paths, libraries, insist)
    except _CouldNotStart as error:
        if error.message == first:
            raise
        raise Unavailable(f"{first}. With this shell's {' and '.join(libraries)}, {error.message}") from None


def comes_up(paths: Paths) -> bool:
    """Waits for a daemon that has the lock and no socket. It may be on its way out, so this starts none."""
    deadline = time.monotonic() + START_SECONDS
    while running_pid(paths) is not None:
        if _answers(paths, deadline):
            return True
        time.sleep(_POLL_SECONDS)
    return False


def _answers(paths: Paths, deadline: float) -> bool:
    try:
        connect(paths, 1).close()
    except OSError:
        if time.monotonic() > deadline:
            raise Unavailable(
                f"the daemon did not answer within {START_SECONDS:.0f} s; try `bridgectl restart` or `bridgectl doctor`"
            ) from None
        return False
    return True


def _start(paths: Paths, libraries: dict[str, str], insist: bool) -> bool:
    launched = managed = False
    earlier_mark = _changed_at(start_mark(paths))

    def has_tried() -> bool:
        return _changed_at(start_mark(paths)) not in (None, earlier_mark)

    deadline = time.monotonic() + START_SECONDS
    while True:
        if _answers(paths, deadline):
            return launched
        tried = has_tried()  # before the lock is looked at, or a daemon that starts in between would count as dead
        if running_pid(paths) is None:
            if launched and (tried or not managed):  # otherwise it had started, and the manager will restart it
                raise _CouldNotStart(f"the daemon could not start: {_last_words(paths)}")
            if not launched:
                try:
                    paths.create()
                except OSError as error:
                    raise Unavailable(
                        f"the state folder can't be used ({error}); mend it, or set BRIDGED_HOME"
                    ) from None
                login = login_service.in_charge(paths)
                managed = login is not None and _launch(paths, login, insist)
                launched = managed or _detach(paths, libraries)
                deadline = time.monotonic() + START_SECONDS if login else deadline
        time.sleep(_POLL_SECONDS)


def _launch(paths: Paths, login: LoginService, insist: bool) -> bool:
    """Whether the manager got a daemon as far as the lock, whatever became of it then."""
    earlier = _changed_at(paths.lock)

    def has_run() -> bool:
        return _changed_at(paths.lock) != earlier or running_pid(paths) is not None

    if not insist:
        _respect_crash_loop(paths, login)
    for _ in range(2):
        try:  # noqa: SIM105 (contextlib is an import)
            os.unlink(paths.launchd_log)
        except OSError:
            pass
        if login.start(afresh=insist or login.has_failed()) is not None:
            if not insist:
                _respect_crash_loop(paths, login)  # we may have been waiting for its last try
            return has_run()
        # launchd agrees before the job has run at all, and says nothing if it dies or hangs.
        deadline = time.monotonic() + _LAUNCH_SECONDS
        while time.monotonic() < deadline:
            if has_run():
                return True
            if head_of(paths.launchd_log, 1):
                deadline = min(deadline, time.monotonic() + _DYING_SECONDS)
            time.sleep(_POLL_SECONDS)
        if login.is_active():  # if not, what agreed was a label on its way out
            break
    login.stop()  # or it would be launched again every ten seconds
    return False


def _is_given_up(paths: Paths, login: LoginService) -> bool:
    """A process that never signed the lock was not a crash of the daemon's, which may well run on demand."""
    pid = login.abandoned_pid()
    return pid is not None and head_of(paths.lock).strip() == b"%d" % pid


def _respect_crash_loop(paths: Paths, login: LoginService) -> None:
    if _is_too_soon(paths, _changed_at(paths.lock), _CRASH_LOOP_SECONDS) and _is_given_up(paths, login):
        cause = failed_start(paths) or f"`{login.inspect_command}` shows how"
        raise Unavailable(
            f"the daemon kept crashing, so {login.kind} has stopped it ({cause}); `bridgectl start` tries again"
        )


def why_not_managed(paths: Paths, login: LoginService) -> str | None:
    """For a service that is not running."""
    if _is_given_up(paths, login):
        return f"the daemon kept crashing, so {login.kind} has stopped it"
    return _last_line(paths.launchd_log)


def _detach(paths: Paths, libraries: dict[str, str]) -> bool:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(spawn(paths, "--detach", libraries), 0)[1]) != EXIT_ALREADY_RUNNING
    except ChildProcessError:  # our own process ignores SIGCHLD
        return True


def _last_words(paths: Paths) -> str:
    return _last_line(paths.stderr) or "run `bridged` in a terminal to see why"


def _last_line(path: str) -> str | None:
    """After a fatal signal, the line that names it: the threads' stacks follow that."""
    lines = head_of(path).decode(errors="replace").strip().splitlines()
    if lines and lines[-1].startswith(("  File ", "  <no Python frame>", "Extension modules: ")):
        lines = [line for line in lines if line.startswith("Fatal Python error")] or lines
    return lines[-1].removeprefix("bridged: ") if lines else None


def stop(paths: Paths) -> bool:
    """Returns once the process is gone: True if there was one."""
    deadline = time.monotonic() + STOP_SECONDS
    while (pid := running_pid(paths)) == 0 and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    if login := login_service.in_charge(paths):
        login.stop()
    if not pid:
        return False
    for ending in (signal.SIGTERM, signal.SIGKILL):
        try:
            if running_pid(paths) == pid:  # not if the manager has ended it
                os.kill(pid, ending)
                os.kill(pid, signal.SIGCONT)
        except ProcessLookupError:
            return True
        deadline = time.monotonic() + STOP_SECONDS
        while time.monotonic() < deadline:
            if _has_exited(pid) and running_pid(paths) != pid:
                return True
            time.sleep(_POLL_SECONDS)
    raise Unavailable(f"the daemon (pid {pid}) survived SIGKILL; it may be stuck on an unreachable disk")


def _has_exited(pid: int) -> bool:
    try:
        if not os.path.exists("/proc/self"):
            os.kill(pid, 0)
            return False
        with open(f"/proc/{pid}/stat", "rb") as stat:  # a container may have nobody to reap a zombie
            return stat.read().rpartition(b") ")[2].startswith(b"Z")
    except OSError:
        return True
