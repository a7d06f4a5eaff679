"""Random things happening to a home, and the check that the index has followed them."""

import os
import random
import shutil
from pathlib import Path

from scratch import Home, note

WORDS = ["amber", "birch", "cobalt", "dune", "ember", "fjord", "garnet", "heron", "indigo", "jasper", "kelp", "lichen"]
_DERIVED = ("index.*", "conversations.db*", "bridged.*")


def contents(home):
    """All that the index holds, as a user could see it."""
    vectors = home.settle()["vectors"]
    home.call("import", conversations=True)
    with home.client() as client:
        memories = {memory["id"]: client.show(memory["id"]) for memory in client.list(limit=100_000)["memories"]}
        searches = {
            (word, kind): sorted(
                (hit["id"], round(hit["score"], 3))
                for hit in client.search(word, 1000, mode="keyword", kind=kind)["hits"]
            )
            for word in WORDS
            for kind in (None, "conversation")
        }
        conversations = client.list(kind="conversation", limit=1000)["memories"]
        traps = {
            trap["id"]: (trap["line"], trap["turns"])
            for project in {listed["project"] for listed in conversations}
            for trap in client.call("rules", project=project)["traps"]
        }
        for listed in conversations:
            turn = {"later": listed["id"]}
            while turn["later"]:
                memories[turn["later"]] = turn = client.show(turn["later"])
        counts = {"vectors": (vectors["done"], vectors["pending"]), "files": client.status()["files"]}
        return memories, searches, traps, counts


def assert_equals_a_fresh_index(home):
    followed = contents(home)
    home.stop()
    fresh = Home(home.folder)
    fresh.env = home.env | {"BRIDGED_HOME": str(home.folder / "fresh")}
    shutil.rmtree(home.folder / "fresh", ignore_errors=True)
    shutil.copytree(home.state, home.folder / "fresh", ignore=shutil.ignore_patterns(*_DERIVED))
    try:
        for old, new in zip(followed, contents(fresh), strict=True):
            assert old == new, {key: (old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)}
    finally:
        fresh.kill()


class Turmoil:
    """It keeps its own account of the files and of acknowledged writes, to hold the daemon to."""

    def __init__(self, home, seed, names=6):
        self.home, self.rng, self.names = home, random.Random(seed), names
        self.stored, self.forgotten = {}, {}
        self.outside = home.folder / "outside"
        self.outside.mkdir(exist_ok=True)
        self.expected = {}

    def text(self):
        paragraphs = (
            " ".join(self.rng.choices(WORDS, k=self.rng.choice([4, 4, 45]))) for _ in range(self.rng.randint(1, 2))
        )
        return note("\n\n".join(paragraphs), self.rng.choice([None, *WORDS]))

    def place(self):
        folder = self.home.memory(f"p{self.rng.randrange(3)}") / self.rng.choice(["", "", "sub", "sub/deep"])
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"n{self.rng.randrange(self.names)}.md"

    def files(self):
        return {
            path: path.read_bytes() for path in sorted((self.home.claude / "projects").rglob("*.md")) if path.exists()
        }

    def change_files(self):
        assert self.files() == self.expected, "something other than the test has changed a memory file"
        rng, path = self.rng, self.place()
        step, victim = (
            rng.choice(["write", "write", "save", "rename", "delete", "folder", "link"]),
            rng.choice([path, *self.expected]),
        )
        if step == "write":
            path.write_text(self.text())
        elif step == "save":
            (draft := path.with_name(f"{path.name}.tmp.1.abc")).write_text(self.text())
            draft.rename(path)
        elif step == "rename" and victim.exists():
            victim.rename(path)
        elif step == "delete":
            victim.unlink(missing_ok=True)
        elif step == "folder":
            away, folder = self.outside / "away", rng.choice([path.parent, Path(os.path.dirname(victim))])
            shutil.rmtree(away, ignore_errors=True)
            folder.rename(away)
            if rng.random() < 0.7 and not (target := self.home.memory(f"p{rng.randrange(3)}") / "sub").exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                away.rename(target)
        elif step == "link":
            (target := self.outside / path.name).write_text(self.text())
            path.unlink(missing_ok=True)
            path.symlink_to(target)
        self.expected = self.files()

    def use_daemon(self, client):
        rng = self.rng
        step = rng.choice(["remember", "remember", "remember", "feedback", "job", "forget"])
        if step == "remember" or not self.stored:
            content = f"{rng.choice(WORDS)} {rng.choice(WORDS)}"
            # From here it may be back, even if the daemon is killed before it can say so.
            self.forgotten = {id: text for id, text in self.forgotten.items() if text != content}
            id = client.remember("pattern", content=content, reward=rng.choice([None, 0.1]))["id"]
            self.stored[id] = content
        elif step == "feedback":
            client.feedback(rng.choice(sorted(self.stored)), rng.random() < 0.5)
        elif step == "job":
            client.call(rng.choice(["consolidate", "consolidate", "history"]))
        else:
            content = self.stored.pop(id := rng.choice(sorted(self.stored)))
            client.forget(id)
            self.forgotten[id] = content

    def assert_nothing_is_lost(self):
        self.home.settle()
        listed = (
            self.home.call("list", kind="pattern", limit=100_000, archived=archived) for archived in (False, True)
        )
        held = {memory["id"]: memory["title"] for listing in listed for memory in listing["memories"]}
        assert held.items() >= self.stored.items()
        assert not held.keys() & self.forgotten.keys()
        assert self.files() == self.expected
