"""An organisation's settings, in a scratch /etc: `doctor` names those with which the real client leaves bridged out."""

import json
import shutil
import subprocess

import pytest
from agent_harness import CODEX_CONFIG, GEMINI_SETTINGS, codex_hooks, converse
from claude_harness import isolation
from scratch import BIN, REPOSITORY, note
from test_agents import CODEX_OPTIONS, LISTS_TOOLS
from test_agents import pytestmark as needs_the_others
from test_claude_code import ANSWER, QUESTION, claude
from test_claude_code import pytestmark as needs_claude
from test_plugin import SHORT_PATH, as_pipx_does, client_command

from bridged.install import plugin

pytestmark = [needs_claude, needs_the_others]

MANAGED, DROP_IN = "etc/claude-code/managed-settings.json", "etc/claude-code/managed-settings.d/10-team.json"
SYSTEM, DEFAULTS = "etc/gemini-cli/settings.json", "etc/gemini-cli/system-defaults.json"
REQUIREMENTS = "etc/codex/requirements.toml"
PLUGINS_ONLY = "strictPluginOnlyCustomization"
PARTS = ("hooks", "mcp", "skills")


def put(home, name, content):
    (path := home.folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))


@pytest.fixture(scope="module")
def installed(module_home):
    home = module_home
    put(home, ".codex/config.toml", CODEX_CONFIG)
    put(home, ".gemini/settings.json", GEMINI_SETTINGS)
    put(home, ".gemini/trustedFolders.json", {str(home.folder): "TRUST_FOLDER"})
    home.write("flaky.md", note(f"The upload test fails in CI: {ANSWER}.", "flaky", when=json.dumps([QUESTION])))
    for agent in ("claude", "codex", "gemini"):
        home.run("install", "--agent", agent, "--no-service", "--allow-tools")
    with open(home.folder / ".codex/config.toml", "a") as config:
        for hook in codex_hooks(home):
            config.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
    home.settle()
    return home


@pytest.fixture
def home(installed):
    yield installed
    shutil.rmtree(installed.folder / "etc", ignore_errors=True)


def bridgectl(home, *args):
    command = [*isolation(home.folder), BIN / "bridgectl", *args, "--json"]
    env = home.env | {"PATH": SHORT_PATH}
    return json.loads(subprocess.run(command, env=env, cwd=home.workdir("shop"), capture_output=True).stdout)


def complaints(home):
    checks = bridgectl(home, "doctor")["checks"]
    return {each["check"]: each["what"] for each in checks if each["check"] in PARTS and each["state"] != "ok"}


def left_out(home, agent):
    if agent == "claude":
        variables = [f"PATH={SHORT_PATH}", f"BRIDGED_HOME={home.state}", "CLAUDE_CODE_MCP_STARTUP_WAIT_MS=30000"]
        events, [sent, *_] = claude(home, QUESTION, variables=variables)
        [start] = (event for event in events if event.get("subtype") == "init")
        assert {server["status"] for server in start["mcp_servers"]} <= {"connected"}
        sent += json.dumps(start["tools"])
    else:
        args = ["-p"] if agent == "gemini" else CODEX_OPTIONS
        turns = [[LISTS_TOOLS]] * (agent == "codex")
        sent = json.dumps(converse(home, agent, *args, QUESTION, turns=turns)["requests"][-1])
    assert sent.count(ANSWER) < 2
    signs = (ANSWER, "_memory_search_unified", "bridged-remember")
    return [part for part, sign in zip(PARTS, signs, strict=True) if sign not in sent]


