"""What an agent does after a pointer or a hold is counted once, and counts for little."""

import json
import uuid

import pytest
from conversation import Conversation
from scratch import note

from bridged.cues.cues import Cues
from bridged.feedback.usage import MAX_OUTCOMES_OF_A_NOTE, Usage

INSTALL = "npm install lodash"


def rule(*patterns):
    return note("Install with pnpm add: npm writes a second lockfile.", "use-pnpm", avoid_commands=json.dumps(patterns))


@pytest.fixture(scope="module")
def shared(module_home):
    module_home.settle()
    return module_home


class Project:
    """One of its own for each test, so that they can share a daemon."""

    def __init__(self, home):
        self.home, self.name = home, f"p{uuid.uuid4().hex[:8]}"

    def write(self, name, text):
        path = self.home.write(name, f"{text}\nIn {self.name}.\n", self.name)
        self.home.settle()
        return path, next(
            each["id"] for each in self.call("list", project=".")["memories"] if each["path"] == str(path)
        )

    def call(self, op, **args):
        return self.home.call(op, self.name, **args)

    def talk(self):
        (talk := Conversation(self.home, self.name)).end_reply()
        return talk

    def holds(self):
        stats = self.call("stats", project=".")
        return stats["held"], stats["changed"], stats["overridden"]

    def last(self):
        return self.call("recalls", limit=1)["recalls"][0]

    def usage(self, id):
        return {name: times for name, times in self.call("show", id=id)["usage"].items() if times}


@pytest.fixture
def project(shared):
    return Project(shared)


def held(talk):
    assert talk.before(INSTALL).held
    talk.end_reply()
    return talk


def test_a_held_command_counts_as_changed_until_it_is_run_anyway(project):
    _, id = project.write("use-pnpm.md", rule("npm install *"))
    talk = held(project.talk())
    assert (project.holds(), project.last()["outcome"]) == ((1, 0, 0), None)
    talk.before("pnpm add lodash"), talk.before("ls")
    assert (project.holds(), project.usage(id)) == ((1, 1, 0), {"quoted": 1, "changed": 1})
    assert "changed" in project.home.run("recalls", "-n", 1).stdout
    talk.prompt("no, go ahead")
    talk.before("cd web && npm install left-pad"), talk.before(INSTALL), talk.before("ls")
    assert (project.holds(), project.usage(id)) == ((1, 0, 1), {"quoted": 1, "pointed": 1, "overridden": 1})
    _line, hold = project.home.call("recalls", limit=2)["recalls"]
    assert hold["outcome"] == hold["memories"][0]["outcome"] == "overridden"
    assert "run anyway" in project.home.run("recalls", "-n", 2).stdout
    assert "run anyway 1" in project.home.run("show", id).stdout


@pytest.mark.parametrize("is_first_reply", [True, False])
def test_a_command_that_was_written_before_the_hold_is_no_answer_to_it(project, is_first_reply):
    _, id = project.write("use-pnpm.md", rule("npm install *"))
    talk = Conversation(project.home, project.name) if is_first_reply else project.talk()
    assert talk.before(INSTALL, tool_use_id="one").held
    talk.before(INSTALL, tool_use_id="one")  # a second hook sees the same call
    talk.before("git status")
    talk.end_reply()
    assert (project.holds(), project.usage(id)) == ((1, 0, 0), {"quoted": 1})


def test_nor_is_one_of_another_agent_or_of_a_much_later_turn(project):
    project.write("use-pnpm.md", rule("npm install *"))
    talk = held(project.talk())
    project.talk().before("ls"), talk.before("ls", agent_id="helper")
    talk.prompt("thanks"), talk.prompt("and now the other thing")
    talk.before(INSTALL)
    assert project.holds() == (1, 0, 0)


def test_one_conversation_has_one_say_and_an_overridden_cue_still_holds(project):
    _, id = project.write("use-pnpm.md", rule("npm install *"))
    talk = project.talk()
    for _ in range(3):
        held(talk).before(INSTALL)
        talk.compact()
    assert (project.holds(), project.usage(id)["overridden"]) == ((3, 0, 3), 1)
    for _ in range(4):
        held(project.talk()).before(INSTALL)
    assert project.call("consolidate")["changes"] == []
    assert project.talk().before(INSTALL).held
    assert -1 < project.last()["memories"][0]["why"]["outcomes"] < 0


def test_overrides_lower_a_rank_but_not_the_hooks_confidence(project):
    _, id = project.write("use-pnpm.md", rule("npm install *"))
    question = "should I install with pnpm or npm, given the lockfile"
    [before] = project.call("recall", prompt=question)["memories"]
    held(project.talk()).before(INSTALL)
    [after] = project.call("recall", prompt=question)["memories"]
    assert (after["confidence"], after["why"]["outcomes"] < 0) == (before["confidence"], True)
    project.call("feedback", id=id, helpful=True)
    explain = project.call("search", query=question, project=".", explain=True)["hits"][0]["explain"]
    assert 0 < -explain["outcomes"]["adds"] < explain["learned"]["adds"] / 3


def test_a_pointer_is_followed_by_reading_its_note(project):
    path, id = project.write(
        "invoice-export.md", note("Totals are rounded last.", "invoice-export", "Totals in the invoice export")
    )

    def confidence():
        trial = project.call("recall", prompt="the invoice total is off by a cent")
        return next(each["confidence"] for each in trial["memories"] + trial["pointers"] if each["id"] == id)

    def memory(talk, tool, **arguments):
        talk.tool("PostToolUse", f"mcp__bridged__{tool}", arguments, tool_response=json.dumps({"id": id}))

    before = confidence()
    ways = [
        lambda talk: talk.file(path),
        lambda talk: talk.file(path, offset=2, limit=3),
        lambda talk: talk.ran(f"cat {path} | head"),
        lambda talk: memory(talk, "memory_read", id=id),
    ]
    for number, read in enumerate(ways, 1):
        talk = project.talk()
        assert talk.file("src/invoice_export.py").pointed_to == [path.stem]
        project.talk().file(path)  # another conversation's
        talk.file(path.with_name("other.md")), talk.file(path, "Write", content="x")
        memory(talk, "agentdb_pattern_store")
        assert project.last()["pointers"][0]["outcome"] is None
        read(talk), read(talk)
        assert project.last()["pointers"][0]["outcome"] == "followed"
        assert project.usage(id) == {"pointed": number, "followed": number}
    assert project.call("stats", project=".")["followed"] == len(ways)
    assert "read it" in project.home.run("recalls", "-n", 1).stdout
    assert confidence() > before


def test_overrides_are_counted_by_cue_until_the_cue_changes(tmp_path):
    usage, cues, now = Usage(str(tmp_path / "usage.db")), Cues(avoid_commands=("npm *", "yarn *")), 2e9
    for session in range(MAX_OUTCOMES_OF_A_NOTE + 5):
        usage.witness(now, str(session), "n1", "overridden", "npm *", cues)
    assert usage.of("n1", cues).overrides == {"npm *": MAX_OUTCOMES_OF_A_NOTE}
    assert usage.of("n1", Cues(avoid_commands=("npm *",))).overrides == {"npm *": MAX_OUTCOMES_OF_A_NOTE}
    assert usage.of("n1", Cues(avoid_commands=("npm install *",))).overrides == {}
    assert usage.of("n1", Cues(avoid_commands=("npm *", "!npm test"))).overrides == {}
    usage.close()
