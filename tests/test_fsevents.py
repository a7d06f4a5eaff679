"""Watching as on macOS: a real daemon and watchdog's FSEvents emitter, over a stand-in for its C module.

The rescan is minutes away, so only events and polling can help.
"""

import shutil
import unicodedata
from pathlib import Path

import pytest
from fsevents_stand_in import FLAGS
from scratch import wait_until
from transcripts import Transcript, read_all, sessions

from bridged.notes.watching.streams import MAX_STREAMS

PATCH = """
import sys; sys.path.insert(0, {tests!r})
import fsevents_stand_in; fsevents_stand_in.install({control!r})
from bridged.notes import indexer
from bridged.notes.watching import poller as watch_poller, streams as watch_streams
watch_poller._SECONDS, watch_streams._RETRY_SECONDS, indexer._POLL_SECONDS = {poll}, 0.3, 0.2

from bridged.conversations.reader import Conversations
def counted(owner, name):
    real = getattr(owner, name)
    def counting(*args, **options):
        with open({control!r} + "/passes", "a") as passes:
            print(owner.__name__, *args[1:2], file=passes)
        return real(*args, **options)
    setattr(owner, name, counting)
counted(indexer.Indexer, "_pass"); counted(Conversations, "look")
def hints(self, transcript, real=indexer.Hints.__init__):
    real(self, transcript); self.__name__ = "Hints"; counted(self, "transcript")
indexer.Hints.__init__ = hints
"""


class Mac:
    def __init__(self, home, poll=0.05, limit=32, patch=""):
        self.home, self.control = home, home.folder / "fsevents"
        (self.control / "streams").mkdir(parents=True)
        self.set("limit", limit)
        home.without_model()
        home.start_patched(PATCH.format(tests=str(Path(__file__).parent), control=str(self.control), poll=poll) + patch)
        home.settle()

    def set(self, name, value=""):
        (self.control / "draft").write_text(str(value))
        (self.control / "draft").rename(self.control / name)

    def unset(self, name):
        (self.control / name).unlink()

    def streams(self):
        try:
            return sorted(Path(record.read_text()) for record in (self.control / "streams").iterdir())
        except FileNotFoundError:
            return self.streams()

    def passes(self):
        return (self.control / "passes").read_text().splitlines()

    def expect(self, word, *names):
        wait_until(lambda: sorted(self.home.words(word)) == list(names), 10)

    def trouble(self):
        problems = self.home.status()["problems"]
        return " ".join(f"{each['what']}. {each['fix']}" for each in problems if each["topic"] != "model")

    def quiet(self):
        """Returns once every earlier event has been acted on."""
        self.home.write("mark.md", mark := f"mark{len(self.passes())}x")
        self.expect(mark, "mark.md")
        self.home.settle()


@pytest.fixture(scope="module")
def mac(module_home):
    """Polling is too slow here to stand in for an event."""
    for number in range(500):
        module_home.write("note.md", f"note{number}x", project=f"p{number}")
    module_home.write("mark.md", "mark")
    return Mac(module_home, poll=600)


def test_500_projects_take_one_stream_and_a_new_projects_first_note_is_seen(mac):
    mac.expect("note499x", "note.md")
    mac.home.write("first.md", "walrus", project="new")
    mac.expect("walrus", "first.md")
    mac.home.write("sub/folder/deep.md", "narwhal", project="new")
    mac.expect("narwhal", "deep.md")
    assert (mac.streams(), mac.trouble()) == ([mac.home.claude / "projects"], "")


def test_edits_renames_and_moved_folders_are_followed(mac):
    path = mac.home.write("a.md", "heron", project="moves")
    mac.expect("heron", "a.md")
    path.write_text("egret")
    mac.expect("egret", "a.md")
    path.rename(path.with_name("b.md"))
    mac.expect("egret", "b.md")
    path.parent.parent.rename(outside := mac.home.folder / "outside")
    mac.expect("egret")
    outside.rename(path.parent.parent)
    mac.expect("egret", "b.md")
    path.with_name("b.md").unlink()
    mac.expect("egret")


def test_a_transcript_is_seen_to_come_and_go_and_appending_to_it_starts_nothing(mac):
    mac.quiet()
    read_all(mac.home)
    made = Transcript(mac.home).prompt("Why did the zeppelin leave?").answer("The wind turned.")
    wait_until(lambda: sessions(mac.home, "zeppelin"), 10)
    before = len(mac.passes())
    for number in range(2000):
        made.append({"type": "progress", "number": number})
    (mac.home.folder / "last.md").write_text("ibis")
    (mac.home.folder / "last.md").rename(mac.home.memory() / "last.md")  # one event, after all of those
    mac.expect("ibis", "last.md")
    assert mac.passes()[before:] == ["Indexer False"]
    made.path.unlink()
    wait_until(lambda: not sessions(mac.home, "zeppelin"), 10)


