"""Whether an entry is ruflo's copy of a note that still exists, and so is indexed whole and current already."""

import glob
import os
import re

from bridged.agents.claude_code.slugs import memory_folder
from bridged.host.charsets import decode
from bridged.host.paths import head_of
from bridged.notes.note_files import MAX_FILE_BYTES
from bridged.transfer.foreign.cells import parsed, text
from bridged.transfer.foreign.rows import Cells

_NAME = re.compile(r"^name:(.*)$", re.MULTILINE)


class Originals:
    def __init__(self, claude: str) -> None:
        self._claude = claude
        self._names: dict[str, tuple[str, ...]] = {}

    def has(self, cells: Cells) -> bool:
        prefix, _, rest = text(cells.get("key")).partition(":")
        if prefix in ("claude", "claude-memory"):  # claude:<project>:<name>:<heading>, and a name can hold colons
            project, _, rest = rest.partition(":")
            if project not in self._names:
                self._names[project] = self._names_in(project)
            return f"{rest}:".startswith(self._names[project])
        if prefix == "auto-memory":  # auto-memory:<file>:<heading>
            return self._has_file(rest.partition(":")[0], cells)
        return False

    def _names_in(self, project: str) -> tuple[str, ...]:
        names = []
        for path in glob.glob(f"{glob.escape(memory_folder(self._claude, project))}/*.md"):
            if note := decode(head_of(path, MAX_FILE_BYTES)):
                names.append(os.path.basename(path)[:-3])
                if note.startswith("---") and (found := _NAME.search(note.partition("\n---")[0])):
                    names += [found[1].strip(), found[1].strip().strip("\"'")]
        return tuple(f"{name}:" for name in names)

    def _has_file(self, name: str, cells: Cells) -> bool:
        metadata = parsed(cells.get("metadata"))
        if isinstance(metadata, dict) and (folder := text(metadata.get("memoryDir"))):
            # The store may come from another machine, where the config folder was somewhere else.
            project = os.path.basename(os.path.dirname(folder.replace("\\", "/").rstrip("/")))
            name = text(metadata.get("sourceFile")) or name
            return os.path.isfile(os.path.join(memory_folder(self._claude, project), name))
        # An export doesn't say which project, and every project has a MEMORY.md, so the text must match too.
        content = text(cells.get("content")) or text(cells.get("value"))
        paths = glob.glob(os.path.join(memory_folder(glob.escape(self._claude), "*"), glob.escape(name)))
        return any(content in decode(head_of(path, MAX_FILE_BYTES)) for path in paths)
