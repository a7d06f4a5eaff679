"""What the benchmarks share: a real daemon on a copy of the corpus, in a scratch home."""

import argparse
import compileall
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bridged import Client
from bridged.host import service
from bridged.host.paths import Paths

BIN = Path(sys.executable).parent
Row = dict[str, Any]


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    made.add_argument("corpus", type=Path, help="a folder laid out like ~/.claude, with projects/*/memory")
    made.add_argument("--cache", type=Path, help="a folder outside the repository that keeps vectors between runs")
    return made


def read_queries(*paths: Path) -> list[Row]:
    return [json.loads(line) for path in paths for line in path.read_text().splitlines() if line.strip()]


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def wait_until(condition: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never became true")
        time.sleep(0.005)


def report(measure: str, value: str) -> None:
    print(f"{measure:<58} {value}", flush=True)


class Rig:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.projects = folder / "claude" / "projects"
        os.environ.setdefault("HF_HOME", str(Path(__file__).parent.parent / ".cache" / "huggingface"))
        os.environ.update(
            HOME=str(folder),
            CLAUDE_CONFIG_DIR=str(folder / "claude"),
            BRIDGED_HOME=str(folder / "state"),
            ORT_DISABLE_TELEMETRY="1",
        )
        # An installed package is compiled, and a checkout under PYTHONDONTWRITEBYTECODE never is.
        compileall.compile_dir(Path(service.__file__).parents[1], quiet=1)
        self.paths = Paths()
        self.paths.create()
        self.client = Client(cwd=folder, timeout=600)

    def configure(self, text: str) -> None:
        Path(self.paths.config).write_text(text)

    def settle(self) -> Row:
        result = self.client.import_(all_projects=True)
        if result["problems"]:
            raise RuntimeError(result["problems"])
        return result

    def stop(self) -> None:
        service.stop(self.paths)

    def run(self, *args: str) -> None:
        subprocess.run([BIN / "bridgectl", *args], check=True, stdout=subprocess.DEVNULL)

    def relative(self, path: str | None) -> str | None:
        return path and os.path.relpath(path, self.projects)

    def fingerprint(self) -> dict[Path, tuple[bytes, int]]:
        files = (path for path in self.projects.rglob("*") if path.is_file())
        return {path: (hashlib.sha256(path.read_bytes()).digest(), path.stat().st_mtime_ns) for path in files}

    def process(self, name: str) -> str:
        return Path(f"/proc/{service.running_pid(self.paths)}/{name}").read_text()

    def cpu_seconds(self) -> float:
        tasks = Path(f"/proc/{service.running_pid(self.paths)}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9

    def figure(self, file: str, name: str) -> int:
        """One of the numbers in /proc/PID/status or io."""
        return int(next(line for line in self.process(file).splitlines() if line.startswith(name)).split()[1])

    def resident_mb(self) -> float:
        """The daemon's, with any children's."""
        pid = service.running_pid(self.paths)
        children = [
            child for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()
        ]
        pages = sum(int(Path(f"/proc/{each}/statm").read_text().split()[1]) for each in (pid, *children))
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


@contextmanager
def rig(corpus: Path | None, cache: Path | None = None, *, keep: bool = True) -> Iterator[Rig]:
    """With a cache, the run starts from the last run's index and, with `keep`, leaves its own there."""
    with tempfile.TemporaryDirectory(prefix="bridged-") as folder:
        made = Rig(Path(folder).resolve())
        if corpus:
            shutil.copytree(corpus / "projects", made.projects)
        derived = [Path(made.paths.index_db), Path(made.paths.graph), Path(f"{made.paths.conversations}.db")]
        for file in derived:
            if cache and (cache / file.name).exists():
                shutil.copy(cache / file.name, file)
        try:
            yield made
        finally:
            made.stop()
            for file in derived:
                if cache and keep and file.exists():
                    cache.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file, cache / file.name)
