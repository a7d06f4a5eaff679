"""Groups and exclusions fail closed, and say when they wall nothing."""

import json
import os
import random
import re
import shutil
import subprocess
import typing
import urllib.error
import urllib.request
from functools import partial
from pathlib import Path
from unittest import mock

import pytest
from conversation import Conversation, said_by_agent
from scratch import BIN, note, wait_until
from transcripts import Transcript, read_all, sessions

from bridged import BadRequest, BridgedError, NotFound
from bridged.agents.claude_code.slugs import slug_of
from bridged.mcp.toolbox import WINDOW
from bridged.mcp.tools import TOOLS
from bridged.ui.app import COMPOSED, FORWARDED
from bridged.wire.operation import declared

ARGUMENTS = {name: operation.arguments for name, operation in declared().items()}
GROUPS = '[groups]\nacme = ["~/code/acme"]\n'


@pytest.fixture
def home(home):
    home.without_model()
    return home


def troubles(home, inside=None, **args):
    status = home.call("status", inside, **args)
    return {
        each["topic"]: each["what"] for each in (*status["problems"], *status["warnings"]) if each["topic"] != "model"
    }


def stock(home, project, word):
    """Something of every kind, all of it marked with the word."""
    for name in ("one", "copy"):
        home.write(f"{word}-{name}.md", note(f"The zeppelin {word} leaves mooring nine at noon.", word), project)
    home.write(f"{word}-ferry.md", note(f"The ferry {word} needs [[nowhere-{word}]].", type="feedback"), project)
    cues = {"when": "cast off", "avoid_commands": "airship launch *", "paths": "hangar/**"}
    home.write(
        f"{word}-cued.md", note(f"Ask {word} first, and see `deck/log_book.py`.", type="project", **cues), project
    )
    home.write(f"{word}-named.md", note(f"In `deck/log_book.py`, {word} counts the knots."), project)
    home.write(f"{word}-broken.md", b"\0", project)
    home.write("MEMORY.md", f"- [Gone]({word}-gone.md)\n" * 300, project)
    home.settle()
    home.hook("SessionStart.startup", inside=project)
    home.call("dedupe", project)
    home.write(f"{word}-late.md", note(f"The zeppelin {word} leaves mooring nine at noon."), project)
    home.call("remember", project, kind="pattern", content=f"zeppelin {word} is weak", reward=0.1)
    home.call(
        "remember", project, kind="episode", task=f"moor zeppelin {word}", critique=word, reward=0.5, success=False
    )
    home.call("forget", project, id=home.call("remember", project, kind="pattern", content=f"{word} gone")["id"])
    home.call("link", project, old=str(linked := home.workdir(f"{project}-{word}-notes")))
    (linked / "kept.md").write_text(f"A zeppelin called {word}.")
    talk = Transcript(home, project, branch=word).prompt(f"When does the zeppelin {word} leave mooring nine?")
    talk.edit(f"{word}.py").answer(f"With the ferry, {word}.").subagent(f"Ask {word} about the zeppelin", "beside")
    Transcript(home, project).append({"type": "unknown"})
    read_all(home)
    assert talk.session in sessions(home, word, inside=project)
    assert word in home.context("where did we leave off?", inside=project)
    assert home.context(f"when does the zeppelin {word} leave mooring nine?", inside=project)
    assert all(word in heard.context for heard in moments(home, project, word))


def moments(home, project, word=""):
    """What the hook says at each kind of moment, each in a conversation of its own."""
    error = f"Error: the zeppelin {word} leaves mooring nine at noon"
    turn = said_by_agent(f"The zeppelin {word} leaves mooring nine at noon. Shall I look it up?")
    return [
        Conversation(home, project).prompt("cast off"),
        Conversation(home, project).prompt("where did we leave off?"),
        Conversation(home, project, turn).prompt("ok, do it"),
        Conversation(home, project).before("airship launch now"),
        Conversation(home, project).file("hangar/door.py"),
        Conversation(home, project).file("deck/log_book.py"),
        Conversation(home, project).failed("make fly", error),
        Conversation(home, project).ran("make fly | tail", error),
    ]


