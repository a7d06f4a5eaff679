"""Which git repository a folder belongs to, read from the files and without running git."""

import errno
import glob
import os
import re
import stat
import unicodedata

from bridged.host.paths import head_of
from bridged.wire.errors import BridgedError

_REMOTE = re.compile(r'^\s*\[remote "([^"\n]*)"\][^\[]*?^\s*url\s*=[ \t]*(\S+)', re.MULTILINE)
_MOVED = re.compile(rb"> (\d+) \S+\tcheckout: moving from (\S+) to ")
_HOST = re.compile(r"^(?:[a-z+]+://)?(?:[^/]*@)?([^/:@]+)(?::\d+(?=/))?[:/]")


class Refused(BridgedError):
    """The system keeps us from a file of git's, as macOS keeps a login service from ~/Documents and ~/Desktop."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"bridged is not allowed to read {path}, so it can't tell which project that is; check the file's "
            "permissions, or on macOS let bridged's Python into the folder, under Privacy & Security in System Settings"
        )


def require_access(path: str) -> None:
    """A folder that its mode closes is left out: `su` leaves a shell in one, and git finds nothing there either."""
    is_file = False
    try:
        if is_file := stat.S_ISREG(os.stat(path).st_mode):
            open(path, "rb").close()
    except (OSError, ValueError) as error:
        if isinstance(error, PermissionError) and (is_file or error.errno == errno.EPERM):
            raise Refused(path) from None


def checkout_of(cwd: str) -> str | None:
    """The top of the git checkout or worktree that holds a directory."""
    folder = os.path.realpath(cwd)
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


def git_folder(checkout: str) -> tuple[str, bool]:
    """The repository's own folder, and whether the checkout is a linked worktree of it."""
    marker = os.path.join(checkout, ".git")
    private = _pointer(marker, "gitdir:") or marker
    commondir = os.path.join(private, "commondir")
    shared = _pointer(commondir)
    if not shared and os.path.basename(worktrees := os.path.dirname(private)) == "worktrees" and private != marker:
        try:
            require_access(commondir)
        except Refused:  # git keeps a worktree's own folder at worktrees/NAME in the repository's
            shared = os.path.dirname(worktrees)
    return shared or private, shared is not None


def root_of(cwd: str) -> str:
    """The path whose slug names the project: the repository's main checkout, or else the directory itself.

    Raises `Refused` where a guess could make a worktree or a sub-folder a project of its own, outside its group.
    """
    folder, checkout = os.path.realpath(cwd), checkout_of(cwd)
    if folder != checkout:
        require_access(os.path.join(folder, ".git"))
    if checkout is None:
        return folder
    require_access(os.path.join(checkout, ".git"))
    repository, linked = git_folder(checkout)
    if not linked:
        return checkout
    return os.path.dirname(repository) if os.path.basename(repository) == ".git" else repository


def branch_of(cwd: str, when: float = 0) -> str | None:
    """Now, or at an earlier time, which git's log of the checkout tells."""
    if not (checkout := checkout_of(cwd)):
        return None
    marker = os.path.join(checkout, ".git")
    folder = _pointer(marker, "gitdir:") or marker
    moves = _MOVED.findall(head_of(os.path.join(folder, "logs/HEAD"))) if when else []
    left = next((branch for time, branch in moves if int(time) >= int(when)), None)
    return os.fsdecode(left or head_of(os.path.join(folder, "HEAD"), 4096).strip().partition(b"refs/heads/")[2]) or None


def _pointer(path: str, prefix: str = "") -> str | None:
    """The folder that one of git's one-line files names."""
    line = os.fsdecode(head_of(path, 4096).partition(b"\n")[0]).strip()
    target = os.path.join(os.path.dirname(path), line.removeprefix(prefix).strip())
    return (real_path(target) or None) if line and "\0" not in line else None


def remote_of(root: str, known: str | None = None) -> str | None:
    """The repository's first remote, as `host/path`: the same however it was cloned, and with no credentials.

    What was `known` stands if we are not allowed to look.
    """
    repository = git_folder(root)[0] if os.path.exists(os.path.join(root, ".git")) else root
    try:
        require_access(os.path.join(repository, "config"))
    except Refused:
        return known
    remotes = dict(_REMOTE.findall(head_of(os.path.join(repository, "config"), 1 << 16).decode(errors="replace")))
    if not (url := remotes.get("origin") or next(iter(remotes.values()), None)):
        return None
    host, path = _HOST.split(url.strip('"'), maxsplit=1)[-2:] if _HOST.match(url.strip('"')) else ("", url)
    return f"{host.lower()}/{path.strip('/').removesuffix('.git')}"


def real_path(path: str) -> str:
    """A link that is removed while it is followed leads nowhere. Its removal is an event, so we will look again."""
    try:
        return os.path.realpath(path)
    except OSError:
        return ""


def folded(path: str) -> str:
    """Equal for the spellings of a path that some disks take for the same."""
    return unicodedata.normalize("NFC", path).casefold()


def worktrees_of(root: str) -> list[str]:
    """The top folders of a repository's linked worktrees."""
    repository = git_folder(root)[0] if os.path.exists(os.path.join(root, ".git")) else root
    markers = map(_pointer, glob.glob(os.path.join(glob.escape(repository), "worktrees", "*", "gitdir")))
    return [os.path.dirname(marker) for marker in markers if marker]
