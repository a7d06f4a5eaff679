"""Where macOS differs: a half-closed socket, the drive's cache, and folders that it refuses to let us read."""

import errno
import socket
from unittest import mock

import pytest
from transcripts import Transcript, read_all

from bridged import BridgedError
from bridged.daemon import server
from bridged.host import atomic_file


def test_a_caller_has_left_only_once_it_can_no_longer_read():
    ours, theirs = socket.socketpair()
    with ours, theirs, mock.patch.object(server._serving, "connection", ours, create=True):
        theirs.sendall(b"the next request")
        theirs.shutdown(socket.SHUT_WR)
        assert not server.caller_has_left()
        theirs.close()
        assert server.caller_has_left()


@pytest.mark.parametrize("refusal", [None, OSError(errno.ENOTSUP, "not on this disk")])
def test_a_saved_file_is_flushed_past_the_drives_cache_where_that_can_be_done(tmp_path, refusal):
    with (
        mock.patch("fcntl.F_FULLFSYNC", 51, create=True),
        mock.patch("fcntl.fcntl", side_effect=refusal) as fcntl,
        mock.patch("os.fsync") as fsync,
    ):
        atomic_file.save(tmp_path / "file", b"kept")
    assert (fcntl.call_args.args[1], fsync.called, (tmp_path / "file").read_bytes()) == (51, bool(refusal), b"kept")


PROTECTED = """
import builtins, os

def guarded(call):
    def refusing(path, *args, **options):
        if "/Documents/" in str(path) and os.access({switch!r}, os.F_OK):
            raise PermissionError(1, "Operation not permitted", path)
        return call(path, *args, **options)
    return refusing

builtins.open = guarded(open)
if {hides_names}:
    os.stat = guarded(os.stat)
"""


@pytest.mark.parametrize("hides_names", [False, True])
def test_a_refused_read_never_makes_a_worktree_another_project(home, hides_names):
    for repository, worktree in (("shop", "Documents/fix"), ("Documents/blog", "draft")):
        home.write("note.md", "A note.", repository)
        home.git(home.workdir(repository), "init")
        home.git(home.workdir(repository), "commit", "--allow-empty", "-m", "first")
        home.git(home.workdir(repository), "worktree", "add", home.workdir(worktree))
    home.git(home.workdir("Documents/blog"), "remote", "add", "origin", "https://example.com/blog.git")
    switch = home.folder / "refusing"
    home.start_patched(PROTECTED.format(switch=str(switch), hides_names=hides_names))
    home.start()
    home.hook("SessionStart.startup", inside="draft")
    switch.touch()
    home.hook("SessionStart.startup", inside="draft")
    assert [each["remote"] for each in home.call("projects")["projects"] if each["remote"]] == ["example.com/blog"]

    def stored_from(folder):
        id = home.call("remember", inside=folder, kind="pattern", content=f"Learned in {folder}")["id"]
        return home.call("show", id=id)["project"]

    assert stored_from("draft") == home.slug("Documents/blog")
    for folder in ("Documents/fix", "Documents/fix/src"):
        with pytest.raises(BridgedError, match=r"not allowed to read .*/Documents/fix/.*Privacy & Security"):
            stored_from(folder)
    assert home.hook("SessionStart.clear", inside="Documents/fix") is None
    assert "not allowed to read" in home.run("doctor", cwd=home.workdir("Documents/fix"), code=1).stdout
    home.run("status", cwd=home.workdir("Documents/fix"))
    assert {each["slug"] for each in home.call("projects")["projects"]} == set(
        map(home.slug, ("shop", "Documents/blog"))
    )
    Transcript(home, "Documents/fix").prompt("Why is the invoice rounded twice?")
    read_all(home)
    assert "not allowed to read" in home.status()["warnings"][0]["what"]
    switch.unlink()
    read_all(home)
    assert [hit["project"] for hit in home.hits("invoice rounded", kind="conversation")] == [home.slug("shop")]
    assert stored_from("Documents/fix") == home.slug("shop")