def view(home, project):
    home.call("import", project)
    memories = [
        each for archived in (False, True) for each in home.call("list", project, archived=archived)["memories"]
    ]
    talks = home.call("list", project, kind="conversation")["memories"]
    ids = [each["id"] for each in (*memories, *talks)] + sessions(home, "zeppelin", inside=project)
    shown = {id: home.call("show", project, id=id) for id in ids}
    home.call("export", project, path=str(home.folder / "view.jsonl"))
    exported = (home.folder / "view.jsonl").read_text().splitlines()[1:]
    return shown, set(exported), *(home.call(op, project) for op in ("history", "recalls", "projects", "audit"))


@pytest.mark.parametrize("seed", range(8 if os.environ.get("SOAK") else 1))
def test_nothing_done_in_one_group_changes_or_reveals_the_other(home, seed):
    rng, mine, theirs = random.Random(seed), "acme/web", "beta/quokka"
    target = home.folder / "dotfiles" / "config.toml"
    target.parent.mkdir()
    settings = f'[recall]\nscope = "all"\n{GROUPS}other = ["~/code/beta"]\n'
    target.write_text(settings + '[sources]\nfolders = ["~/code", "~/code/beta/quokka-away"]\n')
    home.state.mkdir()
    Path(home.paths.config).symlink_to(target)
    stock(home, mine, "wombat")
    stock(home, theirs, "quokka")
    before = view(home, theirs)
    runs = [run["run"] for run in before[2]["runs"]]
    secrets = re.compile("|".join(["quokka", *before[0], *runs]), re.IGNORECASE)
    places = [str(home.workdir(theirs)), home.slug(theirs), "quokka", str(home.workdir("beta/quokka-quokka-notes"))]
    values = {
        "id": [*before[0], *view(home, mine)[0]],
        "project": [*places, ".", None],
        **dict.fromkeys(("old", "target"), places),
        **dict.fromkeys(("query", "prompt", "task", "content", "name"), ("zeppelin mooring nine", "ferry")),
        "run": runs,
        "ids": [list(before[0])],
        "path": [str(home.folder / "mine.jsonl")],
        "exclude": [["*.md"], []],
        "scope": ["all"],
        "at": [["start"]],
        "reward": [0.1],
        **dict.fromkeys(("helpful", "success", "all_projects", "remove", "dedupe", "force", "archived"), (True, False)),
        "url": ["postgresql:///nowhere?host=/nowhere"],
        "event": [""],
        "after": ["The zeppelin leaves mooring nine at noon. Shall I look it up?"],
        "command": ["airship launch now"],
        "file": ["hangar/door.py", "deck/log_book.py", str(home.workdir(theirs) / "hangar/door.py")],
        "error": ["Error: the zeppelin leaves mooring nine at noon"],
    }

    def tried():
        alone = [{name: value} for name in ("prompt", "command", "file", "error") for value in values[name]]
        return [*alone, {"prompt": "cast off"}, {"prompt": "ok, do it", "after": values["after"][0]}]

    def arguments(shape):
        shape = rng.choice(typing.get_args(shape) or [shape])
        chosen = {name: rng.choice(values[name]) for name in shape.__struct_fields__ if name in values}
        if shape is ARGUMENTS["recall"]:  # it takes one moment at a time
            chosen = rng.choice(tried())
        if shape in (ARGUMENTS["search"], ARGUMENTS["list"], TOOLS["memory_search_unified"].arguments):
            chosen["kind"] = rng.choice([None, "conversation"])
        return chosen | ({"kind": shape.__struct_config__.tag} if shape.__struct_config__.tag else {})

    def reveals_nothing(said, args=()):
        given = [each for each in dict(args).values() if isinstance(each, str)] + dict(args).get("ids", [])
        for each in sorted(
            (*given, *map(slug_of, given), home.slug(theirs)) if secrets.search(str(given)) else (),
            key=len,
            reverse=True,
        ):
            said = said.replace(each, "")  # what was asked for may be said back
        assert not secrets.search(said), (args, said)

    def attempt(ask, args):
        try:
            reveals_nothing(json.dumps(ask(args)), args)
        except BridgedError as error:
            assert error.code != "internal", error
            reveals_nothing(error.message, args)

    def ask(op, args):
        return home.call(op, mine, **args)

    def assert_unchanged():
        for now, then in zip(view(home, theirs), before, strict=True):
            assert now == then

    def through_the_socket():
        for op in rng.sample(sorted(ARGUMENTS.keys() - {"stop"}) * 4, 4 * (len(ARGUMENTS) - 1)):
            args = arguments(ARGUMENTS[op])
            if op == "remember" and args["project"] == "quokka":  # it would be a label, and be said back later
                continue
            args |= (
                {"project": None} if op == "forget" and rng.random() < 0.5 else {"id": None} if op == "forget" else {}
            )
            attempt(partial(ask, op), args)
        reveals_nothing((home.folder / "mine.jsonl").read_text())
        reveals_nothing(home.context("when does the zeppelin leave mooring nine?", inside=mine))
        reveals_nothing(str(moments(home, mine)))
        reveals_nothing(str(Conversation(home, mine).file(home.workdir(theirs) / "hangar/door.py")))
        for project in values["project"]:
            attempt(partial(ask, "search"), {"query": "zeppelin", "kind": "conversation", "project": project})
            attempt(partial(ask, "list"), {"kind": "conversation", "project": project})
            attempt(partial(ask, "recap"), {"project": project})
        for id in before[0]:
            attempt(partial(ask, "show"), {"id": id})
        for args in tried():
            reveals_nothing(json.dumps(home.call("recall", mine, all_groups=True, **args)))

    def through_the_front_ends():
        with mock.patch.dict(os.environ, home.env, clear=True):
            WINDOW.set({"cwd": str(home.workdir(mine))})
            for tool in TOOLS.values():
                args = {name: value for name, value in arguments(tool.arguments).items() if name != "project"}
                attempt(lambda args, tool=tool: tool.run(tool.arguments(**args)), args)
        for command in ("status", "doctor", "import --all-projects", "projects", "audit --all", "history", "recalls"):
            done = home.run(*command.split(), cwd=home.workdir(mine), code=None)
            reveals_nothing(done.stdout + done.stderr)
        command = [BIN / "bridgectl", "ui", "--no-open", "--json"]
        with subprocess.Popen(command, env=home.env, cwd=home.workdir(mine), stdout=subprocess.PIPE) as viewer:
            try:
                url = json.loads(viewer.stdout.readline())["url"]
                for name in (*FORWARDED, *COMPOSED):
                    args = arguments(ARGUMENTS.get(name, ARGUMENTS["show"]))
                    try:
                        reply = urllib.request.urlopen(url.replace("/?", f"/api/{name}?"), json.dumps(args).encode())
                    except urllib.error.HTTPError as refusal:
                        reply = refusal
                    reveals_nothing(reply.read().decode(), args)
            finally:
                viewer.terminate()

    through_the_socket()
    assert_unchanged()
    target.rename(target.with_name("away"))
    through_the_socket()
    home.stop()
    home.settle()
    assert "leads nowhere" in troubles(home, mine)["config"]
    through_the_socket()
    through_the_front_ends()
    assert_unchanged()
    target.write_text(
        target.with_name("away").read_text() + "[schedule]\ndedupe_seconds = 0.1\nconsolidate_seconds = 0.1\n"
    )
    wait_until(
        lambda: (
            {run["job"] for run in home.call("history", theirs)["runs"] if run["changes"]} == {"dedupe", "consolidate"}
        )
    )
    reveals_nothing(json.dumps([home.call("history", mine), home.call("status", mine)["problems"]]))


