"""Latency, throughput, memory and idle cost on the corpus. Run it on a quiet machine."""

import json
import os
import random
import signal
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from floors import against_python, model_call, process, questions, search_against_model
from labelled import for_the_hook, half, workdir
from rig import BIN, Rig, parser, report, rig, timed, wait_until

from bridged import Client
from bridged.host import service


def searching(bench: Rig, queries: list[str]) -> None:
    idle, floor = search_against_model(bench, queries[:250])
    report("search, median", f"{1000 * idle:.1f} ms, {idle / floor:.2f} x the model's {1000 * floor:.1f} ms")

    def client(part: list[str]) -> None:
        with Client(cwd=bench.folder) as own:
            for query in part:
                own.search(query)

    rates = []
    for count in (1, 8, 32):
        with ThreadPoolExecutor(count) as pool:
            parts = [queries[:250][start::count] for start in range(count)]
            rates.append(250 / timed(lambda: list(pool.map(client, parts))))  # noqa: B023
    report("searches a second: one client, 8 and 32", ", ".join(f"{rate:.0f}" for rate in rates))


def searching_during_import(bench: Rig, queries: list[str]) -> None:
    short = [query for query in queries if len(query) < 200]  # a long paste is slow at any time
    idle = statistics.median(timed(lambda query=query: bench.client.search(query)) for query in short[250:350])
    with subprocess.Popen(
        [BIN / "bridgectl", "import", "--all-projects", "--force"], stderr=subprocess.DEVNULL
    ) as importing:
        times = []
        for query in short[350:650]:
            time.sleep(0.03)
            times.append(timed(lambda query=query: bench.client.search(query)))
        assert importing.poll() is None
        importing.terminate()
    slowest = statistics.quantiles(times, n=100)[98]
    report(
        "search during an import, 99th percentile", f"{1000 * slowest:.1f} ms, {slowest / idle:.1f} x the idle median"
    )


def processes(bench: Rig, queries: list[str]) -> None:
    prompts = for_the_hook(half("report"))

    def hook(number: int) -> float:
        event = {"hook_event_name": "UserPromptSubmit", "session_id": str(number), "prompt": prompts[number]["query"]}
        return process([BIN / "bridge-hook"], json.dumps(event | {"cwd": workdir(prompts[number]["project"])}).encode())

    report("bridgectl status", against_python(lambda _: process([BIN / "bridgectl", "status"]), 20))
    report("bridgectl search", against_python(lambda n: process([BIN / "bridgectl", "search", "--", queries[-n]]), 20))
    os.kill(pid := service.running_pid(bench.paths), signal.SIGSTOP)
    report("the hook with the daemon frozen, the slowest of 5", f"{1000 * max(map(hook, range(5))):.0f} ms")
    os.kill(pid, signal.SIGCONT)


def idling(bench: Rig, seconds: int = 20) -> None:
    time.sleep(3)  # the counts of the last hook events are written a second later
    cpu, written = bench.cpu_seconds(), bench.figure("io", "wchar")
    folders = sorted(bench.projects.iterdir())[:5]
    for number in range(seconds * 50):
        with open(folders[number % 5] / "session.jsonl", "a") as transcript:
            transcript.write('{"type": "assistant"}\n')
        time.sleep(0.02)
    used = 100 * (bench.cpu_seconds() - cpu) / seconds
    report(
        "idle, with 50 transcript lines a second",
        f"{used:.3f}% of a core, {bench.figure('io', 'wchar') - written} bytes written",
    )


def remembering(bench: Rig, texts: list[str]) -> None:
    rows = []
    with open(bench.folder / "state" / "probe", "wb", buffering=0) as probe:
        for text in (f"{text} {random.randrange(10**6)}" for text in texts):  # the cache may hold an earlier run's
            probe.write(b"x" * 4096)
            sync = timed(lambda: os.fsync(probe.fileno()))
            rows.append(
                (timed(lambda text=text: bench.client.remember("pattern", content=text)), model_call(text), sync)
            )
    ours, model, sync = (1000 * statistics.median(column) for column in zip(*rows, strict=True))
    report("a durable remember", f"{ours:.1f} ms; a model call on its text {model:.1f} ms, an fsync {sync:.1f} ms")


def main() -> None:
    args = parser(__doc__).parse_args()
    queries = questions()
    with rig(args.corpus, args.cache) as bench:
        bench.settle()
        time.sleep(3)  # an idle daemon gives back what the import needed
        report("resident memory, settled after an import", f"{bench.resident_mb():.0f} MB")
        restarts = []
        for _ in range(5):
            bench.stop()
            restarts.append(timed(lambda: wait_until(lambda: bench.client.search("flaky test")["mode"] == "hybrid")))
        report("restart, to the first hybrid answer, median of 5", f"{statistics.median(restarts):.2f} s")
        bench.settle()
        time.sleep(3)
        report("resident memory, settled after a restart", f"{bench.resident_mb():.0f} MB")
        searching(bench, queries)
        processes(bench, queries)
        idling(bench)
        report("resident memory, after all of those", f"{bench.resident_mb():.0f} MB")
        remembering(bench, queries[-100:])
        searching_during_import(bench, queries)


if __name__ == "__main__":
    main()
