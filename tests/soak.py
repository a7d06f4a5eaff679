"""The long runs, for `make soak`. They print their figures."""

import contextlib
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from chatter import AGENTS, QUICKLY_QUIET, Chatter
from scratch import wait_until
from turmoil import WORDS, Turmoil, assert_equals_a_fresh_index

from bridged import NotFound, Unavailable

KILLS = int(os.environ.get("SOAK_KILLS", 300))
OPERATIONS = int(os.environ.get("SOAK_OPERATIONS", 100_000))
CLIENTS = 4


def test_kills_at_random_moments_lose_nothing(home):
    turmoil, rng = Turmoil(home, 1), random.Random(1)
    chatter = Chatter(home, 1)
    home.configure(QUICKLY_QUIET)
    home.start()
    chatter.add_rules()
    for _ in range(KILLS):
        home.start()
        killer = threading.Timer(rng.uniform(0, 0.9), home.kill)
        killer.start()
        with contextlib.suppress(Unavailable), home.client("p0") as client:
            while True:
                turmoil.change_files()
                chatter.change_transcripts() if rng.random() < 0.3 else chatter.send_event(client, rng)
                with contextlib.suppress(NotFound):  # the index may still be catching up
                    turmoil.use_daemon(client) if rng.random() < 0.6 else chatter.change_rules(client)
        killer.join()
    turmoil.assert_nothing_is_lost()
    chatter.assert_rules_are_kept()
    chatter.assert_nothing_crosses_until_it_is_agreed()
    chatter.assert_all_is_indexed()
    assert [line for line in home.logged().splitlines() if "rebuilding" in line] == []
    assert_equals_a_fresh_index(home)
    kept = f"{len(turmoil.stored)} acknowledged memories, {len(chatter.rules)} rules and {len(turmoil.expected)} files"
    print(f"\n{KILLS} kills; {kept} intact")


def test_mixed_operations_leave_everything_level(home):
    jobs = "".join(f"{job}_seconds = 20\n" for job in ("rescan", "dedupe", "consolidate", "housekeeping"))
    home.configure(f"{QUICKLY_QUIET}[schedule]\n{jobs}")
    turmoil, chatter, one_writer = Turmoil(home, 2), Chatter(home, 2), threading.Lock()
    home.settle()
    chatter.add_rules()

    def work(seed):
        rng = random.Random(seed)
        with home.client("p0") as client:
            for _ in range(OPERATIONS // CLIENTS // 4):
                draw, query = rng.random(), " ".join(rng.sample(WORDS, 2))
                if draw < 0.06:
                    with one_writer:
                        turmoil.change_files() if draw < 0.03 else turmoil.use_daemon(client)
                elif draw < 0.2:
                    client.search(query, hops=rng.choice([0, 1])) if draw < 0.15 else client.call(
                        "recall", prompt=query
                    )
                elif draw < 0.23:
                    with one_writer:
                        chatter.change_transcripts() if draw < 0.22 else chatter.change_rules(client)
                elif draw < 0.25:
                    chatter.search(client, rng)
                elif draw < 0.5:
                    chatter.send_event(client, rng)
                elif draw < 0.6:
                    client.search(query, 3, mode="keyword")
                else:
                    client.list(limit=5) if draw < 0.8 else client.status()

    readings, started = [], time.monotonic()
    for quarter in range(4):
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(work, range(quarter * CLIENTS, (quarter + 1) * CLIENTS)))
        assert home.settle()["problems"] == []
        wait_until(lambda: home.gauges()["threads"] <= 16)
        readings.append(home.gauges())
    print(
        f"\n{OPERATIONS:,} operations in {time.monotonic() - started:.0f} s; after each quarter:", *readings, sep="\n"
    )
    first, last = readings[0], readings[-1]
    assert last["resident MB"] <= first["resident MB"] + 10
    assert last["descriptors"] <= 40  # 22 at rest, and two for each of the eight readers that may be kept
    assert (last["WAL MB"] < 12, last["logs MB"] < 3.3) == (True, True)
    assert '"level": "error"' not in home.logged()
    assert chatter.held == {(agent, kind) for agent in AGENTS for kind in ("command", "commit", "edit")}
    home.stop()
    home.configure(QUICKLY_QUIET)  # or a job would archive a memory between the two indexes that are compared
    turmoil.assert_nothing_is_lost()
    chatter.assert_rules_are_kept()
    chatter.assert_nothing_crosses_until_it_is_agreed()
    chatter.assert_all_is_indexed()
    assert_equals_a_fresh_index(home)
