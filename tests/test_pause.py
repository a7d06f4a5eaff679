"""A paused project gets no recall, and what is said there meanwhile is never indexed."""

import hashlib
import json
import time
from pathlib import Path

import pytest
from conversation import Conversation
from mcp_session import mcp
from scratch import note
from transcripts import Transcript, read_all, sessions

from bridged import BridgedError, NotFound

WORD = "quokkaberq"  # no stemmer cuts it
NO_PYTEST = "/bin/bash: line 1: pytest: command not found"


class Live(Transcript):
    """Its rows have the time at which they are written."""

    def row(self, row):
        time.sleep(0.002)  # times are cut to the millisecond, and one that a resume falls in counts as paused
        self.time = time.time() - 1
        return super().row(row)


@pytest.fixture
def keywords(home):
    home.without_model()
    read_all(home)
    return home


def private(made):
    made.prompt(f"No, never say {WORD} again").failed(f"pytest {WORD}/", NO_PYTEST, 127)
    made.tool("Read", file_path=f"/{WORD}.md").tool("Read", file_path=f"/{WORD}.txt", limit=1)
    return made.ran(f"uv run pytest {WORD}/", "3 passed").edit(f"{WORD}.py").answer(f"Noted, {WORD}.")


def through_a_pause(home, project="shop", **options):
    made = Live(home, project, **options).prompt("Polish the lantern").answer("It shines.")
    home.call("pause", project)
    private(made)
    home.call("resume", project)
    return made.prompt("Trim the wick").answer("It is short.")


def with_new_times(home, made):
    later = Live(home, cwd=made.cwd)
    for row in made.rows:
        later.row({name: value for name, value in row.items() if name not in ("timestamp", "uuid", "sessionId")})
    return later


def rebuild(home):
    home.stop()
    for path in home.state.glob("conversations.db*"):
        path.unlink()


def assert_left_out(home, project="shop"):
    read_all(home)
    assert sessions(home, WORD) == []
    told = [home.call("recap", project), home.call("reflect", project), home.call("list", kind="conversation")]
    assert WORD not in json.dumps(told)
    assert [path.name for path in home.state.glob("*.db*") if WORD.encode() in path.read_bytes()] == []


def test_without_a_pause_the_same_words_are_indexed(keywords):
    made = private(Live(keywords))
    keywords.call("pause", "blog")
    read_all(keywords)
    assert sessions(keywords, WORD) == [made.session]


def test_a_pause_is_left_out_through_a_rebuild_and_what_is_around_it_is_kept(keywords):
    home, made = keywords, through_a_pause(keywords)
    made.append({"type": "user", "message": {"content": f"An undated {WORD}"}})
    for _ in range(2):
        assert_left_out(home)
        assert sessions(home, "lantern") == sessions(home, "wick") == [made.session]
        rebuild(home)


def test_a_resumed_transcript_brings_nothing_back_under_old_times_or_new(keywords):
    home, made = keywords, through_a_pause(keywords)
    made.resumed()
    later = with_new_times(home, made).prompt("Fill the reservoir")
    assert_left_out(home)
    made.path.unlink()
    rebuild(home)
    assert_left_out(home)
    assert sessions(home, "reservoir") == [later.session]


def test_an_export_confirms_no_guess_at_what_was_said_and_the_marks_of_older_versions_hold(keywords):
    def plain(text):
        return hashlib.blake2b(f"words {text}".encode(), digest_size=16).hexdigest()[:16]

    home, made = keywords, through_a_pause(keywords)
    path = Path(home.call("export", path=str(home.folder / "all.jsonl"))["path"])
    marks = [row for row in map(json.loads, path.read_text().splitlines()) if row["record"] == "pause-mark"]
    assert plain(f"Noted, {WORD}.") not in [row["mark"] for row in marks]
    with path.open("a") as file:
        print(json.dumps(marks[0] | {"mark": plain(f"An old {WORD}")}), file=file)
    home.call("restore", path=str(path))
    made.path.unlink()
    home.stop()
    with_new_times(home, made).prompt(f"An old {WORD}")
    assert_left_out(home)


def test_a_copy_with_new_times_is_not_read_before_the_transcript_that_it_repeats(home):
    home.without_model()
    home.configure("[conversations]\nenabled = false\n")
    home.start()
    with_new_times(home, through_a_pause(home))
    home.configure("")
    assert_left_out(home)
    assert sessions(home, "wick")


