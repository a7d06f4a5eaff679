"""The real Claude Code after a real install, talking to a mock API in a network namespace of its own."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import claude_harness
import pytest
from browser import opened, viewing
from playwright.sync_api import expect
from scratch import REPOSITORY, note, wait_until
from transcripts import Transcript, read_all, sessions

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


def claude(home, prompt, *tool_calls, inside="shop", variables=(), answer="mock reply", options=()):
    """The client's events, and the messages of each request to the model. Only install tells it of BRIDGED_HOME."""
    command = [sys.executable, claude_harness.__file__, "--claude", CLAUDE, "--home", home.folder, "--prompt", prompt]
    command += ["--cwd", home.workdir(inside), "--env", f"CLAUDE_CONFIG_DIR={home.claude}"]
    command += [f"--env={variable}" for variable in variables]
    for reply in tool_calls:  # one call, or a list of them
        calls = reply if isinstance(reply, list) else [reply]
        command += ["--tool-call", json.dumps([{"name": name, "input": arguments} for name, arguments in calls])]
    command += ["--answer", answer, "--", *options, "--output-format", "stream-json", "--verbose"]
    command += ["--allowedTools", "Write,Bash,mcp__bridged"]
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
    assert {"bridged-memory", "bridged-remember", "bridged-tidy"} <= set(start["skills"])
    assert "tidy my memory" in requests[0]


def bash(command):
    return "Bash", {"command": command}


def first_with(text, requests):
    return next((number for number, request in enumerate(requests) if text in request), None)


def test_a_held_command_is_not_run_and_its_retry_is(home):
    """The third call is new, so only a PostToolBatch after the two denials can have let it through."""
    ledger = home.workdir(project := "books") / "ledger.txt"
    rule = note("The auditors own the ledger file.", "ledger", avoid_commands='["echo * >> ledger.txt"]')
    home.write("ledger.md", rule, project)
    home.settle()
    both = [bash("echo a >> ledger.txt"), bash("echo b >> ledger.txt")]
    events, requests = claude(home, "go ahead", both, bash("echo c >> ledger.txt"), both[0], inside=project)
    assert ledger.read_text() == "c\na\n"
    assert first_with("The auditors own", requests) == 1
    assert requests[-1].count("bridged held this command, once") == 2
    assert any("held this command once: ledger" in str(event.get("content")) for event in events)


def test_notes_come_with_a_file_and_a_hidden_error_and_a_new_rule_is_coached(home):
    home.write("vat.md", note("VAT is rounded half to even.", "vat", paths="billing/**"), "infra")
    home.settle()
    (top := home.workdir("infra")).joinpath("billing").mkdir()
    (top / "billing" / "vat.py").write_text("rate = 20\n")
    (top / "ci.sh").write_text("echo 'Error: Error acquiring the state lock: ConditionalCheckFailedException'; exit 1")
    rule = {"file_path": str(home.memory("infra") / "tags.md"), "content": note("Always tag.", type="feedback")}
    calls = [("Read", {"file_path": str(top / "billing" / "vat.py")}), bash("cat ./ci.sh | head")]
    _, requests = claude(home, "go ahead", *calls, bash("sh ci.sh 2>&1 | tail"), ("Write", rule), inside="infra")
    texts = ("half to even", "force-unlock", "this rule has no cues")
    assert [first_with(text, requests) for text in texts] == [1, 3, 4]


def test_a_follow_up_is_read_with_the_transcript_and_a_note_that_was_read_is_not_given(home):
    proposal = "The upload test fails at random in CI. Shall I find out why?"
    read = ("Read", {"file_path": str(home.memory() / "use-pnpm.md")})
    _, requests = claude(home, "go ahead", read, answer=proposal)
    assert first_with(ANSWER, requests) is None
    _, requests = claude(home, "ok, do it", options=["--continue"])
    assert first_with(ANSWER, requests) == 0
    question = "should I install it with npm or pnpm?"
    assert home.recalled(question) == ["use-pnpm.md"]
    _, requests = claude(home, question, options=["--continue"])
    assert first_with(f"File: {read[1]['file_path']}", requests) is None


