"""import, with its progress bar."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import Any

import click

from bridged.cli.command import all_groups, command, project_name
from bridged.cli.output import count, rows, say, tell
from bridged.cli.status import describe_conversations, describe_exclusions, show_trouble
from bridged.client import Client
from bridged.host import service
from bridged.host.paths import Paths
from bridged.wire.errors import Unavailable
from bridged.wire.protocol import Message

_REFRESH_SECONDS = 0.25
_LINE_SECONDS = 10  # between lines of progress, where there is no terminal to draw on
_EXIT_INTERRUPTED = 130

Report = Callable[[str, int, int | None], None]


def _show_imported(result: Message) -> None:
    files = result["files"]
    where = project_name(result["project"]) if result["project"] else count(result["projects"], "project")
    say(f"{count(files['indexed'], 'note')} indexed in {where}; {count(result['embedded'], 'passage')} embedded now.")
    if files["folded"] or result["run"]:
        say(f"{count(files['folded'], 'duplicate')} folded" + (f" (run {result['run']})." if result["run"] else "."))
    if result["vectors"]["pending"]:
        say(f"{count(result['vectors']['pending'], 'passage')} still to embed; keywords already find them.")
    if click.get_current_context().params["conversations"]:
        say(f"{describe_conversations(result['conversations'])}.")
    rows(describe_exclusions(result))
    show_trouble(result)


def _stage(status: Message) -> tuple[str, int, int | None]:
    vectors = status["vectors"]
    if vectors["model_state"] == "downloading":
        download = vectors["download"] or {"done": 0, "total": 0}
        return "Downloading the model (KB)", download["done"] // 1000, download["total"] // 1000 or None
    if vectors["model_state"] == "ready" and vectors["pending"]:
        return "Embedding passages", vectors["done"], vectors["done"] + vectors["pending"]
    if click.get_current_context().params["conversations"]:
        past = status["conversations"]
        if past["state"] == "reading" and past["unread"]:
            return "Reading transcripts", past["transcripts"] - past["unread"], past["transcripts"]
        if past["pending"]:
            return "Embedding conversations", past["embedded"], past["embedded"] + past["pending"]
    return "Reading notes", status["files"]["indexed"], None


@contextmanager
def _progress() -> Iterator[Report]:
    if not sys.stderr.isatty():
        told: dict[str, float] = {}

        def report_in_lines(stage: str, done: int, total: int | None) -> None:
            if total and time.monotonic() - told.get(stage, -_LINE_SECONDS) >= _LINE_SECONDS:
                told[stage] = time.monotonic()
                tell(f"{stage}: {done:,} of {total:,}")

        yield report_in_lines
        return

    from rich import progress
    from rich.console import Console

    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, "left", console=Console(stderr=True), transient=True) as bar:

        def report_on_bar(stage: str, done: int, total: int | None) -> None:
            if [task.description for task in bar.tasks] != [stage]:
                for task_id in bar.task_ids:
                    bar.remove_task(task_id)
                bar.add_task(stage, completed=done, total=total)
            bar.update(bar.task_ids[0], completed=done, total=total)

        yield report_on_bar


@command("import", _show_imported, "import --all-projects", "import --project ~/code/shop --force")
@click.option("--all-projects", is_flag=True, help="Every project, not only the current one.")
@click.option("--project", metavar="PROJECT", help="This project: a path, a slug or a name.")
@click.option("--conversations", is_flag=True, help="Also read every transcript. This counts as your agreement.")
@click.option("--force", is_flag=True, help="Read and embed everything again.")
@click.option("--dedupe", is_flag=True, help="Run dedupe afterwards.")
@click.option("--exclude", metavar="GLOB", multiple=True, help="Leave out the notes that match, from now on.")
@click.option("--stop-excluding", metavar="GLOB", multiple=True, help="Lift an exclusion that status lists.")
@all_groups
def import_(**chosen: Any) -> Message:
    """Bring the index up to date now, and wait for it.

    The daemon does this by itself; import hurries it with every core. In a folder that has no memory of its own, it
    covers every project.
    """
    done: Future[Message] = Future()

    def run() -> None:
        try:
            with Client() as client:
                done.set_result(client.import_(**chosen))
        except Exception as error:
            done.set_exception(error)

    try:
        service.start(Paths())
        threading.Thread(target=run, daemon=True).start()
        with Client(autostart=False) as watching, _progress() as report:
            while not wait([done], _REFRESH_SECONDS).done:
                with suppress(Unavailable):  # the import's own reply says why
                    report(*_stage(watching.status()))
    except KeyboardInterrupt:
        tell("The import goes on in the daemon; `bridgectl status` shows how far it is.")
        sys.exit(_EXIT_INTERRUPTED)
    return done.result()