def test_the_last_good_settings_hold_until_the_user_lets_them_go(home):
    home.write("plan.private.md", "zeppelin")
    home.write("acme.md", "zeppelin nine", "acme/web")
    home.configure(GROUPS + '[sources]\nexclude = ["*.private.md"]\n')
    home.settle()
    assert "remove it first" in home.run("config", "--use-defaults", code=1).stderr
    os.unlink(home.paths.config)
    for _ in range(2):
        home.settle()
        assert home.words("zeppelin") == []
        assert "has gone" in troubles(home)["config"]
        home.stop()
    assert "config --use-defaults" in home.run("doctor", code=1).stdout
    home.start()
    home.run("config", "--use-defaults")
    home.settle()
    assert (sorted(home.words("zeppelin")), troubles(home)) == (["acme.md", "plan.private.md"], {})


def test_a_config_that_guards_nothing_may_simply_be_deleted_and_an_unknown_one_stops_the_start(home):
    home.configure("[dedupe]\nthreshold = 0.9\n")
    home.settle()
    os.unlink(home.paths.config)
    assert troubles(home) == {}
    home.stop()
    os.symlink("nowhere", home.paths.config)
    assert "leads nowhere" in home.run("start", code=1).stderr


def test_a_config_is_utf_8_and_only_a_comment_may_be_something_else(home):
    home.configure("# réglages\n".encode("cp1252") + GROUPS.encode())
    assert home.json("config")["settings"]["groups"] == {"acme": ["~/code/acme"]}
    home.configure('[groups]\nacme = ["~/café"]\n'.encode("cp1252"))
    assert "not valid UTF-8 (line 2)" in home.run("config", code=1).stderr


