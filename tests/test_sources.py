import json
import os
import sqlite3
from pathlib import Path

from scratch import note

TEXT = note("First line.\n\nThe café on the corner serves crème brûlée à la minute.", "lunch", "Où déjeuner")


def test_a_note_reads_the_same_however_it_was_saved(home):
    variants = {
        "clean.md": TEXT.encode(),
        "crlf.md": TEXT.replace("\n", "\r\n").encode(),
        "cr.md": TEXT.replace("\n", "\r").encode(),
        "bom.md": TEXT.encode("utf-8-sig"),
        "utf16.md": TEXT.replace("\n", "\r\n").encode("utf-16"),
        "utf16be.md": ("\ufeff" + TEXT).encode("utf-16-be"),
        "windows.md": TEXT.encode("cp1252"),
        "UPPER.MD": TEXT.encode(),
        "sub/folder/deep.Md": TEXT.encode(),
    }
    for name, data in variants.items():
        home.write(name, data, project=name.replace("/", "-"))
    home.write("sjis.md", "本番環境へのデプロイは金曜日には行わないでください。".encode("shift_jis"))
    before = home.fingerprint()
    home.settle()
    for name in variants:
        [hit] = home.hits("crème brûlée", project=home.slug(name.replace("/", "-")))
        assert (hit["title"], hit["description"], hit["line"]) == ("lunch", "Où déjeuner", 8), name
        assert home.call("show", id=hit["id"])["content"] == TEXT
    assert home.words("金曜日") == ["sjis.md"]
    assert home.fingerprint() == before


def test_bad_files_are_skipped_with_reasons_and_hold_up_nothing(home):
    folder = home.write("good.md", note("The zeppelin leaves at noon.")).parent
    home.write("binary.md", bytes(range(256)) * 4)
    home.write("huge.md", b"word " * 500_000)
    home.write(os.fsdecode(b"name-\xff.md"), "text")
    os.mkfifo(folder / "fifo.md")
    (folder / "dangling.md").symlink_to("nowhere")
    (folder / "loop").symlink_to(folder)
    home.write("empty.md", "")
    for ignored in ("good.md.tmp.12.abcdef", ".#good.md", "good.md~", "notes.txt"):
        home.write(ignored, "zeppelin")
    home.settle()

    status = home.json("status")
    reasons = {Path(file["path"]).name: file["reason"] for file in status["files"]["skipped"]}
    expected = {"binary.md": "binary", "huge.md": "2 MiB", "fifo.md": "regular", "dangling.md": "nowhere"}
    expected["name-\\xff.md"] = "rename"
    assert reasons.keys() == expected.keys()
    assert all(expected[name] in reason for name, reason in reasons.items())
    assert (status["state"], status["files"]["found"], status["files"]["indexed"]) == ("ready", 7, 2)
    assert home.words("zeppelin") == ["good.md"]

    home.write("huge.md", "Now it is small.")
    (folder / "fifo.md").unlink()
    assert len(home.settle()["files"]["skipped"]) == 3


def test_other_folders_are_sources_and_globs_exclude(home):
    for relative in (
        "claude/agent-memory/reviewer/agent.md",
        "moved/moved.md",
        "vault/vault.md",
        "vault/drafts/draft.md",
        "vault/diary.private.md",
        "elsewhere/linked.md",
    ):
        (home.folder / relative).parent.mkdir(parents=True, exist_ok=True)
        (home.folder / relative).write_text(f"The zeppelin in {relative}.")
    home.write("project.md", "The zeppelin of the project.")
    home.memory("linked").parent.mkdir()
    home.memory("linked").symlink_to(home.folder / "elsewhere")
    (home.claude / "settings.json").write_text(json.dumps({"autoMemoryDirectory": "~/moved"}))
    home.configure(f'[sources]\nfolders = ["~/vault", "{home.memory()}"]\nexclude = ["drafts/", "*.private.md"]\n')
    home.settle()
    assert sorted(home.words("zeppelin", source="auto-memory")) == ["agent.md", "moved.md", "vault.md"]
    assert sorted(home.words("zeppelin", source="claude-code")) == ["linked.md", "project.md"]
    (home.claude / "settings.json").write_text('{"autoMemoryDirectory": "~/moved",}')
    assert "is not valid JSON" in home.settle()["problems"][0]["what"]


def test_an_id_survives_edits_and_rebuilds_and_follows_a_rename(home):
    path = home.write("a.md", note("The zeppelin leaves at noon."))
    home.settle()
    [first] = home.hits("zeppelin")
    path.write_text(note("The zeppelin leaves at one."))
    home.stop()
    os.unlink(home.paths.index_db)
    home.settle()
    assert home.hits("zeppelin")[0]["id"] == first["id"]

    for name in ("b.md", "c.md"):
        path = path.rename(path.with_name(name))
        home.settle()
        assert home.call("show", id=first["id"])["path"] == str(path)


def test_another_parser_version_derives_the_index_again_without_embedding(home):
    home.write("a.md", note("The zeppelin leaves at noon."))
    home.settle()
    home.stop()
    with sqlite3.connect(home.paths.index_db) as sql:
        sql.execute("UPDATE facts SET value = 'older' WHERE name = 'derivation'")
        sql.execute("DELETE FROM keywords")
    sql.close()
    assert home.embedded() == 0
    assert home.words("zeppelin") == ["a.md"]


def test_feedback_stays_when_a_configured_folder_is_reached_by_another_name(home):
    home.without_model()
    (home.workdir("notes") / "a.md").write_text("The ferry leaves at two.")
    (home.folder / "alias").symlink_to(home.workdir("notes"))
    home.configure('[sources]\nfolders = ["~/code/notes"]\n')
    home.settle()
    home.call("feedback", id=(old := home.hits("ferry")[0]["id"]), helpful=True)
    home.configure('[sources]\nfolders = ["~/alias"]\n')
    home.settle()
    [hit] = home.hits("ferry")
    assert (hit["id"] != old, home.call("show", id=hit["id"])["feedback"]["helpful"]) == (True, 1)
