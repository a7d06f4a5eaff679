"""What a release promised. The files under data/released are never edited: a later release adds its own."""

import contextlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from conversation import Conversation
from interface import interface
from mcp_session import mcp
from replies import replies
from scratch import DATA, REPOSITORY, wait_until

from bridged import __version__
from bridged.index.collection import Collection
from bridged.store import memory_db
from bridged.upkeep import damage

RELEASED = DATA / "released"


def test_all_that_the_manual_has_shown_is_still_there_and_nothing_new_is_required(home):
    lines = (line.split(": ") for line in (DATA / "documented.txt").read_text().splitlines() if line[0] != "#")
    shown = {(owner, name) for owner, names in lines for name in names.split()}
    today = {*interface(), *replies(home)}
    assert len(shown) > 1000
    assert {(owner, name) for owner, name in shown - today if (owner, name.removesuffix("!")) not in today} == set()
    known = {owner for owner, _ in shown} | {f"{owner} {name}{end}" for owner, name in shown for end in ("", " args")}
    assert {(owner, name) for owner, name in today - shown if name.endswith("!") and owner in known} == set()


@pytest.mark.parametrize(("format", "stored"), [(1, (2, 0, 2)), (2, (3, 0, 2)), (3, (9, 0, 2))])
@pytest.mark.quick
def test_a_released_store_opens_whole_and_its_export_restores(home, other_home, format, stored):
    home.state.mkdir()
    shutil.copy(RELEASED / f"memory-format-{format}.db", home.paths.memory_db)
    export = RELEASED / f"export-format-{format}.jsonl"
    released = [json.loads(line) for line in export.read_text().splitlines()]
    for record in released:
        if "learned_by_bridged" in str(record.get("fields")):
            record["archived"] = "learned fixes were withdrawn"
    other_home.without_model()
    for each in (home, other_home) if format > 1 else ():  # the settings that it was stored under
        each.configure('[groups]\nacme = ["/tmp/sample-home/acme"]\n')
    assert other_home.json("restore", export, *["--all-groups"] * (format > 1))["skipped"] == []
    for each in (home, other_home):
        each.settle()
        each.run("export", "now.jsonl", "--all-groups")
        now = [json.loads(line) for line in (each.folder / "now.jsonl").read_text().splitlines()]
        for record in released[1:]:
            assert record["record"] == "job" or any(record.items() <= other.items() for other in now), record
        assert each.words("steep") == ["brew-tea"]
        assert each.status()["entries"] == dict(zip(("note", "pattern", "episode", "skill"), (0, *stored), strict=True))


def test_released_rules_keep_their_standing_on_another_machine_and_each_is_shown_when_first_given(home):
    home.without_model()
    (shop := home.workdir("shop")).joinpath("CLAUDE.md").write_text("Do NOT create tags manually.")
    home.run("restore", RELEASED / "export-format-3.jsonl")
    home.run("link", "/tmp/sample-home/shop", cwd=shop)
    rules = {rule["text"]: rule for rule in home.call("rules", project="shop")["rules"]}
    assert [text for text, rule in rules.items() if rule["state"] != "in force"] == ["Build with make."]
    assert (len(rules), len(rules["Add a test for each fix."]["turns"])) == (7, 2)
    assert home.call("show", id="p65e314f350f0")["content"] == "Answer in short sentences."  # by its id before
    talk = Conversation(home)
    start, tagging = talk.start(), talk.before("git tag v1")
    for text in ("Answer in short sentences.", "Write dates as year, month, day."):  # the last was adopted
        assert (text in start.context, text in start.notice) == (True, True)
    assert (tagging.held, "a new rule, p86246ce2840c" in tagging.notice) == (True, True)
    assert talk.before_edit("tests/a.py", new_string="time.sleep(1)").held
    building = talk.before("cargo build")
    assert ("with make" in start.context, "with make" in building.context, building.held) == (False, True, False)
    assert "a new rule" not in Conversation(home).start().notice


def test_a_notes_id_is_the_one_that_released_feedback_is_kept_under(home):
    (folder := home.claude / "projects" / "-home-sample-shop" / "memory").mkdir(parents=True)
    (folder / "new.md").write_text("The ferry leaves at two.")
    home.state.mkdir()
    shutil.copy(RELEASED / "memory-format-1.db", home.paths.memory_db)
    home.without_model()
    home.settle()
    shown = home.call("show", id=home.hits("ferry")[0]["id"])
    assert (shown["feedback"]["helpful"], shown["muted"]) == (1, True)


