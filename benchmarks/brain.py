"""The brain's server at scale: sync rate, search latency, recall against an exact scan, and an idle sync.

    python benchmarks/brain.py FOLDER [--chunks 100000]

FOLDER holds an index.db with vectors, as make_large.py leaves it. Its texts are published five to a memory, through
the code that a daemon uses, to a PostgreSQL that is started here. To save time the graph is built in one go, and only
the last 1,600 chunks, which give the sync rate, are added to it as a sync adds them. Queries are the first words of
texts that were left out. Latency is that of a whole `search` with `brain` on a real daemon, which holds no memory of
its own.
"""

import argparse
import os
import shutil
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from postgres import Postgres
from scratch import Home

from bridged.brain.records import Lookup, Parcel, Shared
from bridged.brain.server import Server, parse_url
from bridged.embedding import model_files
from bridged.embedding.model import Embedder
from bridged.host.config import Model
from bridged.index.document import Chunk
from bridged.text.chunks import Span

PER_MEMORY, BATCH, QUERIES, TIMED = 5, 32, 100, 1_600
SCOPES = {"all": None, "a project of 20%": "large", "a project of 1%": "small-20"}


def project_of(memory):
    return "large" if memory % 100 < 20 else f"small-{memory % 100}"


def parcel(number, texts, vectors):
    chunks, at = [], 0
    for text, vector in zip(texts, vectors, strict=True):
        chunks.append((Chunk(Span(at, at + len(text), 1), text, text), vector))
        at += len(text) + 2
    memory = Shared("note", f"note {number}", "\n\n".join(texts), 0, "", "", "", "", time.time())
    return Parcel(f"n{number}", project_of(number), "", "1", memory, chunks)


def milliseconds(calls):
    times = []
    for call in calls:
        started = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - started))
    return f"median {np.median(times):.1f} ms, p95 {np.percentile(times, 95):.1f} ms"


def measure(home, server, embedder, texts, matrix, queries):
    print(f"{len(texts):,} chunks, load average {os.getloadavg()[0]:.1f}")
    print("  a sync with nothing to do:", milliseconds([lambda: home.call("brain_sync")] * 30))
    projects = np.array([project_of(at // PER_MEMORY) for at in range(len(texts))])
    vectors = [embedder.embed_query(query).vector for query in queries]
    for label, project in SCOPES.items():
        shelves = [shelf.key for shelf in server.shelves() if project in (None, shelf.project)]
        inside = np.flatnonzero(projects == project) if project else np.arange(len(texts))
        recalls = []
        for vector, cosines in zip(vectors, np.array(vectors) @ matrix[inside].T, strict=True):
            found = {passage.text for passage in server.find(Lookup([], vector, embedder.key, 10), shelves)}
            recalls.append(np.mean([texts[at] in found for at in inside[np.argsort(-cosines)[:10]]]))

        def search(query, project=project):
            result = home.call("search", query=query, brain=True, project=project)
            assert not any("local hits only" in notice for notice in result["notices"]), result["notices"]

        latency = milliseconds([lambda query=query: search(query) for query in queries])
        print(f"  {label}: search {latency}; recall of the exact top 10 {np.mean(recalls):.3f}", flush=True)


def run(postgres, home, folder, count):
    index = sqlite3.connect(f"file:{folder / 'index.db'}?immutable=1", uri=True)
    rows = index.execute("SELECT text, vector FROM texts JOIN vectors ON id = text_id ORDER BY id").fetchall()
    held_out = set(np.random.default_rng(0).choice(len(rows), QUERIES, replace=False).tolist())
    queries = [" ".join(rows[at][0].split()[:12]) for at in sorted(held_out)]
    rows = [row for at, row in enumerate(rows) if at not in held_out][:count]
    texts, matrix = [row[0] for row in rows], np.array([np.frombuffer(row[1], np.float32) for row in rows])
    embedder = Embedder(Model(), model_files.find(Model()), home.folder)
    assert index.execute("SELECT value FROM facts WHERE name = 'model'").fetchone() == (embedder.key,)

    postgres.new_role("alice")
    database = postgres.new_database("alice")
    home.configure("[brain]\nsearch_seconds = 20")
    home.run("brain", "connect", postgres.url("alice", database))
    server = Server(parse_url(postgres.url("alice", database)))

    def publish(first, last):
        for start in range(first, last, PER_MEMORY * BATCH):
            places = range(start, min(start + PER_MEMORY * BATCH, last), PER_MEMORY)
            put = [parcel(at // PER_MEMORY, texts[at : at + PER_MEMORY], matrix[at : at + PER_MEMORY]) for at in places]
            server.publish("benchmark", "benchmark", embedder.key, put, [])

    server.model_key(embedder.key, embedder.dimension)
    [(graph, definition)] = postgres.sql(
        "SELECT indexname, indexdef FROM pg_indexes WHERE indexdef LIKE '%hnsw%'", database=database
    )
    postgres.sql(f"DROP INDEX bridged.{graph}", database=database)
    bulk = max(len(texts) - TIMED, 0) // PER_MEMORY * PER_MEMORY
    publish(0, bulk)
    postgres.sql(f"SET maintenance_work_mem = '512MB'; {definition}", database=database)
    started = time.perf_counter()
    publish(bulk, len(texts))
    rate = (len(texts) - bulk) / (time.perf_counter() - started)
    postgres.sql("ANALYZE", database=database)  # as autovacuum would within a minute
    [(used,)] = postgres.sql("SELECT pg_size_pretty(pg_database_size(current_database()))", database=database)
    print(f"published {rate:,.0f} chunks/s; the database takes {used}")
    measure(home, server, embedder, texts, matrix, queries)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--chunks", type=int, default=100_000)
    args = parser.parse_args()
    postgres, home = Postgres("shared_buffers=512MB"), Home(Path(tempfile.mkdtemp(prefix="bridged-")).resolve())
    home.env.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    try:
        run(postgres, home, args.folder, args.chunks)
    finally:
        home.kill()
        postgres.remove()
        shutil.rmtree(home.folder)


if __name__ == "__main__":
    main()
