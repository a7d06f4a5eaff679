"""The viewer's process, and its page in a real browser. The fixtures are in conftest.py."""

import contextlib
import http.client
import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from scratch import BIN, wait_until

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

# Otherwise each change waits out the page's second between pulses, and a toast may go before a slow test has seen it.
# Firefox's test keeps the real pace.
TEST_PACE = """{
    const later = setTimeout, pace = { pulse: 0.2, clearToast: 1000 };
    window.setTimeout = (run, ms, ...rest) => later(run, ms * (pace[run.name] ?? 1), ...rest);
}"""


class Viewer:
    def __init__(self, process):
        self.process = process
        self.url = json.loads(process.stdout.readline())["url"]
        self.port = urlsplit(self.url).port
        self.token = self.url.partition("?token=")[2]

    def request(self, path, body=None, **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def ask(self, name, **args):
        status, _, body = self.request(f"/api/{name}", json.dumps(args), Authorization=f"Bearer {self.token}")
        return status, json.loads(body)


@contextlib.contextmanager
def viewing(home, *options, inside="shop", **env):
    command, pipe = [BIN / "bridgectl", "ui", "--json", *options], subprocess.PIPE
    with subprocess.Popen(command, env=home.env | env, cwd=home.workdir(inside), stdout=pipe, stderr=pipe) as process:
        try:
            yield Viewer(process)
        finally:
            process.kill()


@contextlib.contextmanager
def launched():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH; install it to test the viewer's page")
    expect.set_options(timeout=30_000)
    with sync_playwright() as driver:
        sandbox = os.geteuid() != 0  # as root, Chromium does not start with it
        yield driver.chromium.launch(executable_path=program, args=OFFLINE, chromium_sandbox=sandbox)


@contextlib.contextmanager
def opened(chromium, viewer, address=""):
    """A test fails if the page throws, breaks its content policy or asks anything of another address."""
    with chromium.new_page(viewport={"width": 1400, "height": 800}) as page:
        page.add_init_script(TEST_PACE)
        page.goto(viewer.url + address)
        try:
            yield page
        finally:
            assert page.page_errors() == []
        assert [each.text for each in page.console_messages() if "Content Security Policy" in each.text] == []
        assert {urlsplit(request.url).port for request in page.requests()} == {viewer.port}


def open_best(page, query):
    page.get_by_role("searchbox").fill(query)
    page.keyboard.press("Enter")
    expect(page.locator("#memory [data-arrive]")).to_be_focused()


def open_id(page):
    return unquote(urlsplit(page.url).fragment.partition("/")[2].partition("?")[0])


def tab(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def button(within, name):
    """Some have a count after their name."""
    return within.get_by_role("button", name=re.compile(f"^{name}\\s*\\d*$"))


def press(within, name):
    button(within, name).click()


def top_of(element):
    return element.bounding_box()["y"]


def stays_at(top, element):
    """On a busy machine the daemon may miss a pulse, and the banner that says so moves the page until the next."""
    wait_until(lambda: top_of(element) == top)