def test_a_groups_folder_means_what_it_plainly_means_or_status_says_why_not(home):
    home.workdir("clients/Gamma").joinpath("web").symlink_to(home.workdir("elsewhere/linked"))
    for project in ("clients/Gamma/api", "elsewhere/linked", "own"):
        home.write(f"{Path(project).name}.md", f"zeppelin {project}", project)
    home.settle()
    for written in ("~/code/clients/Gamma/", "~/code/CLIENTS/gamma", "~/code/clients/Gamma/*", "~/code/cl*/Gam*"):
        home.configure(f'[groups]\ngamma = ["{written}"]\n')
        assert home.words("zeppelin", inside="own") == ["own.md"], written  # at once, with no pass
        assert sorted(home.words("zeppelin", inside="elsewhere/linked")) == ["api.md", "linked.md"]
    home.configure('[groups]\ngamma = ["~/code/clients/gamam"]\n[sources]\nexclude = ["*.privte.md"]\n')
    home.settle()
    assert "~/code/clients/gamam (group gamma)" in troubles(home)["groups"]
    assert "*.privte.md" in troubles(home)["exclude"]
    assert all(said in home.run("doctor", code=1).stdout for said in ("gamam", "*.privte.md"))


def test_a_worktree_in_a_groups_folder_is_said_to_be_outside_the_group(home):
    home.git(home.workdir("shop"), "init")
    home.git(home.workdir("shop"), "commit", "--allow-empty", "-m", "first")
    home.git(home.workdir("shop"), "worktree", "add", home.workdir("acme") / "tree")
    home.configure(GROUPS)
    home.settle()
    assert "acme/tree (of " in wait_until(lambda: troubles(home, "acme/tree").get("strays"))


@pytest.mark.quick
def test_a_wall_runs_through_a_folder_of_notes(home):
    (home.workdir("acme/docs") / "inside.md").write_text("zeppelin nine")
    (home.workdir("") / "outside.md").write_text("zeppelin ten")
    (home.workdir("") / "link.md").symlink_to("acme/docs/inside.md")
    home.configure(GROUPS + '[sources]\nfolders = ["~/code"]\n')
    home.settle()
    assert home.words("zeppelin", inside="own") == ["outside.md"]
    assert len(home.words("zeppelin", inside="acme/web")) == 2


def test_an_exclusion_holds_in_any_case_and_through_links(home):
    home.write("Plan.PRIVATE.md", "zeppelin one")
    home.write("[draft] b.md", "zeppelin two")
    (home.workdir("old") / "c.md").write_text("zeppelin three")
    (home.memory() / "public.md").symlink_to("Plan.PRIVATE.md")
    (home.memory() / "more").symlink_to(home.workdir("old"))
    home.write("kept.md", "zeppelin four")
    home.configure('[sources]\nexclude = ["*.private.md", "[draft] b.md", "~/code/old"]\n')
    home.settle()
    assert (home.words("zeppelin"), troubles(home)) == (["kept.md"], {})


def test_an_imports_exclusions_stay_with_its_project_and_group(home):
    for project in ("acme/web", "shop", "own"):
        home.write(f"{Path(project).name}.md", f"zeppelin {project}", project)
    home.configure(GROUPS)
    home.settle()
    home.call("import", "acme/web", all_projects=True, exclude=["*.md"])
    home.call("import", "shop", exclude=["shop.md"])
    for refused in ("~/code/nowhere", "~/code/acme/web"):
        with pytest.raises(NotFound):
            home.call("import", "own", project=refused)
    home.call("import", "own")
    assert home.words("zeppelin", all_groups=True) == ["own.md"]


def test_each_group_sees_and_undoes_only_its_part_of_a_run(home):
    for project in ("acme/web", "own"):
        for name in ("a.md", "b.md"):
            home.write(name, f"zeppelin {project}", project)
    home.configure(GROUPS)
    home.settle()
    run = home.call("dedupe", all_groups=True)["run"]
    assert home.call("undo", "own", run=run)["folded"] == 1
    assert [len(home.words("zeppelin", inside=project)) for project in ("own", "acme/web")] == [2, 1]
    shutil.rmtree(home.memory("acme/web"))
    home.settle()
    histories = (home.call("history", project)["runs"] for project in ("own", "acme/web"))
    assert [(run["folded"], run["undone"]) for [run] in histories] == [(1, True), (1, False)]


