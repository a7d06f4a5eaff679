"""The Rules view in a real browser, and the moments of rules in Recalls, trials, Stats and History."""

import json
import re
import uuid

import pytest
from browser import opened, press, tab, viewing
from conversation import Conversation
from playwright.sync_api import expect
from scratch import note
from test_earlier import DECISION, TASK, decided
from transcripts import Transcript, read_all

TAG = "<img src=x onerror=pwned=1>"
WISH, SLEEP = f"Answer **briefly**. {TAG}", "Don't sleep in tests."
SAID = "Please always add a regression test for the bug that you fix."


@pytest.fixture(scope="module")
def home(module_home):
    module_home.settle()
    return module_home


@pytest.fixture
def project():
    return uuid.uuid4().hex[:8]


@pytest.fixture
def page(chromium, home, project):
    with viewing(home, "--no-open", inside=project) as viewer, opened(chromium, viewer, "#rules") as made:
        yield made


def store(home, project, content, **metadata):
    return home.call("remember", project, kind="pattern", content=content, metadata=metadata)["id"]


def trap(home, project):
    for ago in (9000, 3600):
        Transcript(home, project, ago=ago).prompt("Look").failed("gh pr diff 7 --stat", f"unknown flag: --stat {TAG}")
    read_all(home)


def test_the_briefing_is_as_the_agent_gets_it_and_evidence_opens_its_turn(page, home, project):
    expect(page.locator("#rules")).to_contain_text("No rule or trap in this folder yet")
    told = Transcript(home, project).prompt("Go").answer("Gone.").prompt(f"Be brief, quagga. {TAG}")
    trap(home, project)
    [hit] = home.call("search", project, query="quagga", kind="conversation", mode="keyword")["hits"]
    store(home, project, WISH, at="start", evidence=[hit["id"]])
    briefing, rule = Conversation(home, project).start().context, page.locator("#in-force .rule")
    expect(rule.locator(".use")).to_have_text("Given once")
    assert page.locator("#briefing pre").text_content() == f"{briefing}\n"
    expect(rule.locator(".wording")).to_have_text(WISH)

    rule.get_by_text("Drawn from 1 turn").click()
    rule.locator("a.cited").click()
    expect(page.locator(".turn[aria-current] .bubble")).to_have_text(f"Be brief, quagga. {TAG}")
    page.go_back()
    told.path.unlink()
    expect(rule.locator(".cited")).to_contain_text("transcript was deleted")

    expect(page.locator(".trap samp")).to_have_text(f"unknown flag: --stat {TAG}")
    page.get_by_text("Failed in 2 conversations").click()
    expect(page.locator(".trap .cited .words")).to_have_text(["gh pr diff 7 --stat"] * 2)
    press(page.locator(".trap"), "Mute")
    expect(page.locator("#briefing")).not_to_contain_text("gh pr diff")
    page.get_by_text("1 not in force").click()
    press(page.locator(".trap"), "Unmute")
    expect(page.locator("#briefing")).to_contain_text("gh pr diff")


