"""The viewer's process: who it answers, what it forwards, how it ends, and the page in a real browser."""

import re
import select
import signal
import socket
from pathlib import Path

import pytest
from browser import open_best, open_id, viewing
from conversation import Conversation
from playwright.sync_api import expect
from scratch import note, wait_until

from bridged.ui.markup import to_html

FLAKY = "test_upload_resumes fails at random in CI, why?"
RULE = "Always rotate the signing keys before releasing the billing service."
PORT = "The staging Postgres for the orders service listens on port {}; connect through the bastion."
FENCED = "```\n2**10 f(**kwargs) [[:space:]]* h[name](event)\nrm -rf dirigible # old\n```"
HOSTILE = """🎈🎈 zeppelin <script>window.pwned = 1</script> <img src="{0}/a" onerror="window.pwned = 1">

<iframe src="{0}/b"></iframe><style>body {{ display: none }}</style><link rel="stylesheet" href="{0}/c">

![<b>chart</b>]({0}/d) [run](javascript:window.pwned=1) [site]({0}/e) [[<svg onload=pwned=1>]] [[use-pnpm]]

| a | b |
|--:|---|
| 1 | 2 |
"""


@pytest.fixture(scope="module")
def outside():
    """Stands for the network: the hostile note points here."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.fixture(scope="module", autouse=True)
def stocked(module_home, outside):
    home = module_home
    home.copy_samples()
    body = HOSTILE.format(f"http://127.0.0.1:{outside.getsockname()[1]}")
    home.write("hostile.md", note(body, "<img src=x onerror=pwned=1>", "<script>pwned=1</script>"))
    for day, port in ((1, 5432), (2, 5433)):
        home.write(f"port-{day}.md", note(PORT.format(port), modified=f"2026-03-0{day}T10:00:00Z"), project="infra")
    for project in ("infra", "mobile"):
        home.write("rule.md", RULE, project=project)
    home.write("fenced.md", FENCED)
    home.write("walled.md", "The quokka launch is in May.", project="acme")
    home.configure(f'[groups]\nacme = ["{home.workdir("acme")}"]\n')
    home.settle()
    return home


def test_only_the_token_from_this_address_gets_in(viewer):
    page, bearer = f"/?token={viewer.token}", f"Bearer {viewer.token}"
    status, headers, _ = viewer.request(page)
    assert (status, headers["Referrer-Policy"], headers["Set-Cookie"]) == (200, "no-referrer", None)
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    refused = [
        viewer.request("/"),
        viewer.request("/?token=%C3%A9%FF"),
        viewer.request(page[:-1]),
        viewer.request("/api/status", "{}"),
        viewer.request(page, Host=f"evil.example:{viewer.port}"),
        viewer.request("/static/main.js", Host="evil.example"),
        *(
            viewer.request("/api/status", "{}", Authorization=bearer, Origin=origin)
            for origin in ("http://evil.example", "null", "http://127.0.0.1:1")
        ),
    ]
    assert {status for status, _, _ in refused} == {403}
    assert viewer.request("/static/../app.py")[0] == viewer.request("/static/../api/status")[0] == 404


def test_only_the_listed_operations_are_forwarded_and_groups_keep_their_walls(viewer, stocked):
    assert {viewer.ask(name)[0] for name in ("stop", "export", "restore", "migrate", "hook", "import")} == {404}
    assert viewer.ask("search", query="quokka", mode="keyword")[1]["hits"] == []
    for args in ({"all_groups": True}, {"cwd": str(stocked.workdir("acme"))}, {"limit": 2**70}, {"op": "stop"}):
        assert viewer.ask("search", query="quokka", **args)[0] == 400
    assert viewer.ask("forget", learned=True)[0] == 400
    assert viewer.ask("forget", project="shop")[0] == viewer.ask("memory")[0] == 400
    for body in (b"[]", b"{", b'{"query": "\xff"}'):
        assert viewer.request(f"/api/search?token={viewer.token}", body)[0] == 400


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_browser_gets_the_token_through_a_private_file_which_goes_when_the_viewer_ends(stocked, tmp_path, ending):
    fake, told = tmp_path / "browser", tmp_path / "told"
    fake.write_text(f'#!/bin/sh\necho "$1" > {told}\n')
    fake.chmod(0o700)
    with viewing(stocked, "--all-groups", BROWSER=str(fake)) as viewer:
        private = Path(wait_until(lambda: told.exists() and told.read_text()).strip().removeprefix("file://"))
        assert viewer.url in private.read_text()
        assert private.parent.stat().st_mode & 0o077 == 0
        assert len(viewer.ask("search", query="quokka", mode="keyword")[1]["hits"]) == 1
        viewer.process.send_signal(ending)
        assert viewer.process.communicate(timeout=30) == (b"", b"")
        assert viewer.process.returncode == 0
    assert not private.exists()


def test_a_port_in_use_is_explained(viewer, stocked):
    assert "leave --port out" in stocked.run("ui", "--no-open", "--port", viewer.port, code=1).stderr


def test_links_lead_to_memories_by_any_spelling_and_never_from_code():
    related = [{"id": "n1", "path": "/memory/feedback_use_pnpm.md", "title": "Packages", "relation": "links to"}]
    html = to_html("[[Use-pnpm|this]] [that](feedback_use_pnpm.md#why) [[gone]] [x](/etc/x) `[[use-pnpm]]`", related)
    assert re.findall(r'href="(.*?)">(\w+)', html) == [("#memory/n1", "this"), ("#memory/n1", "that")]
    assert html.count('class="dead"') == 2


def test_a_snippet_is_shown_as_it_is_written(page):
    page.get_by_role("searchbox").fill("dirigible")
    expect(page.locator(".hit mark").first).to_have_text("dirigible")
    expect(page.locator(".hit p").first).to_have_text(" ".join(FENCED.split()))


def test_a_note_full_of_markup_is_only_text(page, outside):
    open_best(page, "zeppelin")
    expect(page.locator(".hit mark").first).to_have_text("zeppelin")
    expect(page.locator("#memory h1")).to_have_text("<img src=x onerror=pwned=1>")
    expect(page.locator(".prose")).to_contain_text("<script>window.pwned = 1</script>")
    expect(page.locator(".prose td.right")).to_have_text("1")
    expect(page.locator(".node.hops-0")).to_contain_text("<img")
    assert page.locator("main :is(script, img, iframe, style, link, b, [onerror], [onload])").count() == 0
    assert page.locator(".prose a[href]").all_inner_texts() == ["site", "use-pnpm"]
    assert page.evaluate("window.pwned") is None
    assert select.select([outside], [], [], 0)[0] == []


def test_search_explain_open_vote_and_walk(page, stocked):
    page.get_by_role("searchbox").fill("flaky upload test")
    expect(page.locator(".hit mark").first).to_be_visible()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#memory h1")).to_have_text("flaky-upload-test")
    page.locator(".why summary").first.click()
    expect(page.locator(".why").first).to_contain_text("Meaning as a whole")
    page.get_by_role("button", name="Helpful", exact=True).click()
    expect(page.locator(".tally").first).to_have_text("1")
    assert stocked.status()["learning"]["helpful"] == 1
    for label, muted in (("Mute", True), ("Unmute", False)):
        page.get_by_role("button", name=label, exact=True).click()
        expect(page.get_by_role("button", name=label, exact=True)).to_have_count(0)
        assert stocked.call("show", id=open_id(page))["muted"] == muted

    page.locator(".prose").get_by_text("ci-runs-in-parallel").click()
    expect(page.locator(".node.hops-0")).to_have_attribute("aria-label", "ci-runs-in-parallel")
    far = page.locator(".node.hops-2").first
    title = far.get_attribute("aria-label")
    far.click()
    expect(page.locator("#memory h1").first).to_have_text(title)
    page.get_by_label("Kind").select_option("skill")
    expect(page.locator("#hits")).to_contain_text("Nothing matches")


def test_forgetting_asks_first_and_explains_itself_on_a_note_in_a_narrow_window(page, stocked):
    page.set_viewport_size({"width": 375, "height": 700})
    stocked.call("remember", inside="shop", kind="pattern", content="Feed the axolotl on Mondays")
    open_best(page, "pnpm")
    assert page.locator("#memory").evaluate("pane => pane.scrollWidth") <= 375
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_role("dialog")).to_contain_text("its file is yours")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.press("/")
    open_best(page, "axolotl")
    for answer in ("Cancel", "Forget"):
        assert stocked.words("axolotl")
        page.locator("#memory").get_by_role("button", name="Forget").click()
        page.get_by_role("dialog").get_by_role("button", name=answer).click()
    expect(page.locator("#toast")).to_have_text("Forgotten.")
    assert not stocked.words("axolotl")


def test_recalls_and_health(page, stocked):
    assert stocked.recalled(FLAKY)
    cues = {"avoid_commands": "helm delete *", "paths": "charts/**"}
    id = stocked.call("remember", "shop", kind="pattern", content="Roll a release back.", metadata=cues)["id"]
    assert Conversation(stocked).before("helm delete web")
    assert Conversation(stocked).file("charts/web.yaml")
    page.get_by_role("link", name="Recalls").click()
    expect(page.locator("#past .origin strong")).to_contain_text(["A file", "A held command", "A prompt"])
    expect(page.locator("#past")).to_contain_text("Its cue: helm delete *")
    stocked.call("forget", id=id)
    expect(page.locator("#past")).to_contain_text("flaky-upload-test")
    page.get_by_label("Try a prompt").fill(FLAKY)
    expect(page.locator("#preview")).to_contain_text("flaky-upload-test")

    stocked.call("dedupe")
    page.get_by_role("link", name="Health").click()
    expect(page.locator("#index")).to_contain_text("100%")
    expect(page.locator("#audit :is(del, ins)")).to_have_text(["5432", "5433"])
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("dialog").get_by_role("button", name="Undo").click()
    expect(page.locator("#history")).to_contain_text("undone")
    assert stocked.words("rotate signing").count("rule.md") == 2


def test_a_stopped_daemon_is_reported_and_left_stopped(page, stocked):
    stocked.stop()
    try:
        page.get_by_role("searchbox").fill("pnpm")
        expect(page.get_by_role("alert")).to_contain_text("bridgectl start")
        assert stocked.pid is None
    finally:
        stocked.settle()
    page.get_by_role("searchbox").fill("use pnpm")
    expect(page.locator(".hit").first).to_contain_text("use-pnpm")
