"""Which words of a prompt decide, when the last turn is read with them, and what is only pointed to."""

import json
import os

import pytest
from conversation import Conversation, said_by_agent, said_by_user, tool_use
from mcp_session import mcp
from scratch import note

FLAKY = "the upload test keeps failing at random in CI, can you add a retry?"
MONEY = "add a 7.5% tax to each invoice line and round the price"
PROPOSAL = (
    said_by_user("test_upload_resumes went red again on CI"),
    said_by_agent("The upload test fails at random in CI. I can add a retry to test_upload_resumes. Shall I?"),
)
BARE = ["ship it", "that broke, fix it", "continue", "ok, do it", "yes please", "sigue", "mach weiter", "continuez"]
BARE += ["vai avanti", "продолжай", "続けてください", "继续", "계속해", "devam et", "tiếp tục", "استمر", "👍"]


@pytest.fixture(scope="module")
def home(module_home):
    module_home.copy_samples()
    decoys = {
        "shipping": "We ship parcels on Mondays. Continue to fix the label printer when it broke.",
        "idiomas": "Sigue la guía. Mach weiter mit der Liste. Продолжай работу. 続けてください。继续工作。",
    }
    for name, text in decoys.items():
        module_home.write(f"{name}.md", note(text, name))
    release = note("Tag the commit, then run the canary for an hour.", "release", when='["ship it", "land it, please"]')
    module_home.write("release.md", release, "cued")
    module_home.settle()
    return module_home


@pytest.fixture
def settings(home):
    def change(text):
        home.configure(f"[recall]\n{text}\n")
        home.settle()

    yield change
    change("")


@pytest.mark.parametrize("prompt", ["ok, do it", "yes", "sí, hazlo", "お願いします", "that broke, fix it"])
def test_a_follow_up_is_read_with_the_last_turn(home, prompt):
    assert Conversation(home, "shop", *PROPOSAL).prompt(prompt).quoted[:1] == ["flaky-upload-test"]


def test_only_the_last_turn_of_the_conversation_itself_counts(home):
    other = said_by_user("what is the capital of Australia?"), said_by_agent("Canberra. Shall I name its suburbs?")
    later = said_by_user("and its population?"), said_by_agent("About half a million. Shall I go on?")
    aside = said_by_agent(PROPOSAL[1]["message"]["content"][0]["text"], isSidechain=True)
    heard = Conversation(home, "shop", *PROPOSAL, *other, *later, aside).prompt("ok, do it")
    assert heard == Conversation(home, "shop", *other, *later).prompt("ok, do it")
    assert heard.quoted == []


def test_a_prompt_that_stands_alone_is_not_read_with_the_last_turn(home):
    assert Conversation(home, "shop", *PROPOSAL).prompt(MONEY) == Conversation(home).prompt(MONEY)
    assert not Conversation(home, "shop", *PROPOSAL).prompt("write a haiku about autumn leaves in Kyoto")


@pytest.mark.parametrize("prompt", BARE)
def test_a_follow_up_to_nothing_gets_nothing(home, prompt):
    assert not Conversation(home).prompt(prompt)


@pytest.mark.parametrize("prompt", ["ship it", "OK, ship it!", "land it, please"])
def test_unless_a_cue_names_it(home, prompt):
    assert Conversation(home, "cued").prompt(prompt).quoted == ["release"]
    assert not Conversation(home, "cued").prompt("please")


def test_a_transcript_that_cannot_be_read_costs_a_prompt_nothing(home):
    os.mkfifo(pipe := home.folder / "pipe.jsonl")
    (junk := home.folder / "junk.jsonl").write_bytes(
        bytes(range(256)) * 99 + b'\n[]\n{"type": "assistant", "message": 7}\n' + b"[" * 99_999 + b'".md"\n'
    )
    for path in (None, "", "a\0b", *map(str, (home.folder / "missing.jsonl", home.folder, pipe, junk))):
        assert not Conversation(home).prompt("ok, do it", transcript_path=path)
        assert Conversation(home).prompt(FLAKY, transcript_path=path).quoted == ["flaky-upload-test"]


