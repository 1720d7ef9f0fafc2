"""Seeded random writes, savepoints, changes of definition and merges, side by side with PostgreSQL 16."""

import random
import unittest

from psycopg.pq import TransactionStatus

from answers import ask
from servers import PostgreSQL, Winnow

SEEDS = range(8)
STEPS = 250
LAYOUTS = ["", "PARTITION BY LIST (kind)", "WITH (sort_by='n,kind', page_rows=64, row_group_rows=512)",
           "PARTITION BY LIST ((n % 3)) WITH (group_by='kind', sort_by='id')"]
TABLE = "CREATE TABLE t (id int8 PRIMARY KEY, kind text, n int CHECK (n < 990), code numeric UNIQUE, extra int)"
CONTENTS = "SELECT count(*), md5(string_agg(concat_ws(',', id, kind, n, code, extra), ';' ORDER BY id)) FROM t"


def statement(r, in_block):
    start, rows = r.randrange(9000), r.choice([1, 1, 3, 40, 2500])
    insert = (f"INSERT INTO t (id, kind, n, code) SELECT i, nullif(i % 4, 0), i * {r.randrange(50)} % 900, "
              f"CASE WHEN i % 5 = 0 THEN i / 10.0 END FROM generate_series({start}, {start + rows - 1}) i")
    some = r.choice([f"id = {start}", f"id BETWEEN {start} AND {start + rows}", f"n % 7 = {r.randrange(7)}",
                     f"kind = '{r.randrange(4)}' AND id < {start}", f"kind IS NULL AND n > {r.randrange(900)}", f"extra = {r.randrange(3)}"])
    control = ["SAVEPOINT s", "SAVEPOINT s", "ROLLBACK TO s", "RELEASE s", "COMMIT", "ROLLBACK"] if in_block else ["BEGIN", "VACUUM t", "VACUUM FULL t"]
    return r.choice([
        insert,
        insert + " ON CONFLICT DO NOTHING",
        insert + " ON CONFLICT DO NOTHING",
        insert + " ON CONFLICT (id) DO UPDATE SET n = excluded.n, extra = t.extra + 1 WHERE t.n <> excluded.n",
        f"UPDATE t SET n = n + {r.randrange(-30, 30)} WHERE {some}",
        f"UPDATE t SET kind = '{r.randrange(4)}', extra = DEFAULT WHERE {some}",
        f"UPDATE t SET code = {r.randrange(20) / 2} WHERE id = (SELECT min(id) FROM t WHERE id >= {start})",
        f"UPDATE t SET id = -id WHERE id > 0 AND {some}",
        f"DELETE FROM t WHERE {some}",
        r.choice([f"ALTER TABLE t DROP extra, ADD extra int DEFAULT {r.randrange(3)}",
                  f"ALTER TABLE t ALTER extra TYPE {r.choice(['int2', 'int8', 'numeric'])}", "TRUNCATE t"]),
        r.choice(control), r.choice(control), r.choice(control),
    ])


class Writes(unittest.TestCase):
    def test_tables_stay_the_same(self):
        with PostgreSQL() as postgres, Winnow() as winnow:
            for seed in SEEDS:
                with self.subTest(seed=seed), postgres.connect() as theirs:
                    self.play(random.Random(seed), LAYOUTS[seed % len(LAYOUTS)], winnow, theirs)

    def play(self, r, layout, winnow, theirs):
        theirs.execute(f"DROP TABLE IF EXISTS t; {TABLE}")
        with winnow.connect() as ours:
            ours.execute(f"DROP TABLE IF EXISTS t; {TABLE} {layout}")
            for _ in range(STEPS):
                status = theirs.info.transaction_status
                if status == TransactionStatus.INERROR:
                    sql = r.choice(["ROLLBACK TO s", "ROLLBACK TO s", "COMMIT"])
                else:
                    sql = statement(r, status == TransactionStatus.INTRANS)
                self.assertEqual(ask(theirs, sql), ask(ours, sql), sql)
                self.assertEqual(ask(theirs, CONTENTS), ask(ours, CONTENTS), sql)
            for connection in ours, theirs:
                connection.execute("COMMIT")
        winnow.restart()
        with winnow.connect() as ours:
            want = ask(theirs, CONTENTS)
            self.assertTrue(want.rows, want.message)
            self.assertEqual(want, ask(ours, CONTENTS))