def test_a_stored_rule_is_reworded_moved_made_global_muted_and_forgotten(page, home, project):
    long = "Use pnpm. " + "It is quicker. " * 30 + "Really."
    store(home, project, long, at="start", avoid_commands=["npm install *"], evidence=["c0123456789ab-1"])
    talk, rule = Conversation(home, project), page.locator(".rule")
    assert talk.before("npm install a").held
    talk.end_reply(), talk.before("npm install a")
    expect(rule.locator(".use")).to_have_text("Given once · held once · overridden once")

    press(rule, "Edit")
    words = rule.locator("textarea").first
    expect(words).to_be_focused()
    expect(words).to_have_value(long)
    words.fill("Use yarn.")
    page.get_by_label("At the start").uncheck()
    page.get_by_label("Holds the commands").fill("")
    press(rule, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("needs at least one moment")
    press(page, "Close")
    page.get_by_label("At the first edit").check()
    page.get_by_label("Holds edits that add").fill("require(\n*")
    page.reload()
    press(rule, "Save")
    expect(page.locator("#finishing")).to_contain_text("Use yarn.")
    expect(page.locator("#briefing")).to_contain_text("gets no briefing")
    for kept in ("Drawn from 1 turn", "held once · overridden once", "matches nearly every line"):
        expect(rule).to_contain_text(kept)
    assert not Conversation(home, project).before("npm install a")
    expect(rule.locator(".moments s")).to_have_text("*")

    press(rule, "Make global")
    expect(rule.locator(".tag.project")).to_have_text("global")
    assert "Use yarn." in home.call("rules", "other")["finishing"]
    press(rule, "Mute")
    page.get_by_text("1 not in force").click()
    assert [each["text"] for each in home.call("rules", "other")["inactive"]] == ["Use yarn."]
    press(rule, "Forget")
    press(page.get_by_role("dialog"), "Forget")
    expect(rule).to_have_count(0)


def test_a_rewording_is_undone_in_history(page, home, project):
    store(home, project, "Use uv.", avoid_commands=["!pip list", "pip *"])
    rule = page.locator(".rule")
    expect(rule.locator(".moments")).to_have_text("Holds the commands pip * but not pip list")
    press(rule, "Edit")
    rule.locator("textarea").first.fill(f"Use poetry in {project}.")
    page.get_by_label("Holds the commands").fill("uv *")
    press(rule, "Save")
    expect(page.locator("#toast")).to_contain_text("You can undo it")
    tab(page, "Health")
    run = page.locator("#history .run").first
    run.get_by_text("1 reworded").click()
    expect(run.locator(".tie")).to_contain_text(re.compile(f"Use poetry in {project}.*it said: Use uv."))
    press(run, "Undo")
    press(page.get_by_role("dialog"), "Undo")
    expect(run).to_contain_text("undone")
    tab(page, "Rules")
    expect(rule.locator(".wording")).to_have_text("Use uv.")
    expect(rule.locator(".moments")).to_contain_text("pip *")


def test_a_note_says_where_to_edit_it_and_is_adopted_in_each_wording(page, home, project):
    (path := home.workdir(project) / ".claude/agent-memory/reviewer/a.md").parent.mkdir(parents=True)
    path.write_text(note("Use make here.", at="start"))
    Conversation(home, project).start()
    rule = page.locator("#waiting .rule")
    expect(rule).to_contain_text("It came with the repository")
    expect(rule.locator(".path")).to_have_text(f"~/code/{project}/.claude/agent-memory/reviewer/a.md")
    expect(rule.get_by_role("button")).to_have_text(["Adopt", "Copy its path", "Mute"])
    press(rule, "Adopt")
    expect(page.locator("#briefing")).to_contain_text("Use make here.")
    assert path.read_text() == note("Use make here.", at="start")
    path.write_text(note("Use ninja here.", at="start"))
    expect(rule).to_contain_text("Use ninja here.")
    expect(page.locator("#briefing")).to_contain_text("gets no briefing")


def test_a_wall_hides_the_other_groups_rules_turns_and_counts(page, home, project):
    theirs = f"acme/{project}x"
    Transcript(home, theirs).prompt("Always feed the okapi first")
    trap(home, theirs)
    [hit] = home.call("search", theirs, query="okapi", kind="conversation", mode="keyword")["hits"]
    home.call("scope", id=store(home, theirs, "The okapi is ours.", at="start"), scope="all")
    shared = store(home, theirs, "Feed the animals.", at="start", evidence=[hit["id"]], **{"global": True})
    Conversation(home, theirs).start()
    page.get_by_text("Drawn from 1 turn").click()
    expect(page.locator("a.cited")).to_contain_text("okapi")
    expect(page.locator(".use")).to_have_text(["Given once"] * 2)
    page.get_by_label("Project").select_option(home.slug(theirs))
    expect(page.locator(".trap")).to_have_count(1)
    try:
        home.configure('[groups]\nacme = ["~/code/acme"]\n')
        expect(page.locator(".cited")).to_contain_text("in another group")
        expect(page.locator(".use")).to_have_text(["Not given yet"])
        expect(page.locator("#rules")).not_to_contain_text(re.compile("okapi|acme|gh pr diff"))
    finally:
        home.call("forget", id=shared)
        home.call("forget", theirs, project=".")
        home.configure("[groups]\n")


def test_recalls_trials_stats_and_history_know_the_moments_of_rules(page, home, project):
    Transcript(home, project).prompt(SAID).answer("Done.")
    trap(home, project)
    rules = [{"content": WISH, "at": "start"}, {"content": "Update the changelog.", "at": "finishing"}]
    rules.append({"content": SLEEP, "avoid_code": ["time.sleep("]})
    home.call("remember_all", project, lines="\n".join(map(json.dumps, rules)))
    tab(page, "Recalls")
    verdicts = page.locator(".verdict")
    page.locator("#prompt").fill(SAID)
    expect(verdicts).to_contain_text("a nudge")
    press(page, "Start")
    expect(verdicts).to_have_text("This start would get the briefing.")
    press(page, "Command")
    page.locator("#prompt").fill("git push")
    expect(verdicts).to_have_text("After an edit, this command would be held once, with the rules for finishing.")
    press(page, "Edit")
    page.get_by_label("The file that is edited").fill("a.py")
    page.locator("#prompt").fill("time.sleep(1)")
    expect(verdicts).to_contain_text(["This edit would be held once", "first edit would get the rules for finishing"])

    talk = Conversation(home, project)
    talk.start(), talk.prompt(SAID), talk.before_edit("a.py", old_string="a", new_string="time.sleep(1)")
    talk.end_reply(), talk.before_edit("a.py", old_string="a", new_string="wait()"), talk.file("a.py", "Edit")
    assert talk.before("git push").held
    page.get_by_label("Project", exact=True).select_option(home.slug(project))
    cards = page.locator(".recall")
    titles = ["Before a commit", "The first edit", "A held edit", "A prompt", "A start"]
    expect(cards.locator(".origin strong")).to_have_text(titles)
    expect(cards.locator(".followed")).to_contain_text(["check the work", "added nothing that the rule forbids"])
    expect(cards.last).to_contain_text("The briefing: 1 rule and 1 trap")
    page.get_by_label("Moment").select_option("nudge")
    cards.locator("a.cited").first.click()
    expect(page.locator(".turn[aria-current] .bubble")).to_have_text(SAID)

    tab(page, "Stats")
    page.get_by_label("Project", exact=True).select_option(home.slug(project))
    tiles = {
        "Calls held": "held20 commands, 1 edit, 1 for finishing; by the next turn 1 changed",
        "Briefings": "with 1 trap",
        "Nudges": "Nudges1",
    }
    for name, figures in (tiles | {"Lists for finishing": "21 held a commit", "Rules listed": "listed3"}).items():
        expect(page.locator(f".tile[data-key='{name}']")).to_contain_text(figures)
    printed = home.run("stats", "--project", home.slug(project)).stdout
    assert re.search(r"quoted +1 note\n.*\n +besides +3 listed rules, 1 trap, 1 nudge.*\n +held +2 calls", printed)
    expect(page.locator(".tile[data-key='Notes quoted'] strong")).to_have_text("1")
    tab(page, "Rules")
    expect(page.locator(".rule", has_text="changelog").locator(".use")).to_have_text("Given 2 times · held once")

    tab(page, "Health")
    run = page.locator("#history .run", has_text="3 stored")
    press(run, "Undo")
    expect(page.get_by_role("dialog")).to_contain_text("what was new is archived")
    press(page.get_by_role("dialog"), "Undo")
    expect(run).to_contain_text("undone")
    assert home.call("rules", project)["rules"] == []


def test_an_earlier_conversation_opens_from_its_recall_and_a_start_from_its_first_turn(page, home, project):
    decided(home, project)
    store(home, project, WISH, at="start")
    read_all(home)
    tab(page, "Recalls")
    page.locator("#prompt").fill(TASK)
    expect(page.locator(".verdict")).to_contain_text("1 earlier conversation")
    talk = Conversation(home, project)
    talk.start(), talk.prompt(TASK)
    page.get_by_label("Moment").select_option("earlier")
    page.locator(".recall", has_text=project).locator(".cites", has_text="dealt with this").get_by_role("link").click()
    expect(page.locator(".turns")).to_contain_text(DECISION)

    Transcript(home, project, ago=0, session=talk.id).prompt(TASK).answer("No.")
    read_all(home)
    tab(page, "Recalls")
    page.get_by_label("Moment").select_option("start")
    page.locator(".recall", has_text=project).get_by_role("link", name="Open the turn").click()
    expect(page.locator(".turn[aria-current] .bubble")).to_have_text(TASK)
    assert home.call("stats", project=home.slug(project))["said"]["earlier"] == 1
