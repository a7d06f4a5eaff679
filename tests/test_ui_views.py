"""Conversations, Recalls, Tidy and Stats in a real browser, with things changing underneath."""

import re

import pytest
from browser import stays_at, tab, top_of
from conversation import Conversation
from playwright.sync_api import expect
from scratch import note, wait_until
from test_agents_history import agree, lay
from transcripts import Transcript, read_all

FLAKY = "test_upload_resumes fails at random in CI, why?"
TAG = "<img src=x onerror=pwned=1>"


@pytest.fixture(scope="module", autouse=True)
def home(module_home):
    module_home.copy_samples()
    module_home.settle()
    return module_home


def chat(transcript, numbers):
    for number in numbers:
        transcript.prompt(f"Question {number}").answer(f"Reply {number}. " + "It goes on like this. " * 90)
    return transcript


def test_a_conversation_opens_at_its_turn_and_keeps_the_place_as_it_grows(page, home):
    talk = chat(Transcript(home, branch="queue"), range(12)).prompt(f"Why drop the zeppelin? {TAG} **all** of it")
    talk.failed("make test\nmake lint", "KeyError: 'hangar'").edit("cli/__init__.py")
    chat(talk.answer(f"It **lost** jobs in cli/__init__.py. {TAG}"), range(12, 20))
    read_all(home)
    page.get_by_role("searchbox").fill("zeppelin")
    page.locator(".offered a.open").click()
    marked, turns = page.locator(".turn[aria-current]"), page.locator(".turn")
    expect(page.locator("#hits")).not_to_contain_text("--kind")
    expect(marked.locator(".bubble")).to_have_text(f"Why drop the zeppelin? {TAG} **all** of it")
    expect(marked).to_be_focused()
    expect(marked).to_be_in_viewport()
    expect(page.locator(".deed code")).to_have_text(["make test", "KeyError: 'hangar'", "cli/__init__.py"])
    expect(page.locator(".turn .prose", has=page.locator("strong"))).to_have_text(
        f"It lost jobs in cli/__init__.py. {TAG}"
    )
    expect(page.locator(".whereabouts .tag")).to_have_text(["shop", "Claude", "queue"])
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy to resume").click()
    expect(page.locator("#toast")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == f"cd {talk.cwd} && claude --resume {talk.session}"

    page.locator(".deed summary").click()
    for way in ("earlier", "later"):
        while (button := page.get_by_role("button", name=f"Show {way} turns")).count():
            before = turns.count()
            button.click()
            expect(turns).not_to_have_count(before)
            expect(page.locator(".turn:focus")).to_be_in_viewport()
    questions = page.locator(".bubble", has_text="Question")
    expect(questions).to_have_text([f"Question {number}" for number in range(20)])

    questions.nth(5).scroll_into_view_if_needed()
    questions.nth(5).click()
    top = top_of(questions.nth(5))
    talk.prompt("Question 20")
    expect(questions).to_have_count(21)
    stays_at(top, questions.nth(5))
    page.reload()
    expect(page.locator(".deed pre")).to_have_text("make test\nmake lint")
    stays_at(top, questions.nth(5))
    page.get_by_role("link", name="Search only those").click()
    expect(page.locator("#hits > .conversation mark")).to_have_text("zeppelin")

    talk.answer("Nothing here.\n\n" * 150 + "The gondola leaks.")
    read_all(home)
    page.get_by_role("searchbox").fill("gondola")
    page.get_by_role("link", name="gondola").click()
    expect(marked.get_by_text("The gondola leaks.")).to_be_in_viewport()

    talk.path.unlink()
    expect(page.locator("#memory")).to_contain_text("Its transcript was deleted")
    expect(page.locator("#hits")).to_contain_text("Nothing matches")


def test_a_conversation_says_which_agent_it_was_with(page, home):
    agree(home, "codex")
    lay(home, "codex-main", project="till")
    read_all(home)
    page.get_by_label("Kind", exact=True).select_option("conversation")
    expect(page.locator(".conversation", has_text="Raise the VAT").locator(".tag")).to_have_text(["till", "Codex"])
    page.get_by_role("searchbox").fill("all 4 pass")
    page.locator(".conversation", has=page.locator(".who", has_text="Codex")).first.locator("a").click()
    expect(page.locator(".turn.answer strong").first).to_have_text("Codex")


def test_a_recall_says_which_agent_got_it(page, home):
    home.write("float.md", note("Count the float.", "float", when='["close the till"]'), "kiosk")
    home.settle()
    for agent in ("", "codex"):
        assert home.context("close the till", inside="kiosk", env={"BRIDGED_AGENT": agent})
    tab(page, "Recalls")
    tags = page.locator(".recall", has_text="kiosk").locator(".origin .tag")
    expect(tags).to_have_text(["kiosk", "Codex", "kiosk", "Claude Code"])
    assert "Codex" in home.run("recalls", "-n", "1").stdout


def test_conversations_that_are_not_read_say_why(page, home):
    Transcript(home).prompt("Where is the narwhal kept?").answer("In the pool.")
    read_all(home)
    page.get_by_label("Kind", exact=True).select_option("conversation")
    page.get_by_role("link", name="narwhal").click()
    expect(page.locator(".turn.answer")).to_contain_text("In the pool.")
    try:
        home.configure("[conversations]\nenabled = false\n")
        for pane in ("#hits", "#memory"):
            expect(page.locator(pane)).to_contain_text("Conversations are turned off")
        (home.state / "conversations.consent").write_text("told\n")
    finally:
        home.configure("[conversations]\n")
    for pane in ("#hits", "#memory"):
        expect(page.locator(pane)).to_contain_text("bridgectl import --conversations")
    read_all(home)
    expect(page.locator(".turn.answer")).to_contain_text("In the pool.")


def test_a_hold_appears_with_what_followed_and_outlives_its_note_and_the_daemon(page, home):
    path = home.write("helm.md", note("Roll a release back.", "keep-releases", avoid_commands='["helm delete *"]'))
    home.settle()
    tab(page, "Recalls")
    talk, card = Conversation(home), page.locator(".recall.held")
    assert talk.before("helm delete web").held
    expect(card).to_contain_text("Its cue: helm delete *")
    expect(card).to_contain_text("has not tried the same again")
    talk.end_reply()
    assert not talk.before("helm delete web").held
    expect(card).to_contain_text("The agent tried it again")
    assert talk.prompt(FLAKY)
    expect(page.locator(".recall .because").first).to_contain_text("close in meaning")
    page.get_by_label("Moment").select_option("held")
    expect(page.locator(".recall")).to_have_count(1)

    path.unlink()
    expect(card).to_contain_text("since deleted")
    home.kill()
    expect(page.get_by_role("alert")).to_contain_text("not running")
    home.settle()
    page.reload()
    expect(page.locator(".recall .named > *")).to_have_text(["keep-releases", "quoted", "run anyway", "since deleted"])


def test_a_trial_in_any_project_says_what_stopped_each_note(page, home):
    home.write("ledger.md", note("The auditors own the ledger.", "ledger", avoid_commands='["rm ledger*"]'), "books")
    home.write("vat.md", note("VAT is rounded half to even.", "vat", paths="billing/**"), "books")
    home.settle()
    tab(page, "Recalls")
    verdict, box = page.locator(".verdict"), page.locator("#prompt")
    box.fill(FLAKY)
    expect(page.locator(".given")).to_contain_text("flaky-upload-test")
    home.call("mute", id=(id := home.hits(FLAKY)[0]["id"]))
    expect(page.locator(".near .recalled", has_text="flaky-upload-test").locator(".tag")).to_have_text("muted")
    home.call("unmute", id=id)

    page.get_by_role("button", name="Command").click()
    box.fill("rm ledger.txt")
    expect(verdict).to_have_text("This command would get nothing.")
    page.get_by_label("Project to try it in").select_option(home.slug("books"))
    expect(verdict).to_contain_text("would be held")
    page.get_by_role("button", name="File").click()
    box.fill("billing/vat.py")
    expect(page.locator(".given")).to_contain_text("Its cue: billing/**")
    page.get_by_role("button", name="Error").click()
    page.get_by_label("Project to try it in").select_option(home.slug("infra"))
    box.fill("Error: Error acquiring the state lock: ConditionalCheckFailedException")
    page.locator(".given a").first.click()
    expect(page.locator("#memory")).to_contain_text("force-unlock")
    page.go_back()
    expect(box).to_have_value(re.compile("state lock"))
    page.reload()
    expect(box).to_have_value(re.compile("state lock"))
    expect(verdict).to_contain_text("This error would get 1 quoted note")


def test_a_group_is_read_side_by_side_follows_its_files_and_is_settled(page, home):
    for name, text in (("monday", "Release on Mondays, from cli/__init__.py."), ("friday", "Release on Fridays.")):
        home.write(f"{name}.md", note(text, name), "trains")
    home.write("move.md", note("Status: done\n\nThe depot was moved.", "move"), "trains")
    home.settle()
    tab(page, "Tidy")
    page.get_by_label("Project").select_option(home.slug("trains"))
    monday, friday = (page.locator(".column", has_text=f"{name}.md") for name in ("monday", "friday"))
    expect(monday).to_contain_text("Release on Mondays, from cli/__init__.py.")
    wait_until(lambda: top_of(monday) == top_of(friday))
    home.write("friday.md", note("Never release on Fridays.", "friday"), "trains")
    expect(friday).to_contain_text("Never release on Fridays.")

    page.get_by_text("Record finished work").click()
    page.locator("#lists").get_by_role("link", name="move").click()
    expect(page.locator("#memory")).to_contain_text("The depot was moved.")
    page.go_back()
    expect(page.locator("#lists").get_by_role("link", name="move")).to_be_focused()
    page.locator("#groups").get_by_role("button", name="Settle").click()
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.go_forward()
    page.locator("#groups").get_by_role("button", name="Settle").click()
    page.get_by_role("dialog").get_by_role("button", name="Settle").click()
    expect(page.locator(".group")).to_have_count(0)
    expect(page.locator("#tidy :focus")).to_have_count(1)
    assert home.call("tidy", project="trains")["groups"] == []


def test_a_recap_is_called_one(page, home):
    Transcript(home, "mill", ago=100).prompt("Grease the millstone").answer("It is greased.")
    read_all(home)
    assert "millstone" in home.context("where did we leave off?", inside="mill")
    assert "a recap of" in home.run("recalls", "--project", "mill").stdout
    tab(page, "Recalls")
    expect(page.locator(".recall").first).to_contain_text("The agent was given a recap")
    expect(page).to_have_title("Recalls · bridged")


def test_a_mistyped_address_is_not_blamed_on_the_set_up(page, viewer, home):
    Transcript(home, "kiln").prompt("Fire the kiln").answer("It is hot.")
    read_all(home)
    id = home.call("recap", "kiln")["conversations"][0]["id"]
    for address, said in (
        (f"#health?project={home.slug('kiln')}", "There are no notes in this project"),
        (f"#stats?project={home.slug('kiln')}", "Choose another project or period"),
        ("#stats?project=nowhere", "That project is not here"),
        (f"#memory/{id}", f"{id} has the form"),
    ):
        page.goto(viewer.url + address)
        expect(page.locator("body")).to_contain_text(said)


def test_the_chart_and_its_table_follow_what_stats_counts(page, home):
    home.write("tides.md", note("Tide tables are in UTC.", "tides", paths="tides/**"), "harbour")
    home.write("buoys.md", note("Buoys are painted in spring.", "buoys"), "harbour")
    home.settle()
    tab(page, "Stats")
    page.get_by_label("Project", exact=True).select_option(home.slug("harbour"))
    page.get_by_label("Period").select_option("7d")
    expect(page.locator("#stats")).to_contain_text("The hook has seen nothing")
    for _ in range(2):
        assert Conversation(home, "harbour").file("tides/table.py").quoted == ["tides"]
    expect(page.locator(".chart figcaption span")).to_have_text(["Quoted 2", "Pointed to 0"])
    expect(page.locator("#most tbody tr > *")).to_have_text(["tides", "2", "0", "0", "0", "0", "0"])
    expect(page.locator("#never a")).to_have_text(["buoys"])

    page.get_by_text("The same numbers as a table").click()
    page.get_by_role("button", name="Characters added").click()
    page.reload()
    days = home.call("stats", project="harbour", since="7d")["days"]
    assert len(days) == 7
    table = page.get_by_role("table", name="Characters added, by day")
    expect(table.locator("td")).to_have_text([f"{day['characters']:,}" for day in reversed(days)])
    top = int(page.locator(".tick").last.text_content().replace("K", "000"))
    drawn = sum(float(each.get_attribute("height")) for each in page.locator("rect.series-0").all())
    axis = float(page.locator(".chart svg").get_attribute("height"))
    assert drawn / axis * top == pytest.approx(sum(day["characters"] for day in days))


def test_another_group_leaves_the_open_conversation_and_the_recalls(page, home):
    home.write("wells.md", note("Wells are capped in winter.", "wells", paths="wells/**"), "client")
    Transcript(home, "client").prompt("Where is the derrick?").answer("Offshore.")
    read_all(home)
    assert Conversation(home, "client").file("wells/cap.py")
    tab(page, "Recalls")
    expect(page.locator("#past")).to_contain_text("wells")
    tab(page, "Search")
    page.get_by_role("searchbox").fill("derrick")
    page.get_by_role("link", name="derrick").click()
    expect(page.locator("#memory")).to_contain_text("Offshore.")
    try:
        home.configure(f'[groups]\nclient = ["{home.workdir("client")}"]\n')
        expect(page.locator("#memory")).to_contain_text("This conversation is not here")
        expect(page.locator(".conversation", has_text="derrick")).to_have_count(0)
        tab(page, "Recalls")
        expect(page.locator("#past .panel:not([aria-busy])")).not_to_contain_text("wells")
    finally:
        home.configure("[groups]\n")
