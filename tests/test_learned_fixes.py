"""The fixes that version 0.2.0 learned stay stored, and nothing makes one live."""

import json
import shutil

import pytest
from conversation import Conversation
from scratch import DATA
from transcripts import Transcript, read_all

FIX, RUN = "eb54d3e8b30d3", "r09a78fd1"  # in the released store of format 2
ERROR = "bash: pytest: command not found"


def assert_is_out_of_use(home):
    assert [each["id"] for each in home.call("list", type="learned", archived=True)["memories"]] == [FIX]
    assert home.call("show", id=FIX)["archived"] == "learned fixes were withdrawn"
    assert FIX not in [hit["id"] for hit in home.hits(ERROR)]
    assert home.call("lessons", task=ERROR)["strategies"] == []


@pytest.mark.parametrize("how", ["upgrade", "restore of an export", "restore of a backup"])
def test_a_learned_fix_is_archived_stays_so_and_can_be_erased(home, how):
    home.without_model()
    store, export = DATA / "released" / "memory-format-2.db", DATA / "released" / "export-format-2.jsonl"
    if how == "upgrade":
        home.state.mkdir()
        shutil.copy(store, home.paths.memory_db)
    else:
        home.run("restore", export if "export" in how else shutil.copy(store, home.folder))
    home.settle()
    assert_is_out_of_use(home)
    assert "uv run pytest" in home.run("history").stdout

    home.call("undo", run=RUN)
    line = next(each for each in map(json.loads, export.read_text().splitlines()) if each.get("id") == FIX)
    (edited := home.folder / "edited.jsonl").write_text(json.dumps(line | {"fields": line["fields"] | {"reward": 1}}))
    home.call("restore", path=str(edited))
    assert_is_out_of_use(home)

    assert home.call("forget", learned=True)["ids"] == [FIX]
    assert [path for path in home.state.rglob("*.db*") if b"uv run pytest" in path.read_bytes()] == []


def test_what_worked_after_a_failure_is_not_learned(home):
    home.without_model()
    Transcript(home).prompt("Run the tests").failed("pytest", ERROR, 127).ran("uv run pytest", "3 passed")
    read_all(home)
    assert home.call("consolidate", "shop")["changes"] == []
    assert not Conversation(home).failed("pytest", ERROR)
