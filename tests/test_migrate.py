import contextlib
import gzip
import json
import os
import shutil
import sqlite3
import tarfile
import tempfile
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scratch import DATA

from bridged.transfer.foreign import database, exports, forms, read_stores, tables
from bridged.transfer.foreign.stores import COPY_OF_NOTE, IN_DATABASE
from bridged.transfer.foreign.tables import DELETED, EXPIRED
from bridged.wire.errors import BridgedError, NotFound

NOTES = "ruflo-native/home/.claude"
EPISODE = {"task": "fix the build", "reward": 0.5, "success": 1}


def unpack(folder):
    with tarfile.open(DATA / "ruflo-stores.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "stores"


@pytest.fixture
def stores(tmp_path):
    return unpack(tmp_path)


def read(path, claude=os.devnull):
    return read_stores(str(path), str(claude))


def outcomes(rows):
    return Counter(row.kind or row.skipped for row in rows)


def snapshot(folder):
    paths = [folder, *folder.rglob("*")]
    return {path: (path.is_file() and path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def make_database(path, **rows_by_table):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA synchronous = OFF")
        for table, rows in rows_by_table.items():
            columns = sorted({name for row in rows for name in row})
            connection.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})"
            connection.executemany(insert, [[row.get(name) for name in columns] for row in rows])
    return path


def make_json(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


# The samples


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("agentdb/agentdb.db", {"episode": 12, "pattern": 11, "skill": 6}),
        ("agentdb/episodes-export.json", {"episode": 12, "pattern": 1}),
        ("agentdb/episodes-export.json.gz", {"episode": 12, "pattern": 1}),
        ("claude-flow-v2/project", {"pattern": 9, EXPIRED: 1}),
        ("ruflo-hook/project", {"pattern": 1, COPY_OF_NOTE: 10}),
        ("ruflo-native/project", {"pattern": 9, COPY_OF_NOTE: 20, EXPIRED: 1, DELETED: 1, IN_DATABASE: 25}),
        ("ruflo-native/project/.swarm", {"pattern": 9, COPY_OF_NOTE: 20, EXPIRED: 1, DELETED: 1}),
        ("ruflo-native/project/.swarm/memory.db", {}),
        ("ruflo-native/project/memory-export.json", {"pattern": 5, COPY_OF_NOTE: 20}),
        ("ruflo-sqljs/project", {"pattern": 7, COPY_OF_NOTE: 20, EXPIRED: 1, DELETED: 1, IN_DATABASE: 28}),
        ("ruflo-sqljs/project/memory-export.json", {"pattern": 8, COPY_OF_NOTE: 20}),
        ("rvf/sqlite-inside.rvf", {"episode": 10}),
    ],
)
def test_every_row_of_a_sample_is_accounted_for_and_nothing_changes(stores, tmp_path, monkeypatch, path, expected):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    before = snapshot(stores)
    assert outcomes(read(stores / path, stores / NOTES)) == expected
    assert snapshot(stores) == before
    assert not list(scratch.iterdir())


def test_a_pattern_is_rated_by_its_success_rate(stores):
    rows = {row.where: row for row in read(stores / "agentdb/agentdb.db")}
    assert rows["reasoning_patterns 1"].fields == {
        "content": "Rotate the refresh token on each use and revoke the family on reuse",
        "metadata": {"topic": "auth", "tags": ["auth"], "source_project": "kiln"},
        "reward": 0.92,
    }
    assert rows["reasoning_patterns 1"].created == 1798195598
    assert rows["skills rotate-keys"].fields["action"] == "publish new; wait; retire old"
    assert rows["episodes 13"].fields["content"] == "Staging is rebuilt every Sunday night."


def test_an_entry_is_unwrapped_or_given_its_key(stores):
    rows = {row.fields["content"]: row for row in read(stores / "ruflo-sqljs/project") if row.kind}
    assert rows["Add jitter to cache expiry to avoid a stampede"].fields["reward"] == 0.8
    assert rows['budget: {"monthly_usd":400,"alert_at":0.8}'].created == 1798195672.903


def test_an_export_of_episodes_gives_the_same_fields_as_its_database(stores):
    rows = read(stores / "agentdb")
    assert (len(rows), len({json.dumps(row.fields, sort_keys=True) for row in rows})) == (55, 29)


def test_the_wal_of_a_linked_database_is_read(stores, tmp_path):
    (tmp_path / "link.db").symlink_to(stores / "agentdb/agentdb.db")
    assert outcomes(read(tmp_path / "link.db"))["skill"] == 6


