"""What is in a transcript goes no further than the user allows."""

import shutil

import pytest
from mcp_session import mcp
from scratch import wait_until
from transcripts import Transcript, read_all, sessions

from bridged import BridgedError, NotFound

# It has no ending that a stemmer would cut, so the index would hold it as it is.
WORD = "quokkaberq"


@pytest.fixture
def home(home):
    home.without_model()
    return home


def holding(home, *texts):
    """The files of the state folder that have any of these, in any letter case."""
    found = []
    for path in home.state.rglob("*"):
        try:
            data = path.read_bytes().lower() if path.is_file() else b""
        except FileNotFoundError:
            continue
        found += [(path.name, text) for text in texts if text.lower().encode() in data]
    return found


def private(home, project="shop", **options):
    made = Transcript(home, project, branch=WORD, **options).prompt(f"The merger is called {WORD}")
    for _ in range(12):
        made.ran(f"grep {WORD}").edit(f"{WORD}.py").answer(f"Noted, {WORD}. " * 60).prompt("Go on")
    return made


def test_secrets_are_in_no_byte_of_the_state_folder_and_in_no_reply(home):
    bodies = []

    def body():
        bodies.append(f"q7Lm2xVt{len(bodies)}KpR4wZbaB3dE5gH7jN8cF6sY1uT0i")
        return bodies[-1]

    def token():
        return "ghp" + f"_{body()}"

    key = f"-----BEGIN RSA PRIVATE{' '}KEY-----\n{body()}\n{body()}\n-----END RSA PRIVATE{' '}KEY-----"
    made = Transcript(home, branch=f"fix-{token()}").prompt(f"Deploy the lantern with {token()}")
    made.answer(f"I will use postgres://app:{body()}@db/shop and\n{key}").aside(f"or {token()}")
    made.ran(f"curl -H 'Authorization: Bearer {body()}' example.com", token()).rejected("deploy", f"use {token()}")
    made.failed(f"export API_KEY={body()}", f"Error: bad token \x1b[31m{token()}\x1b[0m").edit(f"{token()}.txt")
    made.failed("ssh-add", key).ran("make | tail", f"Error: {token()} has expired")
    made.prompt(f'<pasted_content id="1">{"x " * 990}{token()}</pasted_content>').ran("echo " + "x " * 485 + token())
    made.prompt(f"<bash-input>mysql -p{body()}</bash-input>").subagent(f"Try {token()}").answer(token())
    made.append(f"{{broken {token()}\n".encode(), {"type": token()}, {"type": "user", "message": token()})
    made.answer(f"The lantern is deployed with {token()}")
    read_all(home)
    replies = [home.hits("lantern", kind="conversation"), home.call("show", id=made.session), home.status()]
    replies += [home.call("recap", "shop"), home.context("where did we leave off?")]
    assert all(replies)
    assert "Deploy the lantern with [REDACTED:github_token]" in replies[1]["content"]
    starts = [each[:12] for each in bodies]
    assert ([start for start in starts if start in str(replies)], holding(home, *starts)) == ([], [])
    home.stop()
    assert holding(home, *starts) == []
    assert "lantern" not in home.logged()


@pytest.mark.parametrize("how", ["running", "stopped", "killed", "folder", "emptied"])
def test_a_deleted_transcript_leaves_no_byte(home, how):
    made, kept = private(home), Transcript(home, "other").prompt("Keep the lantern")
    read_all(home)
    made.prompt(f"More on {WORD}")
    read_all(home)
    id = home.hits(WORD, kind="conversation")[0]["id"]
    assert WORD in home.context("where did we leave off?")
    assert holding(home, WORD)
    {"stopped": home.stop, "killed": home.kill}.get(how, lambda: None)()
    if how == "emptied":
        made.path.write_bytes(b"")
        read_all(home)
    else:
        shutil.rmtree(made.path.parent) if how == "folder" else made.path.unlink()
    home.start()
    assert (sessions(home, WORD), home.call("recap", "shop")["conversations"]) == ([], [])
    with pytest.raises(NotFound):
        home.call("show", id=id)
    wait_until(lambda: not holding(home, WORD))
    assert sessions(home, "lantern") == [kept.session]


def test_a_deletion_is_noticed_unasked_and_takes_the_vectors_too(other_home):
    home = other_home
    made = private(home, ago=86400 * 29)
    child = made.subagent("Look into it").answer(f"It is {WORD}")
    assert read_all(home)["conversations"]["embedded"] > 0
    made.path.unlink()
    shutil.rmtree(child.path.parent.parent)
    wait_until(lambda: not holding(home, WORD))
    assert (home.status()["conversations"]["embedded"], sessions(home, "the merger's name", "hybrid")) == (0, [])


