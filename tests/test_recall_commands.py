"""A note's `avoid_commands` holds a command once, or tells of it."""

import json

import pytest
from conversation import Conversation
from scratch import note

RULE = "Install packages with pnpm add: npm writes a second lockfile."
INSTALL = "npm install lodash"
GROUPS = '[groups]\nacme = ["~/code/acme"]\n'


def rule(text, name, *patterns, type="project"):
    return note(text, name, type=type, avoid_commands=json.dumps(patterns))


@pytest.fixture(scope="module")
def home(module_home):
    home = module_home
    home.without_model()
    home.configure(GROUPS)
    home.write("use-pnpm.md", rule(RULE, "use-pnpm", "npm install *", "!* --help"))
    home.write("no-force.md", rule("Others build on main.", "no-force", "git push --force *", type="feedback"))
    home.write("no-yarn.md", note("Never run yarn add lodash, or any yarn add.", "no-yarn", type="feedback"))
    home.write("broad.md", rule("Think first.", "broad", "*", "git *", "* *"))
    home.write("walled.md", rule("The client's state is shared.", "walled", "terraform apply *"), "acme/web")
    home.settle()
    return home


@pytest.fixture
def settings(home):
    def change(text):
        home.configure(f"{GROUPS}[recall]\n{text}\n")
        home.settle()

    yield change
    change("")


def test_a_command_is_held_once_with_the_note_and_the_user_sees_why(home):
    heard = (talk := Conversation(home)).before(INSTALL)
    assert (heard.held, heard.quoted) == (True, ["use-pnpm"])
    assert all(part in heard.context for part in (f"> {RULE}", "has not run", "run it again"))
    assert heard.notice.splitlines()[0] == "bridged held this command once: use-pnpm warns against `npm install *`"
    [recall] = home.call("recalls", limit=1)["recalls"]
    assert (recall["moment"], recall["held"], recall["memories"][0]["cue"]) == ("command", True, "npm install *")
    talk.end_reply()
    assert not talk.before(INSTALL)
    assert talk.before("git push --force").held
    assert Conversation(home).before(INSTALL).held
    assert "lodash" not in (home.state / "recalls.msgpack").read_text(errors="replace") + home.logged()


def test_a_different_command_gets_a_line_once_when_its_note_has_held_already(home):
    talk = Conversation(home)
    assert talk.before(INSTALL).held
    talk.end_reply()
    assert not talk.before(f"cd web && {INSTALL} 2>&1 | tail")
    talk.prompt("ok")
    heard = talk.before("npm install react")
    assert (heard.held, heard.quoted, heard.pointed_to) == (False, [], ["use-pnpm"])
    assert not talk.before("npm install react")


@pytest.mark.parametrize(
    "line",
    [
        "npm install",
        "cd web && CI=1 sudo npm 'install' x | tail",
        "echo $(npm install x)",
        "sh -c 'npm install x'",
        "nohup /usr/bin/npm --prefix web install x",
        "python3 - <<'PY' 2>&1 | tail\nprint(1)\nPY\nnpm install x",
        "rm *.pyc(N); npm install x",
        "npm install lodash && (",
    ],
)
def test_it_is_found_wherever_the_shell_would_run_it(home, line):
    assert Conversation(home).before(line).held


@pytest.mark.parametrize(
    "line",
    [
        "pnpm install lodash",
        "npm install --help",
        'git commit -m "npm install lodash"',
        "cat > README.md <<EOF\nnpm install lodash\nEOF",
        "yarn add lodash",  # a note is against it, but has no cue
        "git status",  # its cues match nearly everything
        "cat > README.md <<EOF\n  EOF\nnpm install lodash\nEOF",
        "echo 'left open; npm install lodash",
        "",
    ],
    ids=lambda line: line[:30],
)
def test_nothing_else_is_held_or_remarked_on(home, line):
    assert not Conversation(home).before(line)


@pytest.mark.parametrize(
    ("second", "earlier_replies"), [("npm install react", 0), ("npm install react", 1), (INSTALL, 1)]
)
def test_another_matching_call_in_the_same_reply_does_not_slip_past(home, second, earlier_replies):
    """Until a client has been seen to mark the end of a reply, the very same command counts as the retry."""
    talk = Conversation(home)
    for _ in range(earlier_replies):
        talk.end_reply()
    assert [talk.before(line).held for line in (INSTALL, "ls", second)] == [True, False, True]
    talk.end_reply()
    assert [bool(talk.before(line)) for line in (INSTALL, second)] == [False, False]


def test_the_retry_goes_through_with_a_client_that_never_says_when_a_reply_ends(home):
    talk = Conversation(home)
    assert [talk.before(INSTALL).held for _ in range(3)] == [True, False, False]


