"""In a real browser: a wall holds at once, what the page says is true, and it leads to the place and keeps it."""

import re
from pathlib import Path

import pytest
from browser import open_best, opened, press, stays_at, top_of, viewing
from conversation import Conversation
from playwright.sync_api import expect
from scratch import note
from transcripts import Transcript, read_all

from bridged.recall.sessions import PastRecall, Sessions

FILLER = [f"Step {n} of the drill is to check valve {n}." for n in range(700)]


@pytest.fixture(scope="module", autouse=True)
def home(module_home):
    module_home.write("first.md", note("The shop opens at nine.", "hours"))
    module_home.settle()
    return module_home


def write_abroad(home, project, name, text):
    """In a project whose folder is not on this machine."""
    (folder := home.claude / "projects" / f"-Users-ann-{project}" / "memory").mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)


@pytest.mark.parametrize(("address", "slow"), [("#health", "audit"), ("#tidy?project={}", "tidy")])
def test_another_groups_text_goes_with_the_change_in_the_top_bar(page, viewer, home, address, slow):
    for name in ("merger", "buyout"):
        home.write(f"{name}.md", note(f"The {name} is in [[may]].", name), "acme")
    home.settle()
    page.goto(viewer.url + address.format(home.slug("acme")))
    expect(page.locator("main")).to_contain_text("acme")
    expect(page.locator("main .panel[aria-busy]")).to_have_count(0)
    page.route(f"**/api/{slow}", lambda route: None)  # no newer answer comes to replace the old
    try:
        home.configure(f'[groups]\nwork = ["{home.workdir("acme")}"]\n')
        expect(page.locator("#group")).to_be_visible()
        assert not re.search("acme|merger", page.locator("#app").text_content())
        expect(page.get_by_label("Project")).to_have_value("")
        assert "acme" not in page.url + page.locator("body").text_content()
    finally:
        home.configure("[groups]\n")


def test_history_names_both_notes_and_it_and_the_jobs_keep_to_the_group(page, viewer, home):
    for project in ("mill", "forge"):
        home.write("oil.md", note("Always oil the bearings before the winter.", "oil"), project)
    for name in ("sweep", "sweep-again"):
        home.write(f"{name}.md", note("Sweep the yard every Friday evening.", "sweep"), "mill")
    home.settle()
    home.call("dedupe")
    page.goto(viewer.url + "#health")
    job, folds = page.locator("#jobs [data-key=dedupe] td"), page.locator("#history .tie > :first-child")
    expect(job).to_contain_text([re.compile("just now|ago"), "2 folded"])
    page.locator("#history summary").click()
    expect(folds.filter(has_text="oil")).to_have_text("folded oil mill into oil forge")
    expect(page.locator("#history .tie", has_text="sweep")).to_contain_text(re.compile(r"sweep(-again)?\.md: the same"))
    assert re.search(r"dedupe .*\(2 folded\)", home.run("status").stdout)
    page.get_by_label("Kind of finding").select_option("repeated")
    expect(page.locator("#audit")).to_contain_text(re.compile("also learned in (mill|forge)"))
    expect(page.locator("#audit")).not_to_contain_text("-code-")
    try:
        home.configure(f'[groups]\nwork = ["{home.workdir("forge")}"]\n')
        expect(job.nth(2)).to_have_text("1 folded")
        expect(folds).to_have_text(["folded sweep mill into sweep mill"])
        home.configure(f'[groups]\nwork = ["{home.workdir("forge")}"]\n[schedule]\nrescan_seconds = 1\n')
        expect(page.locator("#jobs [data-key=rescan] td").nth(2)).to_have_text("done")
    finally:
        home.configure("[groups]\n")


def test_a_trial_gives_the_real_cause(page, viewer, home):
    home.write("git.md", note("Never git commit here.", "no-commit", avoid_commands='["git *"]'), "trials")
    home.write("pip.md", note("Use uv.", "use-uv", avoid_commands='["pip *", "!pip list"]'), "trials")
    write_abroad(home, "barge", "hull.md", note("The hull is steel.", "hull", paths="hull/**"))
    home.settle()
    page.goto(viewer.url + f"#recalls?try=command&in={home.slug('trials')}")
    page.locator("#prompt").fill("git commit")
    expect(page.locator(".near .recalled", has_text="no-commit")).to_contain_text("matches nearly every command")
    page.locator("#prompt").fill("pip list")
    expect(page.locator(".near .recalled", has_text="use-uv")).to_contain_text('exception "!pip list" lets this')
    page.goto(viewer.url + "#recalls?try=file&in=-Users-ann-barge&file=hull/bow.py")
    expect(page.locator("#preview")).to_contain_text("can't be tried in this project yet")
    expect(page.locator(".verdict")).to_have_count(0)