def test_of_a_huge_transcript_only_the_tail_is_read(home):
    talk = Conversation(home)
    with talk.transcript.open("wb") as file:
        file.truncate(1 << 38)  # sparse, and more than any memory
    talk.append(b"\n", *PROPOSAL)
    assert talk.prompt("ok, do it").quoted[:1] == ["flaky-upload-test"]
    talk.transcript.unlink()


def test_a_half_written_row_is_skipped_and_read_once_it_is_whole(home):
    start = b'{"type": "attachment", "attachment": {"type": "file", "filename": "%s"' % bytes(
        home.memory() / "money-in-cents.md"
    )
    talk = Conversation(home, "shop", *PROPOSAL, start)
    assert talk.prompt("ok, do it").quoted[:1] == ["flaky-upload-test"]
    talk.append(b"}}\n")
    assert "money-in-cents" not in talk.prompt(MONEY).reached


BLOCKS = [
    "<ide_opened_file>The user opened the file /code/shop/pnpm-lock.yaml in the IDE.</ide_opened_file>",
    "<ide_selection>The user selected the lines 1 to 2:\n# Use pnpm, not npm, in this repository</ide_selection>",
    "<system-reminder>\nInstall packages with pnpm add, never with npm or yarn.\n</system-reminder>",
    '<pasted_content id="1">\nnpm writes a second lockfile; use pnpm, not npm\n</pasted_content id="1">',
]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block[1:12])
@pytest.mark.parametrize("layout", ["{block}\n{typed}", "{typed}\n{block}", "{block}{typed}{block}"])
def test_the_typed_words_decide_wherever_they_stand(home, block, layout):
    assert Conversation(home).prompt(layout.format(block=block, typed=FLAKY)) == Conversation(home).prompt(FLAKY)


@pytest.mark.parametrize("block", BLOCKS[:3], ids=lambda block: block[1:12])
def test_what_an_editor_or_the_client_added_finds_nothing_by_itself(home, block):
    for typed in ("", "continue", "write a haiku about autumn"):
        assert not Conversation(home).prompt(f"{block}\n{typed}")


@pytest.mark.parametrize("typed", ["what is this?", ""])
def test_a_paste_is_read_when_the_typed_words_lean_on_it(home, typed):
    paste = "<pasted_content>FileNotFoundError: chunk-0003.part in test_upload_resumes</pasted_content>"
    assert Conversation(home).prompt(f"{paste}\n{typed}").quoted == ["flaky-upload-test"]


def test_a_tag_that_the_user_writes_about_hides_nothing(home):
    assert Conversation(home).prompt(f"ignore <ide_selection> for now: {FLAKY}").quoted == ["flaky-upload-test"]


@pytest.mark.parametrize("slip", ["migraton", "migratoin", "migrattion", "migrarion"])
def test_one_slip_in_a_word_that_matters_still_finds_the_note(home, slip):
    meant = Conversation(home).prompt("how did the search migration go?")
    assert meant.quoted == ["search-migration-review"]
    assert Conversation(home).prompt(f"how did the search {slip} go?") == meant


def unsure_of(home, prompt, project="shop"):
    """A setting that is just too strict for the prompt's note."""
    [best, *_] = home.call("recall", project, prompt=prompt)["memories"]
    return best, f"min_confidence = {best['confidence'] + (1 - best['confidence']) / 4}"


def test_an_unsure_note_gets_one_line_once_and_can_still_be_quoted(home, settings):
    best, stricter = unsure_of(home, MONEY)
    settings(stricter)
    heard = (talk := Conversation(home)).prompt(MONEY)
    [line] = heard.context.splitlines()
    assert (best["description"] in line, line.endswith(f" {best['path']}"), heard.notice) == (True, True, "")
    [recall] = home.call("recalls", limit=1)["recalls"]
    assert (recall["memories"], [each["id"] for each in recall["pointers"]]) == ([], [best["id"]])
    assert not talk.prompt(MONEY)
    settings(f"{stricter}\npointers = false")
    assert not Conversation(home).prompt(MONEY)
    settings("")
    assert talk.prompt(MONEY).quoted == ["money-in-cents"]


