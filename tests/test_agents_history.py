"""Codex's and Gemini's conversations, from transcripts that the real clients wrote."""

import json
import re
import shutil
import time
import uuid
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from scratch import DATA, REPOSITORY, wait_until
from test_conversations_privacy import WORD, holding
from transcripts import Transcript, read_all, sessions

from bridged.conversations.consent import SHARING, Consent
from bridged.text.prompts import taken_from

AGENTS = ("codex", "gemini")
ASKED = "Raise the VAT in prices.py to 21 percent, and run the checks."
AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"
SESSIONS = {"codex": "01a2ceb0-[ab]...-....-....-(?:1fdc|e40b)[0-9a-f]+", "gemini": "(?:02538801|8fc08b91)[0-9a-f-]+"}
WORK = [
    ("answer", "I will run the checks first."),
    ("command", "sh check.sh"),
    ("error", "error: SHOP_ENV is not set"),
    ("command", "SHOP_ENV=test sh check.sh"),
    ("edit", "prices.py"),
    ("answer", "VAT is now 0.21. The checks need SHOP_ENV=test, and all 4 pass."),
]


@pytest.fixture
def home(home):
    home.without_model()
    return home


def agree(home, *subjects):
    home.paths.create()
    for subject in subjects:
        Consent(home.paths).record(subject, agreed=True)


