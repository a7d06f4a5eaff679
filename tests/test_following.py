"""After any edits, crashes and restarts, the index holds what a fresh one would, and nothing acknowledged is lost."""

import contextlib
import itertools
import os
import random
import shutil
import threading
from pathlib import Path

import pytest
from scratch import note, wait_until
from turmoil import Turmoil, assert_equals_a_fresh_index, contents

from bridged import Unavailable

SOAK = bool(os.environ.get("SOAK"))
DIE_AT_COMMIT = """
import os, sqlite3
left, connect = [{}], sqlite3.connect
def trace(statement):
    if statement == "COMMIT":
        left[0] -= 1
        left[0] or os._exit(9)
def traced(*args, **options):
    connection = connect(*args, **options)
    connection.set_trace_callback(trace)
    return connection
sqlite3.connect = traced
"""


@pytest.mark.parametrize("seed", range(6 if SOAK else 1))
def test_the_index_follows_the_files(home, seed):
    turmoil = Turmoil(home, seed)
    home.configure(f'[index]\nvectors = "{"hnsw" if seed % 2 else "exact"}"\n')
    for ending in (home.kill, home.stop, home.kill, lambda: None):
        home.start()
        with home.client("p0") as client:
            for _ in range(40):
                turmoil.change_files()
                turmoil.use_daemon(client)
        ending()
        turmoil.change_files()

    def indexed():
        with home.client() as client:
            listed = client.list(kind="note", limit=999)["memories"]
            on_disk = (memory for memory in listed if Path(memory["path"]) in turmoil.expected)
            shown = {memory["path"]: client.show(memory["id"])["content"] for memory in on_disk}
        return len(listed), shown

    wait_until(
        lambda: (
            indexed() == (len(turmoil.expected), {str(path): data.decode() for path, data in turmoil.expected.items()})
        )
    )
    turmoil.assert_nothing_is_lost()
    assert_equals_a_fresh_index(home)


@pytest.mark.quick
def test_a_kill_loses_nothing_that_was_acknowledged_and_the_next_start_catches_up(home):
    old = home.write("old.md", note("amber birch"))
    home.settle()
    liked = home.hits("amber", mode="keyword")[0]["id"]
    home.call("feedback", id=liked, helpful=True)
    stored = home.call("remember", kind="pattern", content="xylophone dune")["id"]
    home.kill()
    old.rename(old.with_name("new.md"))
    home.settle()
    assert home.words("amber") == ["new.md"]
    assert home.call("show", id=liked)["feedback"]["helpful"] == 1
    assert [hit["id"] for hit in home.hits("xylophone", mode="keyword")] == [stored]


def test_a_kill_at_any_commit_loses_nothing(home):
    if not SOAK:
        home.without_model()
    old = home.write("old.md", note("amber birch"))
    home.write("edited.md", note("cobalt"))
    home.settle()
    renamed = home.hits("amber", mode="keyword")[0]["id"]
    home.call("feedback", id=renamed, helpful=True)
    doomed = home.call("remember", kind="pattern", content="xylophone dune")["id"]
    home.stop()
    shutil.copytree(home.state, home.folder / "before")
    old.rename(old.with_name("new.md"))
    home.write("edited.md", note("ember"))
    steps = [
        ("import", {}),
        ("remember", {"kind": "pattern", "content": "fjord", "reward": 0.1}),
        ("consolidate", {}),
        ("forget", {"id": doomed}),
    ]

    for commit in itertools.count(1):
        shutil.rmtree(home.state)
        shutil.copytree(home.folder / "before", home.state)
        home.start_patched(DIE_AT_COMMIT.format(commit))
        wait_until(lambda: os.path.exists(home.paths.socket) or home.pid is None)
        acknowledged = []
        with contextlib.suppress(Unavailable):
            acknowledged += (home.call(op, **args) for op, args in steps)
        home.kill()

        home.settle()
        assert sorted(home.words("amber cobalt ember")) == ["edited.md", "new.md"], commit
        assert home.words("cobalt") == []
        assert home.call("show", id=renamed)["feedback"]["helpful"] == 1
        if acknowledged[1:]:
            assert bool(home.call("show", id=acknowledged[1]["id"])["archived"]) >= bool(acknowledged[2:])
        if not home.words("xylophone") or acknowledged[3:]:
            assert not any(b"xylophon" in path.read_bytes() for path in home.state.iterdir() if path.is_file()), commit
        assert_equals_a_fresh_index(home)
        if len(acknowledged) == len(steps):
            break
    assert commit > 8


def test_a_folder_that_is_away_for_a_while_loses_no_feedback_and_is_not_embedded_again(home):
    home.configure("[schedule]\nhousekeeping_seconds = 0.3\n")
    home.write("a.md", note("amber birch", "a"))
    embedded = home.embedded()
    home.call("feedback", id=home.hits("amber")[0]["id"], helpful=True)
    before = contents(home)
    home.memory().rename(home.folder / "unmounted")
    wait_until(lambda: not home.words("amber"))
    backups = set((home.state / "backups").glob("*.db"))
    wait_until(lambda: len(set((home.state / "backups").glob("*.db")) - backups) >= 3)
    (home.folder / "unmounted").rename(home.memory())
    assert contents(home) == before
    assert home.embedded() == embedded


def test_conflicts_among_many_look_alikes_do_not_depend_on_the_order_of_arrival(home):
    rng = random.Random(3)
    home.start()
    for step in range(70):
        text = f"The billing service listens behind the gateway on port {rng.randrange(5000, 5040)}."
        path = home.write(f"{rng.randrange(45)}.md", note(text, "port", modified=f"2026-03-{rng.randint(1, 28):02}"))
        if step % 7 == 0:
            path.unlink()
        if step % 5 == 0:
            home.settle()
    assert all(memory["conflicts_with"] for memory in contents(home)[0].values())
    assert_equals_a_fresh_index(home)


def test_a_note_can_always_be_read_while_it_is_saved_again_and_again(home):
    home.without_model()
    path = home.write("a.md", "The ferry leaves at 0.")
    home.settle()
    id, stop, seen = home.hits("ferry")[0]["id"], threading.Event(), set()

    def save():
        for number in itertools.takewhile(lambda _: not stop.wait(0.04), itertools.count()):
            path.with_name("draft").write_text(f"The ferry leaves at {number}. " + "More words. " * 200)
            path.with_name("draft").rename(path)

    (saving := threading.Thread(target=save)).start()
    try:
        with home.client() as client:
            while len(seen) < 40:
                seen.add(client.show(id)["content"])
                assert (client.related(id)["id"], client.call("scope", id=id, scope="project")["id"]) == (id, id)
    finally:
        stop.set()
        saving.join()
