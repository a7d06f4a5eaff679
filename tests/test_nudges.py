"""When the user repeats themselves, the agent is asked once to store a rule, or is given the one that exists."""

import re
import uuid

import pytest
from conversation import Conversation, said_by_user
from transcripts import Transcript, read_all

SAID, AGAIN = "Please add a test for this fix.", "The totals look right now. Can you add a test for that fix?"
TOOL = "agentdb_pattern_store"


@pytest.fixture
def project(module_home):
    name = uuid.uuid4().hex[:8]
    Transcript(module_home, name).prompt("The cart shows a wrong total").answer("Mended.").prompt(SAID).answer("Added.")
    read_all(module_home)
    return name


def test_a_repeat_gets_one_line_once_for_its_subject_also_after_a_restart(module_home, project):
    talk = Conversation(module_home, project)
    assert TOOL not in talk.prompt("Rename the invoices table to bills").context
    assert TOOL not in talk.prompt(AGAIN, env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}).context
    assert TOOL not in talk.prompt(AGAIN, agent_id="a1").context
    assert TOOL not in talk.prompt(f'<pasted_content id="1">{SAID}</pasted_content>').context
    assert TOOL not in talk.prompt(AGAIN, env={"BRIDGED_AGENT": "codex"}).context
    assert TOOL not in Conversation(module_home, f"{project}-other").prompt(AGAIN).context
    [line] = [line for line in talk.prompt(AGAIN).context.splitlines() if TOOL in line]
    assert SAID in line
    module_home.kill(), read_all(module_home)
    assert TOOL not in Conversation(module_home, project).prompt("Add a test for the fix, please.").context


def test_neither_the_same_conversation_nor_a_script_counts_as_earlier(module_home, project):
    own = Transcript(module_home, project).prompt("Keep the commit messages short.").answer("I will.")
    Transcript(module_home, project).row(said_by_user("Update the changelog too.", entrypoint="sdk-cli")).answer(
        "Done."
    )
    read_all(module_home)
    talk = Conversation(module_home, project)
    talk.id = own.session
    assert not any(
        TOOL in talk.prompt(each).context for each in ("Keep the commit messages short.", "Update the changelog too.")
    )


def test_a_rule_that_covers_it_is_given_instead_and_that_counts_against_its_cues(module_home, project):
    rule = {"content": "Add a test for each fix, without being asked.", "metadata": {"at": ["finishing"]}}
    module_home.call("remember", project, kind="pattern", **rule)
    said = Conversation(module_home, project).prompt(AGAIN).context
    assert (said.count(rule["content"]), TOOL in said) == (1, False)
    module_home.stop(), module_home.start()
    assert [each["repeated"] for each in module_home.call("rules", project)["rules"]] == [1]


def test_a_rule_that_was_drawn_from_the_earlier_words_covers_them_although_it_is_put_otherwise(module_home, project):
    turn = re.search(r"turn (\S+)\)", module_home.call("recall", project, prompt=SAID)["context"])[1]
    for content in ("Deploy only on weekdays.", "Add a test for each fix, without being asked."):
        assert TOOL in module_home.call("recall", project, prompt=SAID)["context"]
        cues = {"at": ["finishing"], "evidence": [turn]}
        module_home.call("remember", project, kind="pattern", content=content, metadata=cues)
    said = Conversation(module_home, project).prompt(SAID).context
    assert (content in said, TOOL in said) == (True, False)


def test_a_muted_rule_ends_nudges_on_its_subject_only_in_its_own_project(module_home, project):
    rule = {"kind": "pattern", "content": "Add a test for each fix.", "metadata": {"at": ["finishing"]}}
    for place, is_nudged in ((f"{project}-other", True), (project, False)):
        module_home.run("mute", module_home.call("remember", place, **rule)["id"])
        assert (TOOL in module_home.call("recall", project, prompt=AGAIN)["context"]) == is_nudged


def test_the_user_is_told_once_when_there_is_enough_to_reflect_on(module_home, project):
    assert Conversation(module_home, project).start().notice == ""
    for thing in ("cart", "menu", "footer", "header"):
        Transcript(module_home, project).prompt(f"Make the {thing} wider on phones").answer("Done.")
    read_all(module_home)
    assert ["/bridged-reflect" in Conversation(module_home, project).start().notice for _ in range(2)] == [True, False]
