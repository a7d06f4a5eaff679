"""Whether this system's file events reach the index. A daemon of its own is tried, on notes in a scratch folder."""

import contextlib
import os
import shutil
import site
import subprocess
import sys
import tempfile
import time
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from bridged.client import Client
from bridged.host import environment, service
from bridged.host.paths import Paths
from bridged.wire.errors import BridgedError
from bridged.wire.records import Check

REPORT_IT = "Please report this, with all that is printed here"
_SEEN_SECONDS = 10.0  # the daemon's rescan, which would hide a lost event, is minutes away
_SETTLE_SECONDS = 0.3  # or the pass for one change could find the next
_LOOK_SECONDS = 0.02

# What is done, the call that does it, a word, and the notes that must then have that word.
Step = tuple[str, Callable[[], object], str, list[str]]


def examine(paths: Paths) -> Iterator[Check]:
    try:
        with tempfile.TemporaryDirectory(prefix="bridged-") as made:
            steps = _prepare(scratch := Path(made))
            with _daemon(paths, scratch) as client:
                yield from (_try(client, *step) for step in steps)
                problems = [each for each in client.status()["problems"] if each["topic"] in ("watches", "indexing")]
                yield from (Check("watching", "failed", each["what"], each["fix"]) for each in problems)
    except (BridgedError, OSError) as error:
        yield Check("watching", "failed", f"The trial could not be run: {error}", REPORT_IT)


def _prepare(scratch: Path) -> list[Step]:
    projects = scratch / "claude" / "projects"
    memory = projects / "-trial" / "memory"
    composed, decomposed = (scratch / unicodedata.normalize(form, f"Caf\u00e9 {form}") for form in ("NFC", "NFD"))
    cased, later, accented = scratch / "Mixed Case", scratch / "later" / "notes", "cre\u0300me.md"
    for folder in (projects, composed, decomposed, cased, scratch / "state"):
        folder.mkdir(parents=True)
    # Each is named in the other spelling, where the volume takes that for the same folder.
    others = {
        composed: unicodedata.normalize("NFD", composed.name),
        decomposed: unicodedata.normalize("NFC", decomposed.name),
        cased: cased.name.lower(),
    }
    named = [other if (scratch / other).exists() else folder.name for folder, other in others.items()]
    listed = ", ".join(f'"~/{name}"' for name in (*named, "later/notes"))
    (scratch / "state" / "config.toml").write_text(f"[sources]\nfolders = [{listed}]\n", "utf-8")

    def saving(what: str, path: Path, word: str) -> Step:
        def save() -> None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(word)

        return what, save, word, [path.name]

    def renaming(what: str, old: str, new: str) -> Step:
        return what, lambda: (memory / old).rename(memory / new), "cedar", [new]

    return [
        saving("A new project's first note", memory / "first.md", "alder"),
        saving("A new note", memory / "second.md", "birch"),
        saving("An edit", memory / "second.md", "cedar"),
        renaming("A rename", "second.md", "third.md"),
        renaming("A rename that only changes case", "third.md", "THIRD.md"),
        ("A deletion", (memory / "THIRD.md").unlink, "cedar", []),
        saving("A note with an accent in its name", memory / accented, "damson"),
        saving("A note in a folder with a composed accent", composed / "a.md", "elder"),
        saving("A note in a folder with a decomposed accent", decomposed / "b.md", "hazel"),
        saving("A note in a folder of mixed case", cased / "c.md", "larch"),
        saving("A note in a folder that did not exist", later / "d.md", "maple"),
        ("A deleted project", lambda: shutil.rmtree(memory.parent), "alder", []),
    ]


@contextlib.contextmanager
def _daemon(paths: Paths, scratch: Path) -> Iterator[Client]:
    """With a home of its own it reads none of the user's notes, and with no model it starts quickly."""
    trial = Paths(scratch / "state")
    kept = ("PATH", "TMPDIR", "PYTHON")
    variables = {name: value for name, value in environment.for_daemon(paths).items() if name.startswith(kept)}
    variables |= environment.library_paths() | {
        "HOME": str(scratch),
        "PYTHONUSERBASE": site.getuserbase(),
        "BRIDGED_HOME": trial.state,
        "CLAUDE_CONFIG_DIR": str(scratch / "claude"),
        "HF_HUB_OFFLINE": "1",
    }
    with open(output := scratch / "output", "wb") as file:
        command = [sys.executable, "-P", "-m", "bridged"]
        child = subprocess.Popen(command, env=variables, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + service.START_SECONDS
        while not os.path.exists(trial.socket):
            if child.poll() is not None or time.monotonic() > deadline:
                last_words = output.read_text(errors="replace").strip().rpartition("\n")[2]
                raise BridgedError(f"its daemon did not start ({last_words or 'it said nothing'})")
            time.sleep(_LOOK_SECONDS)
        time.sleep(_SETTLE_SECONDS)
        with Client(trial.state, cwd=scratch, autostart=False) as client:
            client.call("import", all_projects=True)
            yield client
    finally:
        child.kill()
        child.wait()
        Path(trial.socket).unlink(missing_ok=True)  # a long path's is outside the folder


def _try(client: Client, what: str, change: Callable[[], object], word: str, names: list[str]) -> Check:
    time.sleep(_SETTLE_SECONDS)
    began = time.monotonic()
    change()
    while True:
        found = [os.path.basename(hit["path"]) for hit in client.search(word, mode="keyword")["hits"]]
        waited = time.monotonic() - began
        if found == names:
            return Check("watching", "ok", f"{what}: seen in {waited * 1000:.0f} ms")
        if waited > _SEEN_SECONDS:
            missed = f"{what}: after {_SEEN_SECONDS:.0f} s the index has {found!a}, not {names!a}"
            return Check("watching", "failed", missed, REPORT_IT)
        time.sleep(_LOOK_SECONDS)
