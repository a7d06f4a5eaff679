"""What is muted is marked wherever it shows, and can be listed."""

import pytest
from mcp_session import mcp
from scratch import note

FRIDAY = note("Deploy the lantern on Fridays. See [[wick]].", "friday", "When to deploy", type="feedback")


@pytest.fixture
def home(module_home):
    home = module_home
    for project in ("shop", "blog"):
        home.write("friday.md", FRIDAY, project)
    home.write("wick.md", note("The lantern's wick is cotton.", "wick", "The wick", type="Reference"))
    home.settle()
    yield home
    for each in home.call("list", muted=True)["memories"]:
        home.call("unmute", id=each["id"])


def id_of(home, name, project="shop"):
    return home.call("show", id=str(home.memory(project) / f"{name}.md"))["id"]


def listed(home, **filters):
    return sorted(each["title"] for each in home.call("list", kind="note", **filters)["memories"])


def test_a_copy_of_a_muted_note_is_marked_and_listed_and_unmutes_them_both(home):
    original, copy = id_of(home, "friday"), id_of(home, "friday", "blog")
    assert listed(home, muted=True) == []
    assert "Nothing here is muted" in home.run("list", "--muted").stderr
    home.call("mute", id=original)
    assert {each["id"] for each in home.json("list", "--muted")["memories"]} == {original, copy}
    assert listed(home, muted=False) == ["wick"]
    assert {hit["title"]: hit["muted"] for hit in home.hits("lantern", inside="blog")} == {
        "friday": True,
        "wick": False,
    }
    assert home.found("lantern", muted=True, hops=1) == ["friday.md"]
    assert home.found("lantern", muted=False, hops=1) == ["wick.md"]
    for command in (("search", "lantern"), ("list",), ("related", id_of(home, "wick"))):
        marked = [line for line in home.run(*command).stdout.splitlines() if "muted" in line]
        assert marked
        assert all("friday" in line for line in marked)
    late = home.write("friday.md", FRIDAY, "docs")
    home.settle()
    assert listed(home, muted=True) == ["friday"] * 3
    home.call("unmute", id=copy)
    late.unlink()
    home.settle()
    assert listed(home, muted=True) == []
    assert not home.call("show", id=original)["muted"]


def test_every_tool_says_what_is_muted(home):
    episode = {"task": "Upgrade the staging database", "reward": 0.1, "success": False, "critique": "Back it up first"}
    with mcp(home) as session:
        stored = session.call("agentdb_reflexion_store", **episode)
        assert not stored["muted"]
        for id in (stored["id"], friday := id_of(home, "friday")):
            home.call("mute", id=id)
        assert session.call("agentdb_reflexion_store", **episode)["muted"]
        lessons = session.call("memory_lessons", task=episode["task"])
        assert lessons["critiques"][0]["muted"]
        assert "[muted] Back it up first" in lessons["summary"]
        assert session.call("memory_search_unified", query="deploy on Fridays")["results"][0]["muted"]
        assert session.call("memory_read", id=friday)["muted"]
        assert session.call("memory_feedback", id=friday, helpful=True)["muted"]
        around = session.call("memory_related", id=id_of(home, "wick"))
        assert not around["muted"]
        assert {each["muted"] for each in around["related"] if each["id"] == friday} == {True}


def test_search_and_list_can_be_kept_to_a_type(home):
    assert listed(home, type="feedback") == ["friday", "friday"]
    assert listed(home, type="reference") == ["wick"]
    assert listed(home, type="user") == []
    assert [hit["title"] for hit in home.json("search", "lantern", "--type", "REFERENCE")["hits"]] == ["wick"]
