"""Whose words a page of a conversation holds, and how far its transcript had been read when the page was made."""

import msgspec


class Bookmark(msgspec.Struct, frozen=True, array_like=True, gc=False):
    agent: str
    session: str  # a subagent's is its parent's
    is_subagent: bool
    cwd: str = ""  # where the conversation was launched
    began: float = 0
    page: int = 0
    first_line: int = 1  # of the page
    folder: str = ""  # that the page's turns were held in, if that is in another project or group
    lines: int = 0
    offset: int = 0
    checksum: int = 0  # of the file up to the offset, which tells one that has grown from one that was rewritten
    # Of the rows so far.
    messages: int = 0
    skipped: int = 0
    is_stub: bool = False
    has_gaps: bool = False  # some turns were withheld, or walled off
    is_named: bool = False  # the user has chosen its title
    visited: tuple[str, ...] = ()  # folders
    # When one of these is no longer what the page was made under, the file is read again.
    screening: bytes = b""  # stands for the pauses, and for what was known of the folders
    hindsight: bytes = b""  # stands for the conversation's secrets, and the turns that were taken back
