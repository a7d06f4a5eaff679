"""The real Codex CLI and Gemini CLI after a real install, each talking to a mock API."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from agent_harness import CLIENTS, CODEX_CONFIG, GEMINI_SETTINGS, codex_hooks, converse
from scratch import note
from test_claude_code import CLAUDE, claude
from transcripts import read_all

from bridged.agents.known import known_agents
from bridged.recall.past import LastTurn, last_turn

pytestmark = pytest.mark.skipif(
    not all(CLIENTS.values()), reason="needs BRIDGED_TEST_CODEX and BRIDGED_TEST_GEMINI, as .ci/run sets them"
)

QUESTION = "why does the upload test fail at random in CI?"
ANSWER = "every worker writes to the same temporary bucket"
LESSONS = {
    "codex": ("warm the cache", "Warm the zebra cache with `zebractl prime` before any load test."),
    "gemini": ("rotate the keys", "Rotate the walrus keys only after draining the signing queue."),
    "claude": ("resize the pool", "Resize the heron pool in steps of four, or the balancer stalls."),
}
CUES = ", then ".join(cue for cue, _ in LESSONS.values())
BREAKS = "sh build.sh"
# Codex gives an optional MCP server only a moment to start, which a busy machine can miss.
CODEX_OPTIONS = (
    "exec",
    "--skip-git-repo-check",
    "-s",
    "danger-full-access",
    "-c",
    "mcp_optional_startup_grace_ms=30000",
)
LISTS_TOOLS = ("exec", "text(ALL_TOOLS.map(tool => tool.name))")  # Codex's models have to ask for those of MCP
RULE = "Releases go through the pipeline"


def lesson(agent):
    cue, content = LESSONS[agent]
    return {"content": content, "metadata": {"when": [cue]}}


def sent(request):
    return json.dumps(request.get("input") or request["contents"])


def approval(home):
    return [
        (each["state"], each["what"])
        for each in home.json("doctor", code=None)["checks"]
        if each["check"] == "approval"
    ]


@pytest.fixture(scope="module")
def home(module_home):
    home = module_home
    home.env |= {"CODEX_HOME": str(home.folder / "my codex"), "GEMINI_CLI_HOME": str(home.folder / "my gemini")}
    trusted = json.dumps({str(home.folder / "code"): "TRUST_FOLDER"})
    files = {"my codex/config.toml": CODEX_CONFIG, "my gemini/.gemini/settings.json": GEMINI_SETTINGS}
    files |= {"my gemini/.gemini/trustedFolders.json": trusted, "code/shop/billing/tax.py": "RATE = 1\n"}
    files["code/shop/build.sh"] = "echo 'Error: ENOSPC: System limit for number of file watchers reached'; exit 1\n"
    for name, text in files.items():
        (home.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (home.folder / name).write_text(text)
    home.copy_samples()
    flaky = f"The upload test fails in CI: {ANSWER}. Run it with 2>&1."
    home.write("flaky-upload-test.md", note(flaky, "flaky-upload", "Why the upload test fails at random in CI"))
    home.write("release.md", note(f"{RULE}.", "release", avoid_commands='["tee -a released *"]'))
    home.write("tax.md", note("Round half to even here.", "tax", paths='["billing/**"]'))
    watchers = "ENOSPC: System limit for number of file watchers reached"
    home.write("watchers.md", note(f"`{watchers}`: raise max_user_watches.", "watchers", json.dumps(watchers)))
    for agent in ("codex", "gemini", "claude"):
        home.run("install", "--agent", agent, "--no-service", "--allow-tools")
    home.settle()
    return home


def script(tool, arguments):
    """Codex's models call most tools from JavaScript."""
    return "exec", f"text(await tools.{tool.replace('.', '__')}({json.dumps(arguments)}))"


def codex(home, prompt, *calls):
    return converse(home, "codex", *CODEX_OPTIONS, prompt, turns=[[script(*call)] for call in calls])["requests"]


def gemini(home, prompt, *calls):
    allowed = "--allowed-tools=run_shell_command,mcp_bridged_agentdb_pattern_store"
    return converse(home, "gemini", allowed, "-p", prompt, turns=[[call] for call in calls])["requests"]


