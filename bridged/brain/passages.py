"""The server's half of a search: passages near the query's vector, and passages with its words."""

from collections import Counter
from typing import TYPE_CHECKING

from bridged.brain.records import Lookup, Passage

if TYPE_CHECKING:
    from bridged.brain.server import Server

_MIN_PASSAGES = 40
_EF_SEARCH = 200  # docs/measurements.md has the recall that this gives
_COMMON = 200  # passages; a word in more of them finds none by itself, so that no search reads the whole table
_MAX_WORDS = 12


def find(server: "Server", question: Lookup, shelves: list[int]) -> list[Passage]:
    from bridged.brain.server import vector_text

    model = server.model_key(question.model) if question.model and question.vector is not None else None
    values: dict[str, object] = {"shelves": shelves, "kinds": question.kinds, "since": question.since}
    conditions = ["kind = ANY(%(kinds)s)"] * (question.kinds is not None)
    conditions += ["modified >= %(since)s"] * (question.since is not None)
    scope = "shelf = ANY(%(shelves)s::bigint[])"
    if conditions:
        scope += f" AND memory IN (SELECT key FROM bridged.memories WHERE {' AND '.join(conditions)})"
    count = max(_MIN_PASSAGES, 4 * question.limit)
    cosine = "NULL"
    with server.transaction():
        # Under a LIMIT the planner hopes that a scan of the table will end early, and for a rare word it never does.
        server.run(
            f"SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL hnsw.ef_search = {_EF_SEARCH};"
            " SET LOCAL hnsw.iterative_scan = relaxed_order"
        )
        keys = _by_words(server, question.words[:_MAX_WORDS], scope, values, count)
        if model and question.vector is not None:
            values["vector"] = vector_text(question.vector)
            distance = f"embedding::halfvec({len(question.vector)}) <#> %(vector)s::halfvec"
            cosine = f"CASE WHEN model = {model} THEN -({distance}) END"
            nearest = f"SELECT key FROM bridged.chunks WHERE model = {model} AND {scope} ORDER BY {distance}"
            keys += [key for (key,) in server.run(f"{nearest} LIMIT {count}", values)]
        rows = server.run(
            "SELECT handle, m.shelf, kind, title, left(description, 1000), type, modified, identity, sameness,"
            f" substr(text, start + 1, CASE WHEN start + length > body_start THEN length ELSE 0 END), {cosine},"
            " left(text, CASE WHEN start + length > body_start THEN 0 ELSE body_start END)"
            " FROM bridged.chunks c JOIN bridged.memories m ON m.key = memory"
            " WHERE c.key = ANY(%(keys)s::bigint[]) AND m.shelf = c.shelf",
            values | {"keys": keys},
        )
    return [Passage(*row) for row in rows]


def _by_words(server: "Server", words: list[str], scope: str, values: dict[str, object], count: int) -> list[int]:
    """Passages with all of the words, then those with the rarest."""
    if not words:
        return []
    quoted = ["'" + word.replace("\\", "\\\\").replace("'", "''") + "'" for word in words]
    queries = {f"words{number}": query for number, query in enumerate([" & ".join(quoted), *quoted])}
    lists = (
        f"ARRAY(SELECT key FROM bridged.chunks WHERE words @@ %({name})s::tsquery AND {scope} LIMIT {_COMMON})"
        for name in queries
    )
    [(with_all, *with_each)] = server.run(f"SELECT {', '.join(lists)}", values | queries)
    votes = Counter(dict.fromkeys(with_all, _COMMON * len(words)))
    for keys in with_each:
        if len(keys) < _COMMON:
            votes.update(dict.fromkeys(keys, _COMMON - len(keys)))
    return [key for key, _ in votes.most_common(count)]