def test_a_held_command_that_is_run_much_later_is_said_to_have_run(page, viewer, home):
    home.write("helm.md", note("Roll back instead.", "keep", avoid_commands='["helm delete *"]'), "ops")
    home.settle()
    talk = Conversation(home, "ops")
    assert talk.before("helm delete web").held
    talk.prompt("thanks"), talk.prompt("now do it")
    assert not talk.before("helm delete web").held
    page.goto(viewer.url + "#recalls")
    expect(page.locator(".recall.held")).to_contain_text("tried it again later, and bridged let that through")


def test_stats_names_a_project_that_has_no_notes(page, viewer, home):
    for project in ("shop", "orchard"):
        Conversation(home, project).prompt("hello")
    page.goto(viewer.url + "#stats")
    expect(page.locator("#by-project th", has_text="orchard")).to_have_text("orchard")


def test_a_link_to_a_file_of_the_repository_leads_to_no_namesake(page, home):
    for project in ("depot", "wharf"):
        home.write("feedback_worktrees.md", note(f"Use a worktree for each task in the {project}.", "trees"), project)
    text = "Use a worktree for each gantry task: see [the guide](../../docs/worktrees.md) and [[worktrees]]."
    home.write("gantry.md", note(text, "gantry"), "depot")
    home.write("winch.md", note("For the winch, see [the guide](../../docs/worktrees.md).", "winch"), "depot")
    home.settle()
    open_best(page, "gantry")
    expect(page.locator(".prose .dead")).to_have_text("[the guide](../../docs/worktrees.md)")
    page.locator(".prose a").click()
    expect(page.locator(".prose")).to_contain_text("in the depot")
    expect(page.locator(".ties[data-key=link] a")).to_have_text(["gantry"])


def test_a_project_that_has_only_conversations_can_be_chosen(page, viewer, home):
    Transcript(home, cwd=Path("/Users/ann/kiln")).prompt("Fire the kiln to cone six").answer("It is hot.")
    read_all(home)
    page.get_by_label("Project").select_option(label="kiln")
    expect(page.locator("#hits > *")).to_contain_text(["Fire the kiln"])
    page.get_by_role("searchbox").fill("cone")
    expect(page.locator("#hits > .conversation mark")).to_have_text("cone")
    page.goto(viewer.url + "#recalls?prompt=where did we leave off?")
    page.get_by_label("Project to try it in").select_option(label="kiln")
    expect(page.locator("#preview pre")).to_contain_text("Fire the kiln")
    expect(page.locator("#preview .notice")).to_have_text("The project kiln has no memories of its own.")


@pytest.mark.parametrize("joint", ["\n", " "])
def test_two_long_notes_are_marked_only_where_they_differ(viewer, page, home, joint):
    project = f"plant{ord(joint)}"
    for number in (8080, 9090):
        text = joint.join([*FILLER[:650], f"The boiler listens on port {number}.", *FILLER[650:]])
        home.write(f"boiler-{number}.md", note(text, "boiler"), project)
    home.settle()
    page.goto(viewer.url + f"#health?project={home.slug(project)}")
    expect(page.locator(".compare :is(del, ins)")).to_have_text(["8080", "9090"])


def test_tidy_counts_the_notes_of_the_projects_that_it_names(chromium, home):
    home.write("a.md", note("Trams run on Sundays.", "trams"), "trams")
    home.write("b.md", note("Trams are washed at night.", "washing"), "trams")
    home.settle()
    with viewing(home, "--no-open", inside="nowhere") as viewer, opened(chromium, viewer, "#tidy") as tab:
        status = home.status()
        expect(tab.locator("#tidy .panel > .hint")).to_have_text(
            f"{status['entries']['note']} notes in {status['projects']} projects."
        )


def test_a_hit_opens_at_its_passage_and_esc_returns_to_it(page, home):
    table = "| a | b |\n|---|---|\n| 1 | 2 |\n\n```\n" + "wide " * 80 + "\n```"
    lines = [table, "", *FILLER[:150], "The quokka sleeps in the loft.", *FILLER[150:200]]
    home.write("long.md", note("\n".join(lines), "long"), "manual")
    home.settle()
    page.set_viewport_size({"width": 1280, "height": 800})
    open_best(page, "quokka")
    expect(page.locator("#memory mark")).to_have_text("The quokka sleeps in the loft.")
    expect(page.locator("#memory mark")).to_be_in_viewport()
    assert page.locator("#memory .prose").bounding_box()["width"] > 640
    assert page.locator(".prose pre").evaluate("pre => (pre.scrollLeft = 50, pre.scrollLeft)") == 50
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 800})
        page.locator("#memory mark").click()
        page.keyboard.press("Escape")
        expect(page.locator(".hit a.open").first).to_be_focused()


