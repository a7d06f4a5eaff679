"""Which form a file has. Its first bytes decide, since `.rvf` alone means three different things."""

import gzip
import os
import zlib
from collections.abc import Generator

from bridged.host.charsets import decode
from bridged.host.paths import head_of
from bridged.transfer.foreign.database import read_database
from bridged.transfer.foreign.exports import read_export
from bridged.transfer.foreign.rows import BadStore, NotAStore, RawRow

MAX_EXPORT_BYTES = 64 << 20  # parsed JSON takes many times its size in memory

_SQLITE = b"SQLite format 3\0"
_GZIP = b"\x1f\x8b"
_EXPORT_IT = "export it as JSON with ruflo's memory_export tool, and migrate that file"
_BESIDE = "migrate the database beside it, which takes this file in"
_REFUSED = {
    b"RFE1": f"it is an encrypted ruflo database (RFE1); {_EXPORT_IT}",
    b"RVF\0": f"it is claude-flow's own .rvf container, not SQLite; {_EXPORT_IT}",
    b"SFVR": "it is ruvector's .rvf container, which holds vectors and no text; migrate the store that has the text",
    b"\x37\x7f\x06": f"it is a SQLite write-ahead log; {_BESIDE}",
    b"PK\x03\x04": "it is a zip archive; unpack it, and migrate the folder",
}
_DERIVED_NAMES = ("hnsw.index", "hnsw.metadata.json", "graph-state.json", "ranked-context.json")
_DERIVED_ENDS = (".ruvector", ".idmap.json", "-shm")
_TAR_MARK = slice(257, 262)


def is_database(path: str) -> bool:
    return head_of(path, len(_SQLITE)) == _SQLITE


def read_file(path: str) -> Generator[RawRow, None, None]:
    name = os.path.basename(path)
    if name in _DERIVED_NAMES or name.endswith(_DERIVED_ENDS):
        raise NotAStore("it is an index derived from a store, with no memory of its own; migrate the project's folder")
    if not os.path.isfile(path):
        raise BadStore("it is not a regular file; give a store, an export or the project's folder")
    try:
        with open(path, "rb") as file:
            head = file.read(len(_SQLITE))
        for mark, reason in _REFUSED.items():
            if head.startswith(mark):
                raise BadStore(reason)
        yield from read_database(path) if head.startswith(_SQLITE) else read_export(_json(path, head))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadStore("it is a damaged gzip file; export it again, or migrate the database itself") from error
    except OSError as error:
        raise BadStore(
            f"it can't be read or copied: {(error.strerror or str(error)).lower()}; put that right, and migrate again"
        ) from error


def _json(path: str, head: bytes) -> str:
    with gzip.open(path) if head.startswith(_GZIP) else open(path, "rb") as file:
        data = file.read(MAX_EXPORT_BYTES + 1)
    if not data:
        raise NotAStore("it is empty; give a store, an export or the project's folder")
    if data.startswith(_SQLITE):
        raise BadStore("it is a gzipped SQLite database; unpack it with gunzip, and migrate the result")
    if data[_TAR_MARK] == b"ustar" and b"\0" in data[: _TAR_MARK.start]:
        raise NotAStore("it is a tar archive; unpack it, and migrate the folder")
    if len(data) > MAX_EXPORT_BYTES:
        raise BadStore(f"it is over the limit of {MAX_EXPORT_BYTES >> 20} MiB for an export; migrate the database")
    if not (text := decode(data)).lstrip().startswith(("[", "{")):
        raise NotAStore(
            "it is neither a SQLite database nor JSON; give a store of ruflo or AgentDB, or its export "
            "(markdown needs no migrating: add its folder to sources.folders)"
        )
    return text
