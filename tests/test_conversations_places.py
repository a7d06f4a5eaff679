"""A conversation belongs where its rows say that it was held, also when that folder, or the index, has gone."""

import json
import shutil
from pathlib import Path

import pytest
from conversation import Conversation, said_by_user
from mcp_session import mcp
from scratch import note
from transcripts import Transcript, read_all, sessions

WORD = "quokkaberq"
GROUP, EXCLUSION = '[groups]\nacme = ["~/code/acme"]\n', '[sources]\nexclude = ["~/code/acme"]\n'


@pytest.fixture
def home(home):
    home.without_model()
    return home


def repository(home, name):
    home.git(top := home.workdir(name), "init")
    home.git(top, "commit", "--allow-empty", "-m", name)
    return top


def talk(home, *project, **options):
    return Transcript(home, *project, **options).prompt(f"Plan the {WORD} merger").answer("Planned.")


def lose_the_index(home):
    home.stop()
    for path in home.state.glob("conversations.db*"):
        path.unlink()
    read_all(home)


def test_two_folders_with_one_slug_keep_their_conversations_apart(home):
    theirs = talk(home, "客户")
    assert home.slug("客户") == home.slug("博客")
    read_all(home)
    assert WORD in home.context("where did we leave off?", inside="客户")
    assert home.context("where did we leave off?", inside="博客") == ""
    with mcp(home, "博客") as session:
        assert session.call("memory_search_unified", query=WORD, kind="conversation")["results"] == []
        assert WORD not in str(session.call("memory_read", failing=True, id=theirs.session))


def test_the_rules_of_a_folder_that_is_named_are_not_those_of_its_namesake(home):
    for _ in range(2):
        talk(home, "客户").failed("lint", "bash: lint: command not found")
    read_all(home)
    named = (home.call("rules", "博客", project=str(home.workdir(name))) for name in ("客户", "博客"))
    assert [len(each["traps"]) for each in named] == [1, 0]


@pytest.mark.parametrize("setting", [GROUP, EXCLUSION])
def test_a_worktree_that_has_been_removed_is_still_its_repositorys(home, setting):
    home.configure(setting)
    home.git(top := repository(home, "acme"), "worktree", "add", tree := home.folder / "code/hotfix")
    made = talk(home, cwd=tree)
    read_all(home)
    home.git(top, "worktree", "remove", tree)
    talk(home, "other").path.unlink()
    for again in (read_all, lose_the_index):
        again(home)
        assert sessions(home, WORD, inside="blog") == []
        assert sessions(home, WORD, inside="acme") == [made.session] * (setting == GROUP)


@pytest.mark.parametrize("setting", [GROUP, EXCLUSION])
def test_a_conversation_whose_folder_was_never_seen_is_shown_only_to_all_groups(home, setting):
    made = talk(home, cwd=home.folder / "code/hotfix")
    read_all(home)
    assert sessions(home, WORD, inside="blog") == [made.session]
    home.configure(setting)
    assert sessions(home, WORD, inside="blog") == sessions(home, WORD, inside="acme") == []
    assert sessions(home, WORD, all_groups=True) == [made.session]
    assert "1 can't be placed" in home.run("status", code=None).stdout


@pytest.mark.parametrize("was_seen", [True, False])
def test_a_deleted_repository_inside_another_does_not_join_it(home, was_seen):
    repository(home, "shop")
    own = Transcript(home, ago=7200).prompt("Polish the lantern").answer("It shines.")
    talk(home, cwd=(nested := repository(home, "shop/tmp/client")))
    if was_seen:
        read_all(home)
    shutil.rmtree(nested)
    home.start()
    lose_the_index(home)
    assert [each["session"] for each in home.call("recap", "shop")["conversations"]] == [own.session]


