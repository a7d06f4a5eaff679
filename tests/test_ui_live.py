"""The page follows the daemon and keeps the user's place, while things change underneath it."""

import os
import re
import shutil
import signal
from urllib.parse import urlsplit

import pytest
from browser import button, open_best, open_id, opened, viewing
from hub import mock_hub
from marionette_driver import By, Keys
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect
from scratch import note, wait_until

from bridged.host import service
from bridged.markdown.frontmatter import read_frontmatter
from bridged.ui.answers import in_pages
from bridged.wire.errors import Unavailable

LONG = "\n\n".join(f"Step {n} of the narwhal drill is to check valve {n}." for n in range(80))
TITLES = "[...document.querySelectorAll('.hit h3')].map((title) => title.textContent)"
WHERE = f"""({{
    query: document.querySelector("#box").value,
    kind: document.querySelector("[aria-label=Kind]").value,
    titles: {TITLES},
    open: document.querySelector("#memory h1")?.textContent ?? null,
    why: document.querySelectorAll(".why[open]").length,
    scroll: ["#hits", "#memory"].map((pane) => Math.round(document.querySelector(pane).scrollTop)),
    focus: document.activeElement.matches("a, h1, summary") ? document.activeElement.textContent : null,
}})"""


@pytest.fixture(scope="module", autouse=True)
def stocked(module_home):
    for n in range(60):
        body = f"Ferry {n} leaves pier {n * 7} for island {n * 13}.\n\n" + LONG.replace("narwhal", "boat") * (n == 0)
        module_home.write(f"ferry-{n}.md", note(body, f"ferry-{n}", type="reference"))
    module_home.write("launch.md", note("The quokka launch is in May.", "quokka-launch"), project="acme")
    module_home.settle()
    return module_home


def test_an_open_note_follows_its_file_and_keeps_selection_focus_and_scroll(page, stocked):
    path = stocked.write("drill.md", note(LONG, "narwhal-drill"))
    page.get_by_role("searchbox").fill("narwhal")
    expect(page.locator(".hit h3").first).to_have_text("narwhal-drill")
    open_best(page, "narwhal")
    page.get_by_text("Plain text of").click()
    step = page.locator(".prose p", has_text="Step 40 ")
    step.scroll_into_view_if_needed()
    step.select_text()
    button(page, "Mute").evaluate("button => button.focus({ preventScroll: true })")
    selected, top = page.evaluate("String(getSelection())"), step.bounding_box()["y"]
    assert selected.startswith("Step 40")

    path.write_text(note(f"A new first line.\n\n{LONG}", "narwhal-drill", paths="pumps/**", avoid_commands="*"))
    expect(page.locator(".cues")).to_contain_text("pumps/**")
    expect(page.locator("#memory .notice")).to_contain_text("Its cues need mending")
    expect(page.locator("footer details")).to_have_attribute("open", "")
    expect(button(page, "Mute")).to_be_focused()
    assert (page.evaluate("String(getSelection())"), step.bounding_box()["y"]) == (selected, pytest.approx(top, abs=2))

    path = path.rename(path.with_name("exercise.md"))
    expect(page.locator("#memory .path")).to_contain_text("exercise.md")
    path.unlink()
    expect(page.locator("#memory")).to_contain_text("This note was deleted")
    expect(page.locator("#hits")).not_to_contain_text("narwhal-drill")
    expect(page.locator("#memory [role=status]")).to_be_focused()


def test_the_focus_passes_to_the_next_hit_when_its_own_goes(page, stocked):
    path = stocked.write("walrus.md", note("The walrus takes the ferry.", "walrus"))
    page.get_by_role("searchbox").fill("walrus ferry")
    expect(page.locator("#hits:not([aria-busy]) .hit:has(.why) h3").first).to_have_text("walrus")
    page.keyboard.press("ArrowDown")
    path.unlink()
    expect(page.locator("#hits")).not_to_contain_text("walrus")
    expect(page.locator(".hit a.open:focus")).to_have_count(1)


