-- What a dump of tables that have been tuned for PostgreSQL may hold.
CREATE UNLOGGED TABLE tuned (id int GENERATED ALWAYS AS IDENTITY (START 10 CACHE 20) PRIMARY KEY, code varchar(20) COLLATE "C", note text)
    WITH (fillfactor = 70, autovacuum_enabled = off);
CREATE INDEX ON tuned (code varchar_pattern_ops DESC) INCLUDE (note);
CREATE INDEX ON tuned USING hash (note);
ALTER TABLE tuned CLUSTER ON tuned_pkey, REPLICA IDENTITY FULL, ALTER note SET STATISTICS 500, ALTER note SET STORAGE EXTERNAL,
    ALTER note SET COMPRESSION pglz, ALTER code SET (n_distinct = 5);
INSERT INTO tuned (code, note) VALUES ('a', 'first'), ('b', NULL);
CREATE TABLE no_columns ();
INSERT INTO no_columns DEFAULT VALUES;