@pytest.mark.parametrize("setting", [GROUP, EXCLUSION])
def test_turns_after_a_cd_into_a_walled_or_excluded_folder_go_by_that_folder(home, setting):
    home.configure(setting)
    made = Transcript(home, cwd=home.workdir("")).prompt("Polish the lantern").answer("It shines.")
    made.cwd = home.workdir("acme/web")
    made.prompt(f"Plan the {WORD} merger").answer(f"{WORD} is planned.")
    made.append({"type": "ai-title", "aiTitle": f"The {WORD} merger", "sessionId": made.session})
    made.cwd = home.workdir("")
    made.prompt("Trim the wick").answer("Trimmed.")
    read_all(home)
    assert sessions(home, "lantern", inside="blog") == sessions(home, "wick", inside="blog") == [made.session]
    assert sessions(home, WORD, inside="blog") == []
    replies = [home.call("show", "blog", id=made.session), home.call("recap", "blog", project=str(made.cwd))]
    assert WORD not in str([*replies, home.hits("wick", kind="conversation", inside="blog")])
    assert sessions(home, WORD, inside="acme") == [made.session] * (setting == GROUP)


@pytest.mark.parametrize("was_seen_to_start", [True, False])
def test_a_codex_command_that_runs_in_another_folder_is_still_of_its_sessions_project(home, was_seen_to_start):
    home.configure(GROUP)
    for project in ("shop", "acme"):
        home.write("push.md", note(f"In {project}, push through review.", avoid_commands='["git push *"]'), project)
    home.settle()
    transcript = home.folder / "rollout.jsonl"
    event = {"session": "one", "env": {"BRIDGED_AGENT": "codex"}, "transcript_path": str(transcript)}
    if was_seen_to_start:
        home.hook(hook_event_name="SessionStart", source="startup", **event)
    else:
        transcript.write_text(json.dumps({"type": "session_meta", "payload": {"cwd": str(home.workdir("shop"))}}))
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git push"}}
    reason = home.hook(inside="acme", **call, **event)["hookSpecificOutput"]["permissionDecisionReason"]
    assert ("In shop" in reason, "In acme" in reason) == (True, False)


def test_a_chosen_name_for_the_project_is_not_saved_in_a_memory(home):
    home.env["CLAUDE_CODE_PROJECT_DIR_NAME"] = "chosen"
    home.run("remember", "Keep the lantern lit", cwd=home.workdir("shop"))
    home.run("export", exported := home.folder / "all.jsonl")
    assert ("lantern" in (text := Path(exported).read_text()), "project_name" in text) == (True, False)


@pytest.mark.parametrize("setting", [GROUP, EXCLUSION])
def test_a_call_that_reaches_into_a_walled_or_excluded_folder_goes_by_that_folder(home, setting):
    made = Transcript(home).prompt("Polish the lantern").edit(home.workdir("acme") / f"{WORD}.py")
    made.ran(f"cd ~/code/acme && cat {WORD}").failed("make -C ../acme", f"Error: no {WORD}")
    made.ran(f'cat "$HOME/code/acme/{WORD}"').ran("cat ../acme-web/wick")
    made.ran("echo https://example.com/a").answer("It shines.")
    read_all(home)
    home.configure(setting)
    read_all(home)
    assert sessions(home, "lantern", inside="blog") == sessions(home, "wick", inside="blog") == [made.session]
    assert sessions(home, WORD, inside="blog") == []
    assert sessions(home, WORD, inside="acme") == [made.session] * (setting == GROUP)


REACHES = {
    "command": lambda made, acme: made.ran(f"cat {acme}/plan.md"),
    "steps": lambda made, acme: made.ran("cd .. && cat acme/plan.md"),
    "worktree": lambda made, acme: made.ran(f"cat {acme}-hotfix/plan.md"),
    "read": lambda made, acme: made.tool("Read", file_path=f"{acme}/plan.md"),
    "search": lambda made, acme: made.tool("Grep", pattern="merger", path=str(acme)),
    "subagent": lambda made, acme: made.tool("Agent", prompt=f"Sum up the plans in {acme}."),
    "mention": lambda made, acme: made.attachment("file", filename=f"{acme}/plan.md"),
    "by hand": lambda made, acme: made.row(said_by_user(f"<bash-input>cat {acme}/{WORD}.md</bash-input>")),
}