def test_a_vote_is_a_toggle_and_a_muted_copy_is_marked_filtered_for_and_unmuted(page, stocked):
    text = note("Always oil the capstan before the winter.", "capstan", type="feedback")
    paths = [stocked.write("capstan.md", text, project) for project in ("shop", "yard")]
    stocked.settle()
    ids = {each["path"]: each["id"] for each in stocked.call("list", type="feedback")["memories"]}
    open_best(page, "capstan")
    page.locator(".why summary").first.click()
    for pressed in ("true", "false", "true"):
        button(page, "Helpful").click()
        expect(button(page, "Helpful")).to_have_attribute("aria-pressed", pressed)
    assert stocked.status()["learning"]["helpful"] == 1
    expect(page.locator(".why").first).to_contain_text("voted helpful")

    [copy] = {ids[str(path)] for path in paths} - {open_id(page)}
    stocked.call("mute", id=copy)
    expect(page.locator(".hit .tag.muted")).to_have_count(1)
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Muted", exact=True).select_option("yes")
    page.get_by_label("Type").select_option("feedback")
    expect(page.locator(".hit h3")).to_have_text(["capstan"] * 2)
    button(page, "Unmute").click()
    expect(page.locator("#hits")).to_contain_text("Nothing matches")
    assert not stocked.call("show", id=copy)["muted"]
    button(page, "Clear filters").click()
    expect(page.locator(".hit")).to_have_count(25)
    expect(page.locator("select.chosen")).to_have_count(0)


def test_reload_and_back_keep_the_place(page):
    page.get_by_label("Kind").select_option("note")
    page.get_by_role("searchbox").press_sequentially("ferry pier")
    page.keyboard.press("Home")
    page.keyboard.type("a ")
    expect(page.get_by_role("searchbox")).to_have_value("a ferry pier")
    expect(page.locator("#hits:not([aria-busy]) .why")).to_have_count(25)
    above = page.evaluate(TITLES)
    button(page, "Show more").click()
    expect(page.locator(".hit a.open").nth(25)).to_be_focused()
    titles = page.evaluate(TITLES)
    assert (titles[:25], len(set(titles))) == (above, 50)

    page.locator(".why summary").nth(30).click()
    page.locator(".hit a.open").nth(30).focus()
    page.keyboard.press("Enter")
    expect(page.locator("#memory h1")).to_be_focused()
    here = page.evaluate(WHERE)
    assert (here["open"], here["why"], here["scroll"][0] > 1000) == (titles[30], 1, True)
    page.reload()
    wait_until(lambda: page.evaluate(WHERE) == here)

    page.get_by_role("searchbox").fill("quokka")
    expect(page.locator(".hit h3").first).to_have_text("quokka-launch")
    page.go_back()
    wait_until(lambda: page.evaluate(WHERE) == here | {"focus": None})
    page.go_back()
    expect(page.locator(".hit a.open").nth(30)).to_be_focused()
    expect(page.locator(".welcome")).to_be_visible()