@pytest.fixture(scope="module")
def unapproved(home):
    """What Codex sent and what doctor said, before the user approved the hooks, as this then does."""
    before = codex(home, QUESTION), approval(home)
    with open(home.folder / "my codex/config.toml", "a") as config:
        for hook in codex_hooks(home):
            config.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
    return before


@pytest.fixture(scope="module")
def requests(home, unapproved):
    """One conversation with each: a held command, its retry, a file, a failure, and a lesson stored."""

    def commands(agent):
        return [f"echo {agent} | tee -a released"] * 2

    in_codex = [("exec_command", {"cmd": line}) for line in (*commands("codex"), "sed -n 1,9p billing/tax.py", BREAKS)]
    in_gemini = [("run_shell_command", {"command": line}) for line in (*commands("gemini"), BREAKS)]
    in_gemini.insert(2, ("read_file", {"file_path": "billing/tax.py"}))
    return {
        "codex": codex(home, QUESTION, *in_codex, ("mcp__bridged.agentdb_pattern_store", lesson("codex"))),
        "gemini": gemini(home, QUESTION, *in_gemini, ("mcp_bridged_agentdb_pattern_store", lesson("gemini"))),
    }


def test_codex_skips_the_hooks_until_the_user_approves_them_and_doctor_agrees(home, unapproved):
    [request], [(state, what)] = unapproved
    assert ANSWER not in sent(request)
    assert state == "failed"
    assert "you have not approved" in what
    assert approval(home) == [("ok", "All 5 hooks are approved in Codex")]


@pytest.mark.parametrize("agent", CLIENTS)
def test_each_moment_reaches_the_model_in_its_turn(home, requests, agent):
    def first_with(text):
        return next((at for at, request in enumerate(requests[agent]) if text in sent(request)), None)

    assert list(map(first_with, (ANSWER, RULE, "Round half to even", "raise max_user_watches"))) == [0, 1, 3, 4]
    assert "It has not run" in sent(requests[agent][1])
    assert (home.workdir("shop") / "released").read_text().split().count(agent) == 1


@pytest.mark.parametrize("agent", CLIENTS)
def test_the_tools_and_skills_are_offered(home, requests, agent):
    if agent == "codex":
        offered = sent(converse(home, agent, *CODEX_OPTIONS, "hello", turns=[[LISTS_TOOLS]])["requests"][1])
    else:
        offered = json.dumps(requests[agent][0]["tools"])
    assert "_memory_search_unified" in offered
    assert "bridged-remember" in json.dumps(requests[agent][0])


@pytest.mark.parametrize(
    ("model", "spawns"),
    [
        ("gpt-6.3-astra", ("collaboration.spawn_agent", {"task_name": "fix_flaky_upload_test", "message": "gAAAAABo"})),
        ("gpt-5.6-luna", script("multi_agent_v1.spawn_agent", {"message": QUESTION})),
    ],
    ids=["encrypted", "as a prompt"],
)
def test_a_codex_subagent_gets_a_note_with_its_task(home, unapproved, model, spawns):
    waits = script("exec_command", {"cmd": f"until [ -e {model} ]; do sleep 0.05; done", "yield_time_ms": 30000})
    turns = [[spawns, waits], [script("exec_command", {"cmd": f"touch {model}"})]]  # so the subagent asks second
    done = converse(home, "codex", *CODEX_OPTIONS, "-m", model, "hand this on", turns=turns)
    parent, subagent, *_ = done["requests"]
    assert [sent(each).count(ANSWER) for each in (parent, subagent)] == [0, 1]


def test_a_gemini_subagent_does_not_use_up_its_parents_notes_and_holds(home):
    work = [("read_file", {"file_path": "billing/tax.py"}), ("run_shell_command", {"command": "tee -a released x"})]
    delegates = ("invoke_agent", {"agent_name": "generalist", "prompt": "look around"})
    calls = [delegates, *work, ("complete_task", {"result": {"response": "done"}}), *work]
    asked = converse(home, "gemini", "--yolo", "-p", "hand this on", turns=[[call] for call in calls])["requests"]
    for last in (asked[3], asked[6]):  # the subagent's, and then the parent's
        assert [sent(last).count(text) for text in ("Round half to even", "It has not run")] == [1, 1]
    assert not (home.workdir("shop") / "x").exists()


