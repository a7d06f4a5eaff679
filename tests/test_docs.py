"""The manual's links lead somewhere, and its reference is up to date."""

import re
import runpy
import subprocess
import sys

import pytest
from scratch import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / (target or path.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_reference_is_what_make_reference_writes():
    made = runpy.run_path(str(REPOSITORY / "scripts" / "make_reference.py"))["generated"]()
    assert {path.name: path.read_text() for path in (REPOSITORY / "docs" / "reference").iterdir()} == made
    assert re.findall(r"^\| (\S+) .*\|  \|$", made["settings.md"], re.MULTILINE) == [], "these have no description"


def test_the_benchmarks_that_the_manual_names_still_load(home):
    names = ", ".join(path.stem for path in (REPOSITORY / "benchmarks").glob("*.py"))
    command = [sys.executable, "-c", f"import {names}"]
    done = subprocess.run(command, cwd=REPOSITORY / "benchmarks", env=home.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
