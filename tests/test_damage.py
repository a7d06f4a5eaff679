import json
import os
import random
import resource
import shlex
import shutil
from pathlib import Path

import pytest
from scratch import note, wait_until
from structlog.testing import capture_logs
from turmoil import contents

from bridged import BridgedError
from bridged.host.background import Background
from bridged.host.foreground import Foreground
from bridged.host.paths import Paths
from bridged.index.collection import Collection
from bridged.index.document import Content, Document
from bridged.index.prepared import prepare
from bridged.store.sqlite import transaction


def truncated(data):
    return data[: len(data) // 3]


def zeroed(data):
    return bytes(len(data))


def flipped(data):
    changed = bytearray(data)
    for at in random.Random(1).sample(range(200, len(data)), len(data) // 300):
        changed[at] ^= 0x40
    return bytes(changed)


def one_word_changed(data):
    return data.replace(b"cobalt", b"cobaLt")


def remember(home, content):
    return home.call("remember", kind="pattern", content=content)["id"]


def test_a_damaged_derived_file_is_rebuilt_and_status_says_why(home):
    home.configure('[index]\nvectors = "hnsw"\n')
    home.write("a.md", note("amber cobalt " * 50, "a"))
    home.settle()
    remember(home, "birch and cobalt")
    before = contents(home)
    assert home.status()["rebuilt"] is None
    cases = [("index.db", harm) for harm in (truncated, zeroed, flipped, one_word_changed)]
    for name, harm in [*cases, ("index.hnsw", truncated), ("index.hnsw", flipped)]:
        home.stop()
        (home.state / name).write_bytes(harm((home.state / name).read_bytes()))
        (home.state / "recalls.msgpack").write_bytes(harm(b"\x92\x80\x90" * 200))
        assert contents(home) == before, (name, harm)
        assert "damaged" in home.status()["rebuilt"]
    assert sum(record["event"] == "rebuilding" for record in home.json("logs", "-n", 999)["records"]) == 6


@pytest.mark.quick
def test_an_index_that_is_damaged_under_the_running_daemon_is_rebuilt(home):
    home.without_model()
    home.write("a.md", note("amber"))
    home.settle()
    home.stop()
    home.settle()
    with open(home.paths.index_db, "r+b") as file:
        file.write(bytes(os.path.getsize(home.paths.index_db)))
    home.write("b.md", note("amber birch"))
    home.configure("[schedule]\nhousekeeping_seconds = 0.3\n")
    wait_until(lambda: home.status()["rebuilt"])
    home.settle()
    assert sorted(home.words("amber")) == ["a.md", "b.md"]


@pytest.mark.parametrize("harm", [zeroed, flipped, lambda _: b""], ids=["zeroed", "flipped", "emptied"])
def test_a_damaged_memory_db_is_set_aside_and_doctor_leads_to_the_backup(home, harm):
    home.without_model()
    home.write("a.md", note("amber"))
    home.configure("[schedule]\nhousekeeping_seconds = 0.3\n")
    home.start()
    remember(home, "birch, before the backup")
    earlier = set((home.state / "backups").glob("*.db"))
    wait_until(lambda: len(set((home.state / "backups").glob("*.db")) - earlier) > 1)
    home.configure("")
    home.settle()
    home.stop()
    home.settle()
    remember(home, "cobalt, after it")
    home.stop()
    Path(home.paths.memory_db).write_bytes(damaged := harm(Path(home.paths.memory_db).read_bytes()))

    home.settle()
    assert home.words("amber birch cobalt") == ["a.md"]
    [aside] = home.state.glob("memory.db.damaged-*[0-9]")
    assert aside.read_bytes() == damaged
    [fix] = (check["fix"] for check in home.json("doctor", code=1)["checks"] if "set aside" in check["what"])
    assert "and 1 stored memory, whose text" in fix
    assert [each["text"] for each in json.loads(Path(f"{aside}.json").read_text())["lacks"]] == ["cobalt, after it"]
    home.run(*shlex.split(fix.split("`")[1])[1:])
    assert home.words("birch") == ["birch, before the backup"]
    aside.unlink()
    assert not any("set aside" in problem["what"] for problem in home.status()["problems"])


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="stops another process's writes with prlimit")
def test_on_a_full_disk_search_goes_on_writes_are_refused_and_all_resumes(home):
    home.write("a.md", note("amber"))
    home.settle()
    resource.prlimit(home.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    home.write("b.md", note("birch"))
    with pytest.raises(BridgedError, match="make room"):
        remember(home, "cobalt")
    assert "has room" in wait_until(lambda: home.status()["problems"])[0]["fix"]
    assert home.found("amber") == ["a.md"]
    assert home.recalled("what do we know about amber?") == ["a.md"]
    resource.prlimit(home.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_until(lambda: home.status()["state"] == "ready")
    remember(home, "dune")
    assert sorted(home.words("amber birch cobalt dune")) == ["a.md", "b.md", "dune"]


def test_a_thread_that_dies_is_started_again():
    background, lives = Background(Foreground()), [1, 0]
    with capture_logs() as logged:
        background.spawn("indexer", lambda: 1 / lives.pop())
        wait_until(lambda: not lives)
    assert [(each["event"], each["thread"]) for each in logged] == [("restarting a thread", "indexer")]


def test_the_daemon_outlives_its_socket_and_not_its_state_folder(home):
    home.without_model()
    home.start()
    pid = home.pid
    os.unlink(home.paths.socket)
    assert home.status()["pid"] == pid
    shutil.rmtree(home.state)
    wait_until(lambda: not os.path.exists(f"/proc/{pid}/fd/0"))


def test_a_write_does_not_wait_for_the_whole_index_to_be_checked(home):
    home.without_model()
    home.write("a.md", note("amber"))
    home.settle()
    home.kill()
    checking, stored = home.folder / "checking", home.folder / "stored"
    home.start_patched(
        "import os, time; from bridged.host.foreground import Foreground\n"
        "def give_way(self):\n"
        f"    open({str(checking)!r}, 'a').close()\n"
        f"    while not os.path.exists({str(stored)!r}): time.sleep(0.02)\n"
        "Foreground.give_way = give_way"
    )
    wait_until(checking.exists)
    remember(home, "birch")
    stored.touch()
    home.settle()
    assert sorted(home.words("amber birch")) == ["a.md", "birch"]


def test_a_pass_that_keeps_failing_checks_the_index_once(home):
    home.without_model()
    home.start_patched(
        "import structlog; from bridged.notes import indexer, notes\n"
        "from bridged.index.collection import Collection\n"
        "indexer._RETRY_SECONDS = 0.01; notes.Notes.stamps = lambda *_, **__: 1 / 0\n"
        "Collection.verify = lambda *_: structlog.get_logger().info('checked the index') or True"
    )
    wait_until(lambda: home.logged().count("reconcile failed") > 5)
    assert home.logged().count("checked the index") == 1
    assert "indexing" in [problem["topic"] for problem in home.status()["problems"]]


def test_a_vector_that_was_dropped_on_its_way_is_made_again(home):
    home.write("a.md", note("The zeppelin leaves at noon."))
    home.start_patched(
        "from bridged.index.collection import Collection; put, calls = Collection.put_vectors, []\n"
        "Collection.put_vectors = lambda *args: put(*args) if calls else calls.append(1)"
    )
    wait_until(
        lambda: home.found("airship departure time", mode="semantic") and not home.status()["vectors"]["pending"]
    )


def test_a_thousand_forgets_do_not_wear_the_keyword_index_out(tmp_path):
    def put(id, text):
        index.apply([prepare(Document(id, "note", "claude-code", "p", Content(text), 0))])

    index = Collection(Paths(tmp_path).index, "exact")
    put("n1", " ".join(f"word{number}" for number in range(3000)))
    for number in range(1100):
        put("n2", f"draft{number}")
        with transaction(index._writer.sql):
            index._writer.merge_keywords()
    index.verify(lambda: True)
    with index.read() as snapshot:
        assert (index.rebuilt, snapshot.postings(["word7"])[0].holders) == (None, 1)
