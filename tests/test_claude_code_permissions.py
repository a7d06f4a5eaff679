"""Which tools the real Claude Code runs unasked after an install. Under -p, a call that would ask is denied."""

import json
import subprocess
import sys

import claude_harness
import pytest
import test_claude_code
from scratch import note
from test_claude_code import CHOSEN, CLAUDE

pytestmark = test_claude_code.pytestmark
ANSWER = "The quokka queue drains at noon."


def play(home, calls):
    """The tools that were denied, and the last request to the model."""
    command = [sys.executable, claude_harness.__file__, "--claude", CLAUDE, "--home", home.folder, "--prompt", "go"]
    command += ["--cwd", home.workdir("shop"), "--env", f"CLAUDE_CONFIG_DIR={home.claude}"]
    for name, arguments in calls.items():
        command += ["--tool-call", json.dumps({"name": f"mcp__bridged__{name}", "input": arguments})]
    command += ["--", "--output-format", "json", "--permission-mode", "default"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == claude_harness.EXIT_SETUP and not CHOSEN:
        pytest.skip(f"needs Linux, with `unshare --net` and `ip`: {done.stderr}")
    assert done.returncode == 0, done.stderr + done.stdout[:2000]
    result = json.loads(done.stdout)
    denied = [each["tool_name"].split("__")[-1] for each in json.loads(result["stdout"])["permission_denials"]]
    return denied, json.dumps(result["requests"][-1]["body"]["messages"])


def test_with_consent_the_tools_that_read_run_unasked_and_one_that_stores_does_not(home):
    home.write("quokka.md", note(ANSWER, "quokka"), "another")
    home.run("install", "--no-service")
    home.settle()
    which = {"id": home.hits("quokka")[0]["id"]}
    denied, sent = play(home, {"memory_read": which})
    assert (denied, ANSWER in sent) == (["memory_read"], False)

    home.run("install", "--no-service", "--allow-tools")
    calls = {
        "memory_read": which,
        "memory_related": which,
        "memory_search_unified": {"query": "quokka"},
        "memory_lessons": {"task": "drain the queue"},
        "memory_bridge_status": {},
        "agentdb_pattern_store": {"content": "Zeppelins moor at dusk."},
    }
    denied, sent = play(home, calls)
    assert (denied, ANSWER in sent, sent.count('"is_error": true')) == (["agentdb_pattern_store"], True, 1)
    assert not home.words("zeppelins")