@pytest.mark.parametrize(
    ("agent", "file", "content", "named"),
    [
        ("claude", MANAGED, {"allowManagedHooksOnly": True}, {"hooks": "allowManagedHooksOnly"}),
        ("claude", DROP_IN, {PLUGINS_ONLY: True}, dict.fromkeys(PARTS, PLUGINS_ONLY)),
        (
            "claude",
            MANAGED,
            {PLUGINS_ONLY: ["skills"], "allowedMcpServers": [{"serverName": "bridged"}]},
            {"skills": PLUGINS_ONLY},
        ),
        (
            "claude",
            MANAGED,
            {"disableAllHooks": True, "deniedMcpServers": [{"serverName": "bridged"}]},
            {"hooks": "disableAllHooks", "mcp": "deniedMcpServers"},
        ),
        (
            "claude",
            MANAGED,
            {"allowedMcpServers": [{"serverName": "bridged"}, {"serverCommand": ["true"]}]},
            {"mcp": "allowedMcpServers"},
        ),
        ("claude", "etc/claude-code/managed-mcp.json", {"mcpServers": {}}, {"mcp": "mcpServers"}),
        (
            "gemini",
            SYSTEM,
            {"hooksConfig": {"enabled": False}, "mcp": {"allowed": ["wiki"]}, "skills": {"enabled": False}},
            {"hooks": "hooksConfig.enabled", "mcp": "mcp.allowed", "skills": "skills.enabled"},
        ),
        (
            "gemini",
            DEFAULTS,
            {"hooksConfig": {"disabled": ["bridged"]}, "mcp": {"excluded": ["bridged"]}},
            {"hooks": "hooksConfig.disabled", "mcp": "mcp.excluded"},
        ),
        ("gemini", SYSTEM, {"mcp": {"allowed": []}}, {}),
        ("codex", REQUIREMENTS, "allow_managed_hooks_only = true", {"hooks": "allow_managed_hooks_only"}),
        (
            "codex",
            REQUIREMENTS,
            '[features]\nhooks = false\n[mcp_servers.wiki]\nidentity = {command = "wiki"}',
            {"hooks": "features.hooks", "mcp": "mcp_servers"},
        ),
        (
            "codex",
            "etc/codex/managed_config.toml",
            "features.hooks = false\nmcp_servers.bridged.enabled = false",
            {"hooks": "features.hooks", "mcp": "mcp_servers.bridged.enabled"},
        ),
    ],
)
def test_doctor_names_the_setting_and_its_file_for_what_the_client_leaves_out(home, agent, file, content, named):
    put(home, file, content)
    assert left_out(home, agent) == list(named)
    found = {part: what.partition(" by ")[2] for part, what in complaints(home).items()}
    assert found == {part: f'"{setting}" in /{file}' for part, setting in named.items()}


def test_install_does_not_promise_recall_where_the_hooks_will_not_run(home):
    put(home, MANAGED, {PLUGINS_ONLY: ["hooks"]})
    result = bridgectl(home, "install", "--no-service")
    assert not result["hooks_run"]
    assert f"/{MANAGED}. Add bridged as a plugin" in " ".join(result["notes"])


def test_a_managed_memory_folder_outranks_the_projects(home):
    put(home, DROP_IN, {"autoMemoryDirectory": "~/managed"})
    put(home, "code/moved/.claude/settings.json", {"autoMemoryDirectory": "~/own"})
    put(home, "managed/MEMORY.md", "- The wombat sleeps by day.")
    put(home, "own/MEMORY.md", "- The wombat sleeps by night.")
    home.run("stop")
    bridgectl(home, "start")
    _, [sent] = claude(home, "go ahead", inside="moved")
    home.settle()
    assert "sleeps by day" in sent
    assert [hit["path"] for hit in home.hits("wombat", mode="keyword")] == [str(home.folder / "managed/MEMORY.md")]
    home.run("stop")


def test_the_plugin_does_the_work_where_only_it_may(home):
    for name in (".claude-plugin", "plugin"):
        shutil.copytree(REPOSITORY / name, home.folder / "market" / name)
    client_command(home, "marketplace", "add", home.folder / "market")
    client_command(home, "install", plugin.ID)
    as_pipx_does(home)
    home.run("install", "--no-service")
    home.settle()
    for settings in (
        {PLUGINS_ONLY: True},
        {PLUGINS_ONLY: ["skills", "hooks"]},
        {"allowManagedHooksOnly": True, "enabledPlugins": {plugin.ID: True}},
    ):
        put(home, DROP_IN, settings)
        assert (left_out(home, "claude"), complaints(home)) == ([], {})
    put(home, DROP_IN, {"allowManagedHooksOnly": True})
    assert left_out(home, "claude") == list(complaints(home)) == ["hooks"]
