"""Which project, memory folder and subagent a session's events are about. test_claude_code.py asks the real client."""

import json

import pytest
from mcp_session import mcp
from scratch import note

from bridged.agents.claude_code.index_file import loaded_head

FACT = "The zeppelin leaves mooring nine at noon, after the helium has been topped up."
QUESTION = "when does the zeppelin leave mooring nine, after the helium is topped up?"
NAME = "CLAUDE_CODE_PROJECT_DIR_NAME"


@pytest.fixture(scope="module")
def home(module_home):
    module_home.claude = module_home.folder / ".claude"  # so that it is the same folder without the variable
    module_home.env["CLAUDE_CONFIG_DIR"] = str(module_home.claude)
    module_home.configure('[groups]\nacme = ["~/code/acme"]')
    module_home.copy_samples()
    module_home.settle()
    return module_home


def choose_folder(folder, file, value):
    (folder / ".claude").mkdir(exist_ok=True)
    (folder / ".claude" / file).write_text(json.dumps({"autoMemoryDirectory": value}))


@pytest.mark.parametrize(
    ("project", "variables", "slug"),
    [
        ("named", {NAME: "My_work-2"}, "My_work-2"),
        ("dotted", {NAME: "my.app"}, None),
        ("device", {NAME: "COM1"}, None),
        ("long", {NAME: "a" * 65}, None),
        ("no-folder", {NAME: "ignored", "CLAUDE_CONFIG_DIR": ""}, None),
    ],
)
def test_every_front_end_names_the_project_as_claude_code_does(home, monkeypatch, project, variables, slug):
    monkeypatch.setattr(home, "env", home.env | variables)
    id = home.call("remember", project, kind="pattern", content=FACT)["id"]
    assert home.call("show", id=id)["project"] == (slug or home.slug(project))
    assert [hit["id"] for hit in home.call("search", project, query="zeppelin", project=".")["hits"]] == [id]
    home.settle()
    assert FACT in home.context(QUESTION, inside=project)
    home.call("forget", id=id)


def test_a_pattern_stored_over_mcp_in_a_named_project_is_recalled_there(home, monkeypatch):
    monkeypatch.setitem(home.env, NAME, "airships")
    with mcp(home, "hangar") as session:
        session.call("agentdb_pattern_store", content=FACT)
    home.settle()
    assert FACT in home.context(QUESTION, inside="hangar")
    assert FACT in home.call("recall", "hangar", prompt=QUESTION)["context"]
    home.run("forget", home.hits("zeppelin")[0]["id"])


def test_an_inherited_project_name_opens_no_wall(home, monkeypatch):
    monkeypatch.setitem(home.env, NAME, "client")
    home.call("remember", "acme/app", kind="pattern", content="The marmalade contract ends in May.")
    assert home.call("remember", "elsewhere", kind="pattern", content="Tea")["project"] == home.slug("elsewhere")
    assert home.words("marmalade", inside="elsewhere") == []
    assert home.words("marmalade", inside="acme/other")


def test_a_sub_folder_has_the_tops_local_settings_and_not_its_shared_ones(home):
    top, sub = home.workdir("mono"), home.workdir("mono/api")
    home.git(top, "init")
    for name in ("top", "sub", "local"):
        (home.folder / name).mkdir()
        (home.folder / name / f"{name}.md").write_text(f"The quokka of the {name} folder.")

    def after_a_session_in(inside):
        home.hook("SessionStart.startup", inside=inside)
        home.settle()
        return sorted(home.words("quokka"))

    choose_folder(top, "settings.json", "~/top")
    assert after_a_session_in("mono/api") == []
    assert after_a_session_in("mono") == ["top.md"]
    choose_folder(sub, "settings.json", "~/sub")
    assert after_a_session_in("mono/api") == ["sub.md", "top.md"]
    choose_folder(top, "settings.local.json", "~/local")
    assert after_a_session_in("mono/api") == ["local.md", "sub.md"]
    for ignored in ("~/", "~/top/..", "relative"):
        choose_folder(top, "settings.local.json", ignored)
        assert after_a_session_in("mono") == ["sub.md"]


def test_a_memory_md_is_recalled_in_the_sessions_that_did_not_load_it(home):
    home.git(top := home.workdir("split"), "init")
    choose_folder(top, "settings.json", "~/split-memory")
    (home.folder / "split-memory").mkdir()
    (home.folder / "split-memory" / "MEMORY.md").write_text(f"- {FACT}\n")
    home.hook("SessionStart.startup", inside="split")
    home.settle()
    assert home.recalled(QUESTION, inside="split") == []
    assert home.recalled(QUESTION, inside="split/docs") == ["MEMORY.md"]


def test_a_line_that_emoji_push_past_the_limit_is_recalled_and_one_after_a_comment_is_not(home):
    home.write("MEMORY.md", f"- {'😀' * 200}\n" * 70 + f"\n# Airships\n\n- {FACT}\n", "emoji")
    home.write("MEMORY.md", "<!--\n" + "hidden\n" * 220 + f"-->\n\n# Airships\n\n- {FACT}\n", "comment")
    home.settle()
    assert (home.recalled(QUESTION, inside="emoji"), home.recalled(QUESTION, inside="comment")) == (["MEMORY.md"], [])
    for project, overflows in (("emoji", True), ("comment", False)):
        assert (home.slug(project) in home.run("doctor", code=None).stdout) == overflows


@pytest.mark.parametrize(
    "text", ["<!--\n" * 400_000, "```\n" * 500_001, "---\n" + "a\n" * 10**6, "`" * 10**6 + "a`<!--"], ids=len
)
def test_the_head_of_any_shape_of_memory_md_is_found(text):
    assert 0 < loaded_head(text) <= 25_000


@pytest.mark.parametrize(("asked", "runs"), [("explore", "Explore"), ("Code_Reviewer ", "code-reviewer")])
def test_a_subagent_gets_its_note_however_its_type_was_spelled(home, asked, runs):
    home.write("zeppelin.md", note(FACT), "agents")
    home.settle()
    turn = {"inside": "agents", "session": asked, "prompt_id": "1"}
    task = {"prompt": QUESTION, "subagent_type": asked}
    home.hook(**turn, hook_event_name="PreToolUse", tool_name="Agent", tool_input=task)
    assert FACT in str(home.hook("SubagentStart", **turn, agent_type=runs))