def test_worktrees_subfolders_and_subagents_are_paused_too_even_once_they_are_gone(keywords):
    home, shop, tree = keywords, keywords.workdir("shop"), keywords.folder / "elsewhere"
    home.git(shop, "init")
    home.git(shop, "commit", "--allow-empty", "-m", "start")
    home.git(shop, "worktree", "add", tree)
    for project in ("shop", "plain"):
        home.call("pause", project)
    for folder in (tree, home.workdir("shop/src"), home.workdir("plain/deep")):
        made = private(Live(home, cwd=folder))
    made.subagent(f"Look for {WORD}")
    visitor = Live(home, "blog").prompt("Polish the lantern")
    visitor.cwd = shop
    private(visitor)
    assert home.call("resume", "shop/src")["project"] == home.slug("shop")
    with pytest.raises(BridgedError, match="a folder around it"):
        home.call("resume", project=str(home.workdir("plain/deep")))
    assert home.call("resume", "plain/deep")["project"] == home.slug("plain")
    assert_left_out(home)
    assert home.call("list", kind="conversation")["total"] == 1
    home.git(shop, "worktree", "remove", tree)
    rebuild(home)
    assert_left_out(home)


def test_a_pause_follows_a_link_and_a_restore(keywords, other_home):
    home = keywords
    home.write("a.md", note("Lanterns are brass."))
    made = through_a_pause(home)
    home.call("pause", "shop")
    during = home.call("export", path=str(home.folder / "during.jsonl"))["path"]
    home.call("link", "store", old=str(home.workdir("shop")))
    assert [each["project"] for each in home.status()["paused"]] == [home.slug("store")]
    assert home.call("resume", "store")["changed"]
    assert_left_out(home, "store")
    home.call("restore", path=during)
    assert home.status()["paused"] == []

    with_new_times(home, made)
    other_home.without_model()
    other_home.env["CLAUDE_CONFIG_DIR"] = str(home.claude)
    read_all(other_home)
    assert sessions(other_home, WORD)
    other_home.call("restore", path=during)
    assert sessions(other_home, WORD) == []
    assert other_home.status()["paused"]
    other_home.call("restore", path=home.call("export", path=str(home.folder / "after.jsonl"))["path"])
    assert other_home.status()["paused"] == []


def test_the_hook_is_silent_during_a_pause_and_does_not_read_it_afterwards(home):
    about = "Rotate the staging TLS certificate with certbot renew, then reload nginx"
    text = note(f"{about}.", "rotate-certificate", about, avoid_commands='["certbot delete *"]')
    home.write("certificate.md", text, "blog")
    home.settle()
    home.call("pause", "shop")
    home.write("certificate.md", text)
    home.settle()
    asked, talk = "How do I rotate the staging TLS certificate?", Conversation(home)
    assert not talk.prompt(asked)
    assert not talk.before("certbot delete x")
    assert Conversation(home, "blog").prompt(asked)
    assert home.words("certbot", project=home.slug("shop")) == ["certificate.md"]

    def after_the_offer():
        return Conversation(home, "shop", *Live(home).prompt(asked).answer(f"Shall I do this? {about}.").rows)

    paused = after_the_offer()
    home.call("resume", "shop")
    assert not paused.prompt("ok do it")
    about, asked = f"{about} now", f"{asked} Please."
    assert after_the_offer().prompt("ok do it").reached == ["certificate"]
    assert talk.before("certbot delete x").held


def test_the_commands_answer_plainly_and_status_shows_a_pause_within_walls(keywords):
    home, shop = keywords, keywords.workdir("shop")
    home.configure(f'[groups]\nacme = ["{home.workdir("acme")}"]\n')
    assert "is not paused" in home.run("resume", cwd=shop).stdout
    assert "is paused" in home.run("pause", cwd=shop).stdout
    assert "already paused" in home.run("pause", "--project", "shop").stdout
    for name in ("shpo", "code/shpo", "global", ""):
        with pytest.raises(NotFound, match="no project is called"):
            home.call("pause", project=name)
    assert home.call("pause", "acme")["changed"]
    for name in (home.slug("acme"), str(home.workdir("acme")), "acme"):
        with pytest.raises(NotFound):
            home.call("resume", "shop", project=name)
    home.kill()
    home.start()
    for command in ("status", "projects", "doctor"):
        shown = home.run(command, cwd=shop, code=None).stdout
        assert [line for line in shown.splitlines() if "paused" in line and "shop" in line]
        assert "acme" not in shown
    with mcp(home, "acme") as session:
        assert [each["project"] for each in session.call("memory_bridge_status")["paused"]] == [home.slug("acme")]
    assert "is resumed" in home.run("resume", "--project", shop).stdout
    assert home.status()["paused"] == []


