"""revisions: whether anything has changed, for a client that would otherwise repeat its questions."""

import hashlib

import msgspec

from bridged import operations as ops
from bridged.config import Config
from bridged.daemon.readiness import Readiness
from bridged.index.collection import Collection
from bridged.projects.registry import Projects
from bridged.recall.sessions import Sessions
from bridged.recall.staleness import Staleness
from bridged.sources.conversations import Conversations
from bridged.sources.notes import Notes
from bridged.store.memory_db import MemoryDb
from bridged.store.usage import Usage


def revisions(
    args: ops.Args,
    config: Config,
    readiness: Readiness,
    index: Collection,
    memory: MemoryDb,
    notes: Notes,
    projects: Projects,
    staleness: Staleness,
    conversations: Conversations,
    sessions: Sessions,
    usage: Usage,
) -> ops.Revisions:
    """No question changes any of this, or a client that follows it would never rest."""
    with sessions.lock:
        recalls = msgspec.msgpack.encode(list(sessions.recalls))
    skipped = sorted((note.path, why) for note, why in notes.skipped.copy().items())
    settings = (readiness.started, config, projects.generation)
    return ops.Revisions(
        memories=_digest(settings, _contents(index), readiness.stage, memory.changes, skipped, staleness.found()),
        conversations=_digest(
            settings, conversations.state, conversations.is_open and _contents(conversations.collection)
        ),
        recalls=_digest(settings, hashlib.blake2b(recalls).digest(), usage.changes),
    )


def _contents(collection: Collection) -> object:
    with collection.read() as snapshot:
        return id(snapshot.catalog), snapshot.catalog.generation, snapshot.embedded, snapshot.model


def _digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()
