"""Nothing of the user's is destroyed or garbled by a guess."""

import contextlib
import json
import random
import shutil
import sqlite3
from pathlib import Path

import pytest
from scratch import note, wait_until

from bridged import BadRequest
from bridged.memories.table import Memories, new_memory
from bridged.store.memory_db import MemoryDb


@pytest.fixture
def home(home):
    home.without_model()
    return home


@pytest.fixture
def other_home(other_home):
    other_home.without_model()
    return other_home


def remember(home, content, inside="shop"):
    return home.call("remember", inside, kind="pattern", content=content)["id"]


def stored(home):
    with contextlib.closing(sqlite3.connect(home.paths.memory_db)) as sql:
        return [sorted(sql.execute(f"SELECT * FROM {table}")) for table in ("memories", "versions")]


def test_forget_takes_a_projects_exact_name_and_says_which_it_was(home):
    for project in ("shop", "shop/vendor/old", "my-cart"):
        home.git(home.workdir(project), "init")
    home.write("a.md", "ferry", "big-store")
    home.settle()
    remember(home, "amber"), remember(home, "birch", "shop/vendor/old"), remember(home, "cobalt", "my-cart")
    home.call("remember", kind="pattern", content="dune", project=home.slug("big-store"))
    shop = home.workdir("shop")
    shutil.rmtree(shop / "vendor" / "old")
    for name in ("vendor/", "vendor/older", "SHOP", "store", "../my_cart"):
        with pytest.raises(BadRequest):
            home.call("forget", "shop", project=name)
    with pytest.raises(BadRequest):
        home.call("remember", "shop", kind="pattern", content="ember", project="vendor/older")
    said = home.run("forget", "--project", "vendor/old", cwd=shop).stdout
    assert said == f"Erased 1 stored memory of old ({shop}/vendor/old).\n"
    assert sorted(home.words("amber birch cobalt dune")) == ["amber", "cobalt", "dune"]
    for name in ("shop", str(shop), home.slug("shop"), ".", str(home.memory())):
        assert home.call("forget", "shop", project=name, dry_run=True)["forgotten"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_cut_export_loses_only_the_line_that_was_cut(home, other_home, encoding):
    home.start()
    remember(home, "Déployer à Zürich"), remember(home, "naïve résumé")
    home.run("export", "all.jsonl")
    text = (home.folder / "all.jsonl").read_text()
    (cut := home.folder / "cut.jsonl").write_bytes(text[: text.index("ï") + 1].encode(encoding)[:-1])
    [bad] = other_home.json("restore", cut)["skipped"]
    assert (bad["line"], "cut short" in bad["reason"]) == (3, True)
    assert other_home.words("déployer résumé") == ["Déployer à Zürich"]


def test_whatever_was_accepted_is_exported_and_restored_unchanged(home, other_home):
    rng = random.Random(7)
    pieces = [
        "ï",
        "\r",
        "\r\n",
        "\n",
        "\0",
        " ",
        "\u2028",
        "\x85",
        "\ufeff",
        "\ufffd",
        "😀",
        '"',
        "\\",
        "a@b.io ",
        "word",
    ]
    pieces += ["password=hunter2 ", "[REDACTED:email]", "+44 20 7946 0958 ", "\x1b[0m", "\ud800"]

    def text():
        return "x" + "".join(rng.choices(pieces, k=rng.choice([1, 5, 30])))

    def value(depth=2):
        nested = [lambda: [value(depth - 1), value(depth - 1)], lambda: {text(): value(depth - 1)}] * bool(depth)
        return rng.choice([text, lambda: rng.choice([None, True, 0, 1.0, 1e-9, 2**62, "", {}]), *nested])()

    home.configure("[redaction]\nphones = false\n")
    home.start()
    for _ in range(60):
        fields = rng.choice(
            [
                {"kind": "pattern", "content": text(), "reward": rng.choice([None, 0, 1])},
                {"kind": "episode", "task": text(), "input": text(), "reward": rng.random(), "success": False},
                {"kind": "skill", "name": rng.choice("ab"), rng.choice(["action", "outcome"]): text()},
            ]
        )
        home.call(
            "remember", "shop", project=rng.choice([None, "global", text()]), metadata={text(): value()}, **fields
        )
    home.call("remember", kind="skill", name="long", action="a " * 10_000)
    home.call("remember", kind="skill", name="long", outcome="b " * 7_500)
    home.call("remember", kind="episode", task="mail", input="a@example.io " * 2000, reward=1, success=True)
    home.run("export", "all.jsonl")
    home.stop()
    for file in (home.folder / "all.jsonl", home.paths.memory_db):
        other_home.kill()
        shutil.rmtree(other_home.state, ignore_errors=True)
        assert other_home.json("restore", file)["skipped"] == []
        assert stored(other_home) == stored(home)


def test_a_secret_stored_under_older_rules_is_masked_when_shown_named_by_audit_and_not_rewritten(home, other_home):
    key = "ghp_" + "a1B2" * 9
    home.paths.create()
    with contextlib.closing(MemoryDb(home.paths.memory_db)) as memory:
        fields = {"task": f"push the zeppelin with {key}", "critique": f"Use {key}", "reward": 0.5, "success": False}
        old, _ = Memories(memory).save(new_memory("episode", None, None, fields, 1))
    home.write(f"{key}.md", "The zeppelin leaves mooring nine at noon.")
    home.settle()
    audit = home.call("audit")
    assert [old.id] in [finding["ids"] for finding in audit["findings"] if finding["kind"] == "secret"]
    said = [audit, home.call("show", id=old.id), home.hits("zeppelin"), home.call("lessons", task="push the zeppelin")]
    assert "File: " in (context := home.context("when does the zeppelin leave mooring nine?"))
    assert key not in json.dumps([said, context])
    home.run("export", "all.jsonl")
    other_home.run("restore", home.folder / "all.jsonl")
    assert key in str(stored(other_home))
    (edited := home.folder / "edited.jsonl").write_text((home.folder / "all.jsonl").read_text().replace("Use ", "Try "))
    assert other_home.json("restore", edited)["masked"] == {"github_token": 2}


def test_export_refuses_any_folder_that_notes_would_be_read_from_and_any_edited_file(home):
    home.write("a.md", "ferry")
    (home.memory() / "sub").symlink_to(home.workdir("real"))
    (home.memory() / "later").symlink_to(home.folder / "not-yet")
    home.start()
    home.call("remember", kind="skill", name="tea", action="Boil")
    folders = (home.memory() / "sub", home.workdir("real") / "x", home.folder / "not-yet", home.claude / "agent-memory")
    for folder in (*folders, home.workdir("shop") / ".claude/agent-memory/reviewer"):
        assert "never writes" in home.run("export", "--markdown", folder, code=1).stderr
    home.call("export", path="out", markdown=True)
    home.call("remember", kind="skill", name="tea", action="Steep")
    home.call("export", path="out", markdown=True)
    for file in (home.folder / "out").iterdir():
        file.write_text((exported := file.read_text()) + "Mine\n")
        assert "has been edited" in home.run("export", "--markdown", "out", code=1).stderr
        file.write_text(exported)
    (home.folder / "notes.txt").write_text('The header says "bridged-export".')
    home.run("export", "notes.txt", code=1)


@pytest.mark.parametrize("same_slug", [True, False])
def test_forgotten_words_do_not_return_in_a_skill_or_under_another_slug(home, other_home, same_slug):
    home.start(), other_home.start()
    home.call("forget", id=remember(home, "xylophone dune"))
    there = str((home if same_slug else other_home).workdir("shop"))
    for content in ("ferry", "xylophone dune"):
        id = other_home.call("remember", cwd=there, kind="pattern", content=content)["id"]
    for _ in range(3):
        other_home.call("feedback", id=id, helpful=True)
    assert other_home.call("consolidate")["promoted"] == 1
    other_home.run("export", "all.jsonl")
    assert home.json("restore", other_home.folder / "all.jsonl")["forgotten"] == 2
    assert home.words("xylophone ferry") == ["ferry"]


def test_forgetting_keeps_the_vectors_of_a_folder_that_is_away(module_home):
    home = module_home
    home.write("a.md", note("amber birch", "a"))
    home.start()
    id = remember(home, "xylophone")
    embedded = home.embedded()
    home.memory().rename(home.folder / "away")
    home.settle()
    home.call("forget", id=id)
    assert not any(b"amber birch" in path.read_bytes() for path in home.state.glob("index.db*"))
    (home.folder / "away").rename(home.memory())
    assert (home.embedded(), home.found("amber", mode="semantic")) == (embedded, ["a.md"])


def test_a_mute_stays_with_the_note_however_it_moves(home):
    def muted():
        home.settle()
        return sorted(
            Path(each["path"]).name
            for each in home.call("list")["memories"]
            if home.call("show", id=each["id"])["muted"]
        )

    path, other = home.write("a.md", note("The ferry leaves at two.", "a")), home.write("c.md", "The bus.")
    home.settle()
    home.call("mute", id=home.hits("ferry")[0]["id"])
    home.write("b.md", note("The ferry leaves at two.", "b"))
    assert muted() == ["a.md", "b.md"]
    path.unlink()
    assert muted() == ["b.md"]
    path.with_name("b.md").rename(other)
    assert muted() == ["c.md"]
    home.stop()
    other.rename(path)
    home.write("c.md", "The tram.")
    assert "a.md" in muted()
    path.write_text("The ferry leaves at three.")
    assert "a.md" in muted()
    home.write("d.md", "The ferry leaves at three.")
    home.settle()
    assert home.call("unmute", id=home.hits("ferry", mode="keyword")[0]["id"])["muted"] is False
    assert not {"a.md", "d.md"} & set(muted())


def test_a_mute_and_votes_follow_an_export_to_a_machine_where_the_project_has_another_slug(home, other_home):
    home.write("a.md", "The ferry leaves at two.")
    home.settle()
    home.call("mute", id=(id := home.hits("ferry")[0]["id"]))
    home.call("feedback", id=id, helpful=True)
    home.run("export", "all.jsonl")
    old = home.slug("shop")
    other_home.write("a.md", "The ferry leaves at three.")
    other_home.run("restore", home.folder / "all.jsonl")
    other_home.call("link", "shop", old=old)
    shown = other_home.call("show", id=other_home.hits("ferry")[0]["id"])
    assert (shown["muted"], shown["feedback"]["helpful"]) == (True, 1)


def test_forget_says_when_another_program_keeps_the_text_from_being_erased_and_tries_again(home):
    def held():
        return any(b"xylophon" in path.read_bytes() for path in home.state.glob("*.db*"))

    home.start()
    id = remember(home, "xylophone")
    with contextlib.closing(sqlite3.connect(home.paths.memory_db, isolation_level=None)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM memories").fetchall()
        done = home.run("forget", id)
        assert ("Erased" in done.stdout, "not yet erased" in done.stderr) == (False, True)
        assert "erasing" in [problem["topic"] for problem in home.status()["problems"]]
    wait_until(lambda: "erasing" not in [problem["topic"] for problem in home.status()["problems"]])
    assert not held()