def test_gemini_is_allowed_only_the_tools_that_read(requests):
    assert "agentdb_skill_create" not in json.dumps(requests["gemini"][0]["tools"])


def test_a_note_reads_right_after_geminis_escaping(requests):
    text = requests["gemini"][0]["contents"][-1]["parts"][-1]["text"]
    assert text.startswith("<hook_context>[recalled-notes]\n")
    assert f"\n| The upload test fails in CI: {ANSWER}. Run it with 2&gt;&1.\n" in text
    assert "&gt; for a greater-than sign" in text
    assert text.count("&gt;") == 2


@pytest.mark.skipif(not CLAUDE.exists(), reason="needs Claude Code")
def test_a_lesson_stored_by_each_agent_reaches_the_other_two(home, requests):
    _, of_claude = claude(home, CUES, ("mcp__bridged__agentdb_pattern_store", lesson("claude")))
    with ThreadPoolExecutor() as pool:
        of_codex, of_gemini = pool.map(lambda ask: sent(ask(home, CUES)[0]), (codex, gemini))
    for agent, request in {"claude": of_claude[0], "codex": of_codex, "gemini": of_gemini}.items():
        assert [other for other, (_, text) in LESSONS.items() if other != agent and text not in request] == []


def test_what_gemini_saves_is_indexed_under_its_project(home, requests):
    [folder] = (home.folder / "my gemini/.gemini/tmp").glob("*/.project_root")
    assert str(folder.with_name("memory") / "MEMORY.md") in json.dumps(requests["gemini"][0]["systemInstruction"])
    folder.with_name("memory").mkdir(exist_ok=True)
    (folder.with_name("memory") / "ports.md").write_text("The okapi stub listens on 4010.\n")
    home.settle()
    assert [hit["project"] for hit in home.hits("okapi", mode="keyword")] == [home.slug("shop")]


@pytest.mark.parametrize("agent", CLIENTS)
def test_the_last_turn_is_read_from_the_real_transcript(home, requests, agent):
    files = home.folder.glob("my codex/sessions/**/*.jsonl" if agent == "codex" else "my gemini/**/chats/*.jsonl")
    turns = [last_turn(known_agents(home.paths)[agent], str(file), lambda _: False) for file in files]
    assert LastTurn((QUESTION,), "mock reply") in turns


def at_terminal(home, agent, prompt, turns, inside):
    trusted = f'projects={{"{home.workdir(inside)}"={{trust_level="trusted"}}}}'
    options = ("-s", "danger-full-access", "-a", "never", "-c", trusted) if agent == "codex" else ("--yolo", "-i")
    done = converse(home, agent, *options, prompt, turns=turns, inside=inside, at_terminal=True)
    assert "mock reply" in done["printed"], done["printed"][-2000:]
    return done["requests"]


def runs(agent, line):
    return script("exec_command", {"cmd": line}) if agent == "codex" else ("run_shell_command", {"command": line})


def writes(agent, name, text):
    patch = f"*** Begin Patch\n*** Add File: {name}\n+{text}\n*** End Patch"
    return script("apply_patch", patch) if agent == "codex" else ("write_file", {"file_path": name, "content": text})