def test_a_hit_far_into_a_turn_is_marked_and_a_subagent_leads_to_its_parent_and_back(page, home):
    talk = Transcript(home, "docks").prompt("Survey the docks").answer("I will send someone.")
    child = talk.subagent("Count the bollards")
    child.answer(" ".join([*FILLER[:350], "The narwhal is at pier four.", *FILLER[350:400]]))
    talk.time = child.time
    talk.answer("They are counted.")
    read_all(home)
    page.get_by_label("Kind", exact=True).select_option("conversation")
    open_best(page, "narwhal")
    expect(page.locator(".turn mark")).to_have_text("The narwhal is at pier four.")
    expect(page.locator(".turn mark")).to_be_in_viewport()
    before = page.locator(".hit .said", has=page.locator("mark")).first.text_content().partition("narwhal")[0]
    assert len(before) < 110  # or the row would cut the match off
    page.get_by_role("link", name="go to its parent").click()
    expect(page.locator(".turn[aria-current]")).to_contain_text("I will send someone.")
    page.locator("#memory").get_by_role("link", name="Count the bollards").click()
    expect(page.locator(".turn[aria-current] .bubble")).to_have_text("Count the bollards")


def test_an_open_group_stays_until_it_is_settled_and_can_be_brought_back(page, viewer, home):
    paths = [home.write(f"{day}.md", note(f"Release on {day}s.", day), "trains") for day in ("monday", "friday")]
    home.settle()
    page.goto(viewer.url + f"#tidy?project={home.slug('trains')}")
    expect(page.locator(".column .prose")).to_have_count(2)
    press(page, "Settle"), press(page.get_by_role("dialog"), "Settle")
    expect(page.locator("#tidy")).to_contain_text("Nothing to tidy")
    press(page, "Settled")
    press(page, "Bring back")
    expect(page.locator("#tidy")).to_contain_text("Nothing is settled")
    press(page, "Settled")
    expect(page.locator(".column .prose")).to_have_count(2)

    paths[1].unlink()
    expect(page.locator("#tidy .panel > .hint")).to_have_text("1 note in trains.")
    assert home.call("tidy", project="trains")["groups"] == []
    expect(page.locator(".column .prose")).to_have_text(["Release on mondays."])
    page.reload()
    expect(page.locator(".column .prose")).to_have_text(["Release on mondays."])
    try:
        home.configure(f'[groups]\nwork = ["{home.workdir("acme")}"]\n')  # it could as well have hidden these notes
        expect(page.locator("#tidy")).to_contain_text("Nothing to tidy")
    finally:
        home.configure("[groups]\n")
    press(page, "Settle"), press(page.get_by_role("dialog"), "Settle")
    expect(page.locator(".group")).to_have_count(0)
    page.reload()
    expect(page.locator("#tidy")).to_contain_text("Nothing to tidy")


def test_a_graver_finding_moves_nothing_in_the_audit(page, viewer, home):
    home.write("a.md", note("See [the map](map.md).", "a"), "survey")
    home.write("MEMORY.md", "- [a](a.md)\n", "survey")
    home.settle()
    page.goto(viewer.url + f"#health?project={home.slug('survey')}")
    spot = page.locator(".spot", has_text="map.md")
    spot.scroll_into_view_if_needed()
    top = top_of(spot)
    home.write("MEMORY.md", "- [a](a.md)\n- [gone](gone.md)\n", "survey")
    expect(page.locator("#audit .advice")).to_have_count(2)
    stays_at(top, spot)


def test_a_model_that_is_missing_does_not_deny_the_one_at_work(page, viewer, home):
    page.goto(viewer.url + "#health")
    try:
        home.configure('[model]\nname = "nobody/nothing"\n')
        expect(page.locator(".tile", has_text="Missing")).to_contain_text("Search goes on with")
        expect(page.locator("#index")).not_to_contain_text("keywords")
    finally:
        home.configure("[groups]\n")


def test_a_list_of_recalls_that_is_cut_says_so(page, viewer, home):
    home.stop()
    sessions = Sessions(home.paths.recalls)
    sessions.recalls.extend(PastRecall(n, "UserPromptSubmit", "s", home.slug("ops"), [], True, 1) for n in range(400))
    sessions.save()
    home.settle()
    page.goto(viewer.url + f"#recalls?project={home.slug('shop')}")
    expect(page.locator("#past .notice")).to_contain_text("only the latest 300 recalls")
