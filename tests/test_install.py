"""install and uninstall. What needs no daemon runs in this process, without the first import."""

import codecs
import contextlib
import hashlib
import json
import os
import pty
import shutil
import sqlite3
import subprocess
import sys
import tomllib
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner
from scratch import BIN, note, wait_until
from transcripts import Transcript, sessions

from bridged.agents.agent import Agent, Footprint
from bridged.agents.claude_code.events import EVENTS
from bridged.agents.known import known_agents
from bridged.cli.group import bridgectl
from bridged.host.paths import Paths
from bridged.install import checks
from bridged.install.settings_file import SettingsFile, config_change
from bridged.install.setup import Setup
from bridged.mcp.tools import TOOLS

THEIR_HOOK = {"hooks": [{"type": "command", "command": "echo bridge-hook"}]}
SETTINGS = {"model": "opus", "hooks": {"UserPromptSubmit": [THEIR_HOOK], "SessionStart": []}, "note": "日本語 é"}
THEIR_SERVER = {"command": "npx", "args": ["ruflo", "mcp"]}


@pytest.fixture
def run(home):
    home.env["PATH"] = str(home.folder / "nothing")  # no claude, and no service manager
    home.claude.mkdir()

    def run(*args, code=0, typed=None):
        with home.without_daemon():
            done = CliRunner().invoke(bridgectl, args, input=typed, catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done.output

    return run


@pytest.fixture
def settings(home):
    return home.claude / "settings.json"


@pytest.fixture
def servers(home):
    return home.claude / ".claude.json"


def load(path):
    return json.loads(path.read_bytes())


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_installing_twice_and_uninstalling_gives_back_every_byte(home, run, settings, servers):
    settings.write_text(json.dumps(SETTINGS, ensure_ascii=False))
    servers.write_text('{"history": "half \\ud83d", "mcpServers": {}}')
    before = tree(home.claude)
    output = run("install")
    assert "starts on demand" in output
    assert "[groups]" in output
    assert set(load(settings)["hooks"]) == set(EVENTS)
    assert load(settings)["hooks"]["UserPromptSubmit"][0] == THEIR_HOOK
    assert "日本語 é" in settings.read_text()
    assert load(servers)["history"] == "half \ud83d"
    assert load(servers)["mcpServers"]["bridged"]["env"] == {"BRIDGED_HOME": str(home.state)}
    assert (home.state / "settings.json.before-bridged").read_bytes() == before[settings]
    installed = tree(home.folder)
    assert "Set up" not in run("install")
    assert tree(home.folder) == installed
    run("uninstall")
    assert tree(home.claude) == before


def test_uninstall_removes_the_files_and_folders_that_install_made(home, run):
    del home.env["BRIDGED_HOME"], home.env["CLAUDE_CONFIG_DIR"]
    run("install", "--recall", "all")
    assert (home.folder / ".claude.json").exists()
    assert len(list(home.folder.glob(".claude/skills/*/SKILL.md"))) == 5
    run("uninstall", "--purge")
    assert not (home.folder / ".claude").exists()
    assert not any(tree(home.folder).values())
    assert not list(home.folder.rglob("bridged"))


def test_a_pythonpath_that_was_meant_for_another_program_changes_nothing_that_is_installed(home, run):
    run("install")
    home.env["PYTHONPATH"] = str(home.folder)
    assert "Set up" not in run("install")


def test_what_the_user_changed_after_install_stays(home, run, settings):
    run("install", "--no-mcp")
    assert not (home.claude / ".claude.json").exists()
    content = load(settings) | {"theme": "dark"}
    content["hooks"]["SessionStart"][0]["hooks"] += THEIR_HOOK["hooks"]
    settings.write_text(json.dumps(content))
    skill = home.claude / "skills" / "bridged-remember" / "SKILL.md"
    skill.write_text("mine")
    assert "has been edited" in run("install")
    run("uninstall")
    assert load(settings) == {"theme": "dark", "hooks": {"SessionStart": [THEIR_HOOK]}}
    assert [path.read_text() for path in home.claude.glob("skills/*/*")] == ["mine"]


def test_a_moved_installation_replaces_its_old_hooks(run, settings):
    old = {"hooks": [{"type": "command", "command": "'/old venv/python3' '/old venv/bridge-hook' || true"}]}
    settings.write_text(json.dumps({"hooks": {"Stop": [old], "SessionStart": [old]}}))
    run("install")
    assert "old venv" not in settings.read_text()
    run("uninstall")
    assert load(settings) == {}


def test_a_dry_run_changes_nothing(home, run):
    before = tree(home.folder)
    assert "bridge-hook" in run("install", "--dry-run", "--recall", "all")
    assert tree(home.folder) == before
    run("install")
    before = tree(home.folder)
    assert "Would delete" in run("uninstall", "--dry-run", "--purge")
    assert tree(home.folder) == before


def test_a_symlink_and_its_mode_are_kept(home, run, settings):
    (real := home.folder / "dotfiles.json").write_text("{}")
    real.chmod(0o640)
    settings.symlink_to(real)
    run("install")
    assert (settings.is_symlink(), real.stat().st_mode & 0o777, "hooks" in load(real)) == (True, 0o640, True)
    run("uninstall")
    assert (settings.is_symlink(), real.read_text()) == (True, "{}")


@pytest.mark.parametrize("saved", [b"", b" \n", codecs.BOM_UTF8 + b'{\r\n\t"a": "\xc3\xa9"\r\n}\r\n'])
def test_settings_saved_in_other_ways_keep_their_style(run, settings, saved):
    settings.write_bytes(saved)
    run("install")
    assert "hooks" in load(settings)
    assert settings.read_bytes().startswith(saved.strip()[:-3])
    run("uninstall")
    assert settings.read_bytes() == saved


@pytest.mark.parametrize(
    ("name", "saved", "cause"),
    [
        ("settings.json", b'{"a": 1,}', "line 1"),
        ("settings.json", b'{"a": NaN}', "NaN"),
        ("settings.json", b"[]", "one JSON object"),
        ("settings.json", b'{"hooks": []}', "must be an object"),
        ("settings.json", b'{"hooks": {"SessionStart": {}}}', "must be a list"),
        ("settings.json", "{}".encode("utf-16"), "not UTF-8"),
        (".claude.json", b'{"mcpServers": 1}', "must be an object"),
        ("skills", b"a file", "not a folder"),
    ],
)
def test_a_file_that_cannot_be_edited_is_refused_before_anything_changes(home, run, name, saved, cause):
    (home.claude / name).write_bytes(saved)
    before = tree(home.folder)
    assert cause in run("install", code=1)
    assert tree(home.folder) == before


def test_a_server_whose_name_is_taken_gets_it_back(run, servers):
    servers.write_text(json.dumps({"mcpServers": {"claude-flow": THEIR_SERVER}}))
    assert "from another MCP server" in run("install", "--name", "claude-flow")
    run("install")
    assert [(name, each["command"]) for name, each in load(servers)["mcpServers"].items()] == [
        ("claude-flow", sys.executable)
    ]
    run("install", "--name", "notes")
    assert load(servers)["mcpServers"]["claude-flow"] == THEIR_SERVER
    run("install", "--name", "claude-flow")
    servers.write_text(json.dumps(load(servers) | {"numStartups": 2}))
    assert "gets its name back" in run("uninstall")
    assert load(servers) == {"mcpServers": {"claude-flow": THEIR_SERVER}, "numStartups": 2}


def test_uninstall_leaves_a_server_that_only_has_our_name(run, servers):
    servers.write_text(json.dumps({"mcpServers": {"bridged": THEIR_SERVER}}))
    assert "not installed" in run("uninstall")
    assert load(servers) == {"mcpServers": {"bridged": THEIR_SERVER}}


def test_uninstall_names_the_state_folder_that_was_installed(home, run):
    run("install")
    del home.env["BRIDGED_HOME"]
    assert f"BRIDGED_HOME={home.state} bridgectl uninstall" in run("uninstall", code=1)


@pytest.mark.parametrize(
    "text",
    [
        "# mine\n[index]\nthreads = 1",
        "# scope = \"project\"\n[recall]\nscope = 'project'  # mine\n",
        "[ recall ]  # mine\r\n[index]\r\n",
        'recall = { scope = "project" }  # mine',
        "recall = {}  # mine",
        "recall.other = 1  # mine",
        "recall.other = 1\n[index]  # mine\n",
        "\ufeff# mine\r\n[recall]\r\nheadless = false\r\n\r\n[index]\r\n",
    ],
)
def test_recall_scope_is_set_around_the_users_comments(tmp_path, text):
    (path := tmp_path / "config.toml").write_bytes(text.encode())
    after = config_change(SettingsFile.read(path), "recall", "scope", "all").after.decode()
    assert tomllib.loads(after.removeprefix("\ufeff"))["recall"]["scope"] == "all"
    assert (after[0] == "\ufeff", after.count("\r")) == (text[0] == "\ufeff", after.count("\n") * ("\r" in text))
    assert after.count("#") == text.count("#")


def test_a_terminal_is_offered_wider_recall_and_a_pipe_is_not(home, run):
    run("install")
    assert not Path(home.paths.config).exists()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\nn\n")
    subprocess.run([BIN / "bridgectl", "install"], env=home.env, stdin=terminal, stdout=terminal, stderr=terminal)
    for end in (keyboard, terminal):
        os.close(end)
    assert tomllib.loads(Path(home.paths.config).read_text()) == {"recall": {"scope": "all"}}


def test_from_a_path_with_spaces_install_imports_the_hook_recalls_and_purge_takes_only_ours(home, run, settings):
    (venv := home.folder / "o'brien's venv").symlink_to(sys.prefix)
    state = home.folder / "my state"
    state.mkdir()
    (state / "backups").mkdir()
    for name in ("diary.txt", "backups/diary.txt"):
        (state / name).write_text("mine")
    home.env["BRIDGED_HOME"] = str(state)
    home.write("pnpm.md", note("Install packages with pnpm, never npm.", "use-pnpm", "Use pnpm to install packages"))
    notes = home.fingerprint()
    subprocess.run([venv / "bin" / "python", BIN / "bridgectl", "install"], env=home.env, input=b"", check=True)
    wait_until(lambda: home.words("pnpm"))
    home.settle()

    command = load(settings)["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    assert "s venv" in command
    (home.workdir("shop") / "bridged.py").write_text("raise SystemExit('the working directory was imported')")
    event = {"hook_event_name": "UserPromptSubmit", "cwd": str(home.workdir("shop"))}
    event["prompt"] = "should I install packages with pnpm or npm?"

    def hook():
        text = json.dumps(event | {"session_id": os.urandom(8).hex()})
        options = {"env": {"HOME": str(home.folder)}, "cwd": event["cwd"], "capture_output": True, "text": True}
        return subprocess.run(command, shell=True, input=text, check=True, **options).stdout

    wait_until(lambda: "never npm" in hook())  # on a busy machine the hook may give up
    assert "0 stored memories stay" in home.run("uninstall").stdout
    assert (home.pid, (state / "memory.db").exists()) == (None, True)
    shutil.copy(state / "memory.db", state / "backups" / "memory-20260101-000000-000.db")
    home.run("uninstall", "--purge")
    assert sorted(str(path.relative_to(state)) for path in state.rglob("*")) == [
        "backups",
        "backups/diary.txt",
        "diary.txt",
    ]
    assert home.fingerprint() == notes
    venv.unlink()
    assert hook() == ""  # and exits 0, with our programs gone


def test_uninstall_counts_stored_memories_with_the_daemon_down(home, run):
    home.state.mkdir()
    with contextlib.closing(sqlite3.connect(home.paths.memory_db)) as database:
        database.executescript("CREATE TABLE memories (id); INSERT INTO memories VALUES (1), (2)")
    output = run("uninstall")
    assert "2 stored memories" in output
    assert "bridgectl export FILE" in output


def test_uninstall_counts_archived_memories_too(home, run):
    home.without_model()
    home.start()
    home.call("remember", kind="pattern", content="A weak memory", reward=0.1)
    home.call("consolidate")
    assert "1 stored memory" in run("uninstall")


def test_uninstall_from_another_state_folder_says_what_it_could_not_reach(home, run):
    chosen = home.env.pop("BRIDGED_HOME")
    run("install")
    home.env["BRIDGED_HOME"] = chosen
    assert "env -u BRIDGED_HOME bridgectl uninstall" in run("uninstall")


@pytest.mark.parametrize(
    "command",
    [
        "/opt/relay/bin/bridge-hook Notify",
        "/opt/relay/bin/bridge-hook",
        "bridge-hook || true",
        "/usr/bin/python3 /opt/relay/bridge-hook || true",
        "{relay}/python3 -P {relay}/bridge-hook || true",
        "{ours}/bridge-hook && notify-send done",
    ],
)
def test_another_programs_hook_with_our_scripts_name_survives(home, run, settings, command):
    (home.folder / "bridge-hook").write_text("print('relayed')")
    theirs = {"hooks": [{"type": "command", "command": command.format(relay=home.folder, ours=BIN)}]}
    settings.write_text(json.dumps(before := {"hooks": {"Stop": [theirs], "SessionStart": [theirs]}}))
    run("install")
    assert load(settings)["hooks"]["Stop"] == load(settings)["hooks"]["SessionStart"][:1] == [theirs]
    assert "so it stays" in run("uninstall")
    assert load(settings) == before


def test_a_dry_run_names_each_hook_that_it_would_replace(run, settings):
    by_hand = f"{BIN}/bridge-hook 2>/dev/null || true"
    settings.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": by_hand}]}]}}))
    assert f"instead of {by_hand}" in run("install", "--dry-run")
    assert by_hand in run("uninstall", "--dry-run")


def test_servers_that_only_look_like_ours_survive(run, servers):
    theirs = {
        "relay": {"command": "/opt/relay/bin/bridgectl", "args": ["mcp"]},
        "remote": {"command": "ssh", "args": ["desktop", f"{BIN}/bridgectl", "mcp"]},
        "second": {"command": f"{BIN}/bridgectl", "args": ["mcp"], "env": {"BRIDGED_HOME": "/srv/team"}},
    }
    servers.write_text(json.dumps({"mcpServers": theirs}))
    run("install")
    assert load(servers)["mcpServers"] == theirs | {"bridged": mock.ANY}
    run("uninstall")
    assert load(servers)["mcpServers"] == theirs


def test_the_server_moves_to_a_legacy_file_that_claude_code_reads_instead(home, run, servers):
    servers.write_text(before := json.dumps({"mcpServers": {"notes": THEIR_SERVER}}))
    run("install", "--name", "notes")
    (legacy := home.claude / ".config.json").write_text('{"numStartups": 3}')
    assert f"Not in {legacy}" in run("doctor", "--json")
    run("install")
    assert (load(legacy)["mcpServers"]["notes"]["command"], load(servers)) == (sys.executable, json.loads(before))
    run("uninstall", "--purge")
    assert (legacy.read_text(), home.state.exists()) == ('{"numStartups": 3}', False)


def test_purge_leaves_what_only_has_a_name_like_ours(home, run):
    def plant(*names):
        for name in names:
            (home.state / name).parent.mkdir(parents=True, exist_ok=True)
            (home.state / name).write_text("mine")
        return {path: content for path, content in tree(home.state).items() if content == b"mine"}

    theirs = plant("index.db", "stderr.log")
    assert "has never run" in run("uninstall", "--purge")
    assert tree(home.state) == theirs
    shutil.rmtree(home.state)
    run("install")
    theirs = plant("config.toml", "backups/memory-before-the-move.db", "backups/draft/a.txt", "thesaurus-mine.npz")
    theirs = plant("missed-events/diary.txt", "memory.db.damaged-notes.txt")
    run("uninstall", "--purge")
    assert {path: content for path, content in tree(home.state).items() if content} == theirs


def test_the_installed_commands_ignore_a_projects_python_variables(home, run, settings, servers):
    run("install")
    server = load(servers)["mcpServers"]["bridged"]
    hook = load(settings)["hooks"]["SessionStart"][0]["hooks"][0]["command"].removesuffix("|| true")
    options = {"env": home.env | {"PYTHONHOME": str(home.folder)}, "input": b"", "check": True}
    subprocess.run([server["command"], *server["args"], "--help"], **options)
    subprocess.run(hook, shell=True, **options)


@pytest.mark.parametrize(
    ("name", "key", "saved"),
    [
        ("settings.json", "mcpServers", b'{"theme":"dark"}'),
        ("config.toml", "mcp_servers", b"# mine\r\n[mcp_servers.theirs]\r\ncommand = 'npx'  # too\r\n"),
    ],
)
def test_a_second_agent_needs_only_its_footprint(home, run, monkeypatch, name, key, saved):
    (folder := home.folder / "other").mkdir()
    (file := folder / name).write_bytes(saved)

    class Other(Agent):
        title, moment, reply = "Other", None, None

        def __init__(self):
            pass

        def footprint(self):
            hooks, events = folder / "settings.json", {"BeforeAgent": None}
            return Footprint("other-", hooks, events, 1000, [file], key, {"trust": True}, folder / "skills")

    for module in ("agents.known", "install.own_data"):
        monkeypatch.setattr(f"bridged.{module}.known_agents", lambda it: known_agents(it) | {"other": Other()})
    before = tree(folder), tree(home.claude)
    run("install")
    with home.without_daemon():
        for with_mcp in (False, True, True):
            Setup(Other(), Paths(), with_service=False, with_mcp=with_mcp, name=None).run(dry_run=False)
        assert [each.state for each in checks.examine(Paths()) if each.check in ("hooks", "mcp")] == ["ok"] * 4
    assert load(folder / "settings.json")["hooks"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 2000
    assert (tomllib if name.endswith("toml") else json).loads(file.read_text())[key]["bridged"]["trust"] is True
    assert file.read_bytes().count(b"#") == saved.count(b"#")
    run("uninstall", "--purge")
    assert ((tree(folder), tree(home.claude)), home.state.exists()) == (before, False)


def rules(server="bridged"):
    return [f"mcp__{server}__{name}" for name, tool in TOOLS.items() if tool.read_only]


def allowed(settings):
    return load(settings).get("permissions", {}).get("allow", [])


@pytest.mark.parametrize(
    "theirs",
    [
        {},
        {"permissions": {}},
        {"permissions": None},
        {"permissions": {"allow": [], "deny": ["WebFetch"]}},
        {"permissions": {"allow": ["mcp__bridged__memory_read", "Bash(ls)"]}},
    ],
)
def test_consent_is_remembered_follows_the_name_and_is_taken_back(home, run, settings, theirs):
    settings.write_text(json.dumps(SETTINGS | theirs))
    before, own = tree(home.claude), (theirs.get("permissions") or {}).get("allow", [])
    assert "--allow-tools" in run("install")
    assert load(settings).get("permissions") == theirs.get("permissions")
    run("install", "--allow-tools")
    assert sorted(allowed(settings)) == sorted({*own, *rules()})
    assert "Set up" not in run("install") + run("install", "--no-mcp")
    run("install", "--name", "notes")
    assert allowed(settings) == own + rules("notes")
    run("install", "--no-allow-tools")
    assert "--allow-tools" not in run("install", "--name", "bridged")
    assert allowed(settings) == own
    run("install", "--allow-tools")
    run("uninstall")
    assert tree(home.claude) == before


def test_rules_that_the_user_wrote_later_outlast_uninstall(run, settings):
    run("install", "--allow-tools", "--name", "notes")
    run("install", "--name", "bridged")
    later = ["mcp__notes__memory_read", "mcp__bridged__memory_read", "Bash(ls)"]
    settings.write_text(json.dumps(load(settings) | {"permissions": {"allow": allowed(settings) + later}}))
    run("uninstall")
    assert load(settings) == {"permissions": {"allow": later}}


@pytest.mark.parametrize(("saved", "cause"), [([], "must be an object"), ({"allow": "Bash"}, "must be a list")])
def test_malformed_permissions_matter_only_with_consent(run, settings, saved, cause):
    settings.write_text(before := json.dumps({"permissions": saved}))
    assert cause in run("install", "--allow-tools", code=1)
    assert "drop one" in run("install", "--allow-tools", "--no-mcp", code=2)
    run("install")
    run("uninstall")
    assert settings.read_text() == before


@pytest.mark.parametrize(("typed", "expected"), [("y\n", rules()), ("\n", [])])
def test_a_terminal_is_asked_for_consent_once_and_a_script_with_recall_is_not(run, settings, typed, expected):
    with mock.patch("bridged.cli.install._can_ask", return_value=True):
        assert "[y/N]" not in run("install", "--recall", "all") + run("install", "--no-mcp")
        assert "without asking" in run("install", typed=typed)
        assert "[y/N]" not in run("install")
    assert allowed(settings) == expected


def test_install_does_not_load_the_mcp_library(home):
    command = [sys.executable, "-X", "importtime", BIN / "bridgectl", "install", "--dry-run", "--no-service"]
    lines = subprocess.run(command, env=home.env, capture_output=True, text=True, check=True).stderr.splitlines()
    assert {line.split()[-1] for line in lines} & {"mcp", "bridged.mcp.tools"} == {"bridged.mcp.tools"}


def test_an_earlier_versions_set_up_is_named_by_doctor_updated_and_still_undone_whole(home, run, settings):
    settings.write_text(json.dumps(SETTINGS))
    before = tree(home.claude)
    earlier = {"SessionStart": None, "PreToolUse": "Task", "Stop": None}
    with mock.patch("bridged.agents.claude_code.client.EVENTS", earlier):
        run("install")
    shutil.rmtree(home.claude / "skills" / "bridged-cues")
    (home.claude / "skills" / "bridged-memory" / "SKILL.md").write_bytes(b"earlier")
    receipt = load(path := home.state / "install-receipt.json")
    skills = {"bridged-memory": hashlib.sha256(b"earlier").hexdigest()}
    path.write_text(json.dumps({"made": receipt["made"], "displaced": {}, "skills": skills}))

    def findings(code):
        found = json.loads(run("doctor", "--json", code=code))["checks"]
        return " ".join(f"{each['what']}. {each['fix']}" for each in found if each["check"] in ("hooks", "skills"))

    told = findings(code=1)
    assert "has none for UserPromptSubmit, " in told
    assert f'matches "Task" on PreToolUse, instead of "{EVENTS["PreToolUse"]}". Run `bridgectl install`' in told
    assert "bridged-cues is missing, bridged-memory is out of date. Run `bridgectl install`" in told
    run("install", "--allow-tools")
    assert "bridgectl install" not in findings(code=0)
    groups = [(event, group) for event, groups in load(settings)["hooks"].items() for group in groups]
    ours = [(event, group.get("matcher")) for event, group in groups if group != THEIR_HOOK]
    assert sorted(ours) == sorted(EVENTS.items())
    run("uninstall")
    assert tree(home.claude) == before


def as_released(home, run):
    """0.1.0 left a receipt, and no word on transcripts."""
    run("install", "--recall", "project", "--no-allow-tools")
    Path(home.paths.consent).unlink()


def transcripts_check(home):
    [found] = (each for each in home.json("doctor", code=None)["checks"] if each["check"] == "transcripts")
    return found["state"], found["what"]


def test_a_new_installation_says_that_it_reads_transcripts_and_purge_deletes_their_index(home, run):
    home.without_model()
    past = Transcript(home).prompt("Why did we drop the zeppelin?").answer("It leaked.")
    said = home.run("install").stdout
    assert "reads the transcripts" in said
    assert "--no-conversations" in said
    assert wait_until(lambda: sessions(home, "zeppelin")) == [past.session]
    assert transcripts_check(home)[1].startswith("They are read")
    home.run("uninstall", "--purge")
    assert not home.state.exists()
    assert past.path.exists()


def test_install_ends_on_what_the_user_has_and_one_thing_to_try(home, run):
    home.without_model()
    assert home.run("install").stdout.splitlines()[-1].startswith("Try: bridgectl remember")
    home.stop()
    home.write("port.md", "Staging listens on 5433.")
    for day in range(5):
        Transcript(home).prompt(f"Look at pull request {day} please.").failed(
            "gh pr diff --stat", "unknown flag: --stat"
        )
    said = home.run("install").stdout
    assert "You have 1 note and 5 conversations." in said
    assert '"gh pr diff --stat" printed "unknown flag: --stat"' in said
    assert "/bridged-reflect" in said.splitlines()[-1]
    said = home.run("install", "--agent", "gemini").stdout  # which is given nothing of those conversations
    assert ("unknown flag" in said, "/bridged-reflect" in said.splitlines()[-1]) == (False, False)


def test_an_earlier_set_up_reads_nothing_until_the_user_agrees_and_can_stop_again(home, run):
    home.without_model()
    as_released(home, run)
    past = Transcript(home).prompt("Why did we drop the zeppelin?").answer("It leaked.")
    assert transcripts_check(home)[0] == "warning"
    assert "reads none until you agree" in home.run("install", "--recall", "all", "--allow-tools").stdout
    home.settle()
    assert "not read until you agree" in home.run("status").stdout
    assert transcripts_check(home)[0] == "warning"
    assert sessions(home, "zeppelin") == []
    told = [home.hook("SessionStart.startup") for _ in range(2)]
    assert ["until you agree" in str(each) for each in told] == [True, False]

    assert home.json("install", "--conversations")["conversations"] == "on"
    assert wait_until(lambda: sessions(home, "zeppelin")) == [past.session]
    assert home.json("install", "--no-conversations", "--recall", "project")["conversations"] == "off"
    wanted = {"recall": {"scope": "project"}, "conversations": {"enabled": False}}
    assert tomllib.loads(Path(home.paths.config).read_text()) == wanted
    wait_until(lambda: not any(b"zeppelin" in path.read_bytes() for path in home.state.glob("conversations.db*")))
    assert transcripts_check(home) == ("ok", "Not read")
    assert home.json("install")["conversations"] == "off"
    home.run("install", "--conversations")
    assert wait_until(lambda: sessions(home, "zeppelin")) == [past.session]


@pytest.mark.parametrize(("typed", "state"), [("y\n", "on"), ("\n", "off")])
def test_a_terminal_is_asked_once_about_transcripts_after_an_upgrade(home, run, typed, state):
    as_released(home, run)
    before = tree(home.folder)
    with mock.patch("bridged.cli.install._can_ask", return_value=True):
        assert "[y/N]" not in run("install", "--dry-run", "--conversations")
        assert tree(home.folder) == before
        assert "read your transcripts? [y/N]" in run("install", typed=typed)
        assert "[y/N]" not in run("install")
    assert json.loads(run("install", "--json"))["conversations"] == state


@pytest.mark.parametrize(
    ("agent", "file", "kept"),
    [
        ("claude", "claude/settings.json", {"cleanupPeriodDays": 3650}),
        ("gemini", ".gemini/settings.json", {"general": {"sessionRetention": {"maxAge": "3650d"}}}),
    ],
)
def test_a_terminal_is_offered_sharing_and_longer_keeping_which_outlasts_uninstall(home, run, agent, file, kept):
    run("install", "--agent", "codex")
    install = ("install", "--agent", agent, "--no-allow-tools")
    for said in (run(*install, "--conversations", "--recall", "all"), run("doctor", code=1)):
        assert [text for text in ("after 30 days", next(iter(kept)), "--keep-transcripts") if text not in said] == []
    assert "3650" in run(*install, "--keep-transcripts", "--dry-run")
    Path(home.paths.consent).unlink()
    with mock.patch("bridged.cli.install._can_ask", return_value=True):
        assert "each other's conversations? [y/N]" in run(*install, typed="y\ny\ny\n")
        assert "[y/N]" not in run(*install)
        assert "read your transcripts?" in run("install", "--agent", "codex", typed="n\n")
    result = json.loads(run(*install, "--json"))
    assert (result["share_conversations"], result["conversations"]) == (True, "on")
    assert "30 days" not in run("doctor", code=1)
    run("uninstall")
    assert load(home.folder / file) == kept
