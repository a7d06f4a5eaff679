"""What memory.db records about projects: where they are, the folders that are theirs, and what they were called."""

from dataclasses import astuple, dataclass

from bridged.agents.agent import Role
from bridged.store.memory_db import MemoryDb


@dataclass(frozen=True)
class Folder:
    name: str
    project: str
    path: str
    role: Role


class ProjectRecords:
    """Read from memory, written through. Each attribute is replaced whole, so any thread may read it."""

    def __init__(self, memory: MemoryDb) -> None:
        self._memory = memory
        self.reload()

    def reload(self) -> None:
        read = self._memory.read
        places: dict[str, dict[str, str | None]] = {}
        for slug, path, remote in read("SELECT slug, path, remote FROM projects"):
            places.setdefault(slug, {})[path] = remote
        self.places = places  # by slug: each real path, with its git remote
        self.folders = {row[0]: Folder(*row) for row in read("SELECT name, project, path, role FROM folders")}
        self.walls: dict[str, str] = dict(read("SELECT slug, name FROM walls"))  # the groups that restored ones were in
        self.memberships: dict[str, str] = dict(read("SELECT slug, name FROM memberships"))  # as last seen
        self.links: dict[str, str] = dict(read("SELECT old, new FROM links"))

    def put_place(self, slug: str, path: str, remote: str | None) -> None:
        """It is here, so from now on this machine's settings say which group it is in."""
        self._memory.write("DELETE FROM walls WHERE slug = ?", slug)
        self._write("INSERT OR REPLACE INTO projects VALUES (?, ?, ?)", slug, path, remote)

    def put_memberships(self, groups: dict[str, str | None]) -> None:
        with self._memory.writing() as sql:
            sql.executemany("DELETE FROM memberships WHERE slug = ?", [(slug,) for slug in groups])
            sql.executemany("INSERT INTO memberships VALUES (?, ?)", [each for each in groups.items() if each[1]])
        self.reload()

    def put_folder(self, folder: Folder) -> None:
        self._write("INSERT OR REPLACE INTO folders VALUES (?, ?, ?, ?)", *astuple(folder))

    def drop_folder(self, name: str) -> None:
        self._write("DELETE FROM folders WHERE name = ?", name)

    def put_link(self, old: str, new: str) -> None:
        with self._memory.writing() as sql:
            sql.execute("UPDATE links SET new = ? WHERE new = ?", (new, old))
            sql.execute("INSERT OR REPLACE INTO links VALUES (?, ?)", (old, new))
            sql.execute("DELETE FROM links WHERE old = ?", (new,))
        self.reload()

    def drop_link(self, old: str) -> None:
        self._write("DELETE FROM links WHERE old = ?", old)

    def _write(self, statement: str, *parameters: object) -> None:
        self._memory.write(statement, *parameters)
        self.reload()
