"""The recap is of the person's latest work."""

import pytest
from conversation import Conversation, said_by_user
from transcripts import Transcript, read_all, sessions

ASKED = "where did we leave off?"


@pytest.fixture(scope="module")
def daemon(module_home):
    module_home.without_model()
    read_all(module_home)
    return module_home


@pytest.fixture
def project(daemon, request):
    """One of its own, with an older conversation that no test should be given."""
    name = str(abs(hash(request.node.name)))
    Transcript(daemon, name, ago=86400).prompt("Delete the legacy invoices table").answer("Deleted.")
    return name


def stripe(home, project, **options):
    return Transcript(home, project, **options).prompt("Add the Stripe webhooks").answer("Half are done.")


def recap(home, project):
    read_all(home)
    return home.context(ASKED, inside=project)


@pytest.mark.parametrize("source", ["resume", "compact"])
@pytest.mark.parametrize("prompt", [ASKED, "what were we working on last time?"])
def test_a_conversation_that_was_resumed_or_compacted_gets_its_own(daemon, project, source, prompt):
    made, talk = stripe(daemon, project), Conversation(daemon, project)
    talk.id, talk.transcript = made.session, made.path
    read_all(daemon)
    talk.send("SessionStart", source=source)
    assert "Stripe" in talk.prompt(prompt).context


def test_a_bare_slash_command_that_did_work_counts(daemon, project):
    made = Transcript(daemon, project)
    made.prompt("<command-message>next-task</command-message>\n<command-name>/next-task</command-name>")
    made.edit("stripe.py").answer("The webhooks are in.")
    Transcript(daemon, project, ago=60).prompt("<command-name>/exit</command-name>")
    assert "/next-task" in recap(daemon, project)


def test_a_request_that_also_mentions_last_time_counts(daemon, project):
    made = Transcript(daemon, project).prompt("Let's continue from last time and finish the Stripe webhooks")
    made.answer("Finished.")
    Transcript(daemon, project, ago=60).prompt(ASKED).answer("At the webhooks.")
    assert "finish the Stripe webhooks" in recap(daemon, project)


@pytest.mark.parametrize("entrypoint", ["sdk-cli", "sdk-ts"])
def test_a_scripts_run_comes_after_the_persons_and_was_not_typed(daemon, project, entrypoint):
    stripe(daemon, project)
    run = Transcript(daemon, project, ago=60).row(said_by_user("Never omit the changelog", entrypoint=entrypoint))
    run.answer("Written.")
    assert "Stripe" in recap(daemon, project)
    assert [each["scripted"] for each in daemon.call("recap", project)["conversations"]] == [False, False, True]
    assert "changelog" not in daemon.run("reflect", cwd=daemon.workdir(project)).stdout


@pytest.mark.parametrize("goes_on", [True, False])
def test_turns_that_were_taken_back_did_not_happen(daemon, project, goes_on):
    made = stripe(daemon, project)
    kept = made.rows[-1]["uuid"]
    made.prompt("Drop the quokka table").edit("quokka.sql").answer("The quokka is gone.")
    assert "quokka" in recap(daemon, project)
    if goes_on:
        made.row(said_by_user("Test the webhooks", parentUuid=kept)).answer("They pass.")
    else:
        made.append({"type": "last-prompt", "leafUuid": kept, "sessionId": made.session})
    said = recap(daemon, project)
    assert ("Stripe" in said, "quokka" in said, "They pass" in said) == (True, False, goes_on)


def test_rows_that_are_dated_in_the_future_do_not_make_a_conversation_the_latest(daemon, project):
    ahead = Transcript(daemon, project, ago=-365 * 86400).prompt("Feed the quokka").answer("Fed.")
    stripe(daemon, project)
    assert ahead.path.stat().st_mtime > ahead.time - 1
    assert "Stripe" in recap(daemon, project)


def command(made, name, words=""):
    made.prompt(f"<command-name>/{name}</command-name>\n<command-args>{words}</command-args>")
    return made.prompt("<local-command-stdout>Done</local-command-stdout>")


def test_what_is_no_work_makes_no_conversation_the_latest(daemon, project):
    left, notified = (Transcript(daemon, project, ago=90000).prompt("Feed the quokka").answer("Fed.") for _ in "ab")
    stripe(daemon, project)
    left.time = notified.time = left.time + 89900
    command(left, "exit")
    notified.prompt("<task-notification>over</task-notification>").answer("The server exited.")
    command(Transcript(daemon, project, ago=60), "add-dir", "../never-axolotl")
    Transcript(daemon, project, ago=60).prompt("hi").answer("Hello! How can I help?")
    assert "Stripe" in recap(daemon, project)
    answers = [each["answer"] for each in daemon.call("recap", project, limit=9)["conversations"]]
    assert answers == ["Half are done.", "Deleted.", "Fed.", "Fed."]
    assert sessions(daemon, "axolotl") == []


def test_a_request_that_was_interrupted_is_not_given_an_earlier_answer(daemon, project):
    stripe(daemon, project).prompt("Now deploy to production").rejected("make deploy")
    said = recap(daemon, project)
    assert ("deploy to production" in said, "not answered" in said, "Half are" in said) == (True, True, False)


def test_going_on_is_understood_among_greetings_and_further_orders_but_not_as_a_subject(daemon, project):
    Transcript(daemon, project).prompt("Write the migrations for the resume upload").answer("One of three is written.")
    read_all(daemon)
    for prompt in (
        "good morning! could you keep going with the migration?",
        "finish the migration",
        "what else is left on this branch?",
        "continue, and run the tests when you're done",
        "继续",
        "weiter",
    ):
        assert "One of three" in daemon.context(prompt, inside=project), prompt
    for prompt in ("good morning!", "no, don't continue", "resume upload is broken", "the upload hangs, finish it"):
        assert "may go on from" not in daemon.context(prompt, inside=project), prompt


def test_a_first_prompt_that_says_to_go_on_gets_this_branchs_work(daemon, project):
    daemon.git(daemon.workdir(project), "init", "-b", "billing")
    stripe(daemon, project, branch="billing", ago=7200)
    Transcript(daemon, project).prompt("Write the migrations for orders").answer("One of three is written.")
    read_all(daemon)
    for prompt in ("continue", "What's left?", "ok, keep going with it", "let's pick up where we left off"):
        assert "Stripe" in daemon.context(prompt, inside=project)
    assert "One of three" in daemon.context("keep going with the migration", inside=project)
    for prompt in ("continue with the logo", "continue the loop when a row is empty", "resume uploads"):
        assert daemon.context(prompt, inside=project) == ""
    talk = Conversation(daemon, project)
    talk.transcript = Transcript(daemon, project, ago=60).prompt("Polish the lantern").answer("Shall I?").path
    assert talk.prompt("continue").context == ""
