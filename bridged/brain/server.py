"""One connection to the server: making it, bounding it in time, and the SQL that syncs and searches."""

import contextlib
import os
import socket
import ssl
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from bridged.brain.records import MAX_WORD, Copy, Lookup, Parcel, Passage, Shared, Shelf
from bridged.brain.schema import MIGRATIONS
from bridged.embedding.arrays import Floats
from bridged.text.terms import index_terms
from bridged.wire.errors import BadRequest, BridgedError

_DEFAULTS = {"connect_timeout": "5", "application_name": "bridged"}
_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl", "sslcrldir", "passfile")
_GREETING_SECONDS = 10
_STATEMENT_SECONDS = 120
_MIN_PGVECTOR = (0, 8)  # the first whose HNSW scan goes on until a filter is satisfied
_MIGRATION_LOCK = 0x62726964
_MIN_PASSAGES = 40
_EF_SEARCH = 200  # docs/measurements.md has the recall that this gives
_COMMON = 200  # passages; a word in more of them finds none by itself, so that no search reads the whole table
_MAX_WORDS = 12
_SHARED = ", ".join(Shared.__struct_fields__)


def parse_url(url: str, cwd: str | None = None) -> dict[str, str]:
    """The files that it names are found from `cwd`. libpq's own complaint would quote the URL, password and all."""
    advice = "write it as postgresql://user@host/database, and percent-encode any @ / or ? in a password"
    try:
        settings = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError):
        raise BadRequest(f"that is not a PostgreSQL URL; {advice}") from None
    misread = "@" in settings.get("host", "") + settings.get("dbname", "")
    if not settings or misread or settings.get("port", "").strip("0123456789,"):
        raise BadRequest(f"the URL has no usable host, port or database; {advice}")
    files = (name for name in _FILES if settings.get(name, "") not in ("", "system"))
    return settings | {name: os.path.join(cwd or "/", os.path.expanduser(settings[name])) for name in files}


def _system_roots(settings: Mapping[str, str]) -> dict[str, str]:
    """To verify a server with no root certificate named. The libpq in psycopg's wheel does not know the system's."""
    root = settings.get("sslrootcert") or os.environ.get("PGSSLROOTCERT")
    mode = settings.get("sslmode") or os.environ.get("PGSSLMODE") or ("verify-full" if root == "system" else None)
    is_named = root or "service" in settings or os.path.exists(os.path.expanduser("~/.postgresql/root.crt"))
    bundle = ssl.get_default_verify_paths().cafile
    # Anyone can get a certificate from those authorities, so they prove nothing unless the host's name is checked too.
    if bundle and mode == "verify-full" and (root == "system" or not is_named):
        return {"sslmode": mode, "sslrootcert": bundle}
    return {}


def vector_text(vector: Floats) -> str:
    return "[" + ("%.5g," * len(vector) % tuple(vector.tolist()))[:-1] + "]"


