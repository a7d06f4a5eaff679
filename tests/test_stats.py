"""stats counts what the hook saw and said, and past recalls say what they were for."""

import json
import os
import pty
import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta

import pytest
from conversation import Conversation
from scratch import note, wait_until
from transcripts import Transcript

from bridged.feedback import usage as store
from bridged.feedback.usage import DAYS_KEPT, Usage
from bridged.wire.errors import BadRequest

INSTALL = "npm install zanzibar"
DAY = 86400


def rule(name, pattern="npm install *"):
    return note(f"Use the other tool, says {name}.", name, avoid_commands=json.dumps([pattern]))


@pytest.fixture
def home(home):
    home.without_model()
    home.write("use-pnpm.md", rule("use-pnpm"))
    home.write("unused.md", note("The office plant is watered on Mondays.", "unused"))
    home.settle()
    return home


def stats(home, inside="shop", **args):
    return home.call("stats", inside, **args)


def titles(memories):
    return [each["title"] for each in memories]


def recalled(home, inside="shop"):
    return [each for recall in home.call("recalls", inside)["recalls"] for each in recall["memories"]]


def written(home):
    with closing(sqlite3.connect(home.state / "usage.db")) as sql:
        return sql.execute("SELECT * FROM counts").fetchall() + sql.execute("SELECT * FROM outcomes").fetchall()


def test_it_counts_by_project_and_day_and_keeps_no_text(home):
    assert "seen nothing" in home.run("stats").stderr
    talk = Conversation(home)
    talk.prompt("tell me about quokkas")
    heard = talk.before(INSTALL)
    talk.end_reply(), talk.before("pnpm add zanzibar")
    Conversation(home, "blog").prompt("more about quokkas")
    assert home.call("recall", "shop", command=INSTALL)["held"]  # a trial counts for nothing

    shop = stats(home, project="shop")
    assert shop["moments"] == {"prompt": 1, "command": 2, "results": 1}
    assert [shop[name] for name in ("recalls", "quoted", "held", "changed", "overridden")] == [1, 1, 1, 1, 0]
    assert shop["characters"] == len(heard.context)
    assert 0 < shop["hook_ms"]["mean"] < shop["hook_ms"]["total"]
    assert (titles(shop["most"]), titles(shop["never"]), shop["never_total"]) == (["use-pnpm"], ["unused"], 1)
    week = home.json("stats", "--since", "7d")
    assert [each["project"] for each in week["projects"]] == [home.slug("shop"), home.slug("blog")]
    assert (week["moments"]["prompt"], week["days"][0]["held"], sum(each["held"] for each in week["days"])) == (2, 0, 1)
    assert (len(week["days"]), week["days"][-1]["day"]) == (7, date.today().isoformat())
    assert [len(stats(home, since=age)["days"]) for age in ("0d", "1d", "2 weeks")] == [1, 1, 14]
    assert stats(home, since=(date.today() + timedelta(2)).isoformat())["moments"] == {}
    assert len(stats(home, since="0001-01-03")["days"]) == DAYS_KEPT
    assert stats(home, since="9999-12-30")["days"] == []
    printed = home.run("stats").stdout
    assert all(part in printed for part in ("1 changed, 0 run anyway", "use-pnpm", "unused", "inside the daemon"))
    home.call("pause", "shop")
    talk.prompt("this is private")
    assert stats(home, project="shop")["moments"] == shop["moments"]
    for command in ("stats", "list"):
        assert "No project is called 'shpo'" in home.run(command, "--project", "shpo").stderr
    with pytest.raises(BadRequest, match="since must be"):
        stats(home, since="lately")
    kept = b"".join(path.read_bytes() for name in ("usage.db*", "recalls*") for path in home.state.glob(name))
    assert b"quokka" not in kept
    assert b"zanzibar" not in kept


def test_it_survives_a_crash_and_a_rename_and_damage_costs_only_the_counts(home):
    (talk := Conversation(home)).before(INSTALL)
    wait_until(lambda: any("moment:command" in row for row in written(home)))
    home.kill(), home.settle()
    talk.before(INSTALL)
    home.stop(), home.settle()
    (home.memory() / "use-pnpm.md").rename(home.memory() / "packages.md")
    home.settle()
    [most] = stats(home)["most"]
    assert (most["path"].endswith("packages.md"), most["held"], most["overridden"]) == (True, 1, 1)
    assert home.call("show", id=most["id"])["usage"]["overridden"] == 1
    assert [(each["id"], each["gone"]) for each in recalled(home)] == [(most["id"], False)]
    home.stop()
    (home.state / "usage.db").write_bytes(b"rubbish" * 1000)
    home.settle()
    assert Conversation(home).before(INSTALL).held
    assert stats(home)["held"] == 1
    assert home.status()["warnings"] == []
    home.stop()
    (home.state / "usage.db").unlink()
    (home.state / "usage.db").mkdir()
    home.settle()
    assert Conversation(home).before(INSTALL).held
    assert "Stats are not being saved" in home.run("status").stdout