def test_a_memory_that_the_agent_stored_is_not_handed_back(home):
    fact, question = "The walrus queue drains at noon, after the ledger closes.", "when does the walrus queue drain?"
    claude(home, "go ahead", ("mcp__bridged__agentdb_pattern_store", {"content": fact}), inside="queues")
    home.settle()
    assert f"> {fact}" in home.context(question, inside="queues")
    _, requests = claude(home, question, inside="queues", options=["--continue"])
    assert (first_with(fact, requests), first_with(f"> {fact}", requests)) == (0, None)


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


def test_a_conversation_that_the_client_wrote_is_found_recapped_and_resumed(home):
    project, answer = "airships", "We dropped hydrogen because it burns."
    home.write("gas.md", note("Ask the quartermaster.", "gas", when="lifting gas"), project)
    skipped = read_all(home)["conversations"]["skipped_rows"]
    write = ("Write", {"file_path": str(home.workdir(project) / "envelope.py"), "content": "helium = True\n"})
    calls = (bash("echo $((6 * 7))ballast"), bash("ls no-such-gondola"), write)
    events, requests = claude(home, "Choose a lifting gas", *calls, inside=project, answer=answer)
    assert all(text in requests[-1] for text in ("quartermaster", "42ballast"))
    assert read_all(home)["conversations"]["skipped_rows"] == skipped
    session = events[-1]["session_id"]
    for query in ("why did we drop hydrogen?", "lifting gas", "envelope.py", "no-such-gondola"):
        assert sessions(home, query, "hybrid")[0] == session
    assert sessions(home, "quartermaster") == sessions(home, "42ballast") == []
    _, requests = claude(home, "where did we leave off?", inside=project)
    assert all(text in requests[0] for text in ("Choose a lifting gas", answer, "envelope.py"))
    resume = home.hits("hydrogen", kind="conversation")[0]["resume"].partition("&& claude ")[2].split()
    claude(home, "Now the rigging", inside=project, options=resume)
    read_all(home)
    assert sessions(home, "rigging") == sessions(home, "hydrogen") == [session]


def test_a_recall_appears_in_the_viewer_and_leads_to_its_turn(home, chromium):
    home.write("kiln.md", note("The kiln cools overnight.", "kiln", avoid_commands='["echo open-kiln*"]'), "pottery")
    home.settle()
    address = f"#recalls?project={home.slug('pottery')}"
    with viewing(home, "--no-open") as viewer, opened(chromium, viewer, address) as page:
        expect(page.locator("#past")).to_contain_text("No recent recall matches")
        claude(home, "go ahead", bash("echo open-kiln"), bash("echo wait"), inside="pottery", answer="I **waited**.")
        expect(page.locator(".recall.held")).to_contain_text("The agent went on to other commands")
        read_all(home)
        page.locator(".recall.held").get_by_role("link", name="Open the turn").click()
        expect(page.locator(".turn[aria-current] code")).to_have_text("echo open-kiln")
        expect(page.locator(".turn .prose strong")).to_have_text("waited")
        page.go_back()
        expect(page.get_by_role("link", name="Open the turn")).to_be_focused()


def test_a_session_that_is_given_another_memory_folder_gets_that_folders_notes(home):
    (folder := home.folder / "moved memory").mkdir()
    (folder / "port.md").write_text(note("The staging database is on port 6543.", when="staging port"))
    home.write("port.md", note("Staging listens at 5432, behind the bastion.", when="staging port"), "moved")
    options = ["--settings", json.dumps({"autoMemoryDirectory": str(folder)})]
    claude(home, "hello", inside="moved", options=options)
    home.settle()
    _, [request, *_] = claude(home, "what is the staging port?", inside="moved", options=options)
    assert ("port 6543" in request, "at 5432" in request) == (True, False)


