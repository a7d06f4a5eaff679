"""Transcripts are read, and given to another agent, only once the user has agreed."""

import os
import shutil

import pytest
from mcp_session import mcp
from scratch import DATA, wait_until
from test_conversations_privacy import WORD, holding, private
from transcripts import Transcript, read_all, sessions


@pytest.fixture
def home(home):
    home.without_model()
    return home


@pytest.mark.parametrize("is_upgrade", [False, True])
def test_nothing_is_read_until_the_user_agrees_and_one_session_is_told_how(home, is_upgrade):
    made = private(home)
    if is_upgrade:
        home.state.mkdir()
        shutil.copy(DATA / "released" / "memory-format-1.db", home.paths.memory_db)
    notices = []
    for _ in range(2):
        assert made.session not in home.run("search", WORD, code=None).stdout
        home.run("import", "--all-projects", code=None)  # as `make run` does
        home.run("consolidate")
        notices += [(home.hook("SessionStart.startup") or {}).get("systemMessage", "") for _ in range(2)]
        found = home.call("search", query=WORD, kind="conversation")
        assert (found["hits"], "import --conversations" in found["notices"][0]) == ([], True)
        assert (home.context("where did we leave off?"), home.call("recap", "shop")["conversations"]) == ("", [])
        assert home.status()["conversations"]["state"] == "unasked"
        home.stop()
        assert holding(home, WORD, made.session) == []
    assert ["import --conversations" in notice for notice in notices] == [True, False, False, False]
    home.run("import", "--conversations", code=None)
    home.stop()
    later = Transcript(home).prompt("Light the lantern")
    home.start()
    wait_until(lambda: sessions(home, "lantern") == [later.session])
    assert sessions(home, WORD) == [made.session]


def test_install_says_that_it_reads_them_and_only_their_owner_can_read_the_index(home):
    made = private(home)
    assert "reads the transcripts" in home.run("install", "--no-service").stdout
    wait_until(lambda: sessions(home, WORD) == [made.session])
    assert "import --conversations" not in str(home.hook("SessionStart.startup"))
    assert {os.stat(home.state / name).st_mode & 0o077 for name, _ in holding(home, WORD)} == {0}


def test_whoever_agreed_under_the_last_release_stays_agreed(home):
    made = private(home)
    home.state.mkdir()
    (home.state / "conversations.consent").write_text("agreed\n")
    home.start()
    wait_until(lambda: sessions(home, WORD) == [made.session])


@pytest.mark.parametrize(("agent", "mark"), [("gemini", "GEMINI_CLI"), ("codex", "CODEX_THREAD_ID")])
def test_another_agent_is_given_claude_codes_conversations_only_once_sharing_is_agreed(home, agent, mark):
    made = private(home)
    home.run("install", "--agent", agent, "--no-service")
    assert home.status()["conversations"]["state"] == "unasked"
    read_all(home)
    home.env |= {"BRIDGED_AGENT": agent, mark: "1"}
    event = {"gemini": "BeforeAgent", "codex": "UserPromptSubmit"}[agent]

    def reached():
        shop = home.workdir("shop")
        commands = ["recap"], ["reflect"], ["search", "merger"], ["show", made.session], ["list", "--kind=conversation"]
        replies = [home.run(*command, cwd=shop, code=None).stdout for command in commands]
        replies.append(home.context("where did we leave off?", hook_event_name=event))
        with mcp(home) as session:
            replies.append(str(session.call("memory_search_unified", query="merger", kind="conversation")))
        return {WORD in reply for reply in replies}

    assert reached() == {False}
    home.run("install", "--agent", agent, "--no-service", "--share-conversations")
    assert reached() == {True}
