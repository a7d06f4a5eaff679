"""How similar tools have failed their users, where it takes many repeats to show. For `make soak`."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from chatter import AGENTS
from mcp_session import mcp
from scratch import note, wait_until
from turmoil import WORDS, assert_equals_a_fresh_index


def cpu_by_thread(home):
    tasks = Path(f"/proc/{home.pid}/task").glob("*/schedstat")
    return {task.parent.name: int(task.read_text().split()[0]) / 1e9 for task in tasks}


def test_crowds_of_clients_and_kills_leave_one_daemon(home):
    home.without_model()
    for _ in range(10):
        with ThreadPoolExecutor(20) as pool:
            pids = set(pool.map(lambda _: home.json("start")["pid"], range(20)))
        assert home.daemons() == list(pids)
        home.kill()


def test_sessions_that_never_end_leave_one_daemon(home):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: home.hook("SessionStart.startup"), range(100)))
    with mcp(home) as session:  # which checks that the server exits when its stdin closes
        pid = session.call("memory_bridge_status")["pid"]
    wait_until(lambda: home.daemons() == [pid])
    wait_until(lambda: home.gauges()["threads"] <= 16)


def test_a_crowd_of_conversations_all_get_a_new_rule_and_the_user_is_shown_it_once(home):
    home.settle()

    def start(number):
        return str(home.hook("SessionStart.startup", env={"BRIDGED_AGENT": AGENTS[number % 3]}))

    for word in WORDS[:3]:
        home.call("remember", "shop", kind="pattern", content=f"Mind the {word}.", metadata={"at": ["start"]})
        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(start, range(24)))
        assert [sum(text in reply for reply in replies) for text in (word, "a new rule")] == [24, 1]


def test_a_background_import_keeps_to_its_threads_and_gives_its_memory_back(home):
    home.configure("[index]\nthreads = 1\n")
    home.write("first.md", note("amber"))
    home.settle()
    rng, before = random.Random(1), home.gauges()
    for number in range(2000):
        home.write(f"{number}.md", note(" ".join(rng.choices(WORDS, k=60)), f"n{number}"), project=f"p{number % 20}")
    wait_until(lambda: home.status()["files"]["indexed"] == 2001, 300)
    started, cpu = time.monotonic(), sum(cpu_by_thread(home).values())
    while home.status()["state"] != "ready":
        time.sleep(1)
    cores = (sum(cpu_by_thread(home).values()) - cpu) / (time.monotonic() - started)
    assert cores < 1.15
    wait_until(lambda: home.gauges()["resident MB"] < before["resident MB"] + 40)
    print(f"\n2,000 notes on {cores:.2f} cores; resident MB {before['resident MB']} to {home.gauges()['resident MB']}")


def test_reading_notes_and_appending_to_transcripts_writes_and_embeds_nothing(home):
    home.copy_samples()
    home.settle()
    time.sleep(2)  # until the files' stamps can be trusted
    embedded = home.embedded()

    def state():
        return {path: path.stat().st_mtime_ns for path in home.state.iterdir()}

    before = state()
    for path in (home.claude / "projects").rglob("*.md"):
        path.read_bytes()
    for _ in range(10_000):
        with open(home.memory().parent / "session.jsonl", "a") as transcript:
            transcript.write('{"type": "assistant"}\n')
    time.sleep(1)  # nothing is to happen, so there is no condition to wait on
    assert home.status()["vectors"]["embedded_since_start"] == embedded
    assert state() == before


@pytest.mark.parametrize(("notes", "restarts"), [(0, 10), (1, 10), (2, 10), (20, 50)])
def test_restarts_repair_nothing_and_embed_nothing_again(home, notes, restarts):
    home.configure('[index]\nvectors = "hnsw"\n' * (notes < 20))
    for number in range(notes):
        home.write(f"{number}.md", note(f"Note number {number}."))
    vectors = home.settle()["vectors"]["done"]
    for restart in range(restarts):
        home.kill() if restart % 2 else home.stop()
        result = home.settle()
        assert (result["files"]["indexed"], result["vectors"]["done"]) == (notes, vectors)
        assert result["vectors"]["embedded_since_start"] == 0
    assert "rebuilding" not in home.logged()


def test_ten_thousand_edits_during_searches_leave_the_wal_and_logs_bounded(home):
    rng, done, readings = random.Random(2), threading.Event(), []
    home.settle()

    def search():
        while not done.is_set():
            home.hits("amber birch")
            readings.append(home.gauges())

    with ThreadPoolExecutor() as pool:
        searching = pool.submit(search)
        for _ in range(10_000):
            home.write(f"{rng.randrange(200)}.md", note(" ".join(rng.choices(WORDS, k=20))))
            time.sleep(0.008)  # so that most are indexed one by one
        done.set()
        searching.result()
    wal, logs = (max(reading[name] for reading in readings) for name in ("WAL MB", "logs MB"))
    print(f"\n10,000 edits and {len(readings):,} searches; at most {wal} MB of WAL and {logs} MB of logs")
    assert (wal < 12, logs < 3.3) == (True, True)
    assert_equals_a_fresh_index(home)
