"""A note's age is that of what it says, and what was said about a note follows its words."""

import os
import shutil
import time
from datetime import datetime

import pytest
from scratch import note, wait_until

STAMP = "2025-03-01T10:00:00Z"
THEN = datetime.fromisoformat(STAMP).timestamp()
PORT = "The staging Postgres for the orders service listens on port {}; connect through the bastion."


@pytest.fixture(scope="module")
def shared(module_home):
    module_home.without_model()
    module_home.start()
    return module_home


@pytest.fixture
def write(shared, request):
    """Writes an old note in a project of the test's own."""

    def write(name, text):
        path = shared.write(f".{name}", text, request.node.name[-40:])
        os.utime(path, (THEN, THEN))
        return path.rename(path.with_name(name))

    return write


def show(home, path):
    home.settle()
    return home.call("show", id=str(path))


def is_new(home, path):
    return abs(time.time() - datetime.fromisoformat(show(home, path)["modified"]).timestamp()) < 600


def append(path, line):
    with open(path, "a") as file:
        file.write(line + "\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Amber.\n", "Amber.\n"),
        ("Birch.\n", "---\nwhen: [asking for the port]\n---\n\nBirch.\n"),
        ("Cobalt.\n", "---\nmetadata:\n  when:\n    - asking for the port\n---\nCobalt.\n"),
        ("Dune and\ncaf\u00e9.\n", "Dune and cafe\u0301.\r\n\r\n"),
        ("- Elm is *tall*\n- Elder\n", "* Elm is _tall_\n* Elder\n"),
        (
            f"---\nname: a\ndescription: Fjord\ntags: [x, y]  # mine\ntype: project\nmodified: {STAMP}\n---\nFjord.\n",
            '---\nname: b\ndescription: "Fjord"\nmetadata:\n  node_type: memory\n  tags:\n    - x\n    - "y"\n'
            "  type: project\n  paths: [src/*]\n  originSessionId: 1\n  modified: 2026-02-02\n---\n\nFjord.\n",
        ),
    ],
    ids=["touch", "cue", "nested cue", "layout", "marks", "Claude Code's edit"],
)
def test_saying_the_same_is_no_news(shared, write, before, after):
    path = write("a.md", before)
    assert show(shared, path)["modified"] == STAMP
    path.write_text("")  # as an editor does
    shared.settle()
    path.write_text(after)
    assert show(shared, path)["modified"] == STAMP
    assert show(shared, path.rename(path.with_name("b.md")))["modified"] == STAMP


@pytest.mark.parametrize("name", ["a.md", "renamed.md"])
def test_an_added_line_is_news_whatever_the_stamp_says(shared, write, name):
    stamp = f"2025-04-{len(name):02}T10:00:00Z"
    path = write("a.md", note(f"Garnet in {name}.", "a", modified=stamp))
    assert show(shared, path)["modified"] == stamp
    append(path := path.rename(path.with_name(name)), "And heron.")
    assert is_new(shared, path)


def test_words_keep_their_age_when_edits_are_reverted_and_when_they_are_copied(shared, write):
    path = write("a.md", "Hazel.\n")
    assert show(shared, path)["modified"] == STAMP
    for line in ("And ivy.", "And juniper."):
        append(path, line)
        assert is_new(shared, path)
    path.write_text("Hazel.\n")
    assert show(shared, path)["modified"] == STAMP
    assert show(shared, shared.write("a.md", "Hazel.\n", "elsewhere"))["modified"] == STAMP


def test_words_that_another_note_has_or_had_are_news(shared, write):
    one, other = write("a.md", "Kelp.\n"), write("b.md", "Larch.\n")
    shared.settle()
    one.write_text("Larch.\n")
    assert is_new(shared, one)
    other.write_text("Kelp.\n")
    assert is_new(shared, other)
    assert show(shared, write("c.md", note("Maple.", modified=STAMP)))["modified"] == STAMP
    assert show(shared, write("d.md", note("Maple.", modified="2025-06-01T10:00:00Z")))["modified"] > STAMP


def test_twins_that_are_found_together_keep_their_own_dates(home):
    home.without_model()
    paths = [home.write(f"{name}.md", "Nettle.\n") for name in "abc"]
    os.utime(paths[1], (THEN, THEN))
    assert [is_new(home, path) for path in paths] == [True, False, True]


def test_a_cue_does_not_make_the_old_port_the_answer(home):
    old = home.write("old.md", note(PORT.format(5432), "old", modified=STAMP))
    home.write("new.md", note(PORT.format(6543), "new", modified="2025-11-01"))
    home.settle()
    old.write_text(note(PORT.format(5432), "old", when="[connecting to staging]"))
    home.settle()
    assert home.recalled("which port does the staging Postgres for orders listen on?")[0] == "new.md"


def test_ages_and_standings_outlive_the_index_and_a_restore_brings_ages_back(home):
    home.without_model()
    touched, moved, edited = (home.write(f"{n}.md", note(f"Indigo {n} is kept here.", modified=STAMP)) for n in "abc")
    home.settle()
    home.call("feedback", id=str(edited), helpful=True)
    home.stop()
    touched.write_text(note("Indigo a is kept here.", when="[dyeing]"))
    (moved := moved.rename(moved.with_name("d.md"))).write_text(note("Indigo b is kept here."))
    append(edited := edited.rename(edited.with_name("e.md")), "And jasper.")
    os.unlink(home.paths.index_db)
    assert [is_new(home, path) for path in (touched, moved, edited)] == [False, False, True]
    assert show(home, edited)["feedback"]["helpful"] == 1

    home.run("export", "all.jsonl")
    home.stop()
    shutil.rmtree(home.state)
    assert is_new(home, touched)
    home.run("restore", "all.jsonl")
    assert show(home, touched)["modified"] == STAMP


@pytest.mark.parametrize(
    "body", ["Use pnpm", PORT.format(1), "金曜日には本番へデプロイしない。"], ids=["short", "prose", "cjk"]
)
def test_a_mute_and_a_vote_follow_a_note_that_is_renamed_and_edited(shared, write, body):
    path = write("a.md", note(body))
    id = show(shared, path)["id"]
    shared.call("mute", id=id)
    shared.call("feedback", id=id, helpful=True)
    (edited := path.with_name(".b")).write_text(note(body) + "More.\n")
    path.unlink()  # no pass may see the rename without the edit
    edited = edited.rename(path.with_name("b.md"))
    wait_until(lambda: any(each["path"] == str(edited) for each in shared.call("list", muted=True)["memories"]))
    assert [shared.call("show", id=id)[key] for key in ("path", "muted")] == [str(edited), True]
    assert show(shared, edited)["feedback"]["helpful"] == 1


def test_a_deleted_notes_mute_goes_to_no_other_note(shared, write):
    path, sibling = write("a.md", PORT.format(2)), write("sibling.md", PORT.format(3))
    shared.call("mute", id=show(shared, path)["id"])
    path.unlink()
    other = write("b.md", "The ferry leaves at two.")
    assert [show(shared, each)["muted"] for each in (sibling, other)] == [False, False]
