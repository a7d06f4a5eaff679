"""The Claude Code plugin: its files, its shell scripts, and the real client with it against the mock API."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import claude_harness
import pytest
from scratch import BIN, REPOSITORY, note
from test_claude_code import ANSWER, CHOSEN, CLAUDE, QUESTION, bash, claude
from test_claude_code import pytestmark as needs_claude

from bridged import __version__
from bridged.conversations.consent import HOW_TO_AGREE
from bridged.install import plugin

PLUGIN = REPOSITORY / "plugin"
MAKER = runpy.run_path(str(REPOSITORY / "scripts" / "make_plugin.py"))
SHORT_PATH = "/usr/bin:/bin"
TOOLS = "mcp__plugin_bridged_bridged__"

pytestmark = pytest.mark.skipif(
    bool(shutil.which("bridgectl", path=f"{SHORT_PATH}:/opt/homebrew/bin:/usr/local/bin")),
    reason="the plugin would find this machine's own bridged",
)


def test_the_generated_files_are_up_to_date():
    files = [PLUGIN / ".mcp.json", *(path for folder in MAKER["FOLDERS"] for path in (REPOSITORY / folder).rglob("*"))]
    found = {str(path.relative_to(REPOSITORY)): path.read_bytes() for path in files if path.is_file()}
    assert found == MAKER["generated"](), "run `make plugin`"


# The scripts


def as_pipx_does(home):
    (folder := home.folder / ".local" / "bin").mkdir(parents=True)
    for name in ("bridge-hook", "bridgectl"):
        (folder / name).symlink_to(BIN / name)
    return folder


def script(home, name, *args, sent="", **variables):
    env = {key: value for key, value in home.env.items() if not key.endswith("_BIN_DIR")} | {"PATH": SHORT_PATH}
    command = ["/bin/sh", PLUGIN / name, *args]
    return subprocess.run(command, input=sent, env=env | variables, cwd=home.folder, capture_output=True, text=True)


def notice(home, **variables):
    done = script(home, "scripts/notices", **variables)
    return done.stdout and json.loads(done.stdout)["systemMessage"]


def stand_in(folder, shebang="/bin/sh", code="echo stand-in"):
    folder.mkdir(parents=True)
    for name in ("bridge-hook", "bridgectl"):
        (folder / name).write_text(f"#!{shebang}\n{code}\n")
        (folder / name).chmod(0o755)
    return str(folder)


@pytest.mark.parametrize("place", ["default", "claude folder", "chosen", "xdg"])
def test_a_missing_bridged_is_told_once(home, place):
    if place != "chosen":
        del home.env["BRIDGED_HOME"]
    if place == "default":
        del home.env["CLAUDE_CONFIG_DIR"]
    if place == "xdg":
        home.env["XDG_DATA_HOME"] = str(home.folder / "my data")
    with ThreadPoolExecutor() as sessions:
        said = list(sessions.map(lambda _: notice(home), range(4)))
    assert sorted(said) == ["", "", "", MAKER["MISSING"]]
    assert notice(home, CLAUDE_CODE_ENTRYPOINT="sdk-cli") == ""
    state = Path(home.paths.state)
    assert (os.listdir(state), state.stat().st_mode & 0o777) == (["plugin-told-missing"], 0o700)
    assert state.is_symlink() == (place == "xdg")


def test_a_script_does_not_use_up_the_notice_and_purge_removes_the_marks(home):
    assert notice(home, BRIDGED_DISABLE="1") == ""
    assert [bool(notice(home, CLAUDE_CODE_ENTRYPOINT=each)) for each in ("sdk-cli", "sdk-ts", "cli")] == [1, 0, 1]
    Path(home.paths.log).touch()
    home.run("uninstall", "--purge")
    assert not home.state.exists()


def test_how_to_agree_to_reading_is_said_once_and_only_to_those_who_have_not_answered(home):
    assert notice(home, PATH=f"{stand_in(home.folder / 'old', code='exit 2')}:{SHORT_PATH}") == ""
    as_pipx_does(home)
    home.configure("[conversations]\nenabled = false\n")
    assert notice(home) == ""
    home.configure("")
    home.agree()
    assert notice(home) == ""
    Path(home.paths.consent).unlink()
    assert HOW_TO_AGREE in notice(home)
    assert notice(home) == ""


def test_the_launcher_takes_a_python_with_a_space_and_skips_what_is_broken_or_the_projects(home):
    (python := home.folder / "Application Support" / "python").parent.mkdir()
    python.symlink_to(sys.executable)
    stand_in(home.folder / "tools")
    folders = ["tools", stand_in(home.folder / "broken", "/gone/bin/python"), SHORT_PATH]
    done = script(home, "scripts/hook", PATH=":".join(folders))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    done = script(home, "bin/bridgectl", "status", PATH=f"{PLUGIN / 'bin'}:{SHORT_PATH}")
    assert (done.returncode, done.stderr.strip()) == (127, MAKER["MISSING"])
    good = stand_in(home.folder / "uv tools", python, "print(input())")
    assert script(home, "scripts/hook", sent="event", PATH=":".join(folders), UV_TOOL_BIN_DIR=good).stdout == "event\n"


def test_another_programs_hook_does_not_silence_the_plugin_and_doctor_names_one_written_by_hand(home):
    def with_hook(command):
        events = json.loads((PLUGIN / "hooks" / "hooks.json").read_text())["hooks"]
        hooks = {name: [groups[0] | {"hooks": [{"command": command}]}] for name, groups in events.items()}
        (home.claude / "settings.json").write_text(json.dumps({"enabledPlugins": {plugin.ID: True}, "hooks": hooks}))

    home.claude.mkdir()
    with_hook("/opt/other/bridge-hook || true")
    assert script(home, "scripts/hook", PIPX_BIN_DIR=stand_in(home.folder / "bin")).stdout == "stand-in\n"
    with_hook(f"BRIDGED_HOME={home.state} {BIN}/bridge-hook")
    assert checks(home)["hooks"].startswith("warning Both the plugin and a hook")


# The real client


def checks(home):
    return {each["check"]: f"{each['state']} {each['what']}" for each in home.json("doctor", code=None)["checks"]}


def client_command(home, *args):
    command = [sys.executable, claude_harness.__file__, "--claude", CLAUDE, "--home", home.folder, "--cwd", home.folder]
    command += ["--env", f"CLAUDE_CONFIG_DIR={home.claude}", "--", "plugin", *args]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == claude_harness.EXIT_SETUP and not CHOSEN:
        pytest.skip(f"needs Linux, with `unshare --net` and `ip`: {done.stderr}")
    assert done.returncode == 0, done.stdout + done.stderr


class Session:
    def __init__(self, home, prompt, *calls, knows_state=True):
        variables = [f"PATH={SHORT_PATH}", *[f"BRIDGED_HOME={home.state}"] * knows_state]
        options = ["--include-hook-events", "--allowedTools", TOOLS.removesuffix("__")]
        events, self.requests = claude(home, prompt, *calls, variables=variables, options=options)
        [start] = (event for event in events if event.get("subtype") == "init")
        self.skills = sorted(name for name in start["skills"] if "bridged" in name)
        self.searches = [name for name in start["tools"] if name.endswith("memory_search_unified")]
        hooks = [event for event in events if event.get("subtype") == "hook_response"]
        self.told = [json.loads(each["stdout"]).get("systemMessage", "") for each in hooks if each["stdout"]]
        assert {(each["exit_code"], each["stderr"]) for each in hooks} == {(0, "")}
        assert {server["status"] for server in start["mcp_servers"]} == {"connected"}


@needs_claude
def test_the_client_finds_the_marketplace_and_the_plugin_valid(home):
    for folder in (REPOSITORY, PLUGIN):
        client_command(home, "validate", "--strict", folder)


@needs_claude
def test_the_plugin_with_no_bridged_then_alone_then_beside_install(home):
    market = home.folder / "my market"
    for name in (".claude-plugin", "plugin"):
        shutil.copytree(REPOSITORY / name, market / name)
    client_command(home, "marketplace", "add", market)
    client_command(home, "install", plugin.ID)
    files = set(market.rglob("*"))
    skills = sorted(f"bridged:{path.name}" for path in (PLUGIN / "skills").iterdir())

    home.copy_samples()
    session = Session(home, QUESTION, bash("true"))
    assert (session.told, session.searches) == ([MAKER["MISSING"]], [])
    assert "pipx" not in session.requests[-1]
    assert Session(home, QUESTION).told == []

    as_pipx_does(home)
    description = "Why the upload test fails at random in CI"
    home.write("flaky.md", note(f"The upload test fails in CI: {ANSWER}.", "flaky-upload", description))
    home.write("ledger.md", note("The auditors own the ledger.", "ledger", avoid_commands='["echo * >> ledger.txt"]'))
    home.settle()
    ledger, write = home.workdir("shop") / "ledger.txt", bash("echo a >> ledger.txt")
    store = (f"{TOOLS}agentdb_pattern_store", {"content": "The walrus queue drains at noon."})

    def counted():
        stats = home.json("stats")
        moments = {name: stats["moments"][name] for name in ("start", "prompt", "command", "memory")}
        return moments | {"held": stats["held"]}

    def is_said_and_held_once(session):
        assert session.requests[0].count(ANSWER) == 1
        assert session.requests[-1].count("bridged held this command, once") == 1
        assert [sum(name in line for line in session.told) for name in ("flaky-upload", "ledger")] == [1, 1]
        assert session.skills == skills

    session = Session(home, QUESTION, write, write, store, bash("bridgectl --version"))
    is_said_and_held_once(session)
    assert f"bridgectl {__version__}" in session.requests[-1]
    assert counted() == {"start": 1, "prompt": 1, "command": 3, "memory": 1, "held": 1}
    assert (ledger.read_text(), session.searches) == ("a\n", [f"{TOOLS}memory_search_unified"])
    assert sum(HOW_TO_AGREE in line for line in session.told) == 1
    assert home.words("walrus")
    assert all(checks(home)[name].startswith("ok From the plugin") for name in ("hooks", "mcp", "skills"))

    home.run("install", "--no-service")
    session = Session(home, QUESTION, write, write, knows_state=False)
    is_said_and_held_once(session)
    assert (ledger.read_text(), session.searches) == ("a\na\n", ["mcp__bridged__memory_search_unified"])
    assert counted() == {"start": 2, "prompt": 2, "command": 5, "memory": 1, "held": 2}
    assert not (home.folder / ".local/share/bridged").exists()
    found = checks(home)
    assert [found[name][:2] for name in ("hooks", "mcp", "skills")] == ["ok"] * 3
    assert set(market.rglob("*")) == files
    assert not [path for path in (home.claude / "plugins" / "data").rglob("*") if path.is_file()]
    assert f"claude plugin uninstall {plugin.ID}" in " ".join(home.json("uninstall")["notes"])


def test_a_plugin_added_after_install_takes_over_the_skills_at_the_next_install(home):
    home.run("install", "--no-service")
    settings = home.claude / "settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"enabledPlugins": {plugin.ID: True}}))
    assert checks(home)["skills"].startswith("warning Both the plugin and")
    home.run("install", "--no-service")
    assert not list(home.claude.glob("skills/*/SKILL.md"))
    assert checks(home)["skills"] == "ok From the plugin"
