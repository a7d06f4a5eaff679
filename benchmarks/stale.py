"""Prints the stale paths in a folder of notes, each with its line of the note, for a reader to judge."""

import argparse
import os
import time
from pathlib import Path

from bridged.host.git import Git
from bridged.notes.stale.gone import Note, gone_from
from bridged.notes.stale.trunk import Trunk

_AROUND = 170  # characters on each side of the path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("notes", type=Path)
    args = parser.parse_args()
    root, started = str(args.repository.resolve()), time.perf_counter()
    trunk, files, stale, paths = Trunk(Git(root)), sorted(args.notes.rglob("*.md")), 0, 0
    for file in files:
        note = Note(str(file), file.read_text(errors="replace"), file.stat().st_mtime)
        found = [each for each in gone_from(trunk, [root], note) if not os.path.lexists(os.path.join(root, each.path))]
        stale, paths = stale + bool(found), paths + len(found)
        if found:
            print(file.relative_to(args.notes))
        for gone in found:
            line = note.text.split("\n")[gone.line - 1]
            at = max(line.find(os.path.basename(gone.path.rstrip("/"))), 0)
            print(f"  {gone.line}: {gone.path} -> {gone.moved_to or 'gone'}")
            print(f"      {line[max(at - _AROUND, 0) : at + _AROUND].strip()}")
    print(f"{stale} of {len(files)} notes are stale, with {paths} paths, in {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    main()
