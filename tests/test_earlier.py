"""An earlier conversation is named, unasked, at a prompt or an error that it dealt with."""

import re

import pytest
from conversation import Conversation
from scratch import note
from transcripts import Transcript, read_all

TASK = "let's cache the exchange rates in Redis"
DECISION = "We decided against caching exchange rates in Redis: it evicted them at midnight, so they stay in Postgres."
ERROR = "alembic.util.exc.CommandError: Multiple head revisions are present for given argument 'head'"
CAUSE = "Two branches each added a revision, so alembic has multiple heads. I ran `alembic merge heads` in `db/`."


def decided(home, project, **options):
    made = Transcript(home, project, ago=30 * 86400, **options).prompt("Add a CSV export of the orders")
    made.answer("The export is there.").prompt("Would Redis be a good cache for the exchange rates?").answer(DECISION)
    return made.prompt("Make the checkout button green").answer("The button is green now.")


def named(heard):
    return re.findall(r"An earlier conversation, (\w{8}) of 20\d\d-\d\d-\d\d", heard.context if heard else "")


@pytest.fixture(scope="module")
def home(module_home):
    return module_home


def test_a_prompt_that_proposes_what_was_rejected_gets_one_line_once_and_only_in_that_project(home):
    made = decided(home, "rates")
    read_all(home)
    talk = Conversation(home, "rates")
    assert not talk.prompt("Write a poem about the sea and the evening wind")
    assert named(heard := talk.prompt(TASK)) == [made.session[:8]]
    assert (DECISION in heard.context, "Add a CSV export" in heard.context) == (True, True)
    assert DECISION in home.call("show", "rates", id=re.search(r"id (c[\w-]+)", heard.context)[1])["content"]
    assert not named(talk.prompt(TASK + " after all"))
    assert named(Conversation(home, "rates").prompt("let's cache this in Redis"))
    assert not named(Conversation(home, "another").prompt(TASK))
    assert not named(Conversation(home, "rates").prompt(f"{TASK}, as in {made.session}"))


def test_neither_the_conversation_itself_nor_one_that_it_resumes_nor_a_scripts_run_is_named(home):
    made, scripted = decided(home, "itself"), Transcript(home, "scripted")
    scripted.row({"type": "user", "entrypoint": "sdk-cli", "message": {"role": "user", "content": TASK}})
    scripted.answer(DECISION)
    both = made, made.resumed()
    read_all(home)
    for each in both:
        output = home.hook(inside="itself", session=each.session, transcript_path=str(each.path), prompt=TASK)
        assert "An earlier conversation" not in str(output)
    assert not named(Conversation(home, "scripted").prompt(TASK))
    assert len(named(Conversation(home, "itself").prompt(TASK))) == 1


def test_a_prompt_that_is_typed_for_task_after_task_names_none(home):
    form = "Implement issue {} on a new branch from main, and open a pull request that closes it"
    for number in (36, 40):
        Transcript(home, "forms").prompt(form.format(number)).answer(
            f"The pull request is open and reviewed, and merging it closes issue {number}."
        )
    read_all(home)
    assert not named(Conversation(home, "forms").prompt(form.format(50)))


def test_an_everyday_order_names_none_though_one_conversation_had_it_too(home):
    made = decided(home, "orders").prompt("commit this, then push and open a draft PR")
    made.answer("I committed the changes, pushed the branch and opened a draft pull request.")
    read_all(home)
    assert not named(Conversation(home, "orders").prompt("create a PR for this please"))
    assert named(Conversation(home, "orders").prompt(TASK))


def test_the_line_has_what_was_concluded_and_not_what_the_agent_was_about_to_do(home):
    made = Transcript(home, "announced").prompt("Would Redis be a good cache for the exchange rates?")
    made.answer("Let me look at how the exchange rates would be cached in Redis.").ran("cat rates.py").answer(DECISION)
    made.ran("git status").answer("The working tree is clean, so there is nothing that I have to commit.")
    read_all(home)
    heard = Conversation(home, "announced").prompt(TASK)
    assert [part in heard.context for part in (DECISION, "Let me", "working tree")] == [True, False, False]


def test_what_the_user_settled_is_quoted_if_the_agent_only_agreed(home):
    made = Transcript(home, "agreed").prompt("Add a CSV export of the orders").answer("The export is there.")
    made.prompt(DECISION).answer("Understood.")
    read_all(home)
    assert "it evicted them at midnight" in Conversation(home, "agreed").prompt(TASK).context


def test_a_note_that_says_it_comes_instead(home):
    decided(home, "noted")
    home.write("rates.md", note(DECISION, "rates"), "noted")
    home.settle(), read_all(home)
    heard = Conversation(home, "noted").prompt(TASK)
    assert (heard.quoted, named(heard)) == (["rates"], [])


def test_an_error_gets_what_the_agent_said_of_it_if_it_got_past_it_and_no_command(home):
    past, stuck = (Transcript(home, each).prompt("Migrate the database") for each in ("past", "stuck"))
    past.failed("alembic upgrade head", ERROR).answer(CAUSE).ran("alembic upgrade head")
    stuck.failed("alembic upgrade head", ERROR).answer(CAUSE)
    read_all(home)
    talk = Conversation(home, "past")
    assert not talk.failed("alembic upgrade head", "sqlalchemy.exc.OperationalError: no such table: invoices")
    assert named(heard := talk.failed("alembic upgrade head", ERROR)) == [past.session[:8]]
    assert [part in heard.context for part in ("Two branches", "`db/`", "merge")] == [True, True, False]
    assert not talk.failed("alembic upgrade head", ERROR)
    assert not Conversation(home, "stuck").failed("alembic upgrade head", ERROR)


def test_one_setting_turns_it_off(other_home):
    decided(other_home, "shop")
    read_all(other_home)
    assert named(Conversation(other_home).prompt(TASK))
    other_home.configure("[recall]\nearlier = false\n")
    assert not Conversation(other_home).prompt(TASK)
