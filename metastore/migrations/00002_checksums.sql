-- This is run by a step in migrate.go, which fills the new columns in the same transaction.

-- The number of the last commit, and the sum of the checksums of all rows that cannot be made again.
ALTER TABLE store ADD COLUMN last_commit BIGINT NOT NULL DEFAULT 0;
ALTER TABLE store ADD COLUMN digest      BIGINT NOT NULL DEFAULT 0;

-- The CRC-32C of the row's other columns, as checksum.go encodes them.
ALTER TABLE store         ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;
ALTER TABLE objects       ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sequences     ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;
ALTER TABLE partitions    ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;
ALTER TABLE files         ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;
ALTER TABLE intraday_rows ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;
ALTER TABLE column_stats  ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tuned_sizes   ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;
ALTER TABLE settings      ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;