def test_a_narrow_window_returns_to_its_place_in_the_list_and_slash_to_its_query(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.get_by_role("searchbox").fill("ferry")
    expect(page.locator("#hits:not([aria-busy]) .why")).to_have_count(25)
    hit = page.locator(".hit a.open").nth(20)
    for leave in (page.go_back, page.get_by_role("link", name="Back to the list").click):
        hit.click()
        expect(page.locator("#memory h1")).to_be_focused()
        leave()
        expect(hit).to_be_focused()
        expect(hit).to_be_in_viewport()
    page.get_by_role("link", name="Health").click()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    expect(page.get_by_role("searchbox")).to_have_value("ferry")


def test_a_stale_note_leads_to_the_line_that_names_the_lost_file(page, stocked):
    folder = stocked.workdir("dock")
    (folder / "src").mkdir()
    (folder / "src/crane.py").write_text("lift()\n")
    steps = ("init -b main", "add .", "commit -m one", "mv src/crane.py src/hoist.py", "commit -m two")
    for step in steps:
        stocked.git(folder, *step.split())
    path = stocked.write("crane.md", note("Mind the gap.\n\nThe gantry is run by `src/crane.py`.", "gantry"), "dock")
    stocked.call("import", "dock")
    open_best(page, "gantry")
    expect(page.locator("#memory .notice")).to_contain_text("which has moved to src/hoist.py")
    page.get_by_role("link", name="Line 7").click()
    expect(page.locator(".prose .marked")).to_contain_text("The gantry")
    path.unlink()
    stocked.settle()


def test_firefox_keeps_the_place_too(viewer, tmp_path, monkeypatch):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("there is no firefox on PATH; install it to test reload and Back there")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MOZ_DISABLE_NONLOCAL_CONNECTIONS", "1")
    firefox = Marionette(
        bin=program, port=0, app="fxdesktop", headless=True, workspace=str(tmp_path), gecko_log=str(tmp_path)
    )

    def where():
        return firefox.execute_script(f"return document.querySelector('#box') && {WHERE}") or {}

    try:
        firefox.start_session()
        firefox.timeout.implicit = 30
        firefox.set_window_rect(width=1400, height=800)
        firefox.navigate(viewer.url)
        firefox.find_element(By.CSS_SELECTOR, "option[value=note]").click()
        firefox.find_element(By.ID, "box").send_keys("ferry pier")
        firefox.find_element(By.CSS_SELECTOR, "#hits:not([aria-busy]):has(.why) .more").click()
        firefox.find_element(By.CSS_SELECTOR, ".hit:nth-of-type(40) a").send_keys(Keys.ENTER)
        here = wait_until(lambda: (now := where())["open"] and now["focus"] == now["open"] and now)
        assert (here["query"], here["kind"], len(here["titles"])) == ("ferry pier", "note", 50)
        assert here["scroll"][0] > 1000
        firefox.refresh()
        wait_until(lambda: where() == here)
        firefox.find_element(By.LINK_TEXT, "Health").click()
        firefox.find_element(By.ID, "health")
        firefox.go_back()
        wait_until(lambda: where() | {"focus": None} == here | {"focus": None})
        firefox.go_back()
        wait_until(lambda: (now := where())["open"] is None and (now["focus"] or "").startswith(here["open"]))
        assert where()["scroll"][0] == here["scroll"][0]
    finally:
        firefox.cleanup()


def test_more_hits_never_come_above_those_that_were_shown():
    def ask(op, limit):
        return {"hits": [{"id": id} for id in reversed(range(min(limit, 70)))], "notices": []}

    first, second, third = (in_pages(ask, {"limit": limit}) for limit in (25, 50, 100))
    assert (first["hits"], second["hits"]) == (third["hits"][:25], third["hits"][:50])
    assert sorted(hit["id"] for hit in third["hits"]) == list(range(70))
    assert [each["more"] for each in (first, second, third)] == [50, 100, None]


@pytest.mark.parametrize("fault", ["tags: [a, b", "tags: {a: b", 'tags: "a', "tags: a: b", "no key here"])
def test_broken_frontmatter_names_its_real_line(fault):
    assert read_frontmatter(f"---\nname: a\nmetadata:\n  type: user\n  {fault}\n  b: 2\n  c: 3\n---\n").fault_line == 5


def test_health_follows_and_a_finding_leads_to_its_line_and_back(page, stocked):
    page.get_by_role("link", name="Health").click()
    expect(page.locator("#audit .panel:not([aria-busy])").first).to_be_visible()
    broken = stocked.write("broken.md", f"---\nname: broken\ntags: [a, b\ntype: user\n---\n{LONG}\n", "yard")
    section = page.locator(".advice", has_text="Broken frontmatter")
    page.get_by_label("Kind of finding").select_option(label="Broken frontmatter")
    expect(page.locator("#audit .advice")).to_have_count(1)
    section.get_by_role("link", name="broken.md:3").click()
    expect(page.locator(".prose .marked")).to_have_text("tags: [a, b")
    expect(page.locator(".prose .marked")).to_be_focused()
    page.goto(page.url.replace("line=3", "line=126"))
    expect(page.locator(".prose .marked")).to_contain_text("Step 60 ")
    expect(page.locator(".prose .marked")).to_be_in_viewport()
    page.goto(page.url.replace("line=126", "line=7"))
    expect(page.locator(".source .marked")).to_be_in_viewport()  # a blank line, which no block holds
    for _ in range(3):
        page.go_back()
    expect(section.get_by_role("link", name="broken.md:3")).to_be_focused()

    button(section, "Dismiss").click()
    expect(section).to_have_count(0)
    page.get_by_role("button", name="Dismissed").click()
    button(section, "Bring back").click()
    expect(page.locator("#audit")).to_contain_text("Nothing is dismissed")
    page.get_by_role("button", name="Dismissed").click()
    expect(section).to_have_count(1)
    broken.write_bytes(b"\0\1\2" * 100)
    expect(section).to_have_count(0)
    expect(page.locator("#index")).to_contain_text("Files that are not indexed")
    broken.unlink()

    stocked.call("pause", "shop")
    expect(page.locator("#index")).to_contain_text("shop was paused")
    button(page, "Resume").click()
    expect(page.locator("#index")).not_to_contain_text("paused")
    assert stocked.status()["paused"] == []


def test_a_page_at_rest_only_takes_the_pulse_and_a_hidden_one_not_even_that(page, stocked):
    def asked_during(pulses):
        start = len(asked)
        for _ in range(pulses):
            page.wait_for_event("request", lambda request: request.url.endswith("/pulse"))
        return set(asked[start:])

    asked = []
    page.on("request", lambda request: asked.append(urlsplit(request.url).path.removeprefix("/api/")))
    stocked.settle()
    before = stocked.call("revisions"), stocked.call("stats")
    open_best(page, "ferry")
    page.get_by_role("link", name="Health").click()
    expect(page.locator("#audit .panel:not([aria-busy])").first).to_be_visible()
    wait_until(lambda: asked_during(3) == {"pulse"})
    assert (stocked.call("revisions"), stocked.call("stats")) == before

    page.clock.install()
    page.evaluate("Object.defineProperty(document, 'hidden', { value: true, configurable: true })")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    page.evaluate("import('/static/connection.js').then(({ pulse }) => pulse())")  # outlasts any that is on its way
    asked.clear()
    page.clock.run_for(60_000)
    assert asked == []
    page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")
    wait_until(lambda: asked_during(1) and "audit" in asked)


def test_groups_that_are_saved_meanwhile_leave_the_page_and_its_counts(page, stocked):
    open_best(page, "quokka")
    everything = stocked.status()
    try:
        stocked.configure(f'[groups]\nacme = ["{stocked.workdir("acme")}"]\n')
        expect(page.locator("#group")).to_have_text("Outside all groups")
        expect(page.locator("#memory")).to_contain_text("no longer shown")
        expect(page.locator("#app")).not_to_contain_text(re.compile("quokka-launch|acme"))
        expect(page.locator("#state")).to_contain_text(f"{everything['entries']['note'] - 1} memories")
        theirs = stocked.call("status", "acme")
        counts = (
            theirs["projects"],
            theirs["files"]["found"],
            theirs["sources"]["claude-code"],
            theirs["vectors"]["done"],
        )
        assert (counts, theirs["learning"]["signals"]) == ((1, 1, 1, 2), 0)
        assert stocked.call("status", all_groups=True)["entries"] == everything["entries"]

        stocked.configure(f'[groups]\nwork = ["{stocked.workdir("shop")}"]\n')
        expect(page.locator("#group")).to_have_text("Group: work")
        stocked.configure(f"[groups]\nwork = {[str(stocked.workdir(name)) for name in ('acme', 'shop', 'yard')]}\n")
        with (
            viewing(stocked, "--no-open", inside="nowhere") as other,
            opened(page.context.browser, other, "#health") as tab,
        ):
            expect(tab.locator("#audit")).to_contain_text("The groups were not audited")
    finally:
        stocked.configure("[groups]\n")


def test_every_state_of_the_connection_is_named_and_every_panel_recovers(chromium, stocked):
    with viewing(stocked, "--no-open") as viewer, opened(chromium, viewer, "#search?q=ferry") as page:
        expect(page.locator(".hit")).to_have_count(25)
        os.kill(stocked.pid, signal.SIGSTOP)
        try:
            expect(page.locator("#state")).to_have_text("Not answering")
        finally:
            os.kill(stocked.pid, signal.SIGCONT)
        expect(page.get_by_role("alert")).to_have_count(0)

        stocked.stop()
        stocked.configure("[recall\n")
        expect(page.locator("#state")).to_have_text("Not running")
        expect(page.get_by_role("alert")).to_contain_text("config.toml is not valid TOML")
        page.locator(".hit a").first.click()
        stocked.configure("[groups]\n")
        stocked.start()
        expect(page.locator("#memory h1")).to_contain_text("ferry")
        expect(page.locator(".map :is(.graph, .empty)")).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)

        viewer.process.terminate()
        expect(page.locator("#state")).to_have_text("Viewer closed")


def test_asking_while_the_daemon_is_on_its_way_out_does_not_start_another(home, monkeypatch):
    holders = iter([os.getpid()])  # it has closed its socket, and has the lock for a moment more
    monkeypatch.setattr(service, "running_pid", lambda paths: next(holders, None))
    with pytest.raises(Unavailable, match="not running"), home.client() as client:
        client.status()


def test_the_models_download_is_shown_until_meaning_finds_the_note(chromium, home):
    home.without_model()
    home.write("a.md", note("The zeppelin leaves at noon.", "timetable"))
    with mock_hub(home) as hub:
        hub.reachable.set()
        with viewing(home, "--no-open") as viewer, opened(chromium, viewer, "#health") as page:
            expect(page.locator(".tile", has_text="Downloading the model")).to_contain_text(
                re.compile(r"1\d of 2\d MB")
            )
            page.keyboard.press("/")
            page.keyboard.type("airship departure")
            expect(page.locator("#hits")).to_contain_text("keywords alone")
            hub.finish.set()
            expect(page.locator(".hit h3")).to_have_text("timetable")
            expect(page.locator("#hits .notice")).to_have_count(0)
            expect(page.get_by_role("searchbox")).to_be_focused()
