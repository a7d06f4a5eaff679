"""A secret that one step of a conversation gives away is kept in none of them."""

import runpy

import pytest
from conversation import said_by_user
from scratch import REPOSITORY, wait_until
from test_conversations_privacy import holding
from transcripts import Transcript, read_all, sessions

from bridged.agents.step import Step
from bridged.conversations.hindsight import Hindsight
from bridged.secrets import Secrets

# They have no ending that a stemmer would cut, so the keyword index would hold them as they are.
PASSWORD, KEY = "Quokkaberq77", "9f3c1e7ab2d84c60" + "5e1fa7c3d9b2480e"
QUESTION = "What is the database password?"
WHY = (
    "I need it to run the migration against staging, and to check afterwards that every order still has its "
    "customer. Nothing will be written to the repository."
)


@pytest.fixture
def home(home):
    home.without_model()
    return home


def chosen(made, question, answer):
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Answered."}
    return made.row(said_by_user([result], toolUseResult={"answers": {question: answer}}))


def named(made, value):
    return made.prompt(f"DB_PASSWORD={value}")


WAYS = {
    "bare": (PASSWORD, lambda made, value: made.answer(QUESTION).prompt(value)),
    "here": (PASSWORD, lambda made, value: made.answer(QUESTION).prompt(f"here: {value}")),
    "it's": (PASSWORD, lambda made, value: made.answer(QUESTION).ran("ls").aside(f"it's {value}")),
    "chosen": (PASSWORD, lambda made, value: chosen(made, f"{QUESTION} {WHY}", value)),
    "said again": (PASSWORD, lambda made, value: named(made, value).answer(f"I'll connect with `{value}`")),
    "searched for": (PASSWORD, lambda made, value: named(made, value).ran(f"git grep -n '{value}'")),
    "printed": (PASSWORD, lambda made, value: made.ran("cat .env", f"DB_PASSWORD={value}").answer(f"Found {value}")),
    "failed": (PASSWORD, lambda made, value: made.ran("make | tail", f"Error: bad password: {value}").answer(value)),
    "key": (KEY, lambda made, value: made.prompt(f"use this key {value}")),
    "pass": (PASSWORD, lambda made, value: made.prompt(f"try pass {value}")),
    "account": (PASSWORD, lambda made, value: made.prompt(f"test account: qa@shop.example / {value}")),
    "seed": ("JBSWY3DPEHPK3PXP", lambda made, value: made.prompt(f"2FA seed {value}")),
    "piped": (PASSWORD, lambda made, value: made.ran(f"printf '{value}' | vercel env add API_KEY production")),
    "written": (PASSWORD, lambda made, value: made.tool("Write", content=f"DB_PASSWORD={value}\n").answer(value)),
    "edited": (PASSWORD, lambda made, value: made.tool("Edit", new_string=f"DB_PASSWORD={value}").answer(value)),
    "field": (PASSWORD, lambda made, value: made.tool("type", element="Password field", text=value).answer(value)),
    "form": (PASSWORD, lambda made, value: made.tool("fill", fields=[{"name": "PIN", "value": value}]).answer(value)),
    "code": ("48291377", lambda made, value: made.answer("What is the 2FA code?").prompt(value).ran(f"ship {value}")),
    "flag": (KEY, lambda made, value: made.ran(f"./bin/sync -k {value}")),
}


@pytest.fixture(scope="module")
def typed(module_home):
    """Each way has its own conversation and value. Gives the daemon's home, and the session and value by way."""
    module_home.without_model()
    found = {}
    for number, (way, (value, tell)) in enumerate(WAYS.items()):
        value = f"{value[:-2]}{'234567'[number // 6]}{'234567'[number % 6]}"
        made = tell(Transcript(module_home).prompt("Light the lantern"), value).answer("Done.")
        found[way] = made.session, value
    read_all(module_home)
    return module_home, found


@pytest.mark.parametrize("way", WAYS)
def test_however_a_secret_is_given_it_is_not_kept(typed, way):
    home, (session, value) = typed[0], typed[1][way]
    shown = home.call("show", id=session)["content"]
    assert (holding(home, value), value in shown, "[REDACTED:" in shown) == ([], False, True)


def test_a_password_of_only_letters_is_not_kept_either(home):
    made = Transcript(home).prompt("Set it up").tool("Write", file_path=".env", content="DB_PASSWORD=quokkaberq\n")
    made.answer("I put quokkaberq in the lantern's settings.")
    read_all(home)
    assert (holding(home, "quokkaberq"), sessions(home, "lantern")) == ([], [made.session])


@pytest.mark.parametrize("shown_by", ["parent", "subagent"])
@pytest.mark.parametrize("restarts", [False, True])
def test_what_turns_out_to_be_a_secret_leaves_the_pages_titles_and_subagents_that_had_it(home, shown_by, restarts):
    made = Transcript(home, branch=f"fix-{PASSWORD}").prompt(f"Does {PASSWORD} light the lantern?")
    made.append({"type": "ai-title", "aiTitle": f"Lantern and {PASSWORD}"})
    child = made.subagent(f"Look for {PASSWORD}").ran(f"grep {PASSWORD}").answer(f"{PASSWORD} is nowhere.")
    for _ in range(4):
        made.answer(f"I looked for {PASSWORD}. " * 200).prompt("Go on")
    read_all(home)
    assert holding(home, PASSWORD)
    if restarts:
        home.kill()
    (made if shown_by == "parent" else child).ran(f"PGPASSWORD={PASSWORD} psql")
    read_all(home)
    wait_until(lambda: not holding(home, PASSWORD), 10)
    assert set(sessions(home, "lantern")) == set(sessions(home, "nowhere")) == {made.session}

    if restarts:
        home.stop()
    made.prompt("And the lamp?").answer(f"The lamp takes {PASSWORD} too.")
    read_all(home)
    recap = home.context("where did we leave off?")
    assert "The lamp takes [REDACTED:password] too." in recap
    assert PASSWORD not in str([recap, home.call("recap", "shop"), home.call("reflect", "shop")])
    assert holding(home, PASSWORD) == []


def test_the_hook_keeps_nothing_of_the_last_turn(other_home):
    home = other_home
    home.write("db.md", "The database password is in the team's vault. Connect through the bastion.")
    made = Transcript(home).prompt("Connect to the database").answer(QUESTION).prompt(PASSWORD)
    made.answer(f"Shall I connect to the database through the bastion with {PASSWORD}?")
    read_all(home)
    said = home.context("ok do it", session=made.session, transcript_path=str(made.path))
    assert ("bastion" in said, PASSWORD in said) == (True, False)
    home.stop()
    assert holding(home, PASSWORD) == []


@pytest.mark.parametrize("word", ["test", "postgres", "welcome", "1234"])
def test_a_common_word_is_masked_only_where_it_is_the_password(word):
    hindsight = Hindsight()
    hindsight.learn(Step("prompt", f"DB_PASSWORD={word}"))
    masked = Secrets(hindsight.secrets).redact(f"DB_PASSWORD={word} opens the {word} page")
    assert masked == f"DB_PASSWORD=[REDACTED:password] opens the {word} page"


def test_the_conversations_that_the_rules_were_tuned_on_stay_right():
    folder = REPOSITORY / "benchmarks" / "shapes"
    module = runpy.run_path(str(folder / "__init__.py"))
    samples = (each for shape in module["read_shapes"](folder / "conversations/tuned.txt") for each in shape.samples(3))
    assert [each.text for each in samples if not module["is_right_in_conversation"](each)] == []
