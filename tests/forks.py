"""Daemons forked from a process that has done their imports, which are most of the cost of a start.

Each is the real daemon in a process of its own, with the environment that a client would have given it.
"""

import functools
import importlib
import json
import os
import signal
import subprocess
import sys
import time

_MODULES = ("bridged.daemon.main", "bridged.daemon.dispatch", "bridged.daemon.logs", "onnxruntime", "tokenizers")


@functools.cache
def _parent():
    """It ends when this process does, which closes its input."""
    env = {"HOME": os.devnull, "PYTHONUTF8": "1", "OPENBLAS_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-P", __file__], env=env, text=True, **pipes)


def fork_daemon(environment, stderr):
    """Returns its pid. One thread at a time may call this."""
    print(json.dumps([environment, stderr]), file=_parent().stdin, flush=True)
    return int(_parent().stdout.readline())


def _serve():
    sys.modules["rich"] = None  # as in the daemon
    main, *_ = map(importlib.import_module, _MODULES)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that a daemon that ends is gone
    for line in sys.stdin:
        if pid := os.fork():
            print(pid, flush=True)
            continue
        environment, stderr = json.loads(line)
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.environ.clear()
        os.environ.update(environment)
        time.tzset()
        for descriptor, path in enumerate((os.devnull, os.devnull, stderr)):
            os.dup2(opened := os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), descriptor)
            os.close(opened)
        main.main()


if __name__ == "__main__":
    _serve()
