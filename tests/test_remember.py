import sqlite3
import time
from pathlib import Path

import pytest
from mcp_session import mcp
from scratch import note

from bridged import BadRequest, BridgedError, NotFound
from bridged.feedback.standings import Standings
from bridged.feedback.usage import Usage
from bridged.memories import backups
from bridged.store.memory_db import MemoryDb

TOKEN = "ghp_" + "Zq8xWv3LmN5pR7tY2uK4jH6gF9dS1aB0cE3i"
FAILED = {
    "task": "Upgrade the staging Postgres from 14 to 16",
    "input": "Ran pg_upgrade in place",
    "critique": "Install the PostGIS extension for the new version first",
    "reward": 0.1,
    "success": False,
}


@pytest.fixture(scope="module")
def running(module_home):
    module_home.copy_samples()
    module_home.settle()
    return module_home


def remember(home, content, inside="shop", **fields):
    return home.call("remember", inside=inside, kind="pattern", content=content, **fields)


def files_holding(home, text):
    return [path.name for path in home.state.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_the_published_calls_work_as_written_and_are_found_beside_the_notes(running):
    with mcp(running, inside="own") as session:
        pattern = session.call(
            "agentdb_pattern_store",
            content="Sleeping in browser tests makes them unreliable; wait for the element",
            metadata={"topic": "playwright", "project": "shop", "success": False, "any": [{"key": 1}]},
        )
        episode = session.call("agentdb_reflexion_store", sessionId="s1", output="It would not start", **FAILED)
        skill = session.call(
            "agentdb_skill_create",
            name="rotate-keys",
            description="Replace the signing keys without logging anyone out",
            precondition="A key has leaked",
            action="Publish the new key, wait a day, retire the old",
            outcome="Old sessions stay valid",
        )
        assert (pattern["project"], episode["project"]) == (running.slug("shop"), running.slug("own"))
        for query, stored, namespace in (
            ("playwright", pattern, "patterns"),
            ("bump the database's major version", episode, "episodes"),
            ("our JWT secret was exposed, swap it", skill, "skills"),
        ):
            first = session.call("memory_search_unified", query=query)["results"][0]
            assert (first["id"], first["source"], first["namespace"]) == (stored["id"], "agentdb", namespace)
        assert "PostGIS" in session.call("memory_lessons", task="move production to Postgres 16")["summary"]
        assert session.call("memory_feedback", id=skill["id"], helpful=True)["helpful"] == 1
        assert session.call("memory_bridge_status")["intelligence"]["trajectoriesRecorded"] >= 1
        assert "between 0" in session.call("agentdb_reflexion_store", failing=True, **FAILED | {"reward": 7})["error"]
    assert "a warning: this did not work" in running.context("add a sleep to the browser test so it is less unreliable")


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ({"kind": "episode", **FAILED, "reward": 7}, "reward must be a number between 0"),
        ({"kind": "episode", **FAILED, "reward": float("nan")}, "reward must be"),
        ({"kind": "episode", "task": "x", "reward": 1}, "missing argument `success`"),
        ({"kind": "episode", **FAILED, "session_id": "x"}, "did you mean `sessionId`"),
        ({"kind": "pattern", "content": " \n"}, "content is empty"),
        ({"kind": "pattern", "content": "x " * 20_000}, "with a link"),
        ({"kind": "pattern", "content": "x", "metadata": {"blob": b"\0"}}, "it takes text, numbers"),
        ({"kind": "note", "content": "x"}, "one of pattern, episode, skill"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_memory_gets_a_message_that_can_be_acted_on(running, args, said):
    with pytest.raises(BadRequest, match=said):
        running.call("remember", **args)


def test_storing_again_validates_once_a_day_and_a_skill_keeps_its_versions(running, tmp_path):
    replies = [remember(running, text) for text in ("Cache the  fonts.", "Cache the fonts.\n", "Cache the fonts.")]
    assert [(reply["outcome"], reply["validations"]) for reply in replies] == [
        ("created", 0),
        ("validated", 1),
        ("unchanged", 1),
    ]
    assert len({reply["id"] for reply in replies}) == 1
    assert remember(running, "Cache the fonts.", metadata={"success": False})["id"] != replies[0]["id"]
    standings = Standings(MemoryDb(str(tmp_path / "memory.db")), Usage(":memory:"))
    assert [standings.validate("p1", time.time() + hours * 3600) for hours in (0, 23, 25)] == [True, False, True]

    ids = {
        running.json("remember", "skill", "--name", "Brew", "--action", action)["id"] for action in ("Boil", "Steep")
    }
    shown = running.json("show", *ids)
    assert (shown["fields"]["action"], shown["versions"][0]["fields"]["action"]) == ("Steep", "Boil")
    assert running.words("boil") == []


def test_lessons_are_only_for_related_tasks_and_reach_the_hook(home):
    home.settle()
    flags = [part for name, value in FAILED.items() for part in (f"--{name}", value)]
    home.run("remember", "episode", *flags, cwd=home.workdir("shop"))
    worked = {
        "task": "Upgrade the reporting Postgres to 15",
        "input": "Logical replication",
        "reward": 1,
        "success": True,
    }
    home.call("remember", kind="episode", **worked)
    learned = home.json("lessons", "upgrade Postgres on production")
    assert [lesson["lesson"] for lesson in learned["critiques"]] == [FAILED["critique"]]
    assert [lesson["lesson"] for lesson in learned["strategies"]] == ["Logical replication"]
    for task in ("centre the login button", "upgrade React to 19"):
        assert home.run("lessons", task).stdout.startswith("No lessons")
    assert FAILED["critique"] in home.context("let's upgrade postgres to version 16 on production")


def test_a_memory_belongs_to_its_project_and_only_the_user_makes_one_global_from_a_group(home):
    home.configure(f'[groups]\nacme = ["{home.workdir("acme")}"]\n')
    home.write("a.md", "x", project="acme/web")
    home.settle()
    for placed in ({"global": True}, {"metadata": {"project": "global"}}, {"project": str(home.workdir("own"))}):
        with pytest.raises(BadRequest):
            remember(home, "The zeppelin leaves at noon", inside="acme/api", **placed)
    assert remember(home, "A zeppelin for web", inside="acme/api", project="web")["project"] == home.slug("acme/web")
    assert remember(home, "A zeppelin label", inside="acme/api", project="fleet")["project"] == "fleet"
    assert remember(home, "Another zeppelin", inside="own", project="web")["project"] == "web"
    home.run(
        "remember", "pattern", "The zeppelin leaves mooring nine at noon", "--global", cwd=home.workdir("acme/api")
    )
    assert sorted(home.words("zeppelin", inside="own")) == [
        "Another zeppelin",
        "The zeppelin leaves mooring nine at noon",
    ]
    assert len(home.words("zeppelin", inside="acme/web")) == 3
    assert "mooring nine" in home.context("when does the zeppelin leave its mooring?", inside="anywhere")


def test_a_write_survives_kill_9_and_a_planted_token_reaches_no_file(home):
    home.configure("[redaction]\nphones = false\n")
    home.write("a.md", note(f"The zeppelin's key is **{TOKEN}**. Ask ops@corp-mail.io.", "zeppelin", f"Key {TOKEN}"))
    home.settle()
    text = f"The ferry's key is {TOKEN}. Ask ops@corp-mail.io on +44 20 7946 0958."
    reply = remember(home, text, metadata={"auth": {"header": TOKEN}, "project": TOKEN})
    home.kill()
    assert sum(reply["masked"].values()) == 4
    assert files_holding(home, TOKEN) == files_holding(home, TOKEN[4:].lower()) == []
    home.settle()
    stored = home.call("show", id=reply["id"])["content"]
    assert ("ferry" in stored, "corp-mail" in stored, "7946" in stored) == (True, False, True)
    shown = home.run("show", home.hits("zeppelin")[0]["id"]).stdout + home.context("what is the zeppelin's key?")
    assert (shown.count("ops@corp-mail.io"), TOKEN in shown) == (2, False)


def test_feedback_reorders_close_matches_and_never_lifts_an_irrelevant_one(home):
    home.copy_samples()
    home.write("a.md", note("Deploy the storefront with the blue script from the tools folder."))
    home.write("b.md", note("Deploy the storefront with the green script from the tools folder."))
    home.settle()
    query = "which script deploys the storefront"
    first, second, third = home.hits(query)[:3]
    home.run("feedback", second["id"], "--helpful")
    home.run("feedback", first["id"], "--unhelpful")
    for _ in range(50):
        home.call("feedback", id=third["id"], helpful=True)

    moved = Path(second["path"]).rename(home.memory() / "moved.md")
    home.settle()
    home.stop()
    moved.write_text(moved.read_text() + "\n")
    Path(home.paths.index_db).unlink()
    home.settle()
    hits = home.hits(query, explain=True)
    assert [hit["path"] for hit in hits[:3]] == [str(moved), first["path"], third["path"]]
    assert hits[0]["explain"]["learned"]["adds"] > 0 > hits[1]["explain"]["learned"]["adds"]
    assert home.status()["learning"] == {"memories": 3, "signals": 52, "helpful": 51, "unhelpful": 1, "validations": 0}


def test_forget_erases_from_every_file_and_a_note_is_the_users_to_delete(home):
    path = home.write("a.md", note("The ferry leaves at two."))
    home.settle()
    for action in ("xylophonic", "quizzaciously"):
        id = home.call("remember", inside="shop", kind="skill", name="marimbist", action=action)["id"]
    kept = remember(home, "Keep this one", inside="other")["id"]
    home.call("feedback", id=id, helpful=True)
    home.stop()
    backups.take(memory := MemoryDb(home.paths.memory_db), home.paths.backups)
    memory.close()
    home.start()
    remember(home, "The zeppelin of the shop")
    assert len(files_holding(home, "xylophon")) >= 2

    assert home.json("forget", id)["ids"] == [id]
    assert [files_holding(home, word) for word in ("xylophon", "quizzac", "marimb")] == [[], [], []]
    with pytest.raises(NotFound):
        home.call("show", id=id)
    with pytest.raises(BridgedError, match=f"delete {path}.*mute.*exclude"):
        home.call("forget", id=home.hits("ferry")[0]["id"])
    assert home.json("forget", "--project", home.workdir("shop"))["forgotten"] == 1
    assert [memory["id"] for memory in home.call("list", source="agentdb")["memories"]] == [kept]


def test_a_forget_that_was_cut_short_is_finished_at_the_next_start(home):
    home.settle()
    id = remember(home, "The xylophone is in the attic")["id"]
    home.kill()
    with sqlite3.connect(home.paths.memory_db) as sql:
        sql.execute("DELETE FROM memories")
        sql.execute("INSERT INTO tombstones VALUES (?, 'x', 0, 0, NULL)", (id,))
    sql.close()
    home.settle()
    assert files_holding(home, "xylophon") == []


def test_the_client_takes_the_published_calls_too(running):
    with running.client("client") as client:
        stored = [
            client.agentdb_pattern_store("Quokkas nap at noon", {"topic": "zoo"}),
            client.agentdb_reflexion_store("s1", "Feed the quokkas", "Leaves", "Eaten", "Come earlier", 0.6, True),
            client.agentdb_skill_create("weigh-quokka", "Weigh one", "It is calm", "Lift it", "A number"),
        ]
        fields = [client.show(each["id"])["fields"] for each in stored]
    assert (fields[0]["metadata"], fields[1]["critique"], fields[2]["action"]) == (
        {"topic": "zoo"},
        "Come earlier",
        "Lift it",
    )


def test_a_flag_may_come_before_the_text_and_global_names_the_memories_of_no_project(home):
    home.without_model()
    shared = home.json("remember", "pattern", "--global", "--success", "Pin the base image")["id"]
    assert home.call("show", id=shared)["fields"] == {"content": "Pin the base image", "metadata": {"success": True}}
    warning = home.json("remember", "pattern", "--success", "false", "Use latest")["id"]
    assert home.call("show", id=warning)["type"] == "warning"
    assert "true or false" in home.run("remember", "pattern", "Use tags", "--success", "maybe", code=2).stderr
    assert [memory["id"] for memory in home.json("list", "--project", "global")["memories"]] == [shared]
    assert home.json("forget", "--project", "global")["ids"] == [shared]


def test_who_stored_a_memory_is_none_of_its_fields(home):
    home.without_model()
    home.env["CLAUDE_CODE_PROJECT_DIR_NAME"] = "chosen"
    id = home.json("remember", "Prices are in cents")["id"]
    home.run("export", "out.jsonl")
    assert home.json("show", id)["fields"] == {"content": "Prices are in cents"}
    assert "project_name" not in (home.folder / "out.jsonl").read_text()
