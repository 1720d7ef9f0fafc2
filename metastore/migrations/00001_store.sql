-- Every statement here must suit both SQLite and PostgreSQL.

-- +goose Up
CREATE TABLE store (
    id           TEXT   NOT NULL,
    last_oid     BIGINT NOT NULL,
    last_file_id BIGINT NOT NULL
);

-- Roles, databases, schemas, tables, views and sequences. The definition is JSON.
CREATE TABLE objects (
    oid          BIGINT NOT NULL PRIMARY KEY,
    kind         TEXT   NOT NULL,
    database_oid BIGINT NOT NULL,
    schema_name  TEXT   NOT NULL,
    name         TEXT   NOT NULL,
    definition   TEXT   NOT NULL
);

CREATE TABLE sequences (
    oid        BIGINT  NOT NULL PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
    generation BIGINT  NOT NULL,
    last_value BIGINT  NOT NULL,
    is_called  BOOLEAN NOT NULL
);

CREATE TABLE partitions (
    table_oid     BIGINT NOT NULL REFERENCES objects ON DELETE CASCADE,
    partition_key BYTEA  NOT NULL,
    name          TEXT   NOT NULL,
    typed_values  BYTEA  NOT NULL,
    PRIMARY KEY (table_oid, partition_key)
);

-- The path is relative to the data directory. A rewritten file has row_ids, a portable 64-bit
-- roaring bitmap. Deleted is a 32-bit one, of positions.
CREATE TABLE files (
    table_oid     BIGINT NOT NULL REFERENCES objects ON DELETE CASCADE,
    file_id       BIGINT NOT NULL,
    partition_key BYTEA  NOT NULL,
    ordinal       BIGINT NOT NULL,
    path          TEXT   NOT NULL,
    row_count     BIGINT NOT NULL,
    bytes         BIGINT NOT NULL,
    first_row_id  BIGINT NOT NULL,
    row_ids       BYTEA,
    bounds        BYTEA  NOT NULL,
    deleted_count BIGINT NOT NULL,
    deleted       BYTEA,
    PRIMARY KEY (table_oid, file_id)
);

CREATE INDEX files_in_order ON files (table_oid, ordinal);

CREATE TABLE intraday_rows (
    table_oid     BIGINT NOT NULL REFERENCES objects ON DELETE CASCADE,
    row_id        BIGINT NOT NULL,
    partition_key BYTEA  NOT NULL,
    typed_values  BYTEA  NOT NULL,
    PRIMARY KEY (table_oid, row_id)
);

-- Summaries merged over a partition or, with an empty key, over the table.
CREATE TABLE column_stats (
    table_oid      BIGINT           NOT NULL REFERENCES objects ON DELETE CASCADE,
    field          BIGINT           NOT NULL,
    partition_key  BYTEA            NOT NULL,
    row_count      BIGINT           NOT NULL,
    null_count     BIGINT           NOT NULL,
    distinct_count BIGINT           NOT NULL,
    max_map_size   BIGINT           NOT NULL,
    epsilon        DOUBLE PRECISION NOT NULL,
    max_error      BIGINT           NOT NULL,
    summary        BYTEA            NOT NULL,
    PRIMARY KEY (table_oid, field, partition_key)
);

-- The sketch sizes that auto-tuning chose.
CREATE TABLE tuned_sizes (
    table_oid    BIGINT NOT NULL REFERENCES objects ON DELETE CASCADE,
    field        BIGINT NOT NULL,
    max_map_size BIGINT NOT NULL,
    PRIMARY KEY (table_oid, field)
);

-- What ALTER SYSTEM has set.
CREATE TABLE settings (
    name  TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
);
