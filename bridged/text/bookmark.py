"""Whose words a page of a conversation holds, and how far its transcript had been read when the page was made."""

import msgspec


class Bookmark(msgspec.Struct, frozen=True, array_like=True, gc=False):
    agent: str
    session: str  # a subagent's is its parent's
    is_subagent: bool
    page: int = 0
    cwd: str = ""  # where the conversation was launched
    first_line: int = 1  # of the page
    lines: int = 0
    offset: int = 0
    # These three tell a file that has grown from one that was rewritten.
    inode: int = 0
    size: int = 0
    anchor: bytes = b""
    # Of the rows so far.
    messages: int = 0
    skipped: int = 0
    is_stub: bool = False
    pauses: bytes = b""  # stands for those that were known when it was read
