-- This is run by a step in migrate.go.

-- The files that programs outside the server may still be reading. A row outlives its table, so it refers to nothing.
CREATE TABLE leases (
    table_oid BIGINT NOT NULL,
    -- The key of a file, or that of the table's folder.
    path      TEXT   NOT NULL,
    bytes     BIGINT NOT NULL,
    -- No reader was given it later than this, in Unix milliseconds. It is 0 for a file of the newest snapshot, which goes by its folder.
    last_load BIGINT NOT NULL,
    checksum  BIGINT NOT NULL,
    PRIMARY KEY (table_oid, path)
);
