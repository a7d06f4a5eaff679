"""What the user is told of conversations, where an empty or a plausible answer would mislead."""

import shutil

import pytest
from conversation import said_by_agent
from scratch import wait_until
from transcripts import Transcript, read_all, sessions

from bridged import BadRequest
from bridged.text.prompts import asks_for_recap


@pytest.fixture(scope="module")
def shared(module_home):
    module_home.configure("[conversations]\nquiet_seconds = 600\n")
    Transcript(module_home).prompt("Make the checkout button green").answer("The button is green now.")
    read_all(module_home)
    return module_home


def said(home, *args, **options):
    done = home.run(*args, **options)
    return done.stdout + done.stderr


@pytest.mark.parametrize("glob", ["~/code/acme", "~/code/ac*"])
def test_a_projects_folder_leaves_out_its_notes_too_and_status_says_when_it_has_gone(home, glob):
    Transcript(home, "acme").prompt("The merger")
    home.configure(f'[sources]\nexclude = ["{glob}", "~/code/akme"]\n')
    read_all(home)
    assert "match no note and no conversation: ~/code/akme" in (status := " ".join(said(home, "status").split()))
    assert glob not in status
    home.write("plan.md", "The zeppelin.", "acme")
    home.write("kept.md", "The zeppelin.", "shop")
    for is_gone in (False, True):
        if is_gone:
            home.workdir("acme").rename(home.folder / "moved")
        read_all(home)
        assert home.words("zeppelin") == ["kept.md"]
        assert (f"are gone: {glob}" in str(home.status())) == is_gone


def test_a_users_search_reads_what_is_not_quiet_yet_and_the_agent_is_told_of_it(shared):
    made = Transcript(shared, "fresh", ago=10).prompt("Feed the axolotl")
    wait_until(lambda: shared.status()["conversations"]["unread"] == 1)
    found = shared.call("search", "fresh", query="axolotl", kind="conversation", for_agent=True)
    assert (found["hits"], "still to be read" in str(found["notices"])) == ([], True)
    assert sessions(shared, "axolotl") == [made.session]
    made.prompt("And the pangolin")
    assert [hit["session"] for hit in shared.call("search", query="pangolin")["conversations"]] == [made.session]


@pytest.mark.parametrize("layout", ["nested", "beside"])
def test_a_subagents_work_has_its_parents_title_and_goes_with_its_transcript(shared, layout):
    made = Transcript(shared, layout).prompt("Find the rounding bug")
    child = made.subagent("Look through the ledger", layout).answer(f"It is in quince{layout}.")
    greeting = child.rows[0] | said_by_agent(f"I am ready, idle{layout}!")
    warm_up = made.subagent("", layout)
    warm_up.path.unlink()
    warm_up.append(greeting)
    read_all(shared)
    assert sessions(shared, f"idle{layout}") == []
    printed = said(shared, "search", "--kind", "conversation", "--mode", "keyword", f"quince{layout}")
    assert (printed.splitlines()[0], "You:" in printed) == (" 1. Find the rounding bug", False)
    assert "Task: Look through the ledger" in printed
    made.path.unlink()
    assert sessions(shared, f"quince{layout}") == []
    read_all(shared)
    assert sessions(shared, f"quince{layout}") == []
    files = list(shared.state.glob("conversations.db*"))
    wait_until(lambda: not any(f"quince{layout}".encode() in file.read_bytes() for file in files))


def test_a_folder_that_has_gone_is_said_to_have(shared):
    made = Transcript(shared, "gone").prompt("Paint the gazebo")
    read_all(shared)
    assert str(made.cwd) in said(shared, "recap", "--project", "gone").splitlines()[0]
    shutil.rmtree(made.cwd)
    for args in (
        ["search", "--kind", "conversation", "gazebo"],
        ["show", made.session],
        ["recap", "--project", "gone"],
    ):
        assert f"mkdir -p {made.cwd} && cd" in (printed := said(shared, *args))
        assert "Its folder has gone" in printed


def test_made_up_words_find_no_conversation(shared):
    Transcript(shared, "odd").prompt("Rename xyz_plugin to zzy-plug").answer("ok, qux and xyz are renamed")
    Transcript(shared, "odd").prompt("hmm").answer("Huh?")
    read_all(shared)
    for query in ("qwrtzp", "flibbertigibbet", "asdfghjkl"):
        assert sessions(shared, query, "hybrid") == [], query


@pytest.mark.parametrize(
    ("prompt", "is_asked"),
    [
        ("add a banner that says 'where did we leave off?' to the home page", False),
        ("add a banner that says where did we leave off to the home page", False),
        ('grep for "where did we leave off"', False),
        ("test that `where did we leave off?` is matched", False),
        ("show ‘where’d we leave off?’ on top", False),
        ("'where did we leave off?'", True),
        ("I'm back, where'd we leave off? Let's go", True),
        ("where did we leave off with the 'tax' branch?", True),
    ],
)
def test_a_quoted_question_asks_for_no_recap(prompt, is_asked):
    assert asks_for_recap(prompt) is is_asked


def test_a_mistyped_project_is_said_to_be_none(shared):
    for name in ("shopp", "~/code/shopp"):
        assert "No project is called" in said(shared, "recap", "--project", name)
        for args in (["forget", "--learned"], ["list", "--kind", "conversation"]):
            assert "no project is called" in said(shared, *args, "--project", name, code=1)
    search = ["search", "--kind", "conversation", "qwrtzp", "--project"]
    assert "No project is called" in said(shared, *search, "shopp")
    assert "No project is called" not in said(shared, *search, "shop")


def test_show_takes_the_start_of_a_sessions_id(shared):
    for end in "12":
        Transcript(shared, "ids", session=f"abcdef0{end}-0000-4000-8000-000000000000").prompt(f"Number {end}")
    read_all(shared)
    assert [shared.call("show", id=id)["title"] for id in ("abcdef01", "abcdef02-00")] == ["Number 1", "Number 2"]
    with pytest.raises(BadRequest, match="several conversations"):
        shared.call("show", id="abcdef")
