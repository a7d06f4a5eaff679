"""Which project a working directory belongs to, decided as Claude Code decides it. A slug is never decoded."""

import os
import re
import struct

_MAX_SLUG = 200
_REMOTE = re.compile(r'^\s*\[remote "([^"\n]*)"\][^\[]*?^\s*url\s*=[ \t]*(\S+)', re.MULTILINE)
_HOST = re.compile(r"^(?:[a-z+]+://)?(?:[^/]*@)?([^/:@]+)(?::\d+(?=/))?[:/]")
_CHOSEN_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[\w-]{1,64}", re.ASCII | re.IGNORECASE)
_BASE36 = "0123456789abcdefghijklmnopqrstuvwxyz"


def slug_of(path: str) -> str:
    """The name of a path's folder under `projects/`. Claude Code is JavaScript, so this counts UTF-16 units."""
    slug = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", path)
    if len(slug) <= _MAX_SLUG:
        return slug
    hashed = 0
    for (unit,) in struct.iter_unpack("<H", path.encode("utf-16-le", "surrogatepass")):
        hashed = (31 * hashed + unit) & 0xFFFFFFFF
    magnitude = (1 << 32) - hashed if hashed >> 31 else hashed
    digits = _BASE36[magnitude % 36]
    while magnitude := magnitude // 36:
        digits = _BASE36[magnitude % 36] + digits
    return f"{slug[:_MAX_SLUG]}-{digits}"


def chosen_slug(name: str) -> str | None:
    """CLAUDE_CODE_PROJECT_DIR_NAME, unless Claude Code ignores it, as it does the names of Windows' devices."""
    return name if _CHOSEN_NAME.fullmatch(name) else None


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
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            line = os.fsdecode(file.readline(4096)).strip()
        return os.path.realpath(os.path.join(os.path.dirname(path), line.removeprefix(prefix).strip()))
    except (OSError, ValueError):
        return None


def remote_of(root: str) -> str | None:
    """The repository's first remote, as `host/path`: the same however it was cloned, and with no credentials."""
    repository = git_folder(root)[0] if os.path.exists(os.path.join(root, ".git")) else root
    if not os.path.isfile(config := os.path.join(repository, "config")):
        return None
    try:
        with open(config, errors="replace") as file:
            remotes = dict(_REMOTE.findall(file.read(1 << 16)))
    except OSError:
        return None
    if not (url := remotes.get("origin") or next(iter(remotes.values()), None)):
        return None
    host, path = _HOST.split(url.strip('"'), maxsplit=1)[-2:] if _HOST.match(url.strip('"')) else ("", url)
    return f"{host.lower()}/{path.strip('/').removesuffix('.git')}"
