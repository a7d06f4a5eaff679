"""A transcript's bytes, line by line, within a bound on memory."""

import codecs
import os
import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

_MAX_LINE_BYTES = 48 << 20  # without its images; a longer row is skipped and counted
_WHOLE_LINE_BYTES = 8 << 20  # beyond this, a long string keeps only its end: as text it takes nine times the memory
_BLOCK_BYTES = 1 << 20
_WITHIN_A_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+')
_BASE64 = re.compile(rb"(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{8})[A-Za-z0-9+/]{4096,}")  # its start may end an escape


def lines_of(file: BinaryIO) -> Iterator[tuple[bytes, int, bool]]:
    """Each line, where it ends, and whether a line break ends it. One that is too long is cut, and so is broken."""
    end = file.tell()  # counted from here on, since asking is a system call
    while block := file.readline(_BLOCK_BYTES):
        end += len(block)
        blocks, size = [block.removeprefix(codecs.BOM_UTF8)], len(block)
        while len(block) == _BLOCK_BYTES and not block.endswith(b"\n"):
            end += len(block := file.readline(_BLOCK_BYTES))
            if size < _MAX_LINE_BYTES:
                blocks.append(_BASE64.sub(rb"\1", block))
                if size > _WHOLE_LINE_BYTES:
                    blocks[-3] = _thinned(blocks[-3])
                size = sum(map(len, blocks))
        line = b"".join(blocks)
        blocks.clear()
        yield line, end, block.endswith(b"\n")


def _thinned(block: bytes) -> bytes:
    """Cut at spaces, which no escape, character or token runs over."""
    start, end = block.find(b" "), block.rfind(b" ")
    return block[:start] + block[end:] if start < end and _WITHIN_A_STRING.fullmatch(block, start, end) else block


def checksum(file: BinaryIO, start: int, end: int, so_far: int = 0) -> int:
    for at in range(start, end, _BLOCK_BYTES):
        so_far = zlib.crc32(os.pread(file.fileno(), min(_BLOCK_BYTES, end - at), at), so_far)
    return so_far


def starts_with(file: BinaryIO, size: int, expected: int) -> bool:
    """Whether what was once read of it is still the same."""
    return os.fstat(file.fileno()).st_size >= size and checksum(file, 0, size) == expected