def test_a_pointer_to_what_read_cannot_simply_open_names_our_tool(home, settings):
    locked = "terraform is stuck since I cancelled the pipeline"
    home.call("scope", id=(id := home.hits(locked)[0]["id"]), scope="all")
    best, stricter = unsure_of(home, locked)
    fact = "Zeppelins are moored at dusk, when the wind drops."
    stored = home.call("remember", "hangar", kind="pattern", content=fact)["id"]
    home.settle()
    settings(stricter)
    [line] = Conversation(home).prompt(locked).context.splitlines()
    assert all(part in line for part in (best["description"], best["path"], f"memory_read id {id}"))
    home.call("scope", id=id, scope="project")
    settings("min_confidence = 0.01")
    settings(unsure_of(home, "when do zeppelins moor?", "hangar")[1])
    [line] = Conversation(home, "hangar").prompt("when do zeppelins moor?").context.splitlines()
    assert fact in line
    assert f"memory_read id {stored}" in line


def test_most_of_what_is_handed_over_is_the_note(home):
    context = Conversation(home).prompt(FLAKY).context.replace(str(home.memory()), "")
    quoted = sum(len(line) for line in context.splitlines(True) if line.startswith((">", "About:")))
    assert quoted > 0.7 * len(context)


WAYS_TO_SEE = {
    "Read": lambda talk, path: talk.file(path),
    "Edit": lambda talk, path: talk.file(path, "Edit"),
    "Write": lambda talk, path: talk.file(path, "Write", content=path.read_text()),
    "cat": lambda talk, path: talk.ran(f"cat {path} | head -99", path.read_text()),
    "memory_read": lambda talk, path: talk.tool(
        "PostToolUse", "mcp__bridged__memory_read", {"id": talk.home.hits(FLAKY)[0]["id"]}
    ),
    "Read, in the transcript": lambda talk, path: talk.append(tool_use("Read", file_path=str(path))),
    "Write, in the transcript": lambda talk, path: talk.append(tool_use("Write", file_path=str(path), content="")),
    "the client's own recall": lambda talk, path: talk.append(
        {"type": "attachment", "attachment": {"type": "relevant_memories", "memories": [{"path": str(path)}]}}
    ),
}


@pytest.mark.parametrize("see", WAYS_TO_SEE.values(), ids=WAYS_TO_SEE)
def test_what_the_agent_has_seen_is_not_given_until_it_is_compacted_away(home, see):
    see(talk := Conversation(home), home.memory() / "flaky-upload-test.md")
    assert "flaky-upload-test" not in talk.prompt(FLAKY).reached
    assert talk.prompt(FLAKY, agent_id="sub").quoted == ["flaky-upload-test"]
    talk.compact()
    assert talk.prompt(FLAKY).quoted == ["flaky-upload-test"]


def test_a_note_that_was_read_in_part_or_has_changed_since_is_given(home):
    path = home.write("ferry.md", note("The ferry to the island leaves the harbour at noon.", "ferry"), "port")
    home.settle()
    question, talk = "when does the ferry leave the harbour for the island?", Conversation(home, "port")
    talk.file(path, limit=2)
    talk.append(tool_use("Read", file_path=str(path), limit=2))
    assert talk.prompt(question).quoted == ["ferry"]
    (talk := Conversation(home, "port")).file(path)
    assert not talk.prompt(question)
    path.write_text(path.read_text().replace("noon", "dawn"))
    home.settle()
    assert "at dawn" in talk.prompt(question).context


def test_what_the_agent_has_just_stored_is_not_given_back(home):
    fact, question = "The quokka queue drains at noon, after the ledger closes.", "when does the quokka queue drain?"
    with mcp(home, "queues") as session:
        reply = session.call("agentdb_pattern_store", content=fact)
    home.settle()
    talk = Conversation(home, "queues")
    talk.tool("PostToolUse", "mcp__bridged__agentdb_pattern_store", {"content": fact}, tool_response=json.dumps(reply))
    assert not talk.prompt(question)
    assert fact in Conversation(home, "queues").prompt(question).context