@pytest.mark.parametrize("flag", ["must_scan_subdirs", "is_user_dropped", "is_kernel_dropped"])
def test_dropped_events_cause_a_rescan(mac, flag):
    mac.quiet()
    (draft := mac.home.folder / "draft").write_text(word := flag.replace("_", ""))
    mac.set("drop", FLAGS[flag])
    draft.rename(mac.home.memory() / "dropped.md")
    mac.expect(word, "dropped.md")
    mac.unset("drop")


def test_events_in_another_case_or_unicode_form_are_neither_lost_nor_doubled(home):
    folders = [home.workdir(unicodedata.normalize(form, f"Café {form}")) for form in ("NFC", "NFD")]
    home.configure(f'[sources]\nfolders = ["{folders[0]}", "{folders[1]}"]\n')
    mac = Mac(home, poll=600)
    mac.set("respell")
    for folder in folders:
        for name in ("plain.md", "crème.md"):
            for word in ("quince", "medlar"):
                (folder / name).write_text(word)
                mac.expect(word, name)
            (folder / name).unlink()
            mac.expect("medlar")


def test_what_does_not_exist_is_polled_for_and_streams_are_released(home):
    notes, shop = home.folder / "notes", home.workdir("shop")
    home.git(shop, "init")
    home.configure('[sources]\nfolders = ["~/notes"]\n')
    mac = Mac(home)
    home.hook(prompt="Where do the notes of the subagents go?")
    home.settle()
    assert mac.streams() == []
    (agents := shop / ".claude" / "agent-memory").mkdir(parents=True)
    (agents / "a.md").write_text("The otter reviews each migration.")  # the same words would fold into one hit
    notes.mkdir()
    (notes / "b.md").write_text("otter")
    home.write("c.md", "otter")
    wait_until(lambda: mac.streams() == [home.claude / "projects", agents, notes], 10)
    wait_until(lambda: sorted(home.words("otter", inside="shop")) == ["a.md", "b.md", "c.md"], 10)

    shutil.rmtree(home.claude)
    home.write("d.md", "stoat")
    mac.expect("stoat", "d.md")
    home.write("d.md", "marten")
    mac.expect("marten", "d.md")

    (notes / "inner").mkdir()
    home.configure('[sources]\nfolders = ["~/notes/inner"]\n')
    wait_until(lambda: mac.streams() == [home.claude / "projects", agents, notes / "inner"], 10)
    (notes / "inner" / "e.md").write_text("vole")
    mac.expect("vole", "e.md")


def test_a_repository_of_notes_and_folders_beyond_our_share_of_streams_are_polled(home):
    folders = [home.workdir(f"notes{number:02}") for number in range(40)]
    home.git(folders[0], "init")
    home.configure(f"[sources]\nfolders = {[str(folder) for folder in folders]}\n")
    mac = Mac(home)
    assert (mac.streams(), mac.trouble()) == (folders[1 : MAX_STREAMS + 1], "")
    for folder in (folders[0], folders[-1]):
        for word in ("quince", "medlar"):
            (folder / "a.md").write_text(word)
            mac.expect(word, "a.md")
        (folder / "a.md").unlink()
        mac.expect("medlar")
    home.write("b.md", "otter")
    wait_until(lambda: home.claude / "projects" in mac.streams(), 10)


def test_each_refusal_falls_back_to_polling_says_why_and_ends(home):
    home.agree()
    home.write("a.md", "alpha")
    mac = Mac(home, limit=0)
    assert "Cannot start fsevents stream" in mac.trouble()
    assert not any(word in mac.trouble() for word in ("inotify", "disk", "kqueue"))
    home.write("b.md", "beta", project="new")
    mac.expect("alpha beta", "a.md", "b.md")
    Transcript(home).prompt("Why did the zeppelin leave?").answer("The wind turned.")
    wait_until(lambda: sessions(home, "zeppelin"), 10)

    mac.set("refuse")
    wait_until(lambda: "Failed creating fsevent stream" in mac.trouble(), 10)
    mac.set("limit", 1)
    mac.unset("refuse")
    wait_until(lambda: not mac.trouble() and mac.streams(), 10)

    mac.set("end")
    home.write("c.md", "gamma")
    mac.expect("gamma", "c.md")
    mac.unset("end")
    wait_until(lambda: not mac.trouble() and mac.streams(), 10)
    assert "the stream stopped by itself" in home.logged()


def test_without_the_c_module_the_daemon_polls_and_says_so(home):
    home.write("a.md", "alpha")
    mac = Mac(home, patch="sys.modules['_watchdog_fsevents'] = None; del sys.modules['watchdog.observers.fsevents']")
    assert "Reinstall" in mac.trouble()
    home.write("b.md", "beta")
    mac.expect("alpha beta", "a.md", "b.md")
