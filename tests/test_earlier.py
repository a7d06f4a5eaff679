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


def test_a_command_on_a_line_of_its_own_is_left_out_too(home):
    made = Transcript(home, "indented").prompt("Migrate the database").failed("alembic upgrade head", ERROR)
    made.answer(f"{CAUSE}\n\n    rm -rf versions\n$ dropdb shop").ran("alembic upgrade head")
    read_all(home)
    said = Conversation(home, "indented").failed("alembic upgrade head", ERROR).context
    assert [part in said for part in ("Two branches", "rm -rf", "dropdb")] == [True, False, False]


def test_one_setting_turns_it_off(other_home):
    decided(other_home, "shop")
    read_all(other_home)
    assert named(Conversation(other_home).prompt(TASK))
    other_home.configure("[recall]\nearlier = false\n")
    assert not Conversation(other_home).prompt(TASK)


REFUSED = 'psycopg2.OperationalError: connection to server at "localhost" (127.0.0.1), port 5432 failed: refused'
WHY = "The test database lives in the compose file, and nobody had started it."


def test_an_error_gets_its_explanation_in_whatever_words_without_what_came_next(home):
    made = Transcript(home, "explained").prompt("Add tags").failed("npm run e2e", REFUSED)
    made.answer("Let me see which of the services are up on this machine at present.").ran("npm ls")
    made.answer(f"{WHY} Let me do that.").ran("docker compose up -d db").ran("npm run e2e")
    read_all(home)
    assert f'"{WHY}"' in Conversation(home, "explained").failed("npm test", REFUSED).context


def test_an_error_gets_no_line_for_a_report_of_other_work_or_if_only_another_subcommand_ended_well(home):
    reported, stuck = (Transcript(home, each).prompt("Add tags") for each in ("reported", "unmended"))
    reported.failed("npm run e2e", REFUSED).ran("npm run e2e").answer(
        "Every product can now have tags, sorted by name."
    )
    stuck.failed("npm run e2e", REFUSED).answer(f"{WHY} That is the psycopg2 OperationalError.").ran("npm ls")
    read_all(home)
    assert not any(Conversation(home, each).failed("npm run e2e", REFUSED) for each in ("reported", "unmended"))


def test_what_was_said_of_a_red_test_that_an_edit_mended_is_no_explanation_of_the_next(home):
    red = "FAIL\tshop.example/storefront/checkout/integration\t1.2s\n[test:integration] ERROR task failed"
    made = Transcript(home, "red").prompt("Add tags").failed("mise test", red)
    made.answer("As expected, two of them still want the old order of the labels.").edit("a.go").ran("mise test")
    read_all(home)
    assert not Conversation(home, "red").failed("mise test", red)
