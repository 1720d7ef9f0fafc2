"""The running counts mean what they do in PostgreSQL."""

import unittest

import psycopg

from servers import PostgreSQL, Winnow

TABLES = """SELECT relname, n_tup_ins, n_tup_upd, n_tup_del, n_mod_since_analyze, n_ins_since_vacuum, idx_scan IS NULL,
    vacuum_count, analyze_count, last_vacuum IS NULL, last_analyze IS NULL FROM pg_stat_user_tables ORDER BY 1"""
PENDING = "SELECT relname, n_tup_ins, n_tup_upd, n_tup_del FROM pg_stat_xact_user_tables ORDER BY 1"
SCANS = "SELECT seq_scan, seq_tup_read, idx_tup_fetch, last_seq_scan IS NULL FROM pg_stat_user_tables WHERE relname = 'plain'"
ROLLBACKS = "SELECT xact_rollback, deadlocks, conflicts, stats_reset IS NULL FROM pg_stat_database WHERE datname = current_database()"

# Each step is some statements, and then the query to compare.
STEPS = [
    (["CREATE TABLE parent (id int PRIMARY KEY, n int) WITH (autovacuum_enabled = off)",
      "CREATE TABLE child (id int REFERENCES parent ON DELETE CASCADE ON UPDATE CASCADE) WITH (autovacuum_enabled = off)",
      "CREATE TABLE plain WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 500) i"], TABLES),
    (["INSERT INTO parent SELECT i, 0 FROM generate_series(1, 100) i", "INSERT INTO child SELECT i / 2 FROM generate_series(2, 41) i"], TABLES),
    (["UPDATE parent SET n = 1 WHERE id <= 10", "DELETE FROM parent WHERE id <= 3", "UPDATE parent SET id = 1000 WHERE id = 4"], TABLES),
    (["INSERT INTO parent SELECT i, 2 FROM generate_series(96, 110) i ON CONFLICT (id) DO UPDATE SET n = 2",
      "INSERT INTO parent SELECT i, 3 FROM generate_series(106, 112) i ON CONFLICT DO NOTHING"], TABLES),
    (["""MERGE INTO parent USING generate_series(110, 118) i ON id = i WHEN MATCHED AND id = 110 THEN DELETE
         WHEN MATCHED THEN UPDATE SET n = 4 WHEN NOT MATCHED THEN INSERT VALUES (i, 4)""", "SELECT FROM parent FOR UPDATE"], TABLES),
    (["BEGIN", "INSERT INTO plain VALUES (1), (2)", "DELETE FROM plain WHERE i > 490"], PENDING),
    (["ROLLBACK"], TABLES),
    (["VACUUM parent", "ANALYZE child", "VACUUM (ANALYZE) plain"], TABLES),
    (["SELECT pg_stat_reset()"], TABLES),
    (["SELECT sum(i) FROM plain", "SELECT * FROM plain WHERE i % 7 = 0", "UPDATE plain SET i = i WHERE i % 100 = 0"], SCANS),
    (["BEGIN", "ROLLBACK", "SELECT 1 / 0"], ROLLBACKS),
]


def answers(server):
    with server.connect() as connection:
        for statements, query in STEPS:
            for statement in statements:
                try:
                    connection.execute(statement)
                except psycopg.errors.DivisionByZero:
                    pass
            connection.execute("SELECT pg_stat_force_next_flush()")
            yield connection.execute(query).fetchall()


class Counters(unittest.TestCase):
    def test_counts_agree(self):
        with Winnow() as winnow, PostgreSQL() as postgres:
            for (statements, _), ours, theirs in zip(STEPS, answers(winnow), answers(postgres), strict=True):
                with self.subTest(statements[0]):
                    self.assertEqual(ours, theirs)
