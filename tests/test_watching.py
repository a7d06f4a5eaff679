import errno
import os
import shutil
from pathlib import Path

import pytest
from scratch import wait_until

from bridged.agents.agent import Root
from bridged.daemon.core import Core
from bridged.host.health import Health
from bridged.notes.hints import Hints
from bridged.notes.watching.backends import native_backend
from bridged.notes.watching.watcher import Watcher


@pytest.fixture(scope="module")
def watched(module_home):
    """Started before Claude Code's folder exists. The rescan is minutes away, so only events can help."""
    module_home.settle()
    return module_home


def expect(home, word, *names):
    wait_until(lambda: home.words(word) == list(names), 10)


def atomic_save(path, text):
    draft = path.with_name(f"{path.name}.tmp.123.0123456789ab")
    draft.write_text(text)
    draft.rename(path)


def vim_save(path, text):
    path.rename(backup := path.with_name(path.name + "~"))
    path.write_text(text)
    backup.unlink()


def save_keeping_size_and_time(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("save", [Path.write_text, atomic_save, vim_save, save_keeping_size_and_time])
def test_every_way_of_saving_leaves_one_current_entry(watched, save):
    path = watched.write("a.md", "alpha", project=save.__name__)
    expect(watched, "alpha", "a.md")
    save(path, "omega")
    expect(watched, "omega", "a.md")
    expect(watched, "alpha")
    path.unlink()
    expect(watched, "omega")


def test_folders_come_and_go(watched):
    watched.write("new/deep/a.md", "walrus", project="folders")
    expect(watched, "walrus", "a.md")
    memory, outside = watched.memory("folders"), watched.folder / "outside"
    for folder in (memory / "new", memory, memory.parent, watched.claude):
        folder.rename(outside)
        expect(watched, "walrus")
        outside.rename(folder)
        expect(watched, "walrus", "a.md")
    for folder in (memory, watched.claude):
        shutil.rmtree(folder)
        watched.write("b.md", "walrus", project="folders")
        expect(watched, "walrus", "b.md")
        watched.write("b.md", "narwhal", project="folders")
        expect(watched, "narwhal", "b.md")


def test_edits_behind_symlinks_are_seen(watched):
    target = watched.folder / "dotfiles" / "real.md"
    target.parent.mkdir()
    target.write_text("heron")
    (watched.write("plain.md", "x", project="links").parent / "link.md").symlink_to(target)
    expect(watched, "heron", "link.md")
    target.write_text("egret")
    expect(watched, "egret", "link.md")


def test_a_change_of_config_applies_at_once_and_a_broken_one_keeps_the_last(watched):
    watched.write("secret.md", "pangolin", project="config")
    expect(watched, "pangolin", "secret.md")
    watched.configure('[sources]\nexclude = ["secret.md"]\n')
    expect(watched, "pangolin")
    watched.configure('[sources]\nexclde = ["secret.md"]\n')
    assert "did you mean `sources.exclude`" in wait_until(lambda: watched.status()["problems"])[0]["what"]
    assert watched.words("pangolin") == []
    watched.configure("[sources]\n")  # an empty file is taken for half written, for ten seconds
    expect(watched, "pangolin", "secret.md")
    assert watched.status()["problems"] == []


def test_changes_made_while_the_daemon_was_down_are_found(home):
    gone, edited = home.write("gone.md", "alpha"), home.write("edited.md", "beta")
    home.settle()
    home.stop()
    gone.unlink()
    save_keeping_size_and_time(edited, "zeta")
    home.write("new.md", "gamma", project="other")
    home.start()
    wait_until(lambda: sorted(home.words("alpha zeta gamma")) == ["edited.md", "new.md"])


def test_the_scheduled_rescan_finds_what_raised_no_event(home):
    home.configure("[schedule]\nrescan_seconds = 0.5\n")
    (home.folder / "unwatched").mkdir()
    os.link(home.write("a.md", "alpha"), back_door := home.folder / "unwatched" / "a")
    home.settle()
    back_door.write_text("omega")  # inotify reports a write only to the folder that it went through
    expect(home, "omega", "a.md")
    assert wait_until(lambda: home.status()["jobs"]["rescan"]["result"]).endswith("removed")


def test_transcripts_and_reads_raise_no_hints(tmp_path):
    memory = tmp_path / "project" / "memory"
    memory.mkdir(parents=True)
    (memory / "old.md").write_text("x")
    hints = Hints(lambda: None)
    hints.reasons.clear()
    watcher = Watcher(native_backend(), hints, Health(), str(tmp_path / "config.toml"))
    watcher.expect(str(memory))
    watcher.follow(Root(str(memory), "root", "claude-code", "project"), str(memory))
    for _ in range(200):
        with open(memory.parent / "session.jsonl", "a") as transcript:
            transcript.write((memory / "old.md").read_text())
    (memory.parent / "session").mkdir()
    (memory / "new.md").write_text("x")
    wait_until(lambda: hints.notes)
    assert [Path(note.path).name for note in hints.notes] == ["new.md"]
    assert hints.only_notes
    watcher.close()


@pytest.mark.parametrize(
    ("error", "cause", "remedy"),
    [
        (OSError(errno.ENOSPC, "inotify watch limit reached"), "watch limit", "max_user_watches"),
        (RuntimeError("can't start new thread"), "new thread", "ulimit"),
    ],
)
def test_at_the_watch_limit_the_daemon_polls_and_says_so(home, error, cause, remedy):
    class Exhausted:
        def watch(self, *_, **__):
            raise error

        def sweep(self):
            pass

        def close(self):
            pass

    home.configure(f'[model]\nname = "{home.folder}"')  # a folder that holds none
    home.paths.create()
    core = Core(home.paths, Exhausted())
    core.start()
    core.hints.first_pass.wait()
    home.write("a.md", "alpha")

    def is_indexed():
        with core.index.read() as snapshot:
            return snapshot.known_terms(["alpha"])

    wait_until(is_indexed)
    [problem] = [each for each in core.health.problems() if each.topic == "watches"]
    assert cause in problem.what
    assert remedy in problem.fix
    core.stop()


def test_feedback_follows_a_move_whose_two_halves_are_seen_apart(home):
    home.without_model()
    path = home.write("a.md", "The ferry leaves at two.")
    home.settle()
    home.call("feedback", id=home.hits("ferry")[0]["id"], helpful=True)
    path.rename(on_its_way := home.folder / "a.md")
    expect(home, "ferry")
    on_its_way.rename(path.with_name("b.md"))
    expect(home, "ferry", "b.md")
    assert home.call("show", id=home.hits("ferry")[0]["id"])["feedback"]["helpful"] == 1


def test_an_event_that_cannot_be_handled_is_made_up_for_and_later_ones_arrive(home):
    home.without_model()
    home.write("a.md", "alpha")
    home.start_patched(
        "from bridged.notes.hints import Hints; note, lives = Hints.note, [0]\n"
        "Hints.note = lambda *args: 1 / lives.pop() if lives else note(*args)"
    )
    home.settle()
    (home.folder / "b.md").write_text("beta")
    (home.folder / "b.md").rename(home.memory() / "b.md")  # one event
    expect(home, "beta", "b.md")
    assert "ZeroDivisionError" in home.logged()
    home.write("c.md", "gamma")
    expect(home, "gamma", "c.md")


def test_a_link_that_is_removed_while_it_is_followed_fails_no_pass(home):
    home.without_model()
    (home.write("a.md", "alpha").parent / "link.md").symlink_to(home.workdir("notes") / "b.md")
    home.start_patched(
        "import os; readlink = os.readlink\n"
        "os.readlink = lambda path: (str(path).endswith('link.md') and os.unlink(path)) or readlink(path)"
    )
    home.settle()
    assert (home.words("alpha"), os.listdir(home.memory())) == (["a.md"], ["a.md"])
    assert "reconcile failed" not in home.logged()


def test_a_link_on_the_way_to_a_memory_folder_is_followed_when_it_is_pointed_elsewhere(home):
    for name in ("amber", "birch"):
        (home.workdir(f"{name}/notes/deep") / f"{name}.md").write_text("zeppelin")
    (link := home.workdir("links") / "current").symlink_to(home.workdir("amber"))
    home.memory().parent.mkdir(parents=True)
    home.memory().symlink_to(link / "notes" / "deep")
    home.without_model()
    home.settle()
    link.with_name("draft").symlink_to(home.workdir("birch"))
    link.with_name("draft").rename(link)
    wait_until(lambda: home.words("zeppelin") == ["birch.md"])
