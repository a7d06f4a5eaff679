import contextlib
import json
import shutil
import sqlite3
import stat

import pytest
from conversation import Conversation
from scratch import note
from transcripts import Transcript, read_all

from bridged.transfer.records import SHAPES


def tables(home):
    with contextlib.closing(sqlite3.connect(home.paths.memory_db)) as sql:
        names = {name for (name,) in sql.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")}
        assert names == {shape.table for shape in SHAPES}
        return {name: set(sql.execute(f"SELECT * FROM {name}")) for name in names - {"jobs"}}


@pytest.fixture(scope="module")
def full(module_home):
    home = module_home
    home.without_model()
    path = home.write("a.md", note("The ferry leaves at two."))
    home.settle()
    home.hook("SessionStart.startup")
    home.call("remember", inside="shop", kind="pattern", content="Le café\u2028ouvre à 8 h", metadata={"n": [1, None]})
    home.call("remember", inside="other", kind="episode", task="Moor it", critique="Slower", reward=0.5, success=False)
    for action in ("Boil", "Steep"):
        home.call("remember", inside="shop", kind="skill", name="Brew: [tea]", action=action)
    home.call("forget", id=home.call("remember", kind="pattern", content="Gone")["id"])
    home.call("feedback", id=home.hits("ferry")[0]["id"], helpful=True)
    home.call("mute", id=home.hits("ferry")[0]["id"])
    path.rename(path.with_name("b.md"))
    home.call("link", inside="new", old=home.slug("other"))
    home.run("export", "all.jsonl")
    return home


def test_export_and_restore_round_trip_everything_and_twice_adds_nothing(full, home):
    exported = full.folder / "all.jsonl"
    assert stat.S_IMODE(exported.stat().st_mode) == 0o600
    first, second = home.json("restore", exported), home.json("restore", exported)
    assert (first["memories"], first["skipped"], second["memories"], second["records"]) == (3, [], 0, 0)
    assert tables(home) == tables(full)
    assert home.words("steep") == ["Brew: [tea]"]

    home.run("forget", home.hits("café")[0]["id"])
    assert home.json("restore", exported)["forgotten"] == 1
    assert home.words("café") == []


def test_an_export_restores_however_it_was_saved_and_a_bad_line_is_named(full, home):
    home.without_model()
    lines = (full.folder / "all.jsonl").read_text().split("\n")
    lines[2:2] = ["", "{not json", '{"record": "memory", "id": "p1"}', lines[1].replace('"content"', '"contnt"')]
    (home.folder / "edited.jsonl").write_bytes("\r\n".join(lines).encode("utf-16"))
    done = home.run("restore", "edited.jsonl")
    assert "Restored 3 memories" in done.stdout
    for said in ("line 4: it is not one JSON object", "line 5: missing field `kind`", "line 6: unknown field `contnt`"):
        assert said in done.stderr
    assert tables(home) == tables(full)
    (home.folder / "other.json").write_text('{"entries": []}')
    assert "bridgectl migrate" in home.run("restore", "other.json", code=1).stderr


def test_one_projects_export_holds_nothing_of_another(full):
    assert full.json("export", "shop.jsonl", "--project", "shop")["memories"] == 2
    text = (full.folder / "shop.jsonl").read_text()
    assert ("Moor" in text, full.slug("other") in text) == (False, False)
    assert {"feedback", "mark", "version"} <= {json.loads(line)["record"] for line in text.split("\n") if line}


def test_markdown_is_what_claude_code_writes(full, home):
    full.run("export", "--markdown", "notes")
    shutil.copytree(full.folder / "notes", home.memory())
    home.without_model()
    assert home.settle()["files"]["indexed"] == 4
    [hit] = home.hits("steep")
    assert (hit["description"], hit["type"]) == ("Brew: [tea]", "project")
    assert f"]({hit['path'].rpartition('/')[2]})" in (home.memory() / "MEMORY.md").read_text()


def test_export_never_writes_over_the_users_files(full):
    before = full.fingerprint()
    assert "never writes in a memory folder" in full.run("export", "--markdown", full.memory(), code=1).stderr
    (full.folder / "thesis.txt").write_text("mine")
    assert "not an earlier export" in full.run("export", "thesis.txt", code=1).stderr
    assert "can't be used" in full.run("export", "no/such/folder/x.jsonl", code=1).stderr
    assert (full.fingerprint(), (full.folder / "thesis.txt").read_text()) == (before, "mine")


def test_a_copy_of_a_running_store_restores_with_what_its_wal_holds(home, other_home):
    home.without_model()
    other_home.without_model()
    other_home.start()
    other_home.call("remember", kind="pattern", content="amber")
    for suffix in ("", "-wal"):
        shutil.copy(other_home.paths.memory_db + suffix, home.folder / f"copy.db{suffix}")
    assert home.json("restore", "copy.db")["memories"] == 1


def test_a_projects_export_keeps_its_rules_unadopted_and_its_traps_muted(home):
    home.without_model()
    for project in ("shop", "shop", "other", "other"):
        Transcript(home, project).prompt("Test").failed("pytest", "bash: pytest: command not found", 127)
    read_all(home)
    for project in ("shop", "other"):
        written = {"file_path": str(home.write("a.md", text := note("Label it.", at="start"), project))}
        Conversation(home, project).tool("PostToolUse", "Write", written | {"content": text}, agent_id="a1")
        home.call("remember", project, kind="pattern", content="Use make.", metadata={"at": "start"}, headless=True)
        home.call("mute", id=home.call("rules", project)["traps"][0]["id"])
    home.run("export", "shop.jsonl", "--project", "shop")
    home.stop()
    shutil.rmtree(home.state)
    home.run("restore", "shop.jsonl")
    read_all(home)
    rules = home.call("rules", "shop")
    assert ([rule["state"] for rule in rules["rules"]], len(rules["muted_traps"])) == (["not adopted"] * 2, 1)
    assert len(tables(home)["marks"]) == 4  # and none of the other project's


def test_an_export_has_the_checkouts_of_its_own_group_and_no_others(home):
    home.without_model()
    home.configure('[groups]\nacme = ["~/code/acme"]\n')
    for project in ("shop", "acme"):
        home.git(home.workdir(project), "init")
        Transcript(home, project).prompt("Look")
    read_all(home)
    for project, other in (("shop", "acme"), ("acme", "shop")):
        home.call("export", project, path=str(path := home.folder / f"{project}.jsonl"))
        assert (f"code/{project}/.git/HEAD" in path.read_text(), f"code/{other}" in path.read_text()) == (True, False)