def lay(home, sample, *changes, project="shop", parent=None, until=None, ago=3600):
    """The sample where its client keeps it, as a new conversation that a person held, up to the row with `until`."""
    agent, session = sample.partition("-")[0], parent.session if parent else str(uuid.uuid4())
    text = re.sub(SESSIONS[agent], session, (DATA / "other-agents" / f"{sample}.jsonl").read_text())
    text = re.sub(r"exec-(?=\w{8}-)|(?<=_)1798", uuid.uuid4().hex[:8], text)  # the ids of its calls
    for old, new in (("/home/sample/shop", str(home.workdir(project))), *changes, (':"exec"', ':"cli"')):
        text = text.replace(old, new)
    began = time.time() - ago
    stamps = (datetime.fromtimestamp(began + at / 1000, UTC).isoformat() for at in range(1000))
    text = re.sub(r"2027-01-01T[\d:.]+Z", lambda _: next(stamps), text)
    if agent == "codex":
        path = home.folder / f".codex/sessions/2027/01/01/rollout-{uuid.uuid4()}.jsonl"
    else:
        top = home.folder / ".gemini/tmp" / project
        path = top / "chats" / (f"{session}/child.jsonl" if parent else f"session-{session[:8]}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    if agent == "gemini":
        (top / ".project_root").write_text(str(home.workdir(project)))
    end = text.rfind("\n", 0, text.index(until)) + 1 if until else len(text)
    path.write_text(text[:end])
    return SimpleNamespace(session=session, path=path, rest=text[end:])


def append(made, *rows):
    with made.path.open("a") as file:
        file.writelines(row if isinstance(row, str) else json.dumps(row) + "\n" for row in rows)


def turns(home, id):
    shown = home.call("show", id=id)["turns"]
    return [(each["kind"], each["text"].removeprefix(f"{home.workdir('shop')}/")) for each in shown]


def event(kind, of="event_msg", **fields):
    return {"timestamp": datetime.now(UTC).isoformat(), "type": of, "payload": {"type": kind, **fields}}


def message(id, kind, content):
    return {"id": id, "timestamp": datetime.now(UTC).isoformat(), "type": kind, "content": content}


def context(home, agent, event, **fields):
    name = {"prompt": "BeforeAgent" if agent == "gemini" else "UserPromptSubmit", "start": "SessionStart"}[event]
    env = {"BRIDGED_AGENT": agent} if agent in AGENTS else {}
    output = home.hook(env=env, hook_event_name=name, source="startup", **fields)
    return output["hookSpecificOutput"]["additionalContext"] if output else ""


def test_a_fourth_agent_is_a_new_folder_and_no_change_outside_it(home):
    shutil.copytree(REPOSITORY / "bridged", (code := home.folder / "copy") / "bridged")
    (fourth := code / "bridged/agents/fourth").mkdir()
    for source in (code / "bridged/agents/codex").glob("*.py"):
        text = source.read_text().replace("codex", "fourth").replace("Codex", "Fourth").replace("CODEX", "FOURTH")
        (fourth / source.name).write_text(text)
    home.env |= {"PYTHONPATH": str(code), "PATH": str(home.folder / "nothing")}
    held = lay(home, "codex-main")
    (home.folder / ".codex").rename(home.folder / ".fourth")
    home.run("install", "--agent", "fourth", "--conversations")
    assert "BRIDGED_AGENT=fourth" in (home.folder / ".fourth/hooks.json").read_text()

    def found():
        done = home.run("search", "percent", "--kind", "conversation", "--json", cwd=home.workdir("shop"), code=None)
        return [(hit["agent"], hit["session"]) for hit in json.loads(done.stdout)["hits"]]

    home.env["FOURTH_THREAD_ID"] = "1"
    assert wait_until(found) == [("fourth", held.session)]
    home.env["CLAUDECODE"] = "1"
    assert found() == []


def test_each_step_comes_once_however_the_file_grew_and_a_hit_says_how_to_resume(home):
    agree(home, *AGENTS)
    codex = lay(home, "codex-main", until='"FileChange"')
    gemini = lay(home, "gemini-main", until='"status":"success"')
    read_all(home)
    for made in (codex, gemini):
        append(made, made.rest, {"type": "hologram", "payload": {}})
    read_all(home)
    again = ("prompt", "Have a helper look for other uses of VAT.")
    assert turns(home, codex.session) == [("prompt", ASKED), *WORK, ("compaction", ""), again, ("answer", "mock reply")]
    assert turns(home, gemini.session) == [
        ("prompt", ASKED),
        *WORK,
        again,
        ("answer", "The helper found only prices.py."),
    ]
    hits = {hit["agent"]: hit for hit in home.hits("percent", kind="conversation", mode="keyword")}
    assert hits["codex"]["resume"] == f"cd {home.workdir('shop')} && codex resume {codex.session}"
    assert hits["gemini"]["resume"] == f"cd {home.workdir('shop')} && gemini --resume {gemini.session}"
    assert (hits["codex"]["branch"], {hit["project"] for hit in hits.values()}) == ("fix-vat", {home.slug("shop")})
    assert home.status()["conversations"]["skipped_rows"] == 2
    assert ASKED in home.run("reflect", cwd=home.workdir("shop")).stdout


def test_a_subagents_work_is_its_parents_and_a_script_is_no_person(home):
    agree(home, *AGENTS)
    parents = {"codex": lay(home, "codex-parent"), "gemini": lay(home, "gemini-main")}
    for agent, parent in parents.items():
        lay(home, f"{agent}-subagent", ("Only prices.py", f"Only {agent}ish"), parent=parent)
    scripted = lay(home, "codex-main", (':"exec"', ': "exec"'))
    packed = scripted.path.with_name("rollout-old.jsonl.zst")
    packed.write_bytes(b"\x28\xb5\x2f\xfd" + bytes(range(256)))
    read_all(home)
    for agent, task in {"codex": "find vat", "gemini": "List the files that use VAT."}.items():
        [hit] = home.hits(f"{agent}ish", kind="conversation", mode="keyword")
        assert (hit["session"], hit["subagent"], hit["prompt"]) == (parents[agent].session, True, task)
    endings = home.call("recap", "shop", limit=9)["conversations"]
    assert [each["session"] for each in endings if each["scripted"]] == [scripted.session]
    assert len(endings) == 3
    assert str(packed) in str(home.status()["warnings"])


def test_what_gemini_retells_rewords_or_takes_back_comes_out_as_the_user_saw_it(home):
    agree(home, "gemini")
    made = lay(home, "gemini-compressed", ("state_snapshot", "scratchpad"), until="removeIds")
    append(made, message("kept", "user", [{"text": "Explain how VAT is applied in the shop."}]), made.rest)
    asked = [{"text": "See @a.py"}, {"text": "\n--- Content from referenced files ---"}, {"text": WORD}]
    append(made, message("a", "user", asked), message("b", "gemini", "A draft"), message("c", "user", WORD))
    read_all(home)
    append(made, {"$rewindTo": "c"}, message("b", "gemini", "It is fine."))
    read_all(home)
    kinds, texts = zip(*turns(home, made.session), strict=True)
    assert kinds == ("prompt", "answer", "compaction", "prompt", "answer", "prompt", "answer")
    assert texts[3:] == ("And for refunds?", "The same way.", "See @a.py", "It is fine.")
    assert holding(home, WORD) == []


def test_geminis_snapshots_add_only_what_no_row_has_told(home):
    agree(home, "gemini")
    made = lay(home, "gemini-main", until='{"$patch"')
    told = {row["id"]: row for row in map(json.loads, made.path.read_text().splitlines()) if "id" in row}
    whole = [*told.values(), message("a", "user", [{"text": "And refunds?"}]), message("b", "gemini", "The same.")]
    summary = [message("c", "user", "<state_snapshot>VAT"), message("d", "gemini", AFTER_A_SUMMARY)]
    compressed = [*summary, message("a again", "user", "And refunds?")]
    append(made, *({"$set": {"messages": messages}} for messages in (whole, whole, compressed, compressed)))
    read_all(home)
    added = [("prompt", "And refunds?"), ("answer", "The same."), ("compaction", "")]
    assert turns(home, made.session) == [("prompt", ASKED), *WORK, *added]


def test_what_gemini_adds_to_a_message_or_an_output_is_nobodys_words(home):
    agree(home, "gemini")
    made = lay(home, "gemini-main", until="Raise the VAT")
    added = (
        "Here is the user's editor context as a JSON object. This is for your information only.",
        "Here is a summary of changes in the user's editor context, in JSON format.",
        "[System: You successfully executed a tool but returned an empty response.]",
        "User has manually exited Plan Mode. Switching to Default mode.",
        "System: Potential loop detected.",
    )
    append(made, *(message(text, "user", [{"text": text}]) for text in (*added, "System: Debian 13. Build it.")))
    cut = "Output too large. Showing first 8,000 and last 32,000 characters. For full output see: /a.txt\n"
    outputs = {
        "make": f"{cut}<untrusted_context>\nOutput: no rule\nExit Code: 2\n</untrusted_context>",
        "./app": "Output: bad pointer\nSignal: 11\nProcess Group PGID: 7",
        "false": "Output: (empty)\nExit Code: 1",
    }
    for line, output in outputs.items():
        call = {"id": line, "name": "run_shell_command", "args": {"command": line}, "status": "success"}
        call["result"] = [{"functionResponse": {"response": {"output": output}}}]
        append(made, message(line, "gemini", "") | {"toolCalls": [call]})
    append(made, message("end", "gemini", [{"text": "[The previous response was interrupted before it completed.]"}]))
    read_all(home)
    shown = [text for _, text in turns(home, made.session) if text]
    assert shown == ["System: Debian 13. Build it.", "make", "no rule", "./app", "bad pointer", "false"]


def test_a_gemini_run_that_its_log_of_typing_lacks_is_a_scripts(home):
    agree(home, "gemini")
    typed, cleared, scripted = (lay(home, "gemini-main", ago=ago) for ago in (9000, 6000, 3000))
    cleared.path.rename(cleared.path.with_name(f"session-2027-01-01T09-30-{cleared.session[:8]}.jsonl"))

    def recapped():
        read_all(home)
        return [(each["session"], each["scripted"]) for each in home.call("recap", "shop")["conversations"]]

    assert recapped() == [(scripted.session, False), (cleared.session, False), (typed.session, False)]
    log = [{"sessionId": typed.session, "message": "/clear", "timestamp": "2027-01-01T09:30:12.000Z"}]
    (typed.path.parents[1] / "logs.json").write_text(json.dumps(log, indent=2))
    assert recapped() == [(cleared.session, False), (typed.session, False), (scripted.session, True)]


def test_codexs_work_is_on_the_branch_that_it_moved_to(home):
    agree(home, "codex")
    for command in ("init -b fix-vat", "commit --allow-empty -m one"):
        home.git(home.workdir("shop"), *command.split())
    made = lay(home, "codex-main", until="ContextCompaction")
    for branch, ago in (("vat-21", 1800), ("later", -1800)):
        home.env["GIT_COMMITTER_DATE"] = f"{int(time.time()) - ago} +0000"
        home.git(home.workdir("shop"), "checkout", "-b", branch)
    append(made, event("user_message", message="Round the totals too"), event("agent_message", message="Done."))
    read_all(home)
    assert [each["branch"] for each in home.call("recap", "shop")["conversations"]] == ["vat-21"]


def test_an_earlier_codexs_events_and_plain_calls_are_read(home):
    agree(home, "codex")
    made = lay(home, "codex-main", until="task_started")
    outputs = {
        "shell": (
            {"command": ["bash", "-lc", "make"]},
            json.dumps({"output": "no rule", "metadata": {"exit_code": 2}}),
        ),
        "exec_command": ({"cmd": "npm t"}, "Wall time: 1 seconds\nProcess exited with code 1\nOutput:\nno script"),
        "shell_command": ({"command": "ls"}, "Exit code: 0\nWall time: 0 seconds\nOutput:\na.py"),
    }
    append(made, event("user_message", message="Build it"))
    for name, (arguments, output) in outputs.items():
        append(made, event("function_call", "response_item", name=name, call_id=name, arguments=json.dumps(arguments)))
        append(made, event("function_call_output", "response_item", call_id=name, output=output))
    append(made, event("agent_message", message="Built."), event("user_message", message=WORD))
    append(made, event("agent_message", message=WORD), event("thread_rolled_back", num_turns=1))
    read_all(home)
    assert [text for _, text in turns(home, made.session)] == [
        "Build it",
        "make",
        "no rule",
        "npm t",
        "no script",
        "ls",
        "Built.",
    ]


@pytest.mark.parametrize("agent", AGENTS)
def test_secrets_walls_exclusions_pauses_and_deletion_hold(home, agent):
    secret, sample = "ghp" + "_q7Lm2xVt0KpR4wZbaB3dE5gH7jN8cF6sY1uT0i", f"{agent}-main"
    home.configure(f'[groups]\nacme = ["{home.workdir("acme")}"]\n[sources]\nexclude = ["{home.workdir("vault")}"]\n')
    home.run("install", "--agent", agent, "--no-service", "--conversations", code=None)
    home.call("pause", "paused")
    lay(home, sample, ("percent", WORD), project="paused", ago=0)
    lay(home, sample, ("percent", WORD), project="vault")
    walled = lay(home, sample, ("percent", "merger"), project="acme")
    elsewhere = {  # the command that fails runs in the excluded folder
        "codex": (
            'shop","parsed_cmd":[{"type":"unknown","cmd":"sh',
            'vault","parsed_cmd":[{"type":"unknown","cmd":"sh',
        ),
        "gemini": ('"command":"sh check.sh"', '"command":"sh check.sh","dir_path":"../vault"'),
    }
    made = lay(home, sample, ("21 percent", f"{secret} lantern"), ("is not set", WORD), elsewhere[agent])
    read_all(home)
    assert (sessions(home, "merger"), sessions(home, "merger", inside="acme")) == ([], [walled.session])
    assert (sessions(home, "lantern"), holding(home, WORD, secret)) == ([made.session], [])
    made.path.unlink()
    wait_until(lambda: not holding(home, "lantern"))


def test_each_agent_needs_its_own_yes_and_a_no_erases_only_its_conversations(home):
    made = {agent: lay(home, f"{agent}-main", ("percent", f"percent {agent}ish")) for agent in AGENTS}
    own = Transcript(home).prompt("One percent")
    for agent in ("claude", *AGENTS):
        home.run("install", "--agent", agent, "--no-service", code=None)
    read_all(home)
    assert (sessions(home, "percent"), holding(home, "codexish", "geminiish")) == ([own.session], [])
    assert "--agent gemini --conversations" in home.run("doctor", code=None).stdout
    home.run("install", "--agent", "codex", "--no-service", "--conversations", code=None)
    wait_until(lambda: set(sessions(home, "percent")) == {own.session, made["codex"].session})
    home.run("install", "--agent", "codex", "--no-service", "--no-conversations", code=None)
    wait_until(lambda: not holding(home, "codexish", "geminiish"))
    assert sessions(home, "percent") == [own.session]


def test_an_answer_for_one_agent_leaves_the_others_as_they_were(home):
    agree(home, "claude", *AGENTS)
    Transcript(home).prompt("One percent")
    for agent in AGENTS:
        lay(home, f"{agent}-main")

    def read_after(*options):
        home.run("install", "--no-service", *options, code=None)
        home.stop()
        home.start()
        return {each["agent"] for each in home.call("recap", "shop")["conversations"]}

    assert read_after("--agent", "codex") == {"claude", *AGENTS}
    assert read_after("--agent", "claude", "--no-conversations") == {*AGENTS}
    assert read_after("--no-conversations") == set()
    assert read_after("--agent", "codex", "--conversations") == {"codex"}


def test_work_is_taken_over_between_any_two_only_once_sharing_is_agreed(home):
    agree(home, "claude", *AGENTS)
    shop = home.workdir("shop")
    for command in ("init -b vat-gemini", "commit --allow-empty -m one", "checkout -b later"):
        home.git(shop, *command.split())
    Transcript(home, branch="vat-claude").prompt("Raise claudeish VAT").edit("prices.py").answer("VAT is now 0.21.")
    for agent, last in {"codex": "ContextCompaction", "gemini": '{"$patch"'}.items():
        lay(home, f"{agent}-main", ("percent", f"{agent}ish"), ("fix-vat", "vat-codex"), until=last)
    read_all(home)
    titles = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini"}
    pairs = [(asker, other) for asker in titles for other in titles if asker != other]

    def handed(asker, other):
        return context(home, asker, "prompt", prompt=f"continue what I was doing in {titles[other]}")

    assert {handed(*pair) for pair in pairs} == {""}
    agree(home, SHARING)
    for asker, other in pairs:
        text = handed(asker, other)
        assert [
            part for part in (f"{other}ish", "VAT is now", f"vat-{other}", " prices.py\n") if part not in text
        ] == []


@pytest.mark.parametrize(
    ("prompt", "meant"),
    [
        ("Pick up where Gemini left off", "gemini"),
        ("what was I doing in gemini cli yesterday?", "gemini"),
        ("Resume my last Gemini session, and add tests", "gemini"),
        ("continue what I was doing in claude-code but use pnpm", "claude"),
        ('continue what I was doing in "Claude Code" an hour ago', "claude"),
        ("finish the refactor I started in the Gemini CLI", "gemini"),
        ("Claude ran out of tokens. Pick up where it left off", "claude"),
        ("Claude was down, so continue what I was doing in Gemini", "gemini"),
        ("what was Claude working on?", "claude"),
        ("continue with the Gemini client", ""),
        ("continue with Gemini embeddings", ""),
        ("continue in gemini.py", ""),
        ("continue implementing the Claude chat widget", ""),
        ("how do I resume a session in Gemini?", ""),
        ("don't continue what I was doing in Gemini", ""),
        ("where are hooks set up in Gemini?", ""),
        ('The button should say "continue in Gemini"', ""),
    ],
)
def test_an_agent_is_taken_over_from_however_that_is_asked_but_not_if_it_is_only_the_subject(prompt, meant):
    assert taken_from(prompt, {"claude": "Claude Code", "gemini": "Gemini CLI"}) == meant


def test_codexs_memories_are_notes_while_they_are_on_and_no_wall_stands(home):
    top = home.folder / ".codex"
    for name in ("MEMORY.md", "extensions/ad_hoc/notes/ports.md", "raw_memories.md", "rollout_summaries/one.md"):
        (top / "memories" / name).parent.mkdir(parents=True, exist_ok=True)
        (top / "memories" / name).write_text(f"The okapi stub is described in {name}.\n")
    home.run("install", "--agent", "codex", "--no-service", code=None)
    home.settle()
    assert home.words("okapi") == []
    with (top / "config.toml").open("a") as config:
        config.write("\n[features]\nmemories = true\n")
    wait_until(lambda: sorted(home.words("okapi")) == ["MEMORY.md", "ports.md"])
    for name in ("raw_memories.md", "MEMORY.md"):
        (top / "memories" / name).write_text(f"The heron pool is in {name}.\n")
    assert wait_until(lambda: home.words("heron")) == ["MEMORY.md"]
    home.configure(f'[groups]\nacme = ["{home.workdir("acme")}"]\n')
    wait_until(lambda: not home.words("okapi"))
    assert "memories" in [each["check"] for each in home.json("doctor", code=None)["checks"]]


def test_the_briefing_that_rules_shows_has_another_agents_traps_only_once_sharing_is_agreed(home):
    agree(home, "codex")
    for ago in (9000, 3600):
        lay(
            home,
            "codex-main",
            ("error: SHOP_ENV is not set", "sh: bc: command not found"),
            until="SHOP_ENV=test",
            ago=ago,
        )
    read_all(home)
    rules = home.call("rules", "shop")
    assert ([trap["left_out"] for trap in rules["traps"]], rules["briefing"]) == ([True], "")
    agree(home, SHARING)
    assert "command not found" in home.call("rules", "shop")["briefing"]


def test_no_trap_nudge_or_excerpt_crosses_until_sharing_is_agreed(module_home):
    home, wish = module_home, "Please add a test for this fix."
    agree(home, "claude", *AGENTS)
    failure = ("sh check.sh", "gh pr diff --stat"), ("error: SHOP_ENV is not set", "unknown flag: --stat")
    for agent in AGENTS * 2:
        lay(home, f"{agent}-main", *failure, (ASKED, wish), project=agent, until="SHOP_ENV=test")
    read_all(home)

    def given(agent, project):
        said = [context(home, agent, "start", inside=project)]
        said.append(context(home, agent, "prompt", inside=project, prompt="Can you add a test for that fix?"))
        for op, args in (
            ("rules", {}),
            ("reflect", {}),
            ("search", {"query": "test fix", "kind": "conversation", "project": home.slug(project)}),
        ):
            said.append(str(home.call(op, project, readers=[agent], **args)))
        return ["unknown flag" in each or wish in each for each in said]

    strangers = [("gemini", "codex"), ("claude", "gemini")]
    assert [given(*each) for each in (*strangers, ("claude", "codex"), ("codex", "gemini"))] == [[False] * 5] * 4
    assert context(home, "codex", "start", inside="codex").count("unknown flag") == 1
    agree(home, SHARING)
    assert [given(*each) for each in strangers] == [[True] * 5] * 2
