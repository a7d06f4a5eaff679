"""The server's tables.

Whoever has USAGE on the schema is a teammate. A row names its author, and the composite foreign keys keep an author's
rows off a teammate's shelf. The policy for reading is a bare `true`: any other would rule out the GIN index.
"""

_TABLES = """
CREATE SCHEMA IF NOT EXISTS bridged;
CREATE TABLE bridged.version (version integer NOT NULL);
INSERT INTO bridged.version VALUES (0);
CREATE TABLE bridged.models (key integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text UNIQUE NOT NULL);

CREATE TABLE bridged.shelves (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    author text NOT NULL DEFAULT current_user,
    machine text NOT NULL,
    machine_name text NOT NULL CHECK (length(machine_name) <= 100),
    project text NOT NULL,
    wall text NOT NULL,
    revision uuid NOT NULL DEFAULT gen_random_uuid(),
    UNIQUE (author, machine, project, wall),
    UNIQUE (key, author)
);

CREATE TABLE bridged.memories (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    author text NOT NULL DEFAULT current_user,
    machine text NOT NULL,
    id text NOT NULL,
    handle text GENERATED ALWAYS AS ('b' || left(md5(author || ' ' || machine || ' ' || id), 16)) STORED,
    shelf bigint NOT NULL,
    signature text NOT NULL,
    sameness bytea NOT NULL,
    kind text NOT NULL CHECK (kind IN ('note', 'pattern', 'episode', 'skill')),
    title text NOT NULL CHECK (length(title) <= 200),
    text text NOT NULL CHECK (length(text) <= 8000000),
    body_start integer NOT NULL,
    name text NOT NULL,
    description text NOT NULL,
    type text NOT NULL CHECK (length(type) <= 200),
    labels text NOT NULL,
    modified double precision NOT NULL CHECK (modified BETWEEN 0 AND 32503680000),
    identity text NOT NULL,
    UNIQUE (author, machine, id),
    UNIQUE (key, author),
    FOREIGN KEY (shelf, author) REFERENCES bridged.shelves (key, author) ON DELETE CASCADE
);
CREATE INDEX ON bridged.memories (handle);
CREATE INDEX ON bridged.memories (shelf);

CREATE TABLE bridged.chunks (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    author text NOT NULL DEFAULT current_user,
    memory bigint NOT NULL,
    shelf bigint NOT NULL,
    start integer NOT NULL CHECK (start >= 0),
    length integer NOT NULL CHECK (length >= 0),
    model integer,
    embedding halfvec,
    words tsvector NOT NULL,
    FOREIGN KEY (memory, author) REFERENCES bridged.memories (key, author) ON DELETE CASCADE
);
ALTER TABLE bridged.chunks ALTER embedding SET STORAGE MAIN;
CREATE INDEX ON bridged.chunks (memory);
CREATE INDEX ON bridged.chunks (shelf);
CREATE INDEX ON bridged.chunks USING gin (words) WITH (gin_pending_list_limit = 256);

-- Each model has a graph of its own. Only the tables' owner may make an index, so this runs as that role.
CREATE FUNCTION bridged.register_model(wanted text, dimension integer) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    made integer;
    home text := (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector');
BEGIN
    INSERT INTO bridged.models (name) VALUES (wanted) ON CONFLICT DO NOTHING RETURNING key INTO made;
    IF made IS NOT NULL THEN
        EXECUTE format(
            'CREATE INDEX ON bridged.chunks USING hnsw ((embedding::%1$s.halfvec(%2$s)) %1$s.halfvec_ip_ops)'
            ' WHERE model = %3$s', home, dimension, made);
    END IF;
    RETURN (SELECT key FROM bridged.models WHERE name = wanted);
END $$;

GRANT SELECT ON bridged.version, bridged.models TO PUBLIC;
"""

_OWN_ROWS = """
GRANT SELECT, INSERT, UPDATE, DELETE ON bridged.{0} TO PUBLIC;
ALTER TABLE bridged.{0} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY read_all ON bridged.{0} FOR SELECT USING (true);
CREATE POLICY add_own ON bridged.{0} FOR INSERT WITH CHECK (author = current_user);
CREATE POLICY change_own ON bridged.{0} FOR UPDATE USING (author = current_user);
CREATE POLICY remove_own ON bridged.{0} FOR DELETE USING (author = current_user);
"""

# Step n takes version n to n + 1. A released step never changes.
MIGRATIONS = [_TABLES + "".join(map(_OWN_ROWS.format, ("shelves", "memories", "chunks")))]
