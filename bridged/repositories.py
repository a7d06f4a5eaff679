"""Which git repository a folder belongs to, read from the files and without running git."""

import glob
import os
import re
import unicodedata

from bridged.file_head import head_of

_REMOTE = re.compile(r'^\s*\[remote "([^"\n]*)"\][^\[]*?^\s*url\s*=[ \t]*(\S+)', re.MULTILINE)
_HOST = re.compile(r"^(?:[a-z+]+://)?(?:[^/]*@)?([^/:@]+)(?::\d+(?=/))?[:/]")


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
    shared = _pointer(os.path.join(private, "commondir"))
    return shared or private, shared is not None


def root_of(cwd: str) -> str:
    """The path whose slug names the project: the repository's main checkout, or else the directory itself."""
    if (checkout := checkout_of(cwd)) is None:
        return os.path.realpath(cwd)
    repository, linked = git_folder(checkout)
    if not linked:
        return checkout
    return os.path.dirname(repository) if os.path.basename(repository) == ".git" else repository


def _pointer(path: str, prefix: str = "") -> str | None:
    """The folder that one of git's one-line files names."""
    line = os.fsdecode(head_of(path, 4096).partition(b"\n")[0]).strip()
    target = os.path.join(os.path.dirname(path), line.removeprefix(prefix).strip())
    return (real_path(target) or None) if line and "\0" not in line else None


def remote_of(root: str) -> str | None:
    """The repository's first remote, as `host/path`: the same however it was cloned, and with no credentials."""
    repository = git_folder(root)[0] if os.path.exists(os.path.join(root, ".git")) else root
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