def test_forget_takes_a_memory_or_a_project_out_of_the_record(home):
    cue = {"avoid_commands": ["terraform destroy *"]}
    id = home.call("remember", "shop", kind="pattern", content="The state is shared.", metadata=cue)["id"]
    talk = Conversation(home)
    assert talk.before("terraform destroy").held
    talk.before("terraform destroy"), talk.before(INSTALL)
    assert stats(home)["held"] == 2
    home.call("forget", "shop", id=id)
    assert (titles(stats(home)["most"]), titles(recalled(home))) == (["use-pnpm"], ["use-pnpm"])
    kept = b"".join(path.read_bytes() for name in ("usage.db*", "recalls*") for path in home.state.glob(name))
    assert id.encode() not in kept
    assert b"terraform" not in kept
    assert "stats" in home.run("forget", "--project", "shop", "--dry-run").stderr
    assert stats(home)["held"] == 2
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    assert "stats and past recalls?" in home.run("forget", "--project", "shop", stdin=terminal, code=1).stderr
    os.close(keyboard), os.close(terminal)
    assert stats(home)["held"] == 2
    home.call("forget", "shop", project=".")
    assert "stats" not in home.run("forget", "--project", "shop").stderr
    assert (stats(home)["moments"], recalled(home)) == ({}, [])


def test_a_deleted_note_keeps_its_title_but_not_past_a_wall_or_an_exclusion(home):
    path = home.write("secret.md", rule("wombat-plan", "make deploy"), "acme")
    home.settle()
    Conversation(home, "acme").before("make deploy"), Conversation(home).before(INSTALL)
    path.write_text(rule("renamed-plan", "make deploy"))
    home.settle()
    assert titles(recalled(home)) == ["use-pnpm", "wombat-plan"]
    path.unlink()
    home.settle()
    assert [(each["title"], each["gone"]) for each in recalled(home)] == [("use-pnpm", False), ("wombat-plan", True)]

    home.configure('[groups]\nacme = ["~/code/acme"]\n')
    home.settle()
    assert (titles(recalled(home)), titles(recalled(home, "acme"))) == (["use-pnpm"], ["wombat-plan"])
    assert (stats(home)["held"], stats(home, "acme")["held"], stats(home, all_groups=True)["held"]) == (1, 1, 2)
    assert "acme" not in json.dumps(stats(home))
    assert stats(home, project=str(home.workdir("acme")))["moments"] == {}

    home.configure('[sources]\nexclude = ["secret.md", "use-pnpm.md"]\n')
    home.settle()
    assert recalled(home) == stats(home)["most"] == []
    assert b"wombat" not in (home.state / "recalls.msgpack").read_bytes()


def test_a_recall_names_the_turn_that_caused_it(home):
    home.write("ship.md", note("Tag the release first.", "ship", when='["ship the release"]'))
    home.settle()
    transcript = Transcript(home).prompt("Look around").answer("I have.")
    (talk := Conversation(home)).id = transcript.session
    home.call("import", conversations=True, all_projects=True)
    assert talk.prompt("ship the release")
    assert home.call("recalls")["recalls"][0]["turn"] is None  # an earlier turn does not stand in
    transcript.time = time.time() - 1
    transcript.prompt("ship the release").ran("ls").failed(INSTALL, "held").answer("It was held.")
    assert talk.before(INSTALL, tool_use_id=transcript.rows[-3]["message"]["content"][0]["id"]).held
    home.call("import", conversations=True, all_projects=True)

    def text_of(id):
        line = int(id.rpartition("-")[2])
        return next(turn["text"] for turn in home.call("show", id=id)["turns"] if turn["line"] == line)

    assert [text_of(each["turn"]) for each in home.call("recalls")["recalls"]] == [INSTALL, "ship the release"]


def test_the_record_is_bounded_by_days_and_rows_and_is_not_written_without_news(tmp_path, monkeypatch):
    usage, now = Usage(str(tmp_path / "usage.db")), time.time()
    for days in range(DAYS_KEPT + 20):
        usage.add(now - days * DAY, "shop", {"quoted": 1}, "n1")
    usage.witness(now - (DAYS_KEPT + 2) * DAY, "old", "n1", "followed", "", store.NO_CUES)
    assert (usage.of("n1").quoted, usage.of("n1").followed) == (DAYS_KEPT, 0)
    monkeypatch.setattr(store, "MAX_COUNTS", 10)
    usage.add(now, "shop", {"quoted": 1}, "n1")
    assert len(usage.counts()) == 10
    assert max(count.day for count in usage.counts()) == date.today().isoformat()
    before = (tmp_path / "usage.db-wal").read_bytes()
    usage.write(), usage.counts()
    assert (tmp_path / "usage.db-wal").read_bytes() == before
    usage.close()