@pytest.mark.parametrize("folder", ["~/code/acme", "~/work"])
def test_a_groups_memories_stay_walled_on_another_machine(home, other_home, folder):
    home.configure(GROUPS)
    home.start()
    home.call("remember", "acme/web", kind="pattern", content="zeppelin")
    home.run("export", "--all-groups", exported := other_home.folder / "all.jsonl")
    if folder == "~/code/acme":  # as format 1 and backups have it
        exported.write_text("".join(line for line in exported.read_text().splitlines(True) if '"wall"' not in line))
    old = home.slug("acme/web")
    other_home.without_model()
    other_home.configure(f'[groups]\nacme = ["{folder}"]\n')
    (web := other_home.folder / folder[2:] / "web").mkdir(parents=True)
    assert f"bridgectl link -- {old}" in other_home.run("restore", exported).stdout
    assert (other_home.words("zeppelin"), other_home.words("zeppelin", cwd=str(web))) == ([], ["zeppelin"])
    with pytest.raises(BadRequest, match="another group"):
        other_home.call("link", "own", old=old)
    assert other_home.json("link", old, cwd=web)["memories"] == 1


def test_new_settings_do_not_wait_for_a_long_pass(home):
    home.write("a.private.md", "zeppelin one", "a")
    home.write("acme.md", "zeppelin two", "acme/web")
    home.write("slow.md", "ferry", "z")
    slow = (
        "import os, time, bridged.notes.note_files as notes; read = notes.NoteFile.read\n"
        "def slowly(note, *args):\n"
        "    while note.path.endswith('slow.md') and not os.path.exists(os.path.expanduser('~/go')): time.sleep(0.02)\n"
        "    time.sleep(0.2); return read(note, *args)\n"
        "notes.NoteFile.read = slowly"
    )
    home.start_patched(slow)
    home.start()
    wait_until(lambda: len(home.words("zeppelin")) == 2)
    home.configure(GROUPS)
    assert home.words("zeppelin") == ["a.private.md"]
    (home.folder / "go").touch()


def test_a_config_that_is_empty_for_a_moment_keeps_its_walls(home):
    home.write("acme.md", "zeppelin", "acme/web")
    home.configure(GROUPS)
    home.settle()
    home.configure("")
    assert home.words("zeppelin") == []
    home.settle()
    assert home.words("zeppelin") == ["acme.md"]


@pytest.mark.quick
def test_projects_whose_paths_give_one_slug_keep_their_memories_apart(home):
    home.write("a.md", "zeppelin note", "東京")
    home.configure('[groups]\nacme = ["~/code/東京"]\nbeta = ["~/code/大阪"]\n')
    home.settle()
    home.call("remember", "東京", kind="pattern", content="zeppelin")
    assert (
        home.words("zeppelin", inside="大阪") == home.words("zeppelin", inside="京都") == home.words("zeppelin") == []
    )
    assert home.call("forget", "大阪", project=".")["forgotten"] == 0
    assert len(home.words("zeppelin", inside="東京")) == 2
    assert "大阪" in wait_until(lambda: troubles(home, "東京").get("shared folder"))
    for project in ("my-app", "my_app"):
        home.call("remember", project, kind="pattern", content=project)
    with pytest.raises(BadRequest, match="share their memories"):
        home.call("forget", project="~/code/my_app")
    with pytest.raises(BadRequest, match="another group"):
        home.call("forget", project="~/code/東京")


def test_a_project_stays_in_its_group_when_the_link_that_put_it_there_goes(home):
    (link := home.workdir("acme") / "api").symlink_to(home.workdir("else/api"))
    home.configure(GROUPS + 'none = []\ntwice = ["~/code/b"]\nagain = ["~/code/b/"]\n')
    home.settle()
    assert re.search("code/b is in again and in twice, none has no folder", troubles(home)["unclear groups"])
    home.call("remember", "else/api", kind="pattern", content="zeppelin")
    home.stop()
    link.unlink(), link.parent.rmdir()
    home.settle()
    assert home.words("zeppelin") == []
    home.workdir("acme"), home.workdir("else/api").rmdir()
    home.settle()
    assert (home.words("zeppelin"), home.words("zeppelin", inside="acme")) == ([], ["zeppelin"])
