"""The real Claude Code after a real install, talking to a mock API in a network namespace of its own."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import claude_harness
import pytest
from scratch import REPOSITORY, note, wait_until

from bridged.agents.claude_code.index_file import loaded_head

CHOSEN = os.environ.get("BRIDGED_TEST_CLAUDE")
CLAUDE = Path(CHOSEN or REPOSITORY / ".cache/claude/node_modules/.bin/claude")
QUESTION = "why does the upload test fail at random in CI?"
ANSWER = "every worker writes to the same temporary bucket"

pytestmark = pytest.mark.skipif(
    not CHOSEN and not CLAUDE.exists(),
    reason="needs Claude Code: `npm install --prefix .cache/claude @anthropic-ai/claude-code`, or BRIDGED_TEST_CLAUDE",
)


@pytest.fixture(scope="module")
def home(module_home):
    module_home.env["BRIDGED_HOME"] = str(module_home.folder / "my state")
    module_home.copy_samples()
    description = "Why the upload test fails at random in CI"
    module_home.write(
        "flaky-upload-test.md", note(f"The upload test fails in CI: {ANSWER}.", "flaky-upload", description)
    )
    module_home.run("install", "--no-service")
    module_home.settle()
    return module_home


def claude(home, prompt, *tool_calls, inside="shop", variables=()):
    """The client's events, and the messages of each request to the model. Only install tells it of BRIDGED_HOME."""
    command = [sys.executable, claude_harness.__file__, "--claude", CLAUDE, "--home", home.folder, "--prompt", prompt]
    command += ["--cwd", home.workdir(inside), "--env", f"CLAUDE_CONFIG_DIR={home.claude}"]
    command += [f"--env={variable}" for variable in variables]
    for name, arguments in tool_calls:
        command += ["--tool-call", json.dumps({"name": name, "input": arguments})]
    command += ["--", "--output-format", "stream-json", "--verbose", "--allowedTools", "Write,Bash,mcp__bridged"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == claude_harness.EXIT_SETUP and not CHOSEN:
        pytest.skip(f"needs Linux, with `unshare --net` and `ip`: {done.stderr}")
    assert done.returncode == 0, done.stderr + done.stdout[:2000]
    result = json.loads(done.stdout)
    requests = [json.dumps(each["body"]["messages"]) for each in result["requests"] if each["body"]]
    return [json.loads(line) for line in result["stdout"].splitlines()], requests


def test_a_recalled_note_reaches_the_model_and_the_user_is_told(home):
    events, requests = claude(home, QUESTION)
    assert ANSWER in requests[0]
    assert any("flaky-upload" in event["content"] for event in events if event.get("subtype") == "informational")
    [start] = (event for event in events if event.get("subtype") == "init")
    assert {"bridged-memory", "bridged-remember"} <= set(start["skills"])


def test_a_subagent_is_handed_the_note_for_its_task(home):
    task = {"description": "look", "prompt": QUESTION, "subagent_type": "explore"}
    _, requests = claude(home, "go ahead", ("Agent", task))
    [subagent] = (request for request in requests if "go ahead" not in request)
    assert ANSWER in subagent


def test_a_written_note_becomes_searchable_and_an_mcp_search_succeeds(home):
    path = home.memory() / "quokka.md"
    write = ("Write", {"file_path": str(path), "content": note("The quokka queue drains at noon.", "quokka")})
    search = ("mcp__bridged__memory_search_unified", {"query": QUESTION, "limit": 1})
    _, requests = claude(home, "go ahead", write, search)
    found = str(home.memory() / "flaky-upload-test.md")
    assert found not in requests[0]
    assert found in requests[-1]
    assert wait_until(lambda: home.words("quokka")) == ["quokka.md"]


def test_claude_code_finds_the_server_when_it_has_a_legacy_file(other_home):
    other_home.claude.mkdir()
    (other_home.claude / ".config.json").write_text("{}")
    other_home.run("install", "--no-service")
    events, _ = claude(other_home, "go ahead")
    [start] = (event for event in events if event.get("subtype") == "init")
    assert [server["name"] for server in start["mcp_servers"]] == ["bridged"]


@pytest.mark.parametrize("name", ["airships", "my.app"])
def test_an_mcp_tool_stores_in_the_project_that_claude_code_uses(home, name):
    store = ("mcp__bridged__agentdb_pattern_store", {"content": "Zeppelins moor at dusk."})
    events, _ = claude(home, "go ahead", store, inside=name, variables=[f"CLAUDE_CODE_PROJECT_DIR_NAME={name}"])
    [start] = (event for event in events if event.get("subtype") == "init")
    assert home.words("zeppelins", project=Path(start["memory_paths"]["auto"]).parent.name)


@pytest.mark.parametrize(("file", "applies"), [("settings.json", False), ("settings.local.json", True)])
def test_a_sub_folders_session_registers_the_folder_that_claude_code_loads(home, file, applies):
    home.git(top := home.workdir(file), "init")
    (top / ".claude").mkdir()
    (top / ".claude" / file).write_text(json.dumps({"autoMemoryDirectory": str(folder := home.folder / f"by {file}")}))
    folder.mkdir()
    (folder / "MEMORY.md").write_text("- The wombat sleeps by day.")
    _, requests = claude(home, "go ahead", inside=f"{file}/sub")
    home.settle()
    assert ("wombat" in requests[0], bool(home.words("wombat", project=str(top)))) == (applies, applies)


@pytest.mark.parametrize(("filler", "newline"), [("😀" * 100, "\n"), ("x" * 192, "\r\n"), ("x", "\n")], ids=range(3))
def test_as_much_of_memory_md_counts_as_loaded_as_claude_code_loads(home, filler, newline):
    opening = "---\nname: index\n---\n\n<!--\n" + "hidden\n" * 30 + "-->\n\n```\n<!-- code -->\n```\n<!-- a --> kept\n"
    text = (opening + "".join(f"- L{n:03} {filler}\n" for n in range(230))).replace("\n", newline)
    home.write("MEMORY.md", text, "full")
    _, requests = claude(home, "go ahead", inside="full")
    assert re.findall(r'(?<!")- L\d+', requests[0]) == re.findall(r"- L\d+", text[: loaded_head(text)])