def test_each_kind_of_moment_leads_to_its_own_turn(home, chromium):
    top, wish = home.workdir(project := "brewery"), "Please add a test for this fix."
    for name in ("mash.py", "hops.py"):
        (top / name).write_text("a = 1\nb = 2\n")
    cues = {
        "greet": {"at": ["start"]},
        "finish": {"at": ["finishing"]},
        "yeast": {"when": ["pitch the yeast"]},
        "casks": {"when": ["count the casks"]},
        "mash": {"paths": ["mash.py"]},
        "hops": {"paths": ["hops.py"]},
        "sugar": {"avoid_code": ["import sugar"]},
        "drain": {"avoid_commands": ["echo drain*"]},
    }
    for name, its in cues.items():
        home.call("remember", project, kind="pattern", content=f"Mind the {name}.", metadata=its)
    errors = ("SpargeError: the sparge arm is stuck", "KettleError: the kettle boiled over")
    for name, error in zip(("sparge", "kettle"), errors, strict=True):
        home.write(f"{name}.md", note(f"`{error}` means that the {name} needs a rinse.", name, error), project)
        (top / f"{name}.sh").write_text(f"echo '{error}'; exit 1")
    decision = "We decided against caching exchange rates in Redis: it evicted them at midnight."
    Transcript(home, project).prompt("Would Redis be a good cache for the exchange rates?").answer(decision)
    Transcript(home, project).prompt("The gauge shows a wrong total").answer("Mended.").prompt(wish).answer("Added.")
    read_all(home)
    stuck, foam = "sh sparge.sh", "sh kettle.sh 2>&1 | tail"
    calls = (
        bash("echo unrelated"),
        ("Read", {"file_path": str(top / "mash.py")}),
        ("Read", {"file_path": str(top / "hops.py"), "limit": 1}),
        ("Write", {"file_path": str(top / "sweet.py"), "content": "import sugar\n"}),
        ("Write", {"file_path": str(top / "dry.py"), "content": "import barley\n"}),
        bash("echo drain"),
        bash(stuck),
        bash(foam),
        bash("git commit -m brew"),
        ("Agent", {"description": "count", "prompt": "count the casks", "subagent_type": "explore"}),
    )
    typed = ["CLAUDE_CODE_ENTRYPOINT=local-agent"]  # a script gets no nudge, and its commit is not held
    claude(home, "pitch the yeast", *calls, inside=project, variables=typed)
    again, cache = "Can you add a test for that fix?", "let's cache the exchange rates in Redis"
    claude(home, again, inside=project, variables=typed)
    claude(home, cache, inside=project, variables=typed)
    read_all(home)
    recalls = home.call("recalls", project=project, limit=100)["recalls"][::-1]
    expected = [
        ("start", "pitch the yeast"),
        ("prompt", "pitch the yeast"),
        ("file", "mash.py"),
        ("file", "hops.py"),
        ("edit", "sweet.py"),
        ("file", "dry.py"),
        ("command", "echo drain"),
        ("failure", stuck),
        ("output", foam),
        ("command", "git commit -m brew"),
        ("subagent", "count the casks"),
        *((moment, text) for text in (again, cache) for moment in ("start", "prompt")),
    ]
    assert [each["moment"] for each in recalls] == [moment for moment, _ in expected]
    assert all((recalls[-3]["nudge"], recalls[-1]["earlier"], recalls[4]["held"], recalls[9]["held"]))
    address = f"#recalls?project={home.slug(project)}"
    with viewing(home, "--no-open") as viewer, opened(chromium, viewer, address) as page:
        for card, (_, text) in enumerate(reversed(expected)):
            page.locator(".recall").nth(card).get_by_role("link", name="Open the turn", exact=True).click()
            expect(page.locator(".turn[aria-current] :is(code, .bubble)")).to_have_text(text)
            page.go_back()
