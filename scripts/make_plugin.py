"""Writes the Claude Code plugin's files from what `bridgectl install` uses. Its shell scripts are written by hand."""

import json
import shutil
import tomllib
from pathlib import Path

from bridged import __version__
from bridged.agents.known import DEFAULT_AGENT, known_agents
from bridged.conversations.consent import HOW_TO_AGREE
from bridged.host.paths import Paths
from bridged.install import hooks, plugin, servers
from bridged.install.receipt import skill_sources

REPOSITORY = Path(__file__).parent.parent
# Everything in these is made here.
FOLDERS = (
    ".claude-plugin",
    "plugin/.claude-plugin",
    "plugin/hooks",
    "plugin/notices",
    "plugin/skills",
)
SCRIPTS = "${CLAUDE_PLUGIN_ROOT}/scripts"
NOTICES_TIMEOUT_SECONDS = 10  # it may run bridgectl, while the daemon starts
AUTHOR = {"name": "The bridged authors"}  # as in LICENSE

MISSING = (
    "The bridged plugin does nothing until bridged itself is installed. In a clone of the repository that the plugin "
    "came from, run `uv tool install .` or `pipx install .` (its README says what that needs), then start a session."
)


def _handler(script: str, timeout: int, *args: str) -> dict[str, object]:
    """`|| true`, because status 2 erases the user's prompt, and any other failure puts up a banner."""
    return {"type": "command", "command": " ".join([f'sh "{SCRIPTS}/{script}"', *args, "|| true"]), "timeout": timeout}


def generated() -> dict[str, bytes]:
    """By path in the repository."""
    footprint = known_agents(Paths())[DEFAULT_AGENT].footprint()
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    description = f"{project['description']}. Needs bridged itself on this machine."
    handler = _handler("hook", hooks.TIMEOUT_SECONDS)
    events = {
        event: [({"matcher": matcher} if matcher else {}) | {"hooks": [handler]}]
        for event, matcher in footprint.events.items()
    }
    events[footprint.end_of_reply] = [{"hooks": [_handler("hook", hooks.TIMEOUT_SECONDS, "end-of-reply")]}]
    events["SessionStart"].append({"hooks": [_handler("notices", NOTICES_TIMEOUT_SECONDS)]})
    server = {**footprint.server_options, "command": "/bin/sh", "args": [f"{SCRIPTS}/mcp"]}
    documents = {
        ".claude-plugin/marketplace.json": {
            "name": plugin.NAME,
            "description": project["description"],
            "owner": AUTHOR,
            "plugins": [{"name": plugin.NAME, "source": "./plugin", "description": description}],
        },
        "plugin/.claude-plugin/plugin.json": {
            "name": plugin.NAME,
            "version": __version__,
            "description": description,
            "author": AUTHOR,
            "license": project["license"],
        },
        "plugin/hooks/hooks.json": {"hooks": events},
        "plugin/.mcp.json": {footprint.servers_key: {servers.DEFAULT_NAME: server}},
        "plugin/notices/missing.json": {"systemMessage": MISSING},
        "plugin/notices/transcripts.json": {"systemMessage": HOW_TO_AGREE},
    }
    return {
        **{path: f"{json.dumps(content, indent=2)}\n".encode() for path, content in documents.items()},
        "plugin/notices/missing.txt": f"{MISSING}\n".encode(),
        **{f"plugin/skills/{each.parent.name}/{each.name}": each.read_bytes() for each in skill_sources()},
    }


if __name__ == "__main__":
    made = generated()
    for folder in FOLDERS:
        shutil.rmtree(REPOSITORY / folder, ignore_errors=True)
    for name, content in made.items():
        (REPOSITORY / name).parent.mkdir(parents=True, exist_ok=True)
        (REPOSITORY / name).write_bytes(content)