@pytest.mark.parametrize("agent", CLIENTS)
@pytest.mark.parametrize("is_attended", [True, False])
def test_rules_come_at_their_moments_and_only_a_person_is_held_for_finishing(home, unapproved, agent, is_attended):
    project = f"rules-{agent}-{is_attended}"
    rules = {
        "Answer in short sentences.": {"at": ["start"]},
        "Wait on a condition.": {"avoid_code": ["time.sleep("]},
        "Add a test for each fix.": {"at": ["finishing"]},
    }
    for content, cues in rules.items():
        home.call("remember", project, kind="pattern", content=content, metadata=cues)
    edit, commit = writes(agent, "wait.py", "time.sleep(1)"), runs(agent, "git commit -m x; echo once >> tried")
    turns = [[edit], [edit], [commit], [commit]]
    if is_attended:
        asked = at_terminal(home, agent, "go on", turns, project)
    else:
        options = CODEX_OPTIONS if agent == "codex" else ("--yolo", "-p")
        asked = converse(home, agent, *options, "go on", turns=turns, inside=project)["requests"]
    counts = [[sent(request).count(rule) for request in asked[:5]] for rule in rules]
    assert counts == [[1] * 5, [0, 1, 1, 1, 1], [0, 0, 1, 1 + is_attended, 1 + is_attended]]
    assert (home.workdir(project) / "wait.py").exists()
    assert (home.workdir(project) / "tried").read_text().count("once") == 2 - is_attended


def test_a_briefing_leaves_a_scripts_slash_command_working_in_gemini(home):
    (commands := home.folder / "my gemini/.gemini/commands").mkdir()
    (commands / "review.toml").write_text('prompt = "Look closely at {{args}}"\n')
    home.call("remember", "slash", kind="pattern", content="Answer in rhyme.", metadata={"at": ["start"]})
    [request] = converse(home, "gemini", "-p", "/review prices", inside="slash")["requests"]
    assert [sent(request).count(text) for text in ("Look closely at prices", "Answer in rhyme.")] == [1, 1]


@pytest.mark.skipif(not CLAUDE.exists(), reason="needs Claude Code")
def test_decisions_and_traps_cross_between_the_real_clients_only_once_that_is_agreed(home, unapproved):
    for agent in CLIENTS:
        home.run("install", "--agent", agent, "--no-service", "--conversations")
    decided = {"claude": "zeppelin", "codex": "gondola", "gemini": "funicular"}
    claude(home, f"We decided on the {decided['claude']}", inside="trip")
    converse(home, "gemini", "-p", f"We decided on the {decided['gemini']}", inside="trip")
    for _ in range(2):
        turns = [[runs("codex", "ls --zebra")]]
        converse(home, "codex", *CODEX_OPTIONS, f"We decided on the {decided['codex']}", turns=turns, inside="trip")
    search = {"query": "decided", "kind": "conversation", "limit": 20}

    def known_to(agent):
        read_all(home)
        if agent == "claude":
            last = claude(home, "look", ("mcp__bridged__memory_search_unified", search), inside="trip")[1][-1]
        else:
            name = "mcp__bridged.memory_search_unified" if agent == "codex" else "mcp_bridged_memory_search_unified"
            options, call = (CODEX_OPTIONS, script(name, search)) if agent == "codex" else (["-p"], (name, search))
            last = sent(converse(home, agent, *options, "look", turns=[[call]], inside="trip")["requests"][-1])
        return {word for word in (*decided.values(), "(2 conversations") if word in last}

    assert list(map(known_to, decided)) == [{"zeppelin"}, {"gondola", "(2 conversations"}, {"funicular"}]
    home.run("install", "--no-service", "--share-conversations")
    assert list(map(known_to, decided)) == [{*decided.values(), "(2 conversations"}] * 3
    [request] = converse(home, "codex", *CODEX_OPTIONS, "continue what I was doing in Claude Code", inside="trip")[
        "requests"
    ]
    assert "with claude" in sent(request)


def test_uninstall_gives_their_settings_back_without_being_told_where_they_are(home, requests):
    del home.env["CODEX_HOME"], home.env["GEMINI_CLI_HOME"]
    home.run("uninstall")
    # At a terminal, Codex has added a table of its own.
    assert (home.folder / "my codex/config.toml").read_text().partition("\n[tui]\n")[0] == CODEX_CONFIG
    assert "bridged" not in (home.folder / "my codex/config.toml").read_text().partition("\n[tui]\n")[2]
    assert (home.folder / "my gemini/.gemini/settings.json").read_text() == GEMINI_SETTINGS
    assert not (home.folder / "my codex/hooks.json").exists()
    assert not list(home.folder.glob("my */**/bridged*"))
