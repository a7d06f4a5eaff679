import json
import os
import re
import sqlite3
import time
from pathlib import Path

from mcp_session import mcp
from scratch import note, wait_until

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


def test_a_guessed_encoding_is_named_with_its_file_and_line_until_it_is_mended(home):
    home.without_model()
    path = home.write("stray.md", "Déploiement à Zürich\r\n\r\nIt".encode() + b"\x92s on Friday.\r\n")
    home.write("wide.md", TEXT.encode("utf-16"))
    home.write("clean.md", TEXT)
    wait_until(lambda: time.time() - path.stat().st_ctime > 2.1)  # from then on, it is not read at every pass
    for command in ("import", "status"):
        home.stop()
        [warning] = home.settle()["warnings"]
        named = re.search(r": \S+/stray\.md \(line 3, read as (\S+)\)$", warning["what"])
        shown = home.call("show", id=str(path))["content"]
        assert (named[1], shown) == ("utf-8", "Déploiement à Zürich\n\nIt\ufffds on Friday.\n")
        assert named[0] in home.run(command).stdout
    path.write_text("Déploiement à Zürich")
    wait_until(lambda: not home.status()["warnings"])


def test_an_imports_exclusions_last_until_they_are_lifted(home):
    home.without_model()
    for project in ("shop", "blog"):
        for name in ("pay.private.md", "draft.md"):
            home.write(f"{project}-{name}", f"The zeppelin in {project}-{name}", project)
    shop = home.workdir("shop")
    home.settle()
    with mcp(home) as session:
        session.call("memory_import_claude", excludeFilePatterns=["*.private.md"])
        session.call("memory_import_claude")
    home.run("import", "--all-projects", "--exclude", "*draft.md")
    home.stop()
    os.unlink(home.paths.index_db)
    home.settle()
    assert home.words("zeppelin") == ["blog-pay.private.md"]
    said = " ".join(home.run("status").stdout.split())
    assert "'*.private.md' in shop; `bridgectl import --stop-excluding '*.private.md'` there lifts it" in said
    assert "'*draft.md' in every project" in said

    home.run("export", "all.jsonl")
    assert "--all-projects" in home.run("import", "--stop-excluding", "*draft.md", cwd=shop, code=1).stderr
    assert "no import has excluded" in home.run("import", "--stop-excluding", "other", code=1).stderr
    home.run("import", "--stop-excluding", "*.private.md", cwd=shop)
    assert sorted(home.words("zeppelin")) == ["blog-pay.private.md", "shop-pay.private.md"]
    assert home.json("import", "--all-projects", "--stop-excluding", "*draft.md")["exclusions"] == []
    assert len(home.words("zeppelin")) == 4
    home.run("restore", "all.jsonl")
    assert home.words("zeppelin") == ["blog-pay.private.md"]


def test_a_groups_exclusion_is_its_own_and_outlives_the_groups_name(home):
    home.without_model()
    for project in ("acme", "own"):
        home.write("plan.md", f"The zeppelin of {project}", project)
    home.configure('[groups]\nacme = ["~/code/acme"]\n')
    home.settle()
    assert home.call("import", "acme", all_projects=True, exclude=["plan.md"])["exclusions"] == [
        {"glob": "plan.md", "reach": "group", "name": "acme"}
    ]
    assert home.call("status", "own")["exclusions"] == []
    home.run("import", "--all-projects", "--stop-excluding", "plan.md", cwd=home.workdir("own"), code=1)
    assert [hit["project"] for hit in home.hits("zeppelin", all_groups=True)] == [home.slug("own")]
    home.configure('[groups]\nclient = ["~/code/acme"]\n')
    home.settle()
    assert home.words("zeppelin", inside="acme") == []