def test_a_store_is_backed_up_before_it_is_migrated_and_an_older_build_leaves_it_alone(home, monkeypatch):
    home.paths.create()
    shutil.copy(RELEASED / "memory-format-1.db", home.paths.memory_db)
    monkeypatch.setattr(memory_db, "MIGRATIONS", [*memory_db.MIGRATIONS, "CREATE TABLE from_the_future (x);"])
    damage.open_memory(home.paths, index := Collection(home.paths.index, "exact")).close()
    index.close()
    [backup] = Path(home.paths.backups).iterdir()
    with contextlib.closing(sqlite3.connect(backup)) as sql:
        assert sql.execute("PRAGMA user_version").fetchone() == (1,)
    migrated = Path(home.paths.memory_db).read_bytes()
    assert "upgrade" in home.run("start", code=1).stderr
    assert Path(home.paths.memory_db).read_bytes() == migrated


def installation(home, version):
    """A folder with today's code under another version number."""
    code = shutil.copytree(REPOSITORY / "bridged", home.folder / version / "bridged")
    stated = (code / "__init__.py").read_text()
    (code / "__init__.py").write_text(re.sub('__version__ = ".*"', f'__version__ = "{version}"', stated))
    return code.parent


def version_seen_by(home, folder):
    code = "from bridged import Client; print(Client().status()['version'])"
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=home.env, capture_output=True, text=True)
    return done.stdout.strip() or done.stderr


def test_a_release_takes_over_from_its_candidate_and_never_the_reverse(home):
    home.without_model()
    home.start()
    candidate, release = installation(home, "9.3.0rc1"), installation(home, "9.3.0")
    seen = [version_seen_by(home, folder) for folder in (candidate, release, candidate)]
    assert seen == ["9.3.0rc1", "9.3.0", "9.3.0"]


def test_a_newer_build_that_cannot_load_leaves_the_daemon_running_until_it_is_mended(home):
    home.write("a.md", "The zeppelin leaves mooring nine at noon.")
    home.settle()
    newer = installation(home, "99.0.0")
    sound = (core := newer / "bridged" / "daemon" / "core.py").read_text()
    core.write_text("import a_new_dependency")
    for env in ({"PYTHONPATH": str(newer)}, {}):
        with contextlib.chdir(home.folder):
            assert home.recalled("when does the zeppelin leave mooring nine?", env=env) == ["a.md"]
        [problem] = wait_until(lambda: home.status()["problems"])
    assert "99.0.0" in problem["what"] and "a_new_dependency" in problem["what"]
    assert version_seen_by(home, newer) == __version__
    assert '"stopping"' not in home.logged()
    core.write_text(sound)
    wait_until(lambda: version_seen_by(home, newer) == "99.0.0")
    assert home.status()["problems"] == []


def test_a_newer_build_that_fails_on_the_real_state_hands_back_once(home):
    home.without_model()
    home.start()
    pid, newer = home.pid, installation(home, "99.0.0")
    with open(newer / "bridged" / "upkeep" / "damage.py", "a") as code:
        code.write("def open_memory(*_): raise ValueError('the migration failed')")
    assert [version_seen_by(home, newer) for _ in range(2)] == [__version__] * 2
    assert (home.pid, home.logged().count('"stopping"')) == (pid, 1)
    assert "the migration failed" in str(home.status()["problems"])


def test_an_upgrade_brings_one_handover_and_an_old_client_never_undoes_it(home):
    newer = installation(home, "99.0.0")
    home.without_model()
    home.start()
    pid, id = home.pid, home.call("remember", kind="pattern", content="amber")["id"]
    assert home.status()["version"] == __version__
    assert {
        version
        for _ in range(100 if os.environ.get("SOAK") else 4)
        for version in (version_seen_by(home, newer), home.status()["version"])
    } == {"99.0.0"}
    assert (home.pid, home.call("show", id=id)["content"]) == (pid, "amber")
    assert wait_until(lambda: Path(home.paths.log).read_text().count('"started"')) == 2


def test_an_open_windows_tools_go_on_working_when_a_newer_window_upgrades_the_daemon(home):
    home.without_model()
    with mcp(home) as old:
        assert old.call("memory_bridge_status")["version"] == __version__
        with mcp(home, PYTHONPATH=str(installation(home, "99.0.0"))) as new:
            assert [each.call("memory_bridge_status")["version"] for each in (new, old)] == ["99.0.0"] * 2