@pytest.mark.parametrize("is_running", [True, False])
def test_one_setting_turns_it_off_and_erases_the_index(home, is_running):
    made = private(home)
    home.write("kept.md", "The lantern stays.")
    read_all(home)
    before = home.fingerprint()
    if not is_running:
        home.kill()
    home.configure("[conversations]\nenabled = false\n")
    home.start()
    found = home.call("search", query=WORD, kind="conversation")
    assert (found["hits"], "turned off" in found["notices"][0]) == ([], True)
    wait_until(lambda: not holding(home, WORD, made.session))
    assert (home.status()["conversations"]["state"], home.words("lantern")) == ("off", ["kept.md"])
    assert (home.context("where did we leave off?"), home.call("recap", "shop")["conversations"]) == ("", [])
    with pytest.raises(BridgedError, match="turned off"):
        read_all(home)
    assert home.fingerprint() == before
    home.configure("[conversations]\nenabled = true\n")
    wait_until(lambda: sessions(home, WORD) == [made.session])


@pytest.mark.parametrize("glob", ["~/code/secret", "~/code/sec*", "*-code-secret", "{memory}", "{memory}/*"])
def test_an_excluded_projects_conversations_are_erased_with_its_subagents_and_worktrees(home, glob):
    home.git(top := home.workdir("secret"), "init")
    home.git(top, "commit", "--allow-empty", "-m", "first")
    home.git(top, "worktree", "add", tree := home.folder / "tree")
    for cwd in (top, tree, home.workdir("secret/web")):
        made = private(home, cwd=cwd)
        made.subagent(WORD), made.subagent(WORD, "beside")
    kept = Transcript(home).prompt("Keep the lantern")
    read_all(home)
    assert len(sessions(home, WORD)) == 3
    home.configure(f'[sources]\nexclude = ["{glob.format(memory=home.memory("secret"))}"]\n')
    private(home, cwd=tree)
    read_all(home)
    assert (sessions(home, WORD), sessions(home, "lantern"), holding(home, WORD)) == ([], [kept.session], [])


def test_excluding_a_transcript_excludes_its_subagents_and_excluding_notes_does_not(home):
    made, kept = private(home), Transcript(home).prompt("Keep the lantern")
    made.subagent(WORD), made.subagent(WORD, "beside")
    home.configure(f'[sources]\nexclude = ["{made.path.name}", "*.private.md", "drafts/*"]\n')
    read_all(home)
    assert (sessions(home, "lantern"), holding(home, WORD)) == ([kept.session], [])


def test_a_groups_conversations_stay_behind_its_wall(home):
    made, own = private(home, "acme/web"), Transcript(home).prompt(f"Is {WORD} a fruit?")
    made.subagent(WORD)
    Transcript(home, "acme/web").append({"type": "novel"})
    read_all(home)
    id = home.hits("merger", kind="conversation")[0]["id"]
    home.configure('[groups]\nacme = ["~/code/acme"]\n[recall]\nscope = "all"\n')
    assert sessions(home, WORD, inside="shop") == [own.session]  # at once, with no pass
    assert sessions(home, WORD, inside="acme/api") == [made.session]
    assert len(sessions(home, WORD, all_groups=True)) == 2
    for each in (id, made.session):
        with pytest.raises(NotFound):
            home.call("show", "shop", id=each)
    read_all(home)
    replies = [home.call("search", "shop", query="merger"), home.call("list", "shop", kind="conversation")]
    replies += [home.call("recap", "shop", project=str(made.cwd)), home.call("status", "shop")]
    assert [word for word in ("merger", "acme-web", made.session) if word in str(replies)] == []


def test_the_agent_finds_only_this_projects_conversations_unless_the_scope_is_all(home):
    theirs, own = private(home, "infra"), Transcript(home).prompt(f"Is {WORD} a fruit?")
    read_all(home)
    id = home.hits("merger", kind="conversation", inside="shop")[0]["id"]
    with mcp(home) as session:

        def found(**args):
            reply = session.call("memory_search_unified", query=WORD, kind="conversation", **args)
            return {hit["session"] for hit in reply["results"]}

        assert (found(), found(project="."), found(project=str(theirs.cwd))) == ({own.session}, {own.session}, set())
        assert "conversations" not in session.call("memory_search_unified", query="merger")
        for each in (id, theirs.session):
            assert WORD not in str(session.call("memory_read", failing=True, id=each))
        home.configure('[recall]\nscope = "all"\n')
        assert found() == {own.session, theirs.session}
        assert "merger" in session.call("memory_read", id=id)["content"]


def test_an_export_holds_no_conversation(home):
    made = private(home)
    read_all(home)
    home.call("remember", "shop", kind="pattern", content="Keep the lantern")
    assert WORD in home.context("where did we leave off?")
    home.run("export", "--all-groups", exported := home.folder / "all.jsonl")
    assert [word for word in ("lantern", WORD, made.session) if word in exported.read_text()] == ["lantern"]
