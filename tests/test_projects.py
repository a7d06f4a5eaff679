import json

import pytest
from scratch import DATA

from bridged.agents.claude_code.slugs import slug_of
from bridged.host.repositories import root_of


@pytest.mark.parametrize("vector", json.loads((DATA / "slug-vectors.json").read_text())["vectors"])
def test_slugs_are_the_ones_that_claude_code_gave(vector):
    assert slug_of(vector["path"]) == vector["slug"]


def test_a_directory_resolves_to_the_project_that_claude_code_would_use(home):
    base, git = home.folder, home.git
    for name in ("main", "library"):
        git(base, "init", name)
        git(base / name, "commit", "--allow-empty", "-m", "first")
    (base / "main/src/deep").mkdir(parents=True)
    (base / "plain/sub").mkdir(parents=True)
    (base / "link").symlink_to(base / "main/src")
    git(base / "main", "worktree", "add", base / "feature")
    git(base / "main", "submodule", "add", base / "library", "vendor")
    git(base, "clone", "--bare", "main", "bare.git")
    git(base / "bare.git", "worktree", "add", "-b", "other", base / "from-bare")

    expected = {
        "main/src/deep": "main",
        "link": "main",
        "feature": "main",
        "from-bare": "bare.git",
        "main/vendor": "main/vendor",
        "plain/sub": "plain/sub",
        "missing": "missing",
    }
    assert {cwd: root_of(str(base / cwd)) for cwd in expected} == {cwd: str(base / to) for cwd, to in expected.items()}
