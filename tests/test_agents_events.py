"""The real hook and daemon, on events as Codex and Gemini CLI send them."""

import json
import shutil
import uuid

import pytest
from scratch import note, wait_until

GEMINI, CODEX = {"BRIDGED_AGENT": "gemini"}, {"BRIDGED_AGENT": "codex"}


@pytest.fixture(scope="module")
def home(module_home):
    home = module_home
    home.configure(f'[recall]\ncommands = "tell"\nscope = "all"\n[groups]\nacme = ["{home.workdir("acme")}"]\n')
    home.write("ship.md", note("Ship from the release branch.", "ship", when='["ship it"]'))
    home.write("push.md", note("Pushes go through review.", "push", avoid_commands='["git push *"]'))
    home.write("tax.md", note("Round half to even here.", "tax", paths='["billing/**"]'))
    gemini_note(home, home.workdir("early"), "early.md", "The quokka was here first.")
    home.settle()
    assert home.words("quokka") == []
    home.run("install", "--agent", "gemini", "--no-service")
    home.settle()
    return home


def gemini_note(home, launched_in, name, text):
    (folder := home.folder / ".gemini/tmp" / launched_in.name).mkdir(parents=True, exist_ok=True)
    (folder / ".project_root").write_text(str(launched_in))
    (folder / "memory" / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / "memory" / name).write_text(text)


def said(home, env, event, **fields):
    output = home.hook(env=env, hook_event_name=event, **fields)
    return output["hookSpecificOutput"]["additionalContext"] if output else ""


def test_geminis_notes_are_read_only_once_bridged_is_installed_in_it(home):
    assert home.words("quokka") == ["early.md"]


def test_a_skill_that_gemini_drafted_and_nobody_approved_is_not_a_note(home):
    for name in ("skills/feed/SKILL.md", "topics/skills/feeding.md"):
        gemini_note(home, home.workdir("zoo"), name, f"Feed the tapir as {name} says.")
    home.settle()
    assert home.words("tapir") == ["feeding.md"]


def test_only_claude_codes_index_is_held_to_its_limit(home):
    long = "".join(f"- Fact number {number}\n" for number in range(300))
    gemini_note(home, home.workdir("atlas"), "MEMORY.md", long)
    of_claude = home.write("MEMORY.md", long + "- One more\n", "atlas")
    home.settle()
    findings = home.call("audit", "atlas", kind="index_overflow")["findings"]
    assert [each["path"] for each in findings] == [str(of_claude)]


def test_a_note_from_a_worktree_stays_behind_its_repositorys_wall_after_the_worktree_has_gone(home):
    acme, worktree = home.workdir("acme"), home.folder / "spike"
    home.git(acme, "init")
    home.git(acme, "commit", "--allow-empty", "-m", "first")
    home.git(acme, "worktree", "add", worktree)
    gemini_note(home, worktree, "okapi.md", "The okapi stub listens on 4010.")
    wait_until(lambda: home.words("okapi", inside="acme"))
    shutil.rmtree(worktree)
    home.settle()
    assert [hit["project"] for hit in home.hits("okapi", mode="keyword", inside="acme")] == [home.slug("acme")]
    assert home.words("okapi", inside="shop") == []


def test_the_index_that_gemini_loads_is_recalled_only_for_other_agents(home):
    blog, prompt = home.workdir("blog"), "why does the narwhal renderer drop footnotes?"
    gemini_note(home, blog, "MEMORY.md", "- The narwhal renderer drops footnotes when a post has no slug.\n")
    (home.folder / ".gemini/projects.json").write_text(json.dumps({"projects": {str(blog): "blog"}}))
    home.settle()
    assert "narwhal" in said(home, CODEX, "UserPromptSubmit", inside="blog", prompt=prompt)
    assert "narwhal" not in said(home, GEMINI, "BeforeAgent", inside="blog", prompt=prompt)


@pytest.mark.parametrize(
    ("env", "prompt", "event", "kept", "lost"),
    [
        (GEMINI, "BeforeAgent", "PreCompress", {"trigger": "auto"}, {"trigger": "manual"}),
        (CODEX, "UserPromptSubmit", "SessionStart", {"source": "resume"}, {"source": "compact"}),
    ],
)
def test_a_note_comes_again_only_after_a_compaction(home, env, prompt, event, kept, lost):
    session, heard = str(uuid.uuid4()), []
    for fields in (kept, kept, lost):
        said(home, env, event, session=session, **fields)
        heard.append("release branch" in said(home, env, prompt, session=session, prompt="ship it"))
    assert heard == [True, False, True]


def test_a_warning_that_holds_nothing_reaches_gemini_with_the_result(home):
    call = {"session": "told", "tool_name": "run_shell_command", "tool_input": {"command": "git push"}}
    assert said(home, GEMINI, "BeforeTool", **call) == ""
    result = {"llmContent": "Output: (empty)"}
    assert "through review" in said(home, GEMINI, "AfterTool", tool_response=result, **call)
    assert said(home, GEMINI, "AfterTool", tool_response=result, **call) == ""


def test_gemini_subagents_have_their_own_notes_until_the_last_ends_or_the_next_prompt(home):
    def send(event, tool="invoke_agent", **fields):
        return said(home, GEMINI, event, session="delegating", tool_name=tool, **fields)

    def is_given():
        return "half to even" in send("AfterTool", "read_file", tool_input={"file_path": "billing/tax.py"})

    heard = []
    for event in ("BeforeTool", "BeforeTool", "AfterTool", "AfterTool", "BeforeTool", "BeforeAgent"):
        send(event)
        heard.append(is_given())
    assert heard == [True, False, False, True, True, False]


def test_each_file_of_a_codex_patch_counts(home):
    patch = "*** Begin Patch\n*** Add File: a.py\n+x\n*** Update File: billing/tax.py\n@@\n+y\n*** End Patch"
    assert "half to even" in said(home, CODEX, "PostToolUse", tool_name="apply_patch", tool_input={"command": patch})


def test_codex_started_from_claude_code_is_in_its_own_folders_project(home):
    inherited = CODEX | {"CLAUDE_PROJECT_DIR": str(home.workdir("shop"))}
    assert said(home, inherited, "UserPromptSubmit", inside="acme", prompt="ship it") == ""


def test_an_unknown_agent_and_a_senseless_event_get_silence(home):
    assert said(home, {"BRIDGED_AGENT": "later"}, "UserPromptSubmit", prompt="ship it") == ""
    for agent in ("codex", "gemini"):
        for event in ("[]", "{", '{"hook_event_name": "AfterTool", "cwd": "/", "tool_response": 1}'):
            assert home.call("hook", event=event, agent=agent) == {"output": ""}
