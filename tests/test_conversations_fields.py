"""What a row means is told by its fields, whatever the client's wording around them."""

import pytest
from conversation import said_by_user, tool_use
from transcripts import Transcript, read_all, sessions


@pytest.fixture(scope="module")
def home(module_home):
    module_home.without_model()
    return module_home


def called(made, tool, text, *, is_error=False, fields=(), **arguments):
    call = tool_use(tool, **arguments)
    call["message"]["content"][0]["id"] = id = f"toolu_{len(made.rows)}"
    result = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}
    made.row(call).row(said_by_user([result], **dict(fields)))
    return id


def turns(home, made):
    read_all(home)
    return [(turn["kind"], turn["text"]) for turn in home.call("show", id=made.session)["turns"]][1:]


def test_an_answer_to_the_agents_question_is_the_users_word(home):
    made = Transcript(home).prompt("Pick a queue")
    called(made, "AskUserQuestion", "Noted.", fields={"toolUseResult": {"answers": {"Which queue?": "Postgres"}}})
    assert turns(home, made) == [("aside", '"Which queue?"="Postgres"')]


def test_a_refusal_in_any_words_is_no_error(home):
    made = Transcript(home).prompt("Deploy it")
    refusal = {"toolDenialKind": "user-rejected", "userFeedback": "not on Fridays"}
    called(made, "Bash", "Nope, as of now.", is_error=True, fields=refusal, command="make deploy")
    assert turns(home, made) == [("command", "make deploy"), ("refusal", ""), ("aside", "not on Fridays")]


def test_a_prompt_that_the_model_scheduled_was_not_typed(home):
    made = Transcript(home).prompt("Watch the build")
    made.append({"type": "queue-operation", "operation": "enqueue", "content": "Check again", "timestamp": made.stamp})
    made.row(said_by_user("Check again", promptSource="system", isMeta=True)).answer("Still red.")
    assert turns(home, made) == [("answer", "Still red.")]


def test_a_background_command_ends_as_its_notification_says(home):
    made = Transcript(home).prompt("Build it")
    id = called(made, "Bash", "Running.", fields={"toolUseResult": {"backgroundTaskId": "b1"}}, command="make")
    notice = f"<tool-use-id>{id}</tool-use-id><status>failed</status><summary>It failed with exit code 2</summary>"
    made.row(said_by_user(f"<task-notification>{notice}</task-notification>"))
    assert turns(home, made) == [("command", "make"), ("error", "It failed with exit code 2")]


def test_a_title_is_shown_and_searched_and_the_users_own_wins(home):
    made = Transcript(home).prompt("Have a look at this").answer("Seen.")
    for row, word in [({"aiTitle": "Quokka feed"}, "quokka"), ({"customTitle": "Tapir work"}, "tapir")]:
        made.append({"type": "ai-title" if "aiTitle" in row else "custom-title", **row})
        made.append({"type": "ai-title", "aiTitle": "Quokka feed"})
        read_all(home)
        assert sessions(home, word) == [made.session]
        assert home.call("show", id=made.session)["title"] in row.values()