@pytest.mark.parametrize(("path", "copies"), [("ruflo-native/project", 1), ("ruflo-hook/project", 2)])
def test_the_copy_of_a_note_that_is_gone_is_imported(stores, path, copies):
    before = outcomes(read(stores / path, stores / NOTES))["pattern"]
    next((stores / NOTES).rglob("feedback_pnpm.md")).unlink()
    assert outcomes(read(stores / path, stores / NOTES))["pattern"] == before + copies


# Rows


def test_a_skill_that_was_never_used_is_not_rated_zero(tmp_path):
    skills = [{"name": "new", "success_rate": 0, "uses": 0}, {"name": "bad", "success_rate": 0, "uses": 4}]
    rows = read(make_database(tmp_path / "a.db", skills=skills))
    assert [row.fields.get("reward") for row in rows] == [None, 0]


def test_a_reward_out_of_range_is_recorded_and_the_text_kept(tmp_path):
    episodes, patterns = [EPISODE | {"reward": 7}], [{"approach": "retry", "success_rate": 85}]
    episode, pattern = read(make_database(tmp_path / "a.db", episodes=episodes, reasoning_patterns=patterns))
    assert (episode.fields["reward"], episode.fields["metadata"]) == (1, {"source_reward": 7})
    assert pattern.fields == {"content": "retry", "metadata": {"source_reward": 85}}


def test_the_rarer_tables_are_imported_or_accounted_for(tmp_path):
    path = make_database(
        tmp_path / "a.db",
        tiered_memory=[{"key": "a", "tier": "working", "value": "old", "superseded_by": "b"}],
        facts=[{"subject": "kiln", "predicate": "uses", "object": "pnpm"}],
        notes=[{"title": "Ports", "text": "Ask the OS"}],
        consolidated_memories=[{"summary": "Deploys", "failure_patterns": '["Fridays", "no plan"]'}],
        patterns=[{"pattern_data": '{"title": "Cache", "content": "Add jitter"}'}, {"name": "Lint", "action": "ruff"}],
        events=[{"content": "step 1"}],
    )
    assert [row.skipped or row.fields["content"] for row in read(path)] == [
        tables.RETIRED,
        "kiln uses pnpm",
        "Ports\n\nAsk the OS",
        "Deploys\n\nFailed: Fridays; no plan",
        "Cache\n\nAdd jitter",
        "Lint\n\nruff",
        tables.NO_KIND,
    ]


def test_a_huge_or_undecodable_cell_costs_only_its_row(tmp_path):
    episodes = [EPISODE | {"output": "x" * (database.MAX_CELL_BYTES + 1)}, EPISODE, EPISODE | {"input": "日本語"}]
    path = make_database(tmp_path / "a.db", episodes=episodes)
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE episodes SET output = CAST(x'636166e9' AS TEXT) WHERE rowid = 2")
    rows = read(path)
    assert outcomes(rows) == {database.TOO_LARGE: 1, "episode": 2}
    assert rows[2].fields["input"] == "日本語"


def test_a_damaged_table_costs_only_its_own_rows(tmp_path):
    path = make_database(tmp_path / "a.db", episodes=[EPISODE], reasoning_patterns=[{"approach": "retry"}])
    with path.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 4096)
    assert outcomes(read(path)) == {database.DAMAGED: 1, "pattern": 1}


@pytest.mark.parametrize("value", ["[" * 200_000 + "]" * 200_000, "9" * 10_000, "NaN", '"\\ud83d"'], ids=len)
def test_json_that_strains_the_parser_loses_no_row(tmp_path, value):
    path = tmp_path / "a.json"
    path.write_text(f'[{{"task": "a ] \\" [", "reward": 1, "metadata": {{"x": {value}}}}}, 5, {json.dumps(EPISODE)}]')
    rows = read(path)
    assert outcomes(rows) == {"episode": 2, exports.NOT_A_RECORD: 1}
    assert_well_formed(rows)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_is_read_however_it_was_saved(tmp_path, encoding, pack):
    text = json.dumps([EPISODE | {"task": "naïve 日本語 ✅"}], ensure_ascii=False, indent=1).replace("\n", "\r\n")
    (path := tmp_path / "saved").write_bytes(pack(text.encode(encoding)))
    assert [row.fields["task"] for row in read(path)] == ["naïve 日本語 ✅"]


# Folders and refusals


