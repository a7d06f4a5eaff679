"""The real Claude Code, against a mock API, is given each rule, trap and nudge at the right point."""

import pytest
from test_claude_code import bash, claude, first_with
from test_claude_code import pytestmark as pytestmark
from transcripts import Transcript, read_all

ATTENDED = {"variables": ["CLAUDE_CODE_ENTRYPOINT=interactive"]}  # the hook then takes it that a person is there
WISH, TESTS, SLEEP = "Answer in short sentences.", "Add a test for each fix.", "Wait for an event, and never sleep."


@pytest.fixture(scope="module")
def home(module_home):
    module_home.run("install", "--no-service")
    for content, cues in ((WISH, {"at": "start"}), (TESTS, {"at": "finishing"}), (SLEEP, {"avoid_code": "sleep("})):
        module_home.call("remember", "shop", kind="pattern", content=content, metadata=cues)
    module_home.settle()
    return module_home


def test_rules_come_at_the_start_at_the_first_edit_before_a_bad_edit_and_before_the_first_commit(home):
    home.git(top := home.workdir("shop"), "init")
    bad, good = (("Write", {"file_path": str(top / f"{at}.py"), "content": at + "(1)"}) for at in ("sleep", "wait"))
    commit = bash("git add -A; git -c user.name=a -c user.email=a@example.com commit -m wait; echo ran >> log")
    events, requests = claude(home, "go ahead", bad, good, commit, commit, **ATTENDED)
    assert [first_with(text, requests) for text in (WISH, SLEEP, TESTS, "rules for finishing")] == [0, 1, 2, 3]
    assert ((top / "sleep.py").exists(), (top / "log").read_text()) == (False, "ran\n")
    assert all(rule in str([event.get("content") for event in events]) for rule in (SLEEP, TESTS))


def test_a_subagent_and_a_compacted_conversation_are_briefed(home):
    task = {"description": "look", "prompt": "count the files", "subagent_type": "explore"}
    _, requests = claude(home, "go ahead", ("Agent", task))
    [subagent] = (request for request in requests if "go ahead" not in request)
    assert WISH in subagent
    claude(home, "/compact", options=["--continue"])
    _, requests = claude(home, "and now?", options=["--continue"])
    assert ("go ahead" in requests[0], requests[0].count(WISH)) == (False, 1)


def test_the_loop_closes_with_nobody_running_a_command(home):
    def talk(prompt, *calls):
        requests = claude(home, prompt, *calls, inside="api", **ATTENDED)[1]
        read_all(home)
        return requests

    rule = {"content": "Update the changelog with each change.", "metadata": {"at": ["start"]}}
    Transcript(home, "api").prompt("Please update the changelog as well.").answer("Done.")  # -p writes no typed row
    first = talk("run the tests", bash("pytset -q"))
    second = talk("Can you also update the changelog?", bash("pytset"), ("mcp__bridged__agentdb_pattern_store", rule))
    third = talk("go ahead")
    assert ["typed much the same" in each[0] for each in (first, second, third)] == [False, True, False]
    assert ["pytset: command not found" in each[0] for each in (first, second, third)] == [False, False, True]
    assert rule["content"] in third[0]