class Server:
    """For one thread at a time, though any may `abort` it. Whatever goes wrong is raised as a BridgedError."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        self._password = settings.get("password")
        self._models: dict[str, int] = {}
        with self._explained():
            # Unprepared, because the best plan for a search depends on how much its filter leaves.
            self._connection = psycopg.connect(
                make_conninfo(**{**_DEFAULTS, **settings, **_system_roots(settings)}),
                autocommit=True,
                prepare_threshold=None,
                client_encoding="UTF8",
            )
        try:
            with self.within(_GREETING_SECONDS):
                # A pooler, or SET ROLE, makes it differ from the login.
                [(self.role,)] = self.run("SELECT current_user")
        except BridgedError:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def abort(self) -> None:
        """Ends a call that waits on a server which has gone silent, as no timeout on the server's side can."""
        with (
            contextlib.suppress(OSError, psycopg.Error),
            socket.socket(fileno=os.dup(self._connection.fileno())) as end,
        ):
            end.shutdown(socket.SHUT_RDWR)

    @contextlib.contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        timer = threading.Timer(seconds, self.abort)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = error.diag.message_primary or str(error).partition("\n")[0]
            if self._password:
                cause = cause.replace(self._password, "…")
            if isinstance(error, psycopg.errors.InsufficientPrivilege):
                fix = "its owner can run GRANT USAGE ON SCHEMA bridged TO the role, or must connect first"
                raise BridgedError(f"the brain refused this role ({cause}); {fix}", "brain_refused") from None
            if isinstance(error, psycopg.OperationalError):
                fix = "check that the server is up, and the address and password"
                if "certificate" in cause:
                    fix = "use the host name in its certificate, and give its authority's file as sslrootcert=FILE"
                raise BridgedError(f"the brain can't be reached ({cause}); {fix}", "brain_unreachable") from None
            fix = "run `bridgectl brain connect URL` again to check it"
            raise BridgedError(f"the brain failed ({cause}); {fix}", "brain_failed") from None

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explained(), self.within(_STATEMENT_SECONDS), self._connection.transaction():
            self._find_pgvector()
            yield

    def _find_pgvector(self) -> None:
        """It may be in any schema. This holds for one transaction, as a pooler gives the next to another connection."""
        for schema, usable in self.run(
            "SELECT set_config('search_path', extnamespace::regnamespace::text, true),"
            " has_schema_privilege(extnamespace, 'USAGE') FROM pg_extension WHERE extname = 'vector'"
        ):
            if not usable:
                fix = f"its owner can run GRANT USAGE ON SCHEMA {schema} TO the role"
                raise BridgedError(f"this role may not use {schema}, the schema of pgvector; {fix}", "brain_refused")

    def run(self, sql: str, parameters: Sequence[object] | Mapping[str, object] | None = None) -> list[Any]:
        with self._explained():
            cursor = self._connection.execute(sql, parameters)
            return cursor.fetchall() if cursor.description else []

    # The schema

    def prepare(self) -> None:
        """Checks the server, and creates or migrates the schema."""
        with self.transaction():
            if self.run("SHOW server_encoding") != [("UTF8",)]:
                raise BridgedError("the database is not in UTF-8; make one with `createdb -E UTF8 -T template0`")
            self.run("SELECT pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK])
            self._require_pgvector()
            [(exists,)] = self.run("SELECT to_regclass('bridged.version') IS NOT NULL")
            version = self._version() if exists else 0
            for number, step in enumerate(MIGRATIONS[version:], version + 1):
                self.run(step)
                self.run("UPDATE bridged.version SET version = %s", [number])

    def _require_pgvector(self) -> None:
        found = self.run("SELECT installed_version FROM pg_available_extensions WHERE name = 'vector'")
        if not found:
            raise BridgedError("the server has no pgvector; install pgvector 0.8 or later on it, and connect again")
        try:
            self.run("CREATE EXTENSION IF NOT EXISTS vector")
        except BridgedError:
            raise BridgedError(
                "pgvector is off in this database; as a superuser, run CREATE EXTENSION vector"
            ) from None
        self._find_pgvector()
        [(version,)] = self.run("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
        if tuple(map(int, version.split(".")[:2])) < _MIN_PGVECTOR:
            raise BridgedError(
                f"pgvector {version} is too old; install 0.8 or later, and ALTER EXTENSION vector UPDATE"
            )

    def _version(self) -> int:
        [(version,)] = self.run("SELECT version FROM bridged.version")
        if version > len(MIGRATIONS):
            raise BridgedError(f"the brain's schema is version {version}, newer than this bridged; upgrade bridged")
        return int(version)

    def model_key(self, name: str, dimension: int | None = None) -> int | None:
        """Given a dimension, a model that is new to the server is registered."""
        if name not in self._models:
            found = self.run("SELECT key FROM bridged.models WHERE name = %s", [name])
            if not found and dimension:
                with self.transaction():
                    found = self.run("SELECT bridged.register_model(%s, %s::integer)", [name, dimension])
            self._models.update((name, key) for (key,) in found)
        return self._models.get(name)

    # Reading

    def shelves(self) -> list[Shelf]:
        with self.within(_STATEMENT_SECONDS):
            if self._version() < len(MIGRATIONS):
                raise BridgedError(
                    "the brain's schema is old; its owner migrates it with `bridgectl brain connect URL`"
                )
            sql = "SELECT key, author, machine, machine_name, project, wall, revision::text FROM bridged.shelves"
            return [Shelf(*row) for row in self.run(sql)]

    def published(self, machine: str) -> list[tuple[str, str, str]]:
        """The id, project and signature of each memory from this machine."""
        with self.within(_STATEMENT_SECONDS):
            return self.run(
                "SELECT id, project, signature FROM bridged.memories m JOIN bridged.shelves s ON s.key = shelf"
                " WHERE m.author = current_user AND m.machine = %s",
                [machine],
            )

    def signatures(self, shelf: int) -> dict[str, str]:
        with self.within(_STATEMENT_SECONDS):
            return dict(self.run("SELECT handle, signature FROM bridged.memories WHERE shelf = %s", [shelf]))

    def copies(self, ids: Sequence[str]) -> list[Copy]:
        sql = f"SELECT handle, shelf, signature, {_SHARED} FROM bridged.memories WHERE handle = ANY(%s)"
        with self.within(_STATEMENT_SECONDS):
            return [Copy(row[0], row[1], row[2], Shared(*row[3:])) for row in self.run(sql, [list(ids)])]

    def find(self, question: Lookup, shelves: list[int]) -> list[Passage]:
        """The server's half of a search: passages near the query's vector, and passages with its words."""

        model = self.model_key(question.model) if question.model and question.vector is not None else None
        values: dict[str, object] = {
            "shelves": shelves,
            "kinds": question.kinds,
            "since": question.since,
            "until": question.until,
        }
        conditions = ["kind = ANY(%(kinds)s)"] * (question.kinds is not None)
        conditions += ["modified >= %(since)s"] * (question.since is not None)
        conditions += ["modified < %(until)s"] * (question.until is not None)
        scope = "shelf = ANY(%(shelves)s::bigint[])"
        if conditions:
            scope += f" AND memory IN (SELECT key FROM bridged.memories WHERE {' AND '.join(conditions)})"
        count = max(_MIN_PASSAGES, 4 * question.limit)
        cosine = "NULL"
        with self.transaction():
            # Under a LIMIT the planner hopes that a table scan will end early, and for a rare word it never does.
            self.run(
                f"SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL hnsw.ef_search = {_EF_SEARCH};"
                " SET LOCAL hnsw.iterative_scan = relaxed_order"
            )
            keys = self._by_words(question.words[:_MAX_WORDS], scope, values, count)
            if model and question.vector is not None:
                values["vector"] = vector_text(question.vector)
                distance = f"embedding::halfvec({len(question.vector)}) <#> %(vector)s::halfvec"
                cosine = f"CASE WHEN model = {model} THEN -({distance}) END"
                nearest = f"SELECT key FROM bridged.chunks WHERE model = {model} AND {scope} ORDER BY {distance}"
                keys += [key for (key,) in self.run(f"{nearest} LIMIT {count}", values)]
            rows = self.run(
                "SELECT handle, m.shelf, kind, title, left(description, 1000), type, modified, identity, sameness,"
                f" substr(text, start + 1, CASE WHEN start + length > body_start THEN length ELSE 0 END), {cosine},"
                " left(text, CASE WHEN start + length > body_start THEN 0 ELSE body_start END)"
                " FROM bridged.chunks c JOIN bridged.memories m ON m.key = memory"
                " WHERE c.key = ANY(%(keys)s::bigint[]) AND m.shelf = c.shelf",
                values | {"keys": keys},
            )
        return [Passage(*row) for row in rows]

    def _by_words(self, words: list[str], scope: str, values: dict[str, object], count: int) -> list[int]:
        """Passages with all of the words, then those with the rarest."""
        if not words:
            return []
        quoted = ["'" + word.replace("\\", "\\\\").replace("'", "''") + "'" for word in words]
        queries = {f"words{number}": query for number, query in enumerate([" & ".join(quoted), *quoted])}
        lists = (
            f"ARRAY(SELECT key FROM bridged.chunks WHERE words @@ %({name})s::tsquery AND {scope} LIMIT {_COMMON})"
            for name in queries
        )
        [(with_all, *with_each)] = self.run(f"SELECT {', '.join(lists)}", values | queries)
        votes = Counter(dict.fromkeys(with_all, _COMMON * len(words)))
        for keys in with_each:
            if len(keys) < _COMMON:
                votes.update(dict.fromkeys(keys, _COMMON - len(keys)))
        return [key for key, _ in votes.most_common(count)]

    # Writing

    def publish(
        self, machine: str, machine_name: str, model: str | None, put: Sequence[Parcel], remove: Sequence[str]
    ) -> list[str]:
        """One transaction, which does no harm if it is repeated. Returns the revisions of this machine's shelves."""
        dimension = next((len(vector) for parcel in put for _, vector in parcel.chunks if vector is not None), None)
        model_key = self.model_key(model, dimension) if model and dimension else None
        own = "author = current_user AND machine = %s"
        with self.transaction():
            # A killed daemon's last transaction may still be open, and must not land after this one.
            self.run("SELECT pg_advisory_xact_lock(hashtext(%s))", [machine])
            ids = [*remove, *(parcel.id for parcel in put)]
            left = self.run(
                f"DELETE FROM bridged.memories WHERE {own} AND id = ANY(%s) RETURNING shelf", [machine, ids]
            )
            places = {(parcel.project, parcel.wall) for parcel in put}
            shelves = {place: self._shelf(machine, machine_name, *place) for place in places}
            for parcel in put:
                self._insert(machine, shelves[parcel.project, parcel.wall], model_key, parcel)
            if touched := list({shelf for (shelf,) in left}):
                self.run("UPDATE bridged.shelves SET revision = DEFAULT WHERE key = ANY(%s)", [touched])
                self.run(
                    "DELETE FROM bridged.shelves s WHERE key = ANY(%s)"
                    " AND NOT EXISTS (SELECT FROM bridged.memories WHERE shelf = s.key)",
                    [touched],
                )
            return [row[0] for row in self.run(f"SELECT revision::text FROM bridged.shelves WHERE {own}", [machine])]

    def withdraw(self, machine: str) -> None:
        with self.transaction():
            self.run("DELETE FROM bridged.shelves WHERE author = current_user AND machine = %s", [machine])

    def _shelf(self, machine: str, machine_name: str, project: str, wall: str) -> int:
        [(key,)] = self.run(
            "INSERT INTO bridged.shelves (machine, machine_name, project, wall) VALUES (%s, %s, %s, %s)"
            " ON CONFLICT (author, machine, project, wall)"
            " DO UPDATE SET revision = DEFAULT, machine_name = excluded.machine_name RETURNING key",
            [machine, machine_name, project, wall],
        )
        return int(key)

    def _insert(self, machine: str, shelf: int, model: int | None, parcel: Parcel) -> None:
        fields = [machine, parcel.id, shelf, parcel.signature, parcel.memory.sameness]
        fields += msgspec.structs.astuple(parcel.memory)
        chunks = [
            {
                "start": chunk.span.start,
                "length": chunk.span.end - chunk.span.start,
                "embedding": None if vector is None else vector_text(vector),
                "words": [word for words in index_terms(chunk.keywords) for word in words if 0 < len(word) <= MAX_WORD],
            }
            for chunk, vector in parcel.chunks
        ]
        self.run(
            f"""
            WITH made AS (
                INSERT INTO bridged.memories (machine, id, shelf, signature, sameness, {_SHARED})
                VALUES ({", ".join(["%s"] * len(fields))}) RETURNING key, shelf
            )
            INSERT INTO bridged.chunks (memory, shelf, start, length, model, embedding, words)
            SELECT key, shelf, start, length, CASE WHEN embedding IS NOT NULL THEN %s::integer END,
                embedding::halfvec, array_to_tsvector(words)
            FROM made, json_to_recordset(%s::json) AS (start integer, length integer, embedding text, words text[])
            """,
            [*fields, model, msgspec.json.encode(chunks).decode()],
        )