@pytest.mark.parametrize("setting", [GROUP, EXCLUSION])
def test_what_the_agent_says_after_such_a_call_goes_by_that_folder_until_it_turns_to_other_work(home, setting):
    home.configure(setting)
    home.git(repository(home, "acme"), "worktree", "add", "../acme-hotfix")
    made = [Transcript(home).prompt(f"Compare by {way}").answer(f"A lantern, by {way}.") for way in REACHES]
    for each, reach in zip(made, REACHES.values(), strict=True):
        reach(each, home.workdir("acme")).ran("ls")
    made[0].subagent("Sum up ../acme/plan.md").answer(f"It is {WORD}.")
    read_all(home)
    for each, way in zip(made, REACHES, strict=True):
        each.answer(f"By {way}, they buy {WORD}.").prompt("When?").answer(f"By {way}, {WORD} signs in May.")
        each.prompt(f"Trim it by {way}").edit("trim.py").answer(f"By {way}, the wick is short.")
    read_all(home)
    found = [len(sessions(home, word, inside="shop", limit=20)) for word in ("lantern", "wick", WORD)]
    assert found == [len(made), len(made), 0]
    assert len(sessions(home, WORD, inside="acme", limit=20)) == len(made) * (setting == GROUP)


@pytest.mark.parametrize("setting", [GROUP, EXCLUSION])
def test_an_error_that_names_a_walled_or_excluded_folder_goes_by_that_folder(home, setting):
    home.configure(setting)
    repository(home, "acme")
    error = f"bash: ../acme/{WORD}.sh: Permission denied"
    for _ in range(2):
        Transcript(home).prompt("Build").failed("make all", error).answer(f"{WORD} may not be run.")
        Transcript(home).prompt("Check").ran("./check | tail", error).failed("lint", "bash: lint: command not found")
    read_all(home)
    assert sessions(home, WORD, inside="shop") == []
    assert [trap["command"] for trap in home.call("rules", "shop")["traps"]] == ["lint"]
    assert len(sessions(home, WORD, inside="acme")) == (2 if setting == GROUP else 0)


def test_what_the_agent_says_of_two_groups_goes_to_neither(home):
    home.configure(f'{GROUP}zenith = ["~/code/zenith"]\n')
    Transcript(home).prompt("Compare").ran("cat ../acme/plan").ran("cat ../zenith/plan").answer(f"Both want {WORD}.")
    read_all(home)
    assert [sessions(home, WORD, inside=each) for each in ("shop", "acme", "zenith")] == [[], [], []]


def test_another_repository_at_the_same_path_gets_nothing_of_the_earlier_one_and_a_new_clone_gets_all(home):
    def clone(origin):
        shutil.rmtree(shop)
        home.git(home.folder, "clone", origin, shop)

    def is_recalled():
        said = [Conversation(home).start().context, home.context("where did we leave off?")]
        said += [str(home.call("recap", "shop")), str(home.hits("merger", kind="conversation", project=str(shop)))]
        [answer] = {WORD in each for each in said}
        return answer

    shop, first, other = home.workdir("shop"), repository(home, "first"), repository(home, "other")
    clone(first)
    for ago in (7200, 3600):
        made = Transcript(home, ago=ago).prompt(f"Plan the {WORD} merger for {ago} staff")
        made.failed(f"{WORD} plan {ago}", f"bash: {WORD}: command not found", 127)
    read_all(home)
    assert is_recalled()
    home.stop()
    clone(other)
    read_all(home)
    assert (is_recalled(), len(sessions(home, WORD))) == (False, 2)
    home.call("restore", path=home.call("export", path=str(home.folder / "all.jsonl"))["path"])
    lose_the_index(home)
    assert not is_recalled()
    clone(first.rename(first.with_name("renamed")))
    assert is_recalled()
    shutil.rmtree(shop)
    repository(home, "other").rename(shop)
    assert not is_recalled()


def test_a_project_keeps_its_conversations_when_its_remote_changes_or_its_history_is_started_afresh(home):
    (home.workdir("shop") / "README").write_text("A shop")
    shop = repository(home, "shop")
    talk(home)
    read_all(home)
    home.git(shop, "remote", "add", "origin", "git@example.com:ann/shop.git")
    assert WORD in home.context("where did we leave off?")
    shutil.rmtree(shop / ".git")
    home.git(shop, "init")
    assert WORD in home.context("where did we leave off?")