def test_the_older_and_the_moved_stores_are_found(tmp_path):
    make_json(tmp_path / ".claude-flow/memory/store.json", {"entries": {"port": {"value": 5432}}})
    make_json(tmp_path / ".claude-flow/neural/patterns.json", [{"content": "neural", "confidence": 0.8}])
    make_json(tmp_path / "memory/memory-store.json", {"ops": [{"key": "k", "value": "old", "timestamp": 1.7e12}]})
    make_json(tmp_path / "claude-flow.config.json", {"memory": {"persistPath": "./data"}})
    make_database(tmp_path / "data/memory.db", memory_entries=[{"key": "k", "namespace": "n", "content": "moved"}])
    assert {row.fields["content"] for row in read(tmp_path)} == {"port: 5432", "neural", "old", "moved"}


def test_a_refused_store_in_a_folder_is_one_row_and_the_others_go_on(stores):
    project = stores / "ruflo-native/project"
    (project / ".swarm/memory.db").write_bytes(b"RFE1" + bytes(100))
    (project / "tsconfig.json").write_text("{ // not a store\n}")
    rows = read(project, stores / NOTES)
    assert (len(rows), outcomes(rows)["pattern"]) == (57, 9)
    assert ["encrypted" in row.skipped for row in rows if row.file.endswith("/memory.db")] == [True]


