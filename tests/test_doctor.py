import json
import os
import signal
import sys
from pathlib import Path
from unittest import mock

import pytest
from scratch import note

from bridged.agents.claude_code.client import ClaudeCode
from bridged.host.paths import Paths
from bridged.install import checks
from bridged.install.checks.daemon import project_findings
from bridged.install.setup import Setup


@pytest.fixture
def installed(home):
    """With the daemon down, and no service manager."""
    home.env["PATH"] = str(home.folder / "nothing")
    with home.without_daemon():
        Setup(ClaudeCode(Paths()), Paths(), with_service=False, with_mcp=True, name=None).run(dry_run=False)
    home.agree()
    return home


@pytest.fixture
def trouble(installed, monkeypatch):
    """What a check has to complain of."""
    monkeypatch.chdir(installed.workdir("shop"))

    def trouble(check, state="failed"):
        with mock.patch.dict(os.environ, installed.env, clear=True):
            findings = checks.examine(Paths())
        assert all(finding.fix for finding in findings if finding.state != "ok")
        return "\n".join(f"{each.what}. {each.fix}" for each in findings if (each.check, each.state) == (check, state))

    return trouble


def test_a_working_installation_passes_every_check(installed):
    installed.write("a.md", note("Use pnpm."))
    installed.settle()
    result = installed.json("doctor")
    assert {finding["state"] for finding in result["checks"]} == {"ok"}
    wanted = {"daemon", "config", "model", "databases", "watches", "projects", "hooks", "mcp", "service", "auto-memory"}
    assert wanted <= {finding["check"] for finding in result["checks"]}

    installed.stop()
    before = {path: path.stat().st_mtime_ns for path in installed.state.iterdir()}
    assert "No damage in index.db or conversations.db or memory.db" in installed.run("doctor").stdout
    assert {path: path.stat().st_mtime_ns for path in installed.state.iterdir()} == before


def test_before_install_it_fails_and_makes_nothing(home):
    home.env["PATH"] = str(home.folder / "nothing")
    assert "Run `bridgectl install`" in home.run("doctor", code=1).stdout
    assert home.json("doctor", code=1)["ok"] is False
    assert not list(home.folder.iterdir())


def test_a_daemon_that_cannot_start_is_explained(installed, trouble):
    installed.configure("[index]\nthreads = 0")
    installed.run("start", code=1)
    assert "index.threads" in trouble("daemon")
    assert "index.threads" in trouble("config")


def test_a_missing_model_is_named_with_the_daemon_down_or_up_and_a_frozen_daemon_too(installed, trouble):
    installed.without_model()
    assert "downloads it" in trouble("model")
    installed.settle()
    assert "keywords alone" in trouble("model")
    os.kill(installed.pid, signal.SIGSTOP)
    with mock.patch("bridged.install.checks.daemon._ANSWER_SECONDS", 0.1):
        assert "bridgectl restart" in trouble("daemon")


def test_damaged_databases_are_named_and_left_as_they_are(installed, trouble):
    for path in (installed.paths.index_db, installed.paths.memory_db):
        Path(path).write_bytes(b"rubbish" * 999)
        assert f"{path} is damaged" in trouble("databases")
        assert Path(path).read_bytes() == b"rubbish" * 999


@pytest.mark.parametrize(("check", "name"), [("hooks", "settings.json"), ("mcp", ".claude.json")])
def test_a_stale_path_and_a_broken_file_are_named(installed, trouble, check, name):
    file = installed.claude / name
    file.write_text(file.read_text().replace(sys.executable, "/gone/python"))
    assert "/gone/python, which is gone" in trouble(check)
    file.write_text("{")
    assert "not valid JSON" in trouble(check)


def test_a_shell_with_another_state_folder_is_told(installed, trouble):
    del installed.env["BRIDGED_HOME"]
    assert f"Claude Code uses {installed.state}" in trouble("hooks")


@pytest.mark.parametrize(
    ("check", "setting"),
    [
        ("hooks", {"disableAllHooks": True}),
        ("auto-memory", {"autoMemoryEnabled": False}),
        ("auto-memory", {"env": {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}}),
    ],
)
def test_a_switch_is_found_in_the_users_or_the_projects_settings(installed, trouble, check, setting):
    local = installed.workdir("shop") / ".claude" / "settings.local.json"
    local.parent.mkdir()
    for file in (installed.claude / "settings.json", local):
        file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | setting))
        assert str(file) in trouble(check)


def test_a_switch_in_the_tops_local_settings_counts_in_a_sub_folder(installed, trouble, monkeypatch):
    top = installed.workdir("shop")
    (top / ".git").mkdir()
    (top / ".claude").mkdir()
    (top / ".claude" / "settings.local.json").write_text('{"autoMemoryEnabled": false}')
    monkeypatch.chdir(installed.workdir("shop/src"))
    assert "settings.local.json" in trouble("auto-memory")
    installed.env["CLAUDE_CODE_DISABLE_AUTO_MEMORY"] = "0"  # which outranks the setting
    assert not trouble("auto-memory")


def test_a_memory_md_that_claude_code_cuts_short_is_named(installed, trouble):
    installed.write("MEMORY.md", "- line\n" * 200, "full")
    installed.write("MEMORY.md", "語" * 25_000, "japanese")
    assert not trouble("MEMORY.md", "warning")
    installed.write("MEMORY.md", "- line\n" * 230, "tall")
    installed.write("MEMORY.md", "x" * 25_001, "wide")
    assert "230 lines" in (found := trouble("MEMORY.md", "warning"))
    assert "25,001 characters" in found


def test_moved_projects_and_shared_folders_get_advice():
    projects = [{"slug": "-a-b", "paths": ["/a/b", "/a_b"]}, {"slug": "-c", "paths": ["/c"]}]
    moved, shared = project_findings(
        {"projects": projects, "moved": [{"old": "-old", "new": "-n", "path": "/my shop"}]}
    )
    assert "cd '/my shop' && bridgectl link -- -old" in moved.fix
    assert shared.what.startswith("/a/b and /a_b share one memory folder")