def test_pauses_outlive_a_ruined_memory_db(keywords):
    home = keywords
    through_a_pause(home)
    read_all(home)
    home.call("pause", "blog")
    home.stop()
    (home.state / "memory.db").write_bytes(b"ruined" * 2000)
    assert_left_out(home)
    assert sessions(home, "wick")
    assert [each["project"] for each in home.status()["paused"]] == [home.slug("blog")]


def test_a_pause_follows_a_folder_that_is_moved(keywords):
    keywords.call("pause", "diary")
    keywords.workdir("diary").rename(keywords.folder / "code/journal")
    private(Live(keywords, "journal"))
    assert_left_out(keywords, "journal")
    assert keywords.call("resume", "journal")["changed"]


def test_what_is_said_in_a_pause_under_a_clock_that_was_set_back_is_left_out(keywords):
    made = Transcript(keywords).prompt("Polish the lantern").answer("It shines.")
    keywords.call("pause", "shop")
    private(made), private(Transcript(keywords))
    keywords.call("resume", "shop")
    assert_left_out(keywords)
    assert sessions(keywords, "lantern") == [made.session]


def test_a_pause_outlives_a_purge_which_says_so(keywords):
    through_a_pause(keywords)
    assert "pause" in keywords.run("uninstall", "--purge").stdout
    assert_left_out(keywords)
    assert sessions(keywords, "wick")


def test_a_pause_holds_under_another_config_folder(home, other_home):
    for each in (home, other_home):
        each.without_model()
        each.env["HOME"] = str(home.folder)
        del each.env["BRIDGED_HOME"]
    read_all(other_home)
    home.start()
    home.call("pause", "shop")
    private(Live(other_home, cwd=home.workdir("shop")))
    later = private(Live(other_home, cwd=home.workdir("blog")))
    read_all(other_home)
    assert sessions(other_home, WORD) == [later.session]


def test_a_trial_knows_of_a_pause_around_its_folder(keywords):
    keywords.call("pause", "shop")
    assert "is paused" in " ".join(keywords.call("recall", "shop/inner", prompt="Trim the wick")["notices"])


def test_the_hook_does_not_wait_for_memory_db_after_a_pause(home):
    """A backup, or the rewriting that follows `forget`, holds that file for as long as it takes."""
    home.write("wick.md", note("Trim the lantern's wick to five millimetres.", when="trim the wick"))
    home.settle()
    made = through_a_pause(home).prompt("Shall we trim the lantern's wick?").answer("I can trim the wick. Shall I?")
    home.stop()
    home.start_patched(
        "from bridged.upkeep.jobs import Upkeep\n"
        "Upkeep.history = lambda *_: (held[0].acquire(), [])[1]\n"
        "from bridged.store.memory_db import MemoryDb\n"
        "held, init = [], MemoryDb.__init__\n"
        "MemoryDb.__init__ = lambda self, *a, **k: (init(self, *a, **k), held.append(self.lock))[1]"
    )
    read_all(home)
    assert home.recalled("trim the wick") == ["wick.md"]
    with home.client() as holder:
        holder.call("history")
        try:
            assert "wick.md" in home.context("ok, do it", transcript_path=str(made.path))
        finally:
            home.kill()


def test_a_worktree_that_came_and_went_unseen_during_a_pause_is_left_out(keywords):
    home, tree = keywords, keywords.folder / "removed"
    before = Live(home, cwd=tree).prompt("Polish the lantern")
    home.call("pause", "shop")
    private(Live(home, cwd=tree))
    visitor = Live(home, "blog").prompt("Trim the wick")
    visitor.cwd = tree
    private(visitor)
    home.call("resume", "shop")
    assert_left_out(home)
    assert (sessions(home, "lantern"), sessions(home, "wick")) == ([before.session], [visitor.session])