def test_no_store_says_where_it_looked(tmp_path):
    make_json(tmp_path / "package.json", {"name": "shop"})
    with pytest.raises(NotFound, match=r"\.swarm/memory\.db"):
        read(tmp_path)
    with pytest.raises(NotFound, match="nothing at"):
        read(tmp_path / "missing")


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("memory.db", b"RFE1" + bytes(64), "encrypted"),
        ("hnsw.metadata.json", b"{}", "derived"),
        ("a.db", b"SQLite format 3\0" + b"\xff" * 200, "damaged SQLite"),
        ("a.db", b"", "empty"),
        ("a.json", b'[{"task": "a", "rew', "not valid JSON"),
        ("a.json", b"[" * 100_000, "not valid JSON"),
        ("a.json", b"[]", "no rows"),
        ("a.json", b'{"name": "shop"}', "not a store"),
        ("a.json.gz", gzip.compress(b"[1, 2, 3]")[:-9], "damaged gzip"),
        ("a.jsonl", b'{"record": "bridged-export", "format": 1}\n{}\n', "bridgectl restore"),
        ("a.md", b"# Notes", "sources.folders"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_form_is_refused_by_name(tmp_path, name, data, words):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(BridgedError, match=words):
        read(tmp_path / name)


def test_containers_archives_pipes_and_other_databases_are_refused_by_name(stores):
    os.mkfifo(stores / "pipe")
    for path, words in {
        stores / "rvf/agentdb-native.rvf": "ruvector's .rvf",
        stores / "rvf/claude-flow-memory.rvf": "claude-flow's own .rvf",
        stores / "agentdb/agentdb.db-wal": "write-ahead log",
        stores / "pipe": "not a regular file",
        DATA / "ruflo-stores.tar.gz": "tar archive",
        make_database(stores / "podcasts.db", episodes=[{"title": "Pilot"}]): "none of ruflo's or AgentDB's tables",
    }.items():
        with pytest.raises(BridgedError, match=words):
            read(path)


def test_gzip_is_unpacked_only_up_to_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(forms, "MAX_EXPORT_BYTES", 1 << 20)
    (path := tmp_path / "a.json.gz").write_bytes(gzip.compress(b"[" + b" " * (2 << 20)))
    with pytest.raises(BridgedError, match="limit of 1 MiB"):
        read(path)


def test_a_database_that_keeps_changing_is_not_read_torn(stores, monkeypatch):
    def copy_during_a_write(source, target, copy=shutil.copyfile):
        copy(source, target)
        with open(stores / "agentdb/agentdb.db-wal", "ab") as wal:
            wal.write(b"\0")

    monkeypatch.setattr(shutil, "copyfile", copy_during_a_write)
    with pytest.raises(BridgedError, match="being written to"):
        read(stores / "agentdb/agentdb.db")


# Mangled input

COLUMNS = st.sampled_from(
    """id key namespace content value tags metadata status created_at expires_at task input output critique reward
    success session_id name description code signature uses success_rate approach task_type pattern_data confidence
    summary key_insights subject text project pattern memoryDir sourceFile""".split()  # noqa: SIM905
)
TELLING = st.sampled_from(["pattern", "claude:*:[", "auto-memory:../\0", "9999-12-31T23:59-23:59", "1e999", "null"])
SCALARS = st.none() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.text(max_size=20) | TELLING
VALUES = st.recursive(
    SCALARS | st.booleans() | st.sampled_from([10**400, "\udc00"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(COLUMNS, inner, max_size=3),
    max_leaves=6,
)
CELLS = SCALARS | st.binary(max_size=20) | VALUES.map(json.dumps)
SOUND = EPISODE | {"key": "k", "namespace": "n", "content": "c", "name": "n", "approach": "a", "subject": "s"}
SOUND |= {"text": "t", "summary": "s", "success_rate": 0.5}
REQUIRED = {"pattern": ["content"], "episode": ["task"], "skill": ["name", "description"], None: []}


def assert_well_formed(rows):
    for row in rows:
        assert (row.kind is None) == bool(row.skipped)
        json.dumps([row.where, row.fields, row.created], allow_nan=False, ensure_ascii=False).encode()
        assert all(isinstance(row.fields[name], str) and row.fields[name] for name in REQUIRED[row.kind])
        assert 0 <= row.fields.get("reward", 0) <= 1
        assert "project" not in row.fields.get("metadata", {})


@given(st.booleans(), st.lists(st.dictionaries(COLUMNS, VALUES, max_size=6).map(SOUND.__or__) | VALUES, max_size=3))
def test_mangled_json_rows_never_stop_the_rest(tmp_path, as_entries, mangled):
    items = [*mangled, SOUND]
    document = {"schema": "ruflo-memory-export/v1", "entries": items} if as_entries else items
    rows = read(make_json(tmp_path / "a.json", document), tmp_path)
    assert len(rows) == len(items) and rows[-1].kind
    assert_well_formed(rows)


@given(st.dictionaries(COLUMNS, CELLS, max_size=8))
def test_mangled_cells_never_stop_the_rest(tmp_path, mangled):
    path = make_database(tmp_path / "a.db", **{table: [SOUND | mangled, SOUND] for table in tables.READERS})
    rows = read(path, tmp_path)
    assert len(rows) == 2 * len(tables.READERS) and all(row.kind for row in rows[1::2])
    assert_well_formed(rows)


# The command


def test_migrating_stores_once_and_leaves_the_source_alone(home, stores):
    before = snapshot(stores)
    home.start()
    command = ("migrate", stores / "agentdb/agentdb.db", "--project", home.workdir("shop"))
    preview = home.json(*command, "--dry-run")
    assert not home.hits("signing keys", project=str(home.workdir("shop")), mode="keyword")
    first, second = home.json(*command), home.json(*command)
    assert preview["kinds"] == first["kinds"] == {"pattern": 11, "episode": 12, "skill": 6}
    assert [(result["imported"], result["skipped"]) for result in (first, second)] == [(29, 0), (0, 29)]
    assert home.hits("signing keys", project=str(home.workdir("shop")), mode="keyword")
    assert snapshot(stores) == before


def test_a_forgotten_memory_is_not_migrated_again(home, stores):
    home.start()
    home.json("migrate", stores / "agentdb/agentdb.db")
    (hit,) = home.hits("Sunday", mode="keyword")
    home.call("forget", id=hit["id"])
    assert home.json("migrate", stores / "agentdb/agentdb.db")["imported"] == 0
    assert home.json("migrate", stores / "agentdb/episodes-export.json")["imported"] == 0
    assert not home.hits("Sunday", mode="keyword")


def test_the_command_accounts_for_every_row_of_every_sample(home, stores):
    shutil.copytree(stores / NOTES, home.claude)
    home.start()
    for folder, counts in {
        "agentdb": (55, 29),
        "claude-flow-v2/project": (10, 9),
        "ruflo-hook/project": (11, 1),
        "ruflo-native/project": (56, 9),
        "ruflo-sqljs/project": (57, 7),
        "rvf": (12, 10),
    }.items():
        result = home.json("migrate", stores / folder)
        assert (result["rows"], result["imported"]) == counts, result
        assert sum(reason["count"] for reason in result["reasons"]) == result["skipped"] == counts[0] - counts[1]


def test_a_ruflo_export_adds_no_doubles_to_its_migrated_database(home, stores):
    home.start()
    project = stores / "ruflo-sqljs/project"
    home.json("migrate", project / ".swarm/memory.db", "--project", project)
    # An export doesn't say that an entry has expired, so that one is new.
    assert home.json("migrate", project / "memory-export.json", "--project", project)["imported"] == 1


def test_our_own_export_is_sent_to_restore(home):
    home.start()
    home.run("export", home.folder / "ours.jsonl")
    assert "bridgectl restore" in home.run("migrate", home.folder / "ours.jsonl", code=1).stderr
