"""The real Claude Code after a real install, talking to a mock API in a network namespace of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import claude_harness
import pytest
from scratch import REPOSITORY, note, wait_until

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


def claude(home, prompt, *tool_calls):
    """The client's events, and the messages of each request to the model. Only install tells it of BRIDGED_HOME."""
    command = [sys.executable, claude_harness.__file__, "--claude", CLAUDE, "--home", home.folder, "--prompt", prompt]
    command += ["--cwd", home.workdir("shop"), "--env", f"CLAUDE_CONFIG_DIR={home.claude}"]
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
    task = {"description": "look", "prompt": QUESTION, "subagent_type": "general-purpose"}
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