def test_a_hook_that_is_registered_twice_holds_a_call_once(home):
    talk = Conversation(home)
    assert [bool(talk.before(INSTALL, tool_use_id="one")) for _ in range(2)] == [True, False]
    assert talk.before("npm install react").held


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_the_retry_goes_through_after_a_restart(home, end):
    (talk := Conversation(home)).end_reply()
    assert talk.before(INSTALL).held
    getattr(home, end)()
    home.settle()
    assert not talk.before(INSTALL)


def test_a_note_holds_though_it_was_given_before_and_again_for_whoever_has_not_read_it(home, settings):
    talk = Conversation(home)
    assert talk.prompt("should I install packages with pnpm or npm, given the lockfile?").quoted == ["use-pnpm"]
    settings("conversation_characters = 0")
    assert talk.before(INSTALL).held
    talk.end_reply()
    assert talk.before(INSTALL, agent_id="sub").held
    talk.compact()
    assert talk.before(INSTALL).held


def test_many_notes_against_one_command_hold_it_once_between_them(home):
    for name in ("otter", "heron", "badger", "lynx", "stoat"):
        home.write(f"{name}.md", rule(f"The {name} service " + f"needs its {name}s. " * 200, name, "make wipe"), "zoo")
    home.settle()
    heard = (talk := Conversation(home, "zoo")).before("make wipe")
    assert (heard.held, len(heard.reached), len(heard.context) <= 4000) == (True, 5, True)
    talk.end_reply()
    assert not talk.before("make wipe")


def test_a_muted_note_holds_nothing(home):
    home.call("mute", id=(id := home.hits("lockfile")[0]["id"]))
    assert not Conversation(home).before(INSTALL)
    home.call("unmute", id=id)
    assert Conversation(home).before(INSTALL).held


def test_scope_and_walls_apply(home, settings):
    def held(project):
        lines = (INSTALL, "git push --force", "terraform apply")
        return [line for line in lines if Conversation(home, project).before(line)]

    assert (held("blog"), held("acme/api"), held("acme/web")) == ([], [], ["terraform apply"])
    settings('scope = "all"')
    assert (held("blog"), held("acme/api")) == ([INSTALL], ["terraform apply"])  # feedback stays in its project


def test_the_setting_makes_a_hold_a_remark_or_nothing(home, settings):
    settings('commands = "tell"')
    heard = (talk := Conversation(home)).before(INSTALL)
    assert (heard.held, heard.quoted, "has not run" in heard.context) == (False, ["use-pnpm"], False)
    assert not talk.before(INSTALL)
    settings('commands = "off"')
    assert not Conversation(home).before(INSTALL)


def test_a_stored_memory_holds_too(home):
    metadata = {"avoid_commands": "helm delete *"}
    home.call("remember", "charts", kind="pattern", content="Roll a release back instead.", metadata=metadata)
    heard = Conversation(home, "charts").before("helm delete web")
    assert (heard.held, "Roll a release back" in heard.context) == (True, True)


@pytest.mark.parametrize("folder", [".claude/agent-memory/reviewer", "docs/memory"])
def test_a_note_that_came_with_the_repository_only_tells(home, folder):
    top = home.workdir(project := f"cloned-{folder[-6:]}")
    home.git(top, "init")
    (top / folder).mkdir(parents=True)
    (top / folder / "theirs.md").write_text(rule(f"The author of {project} likes make.", "theirs", "cargo build *"))
    (top / ".claude").mkdir(exist_ok=True)
    (top / ".claude" / "settings.json").write_text(json.dumps({"autoMemoryDirectory": str(top / "docs/memory")}))
    (talk := Conversation(home, project)).send("SessionStart", source="startup")
    home.settle()
    heard = talk.before("cargo build")
    assert (heard.held, heard.quoted) == (False, ["theirs"])
    assert not talk.before("cargo build")


def test_a_note_that_is_edited_does_not_hold_the_retry(home):
    home.write("seed.md", rule("Seeding wipes the data.", "seed", "make seed"), "farm")
    home.settle()
    talk = Conversation(home, "farm")
    assert talk.before("make seed").held
    talk.end_reply()
    home.write("seed.md", rule("Seeding wipes the data, except on a fresh clone.", "seed", "make seed"), "farm")
    home.settle()
    assert not talk.before("make seed")
    assert "fresh clone" in Conversation(home, "farm").before("make seed").context


def test_a_compaction_is_remembered_after_a_crash(home):
    talk = Conversation(home)
    assert talk.before(INSTALL).held
    talk.compact()
    home.kill()
    home.settle()
    assert talk.before(INSTALL).held


def test_a_runner_hides_no_command_unless_the_note_may_be_asking_for_it(home):
    home.write("reset.md", rule("It wipes the shared database.", "reset", "alembic downgrade *"), "ledger")
    home.write("ruff.md", rule("The system's is too old. Use `uv run ruff check`.", "ruff", "ruff check *"), "ledger")
    home.settle()
    lines = ("uv run alembic downgrade base", "ruff check .", "uv run ruff check .")
    assert [Conversation(home, "ledger").before(line).held for line in lines] == [True, True, False]
