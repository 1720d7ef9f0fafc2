"""A table that PostgreSQL spreads over three Winnow servers, beside a plain table of the same rows."""

import concurrent.futures
import time
import unittest

import psycopg

from cluster import COLUMNS, Cluster, generated_trades

ROWS = 30_000
PATIENCE_SECONDS = 60

BY_ACCOUNT = "SELECT account, count(*), count(ticker), sum(amount), avg(amount), min(ts), max(ticker) FROM {} WHERE amount > 10 GROUP BY account"
QUERIES = [
    "SELECT * FROM {}",
    BY_ACCOUNT,
    "SELECT count(*), sum(amount), count(DISTINCT ticker) FROM {}",
    "SELECT ticker, sum(amount) FROM {} WHERE ts < '2024-01-01 03:00Z' AND ticker LIKE 'T1%' GROUP BY ticker",
    "SELECT account, count(DISTINCT ticker) FROM {} GROUP BY account HAVING sum(amount) > 13500",
    "SELECT id FROM {} WHERE account IN (7, 8) AND ticker IS NOT NULL ORDER BY ts DESC LIMIT 5",
    "SELECT id, amount FROM {} ORDER BY amount DESC, id LIMIT 10",
    "SELECT a.account, count(*) FROM {0} a JOIN {0} b ON a.account = b.account AND a.amount < b.amount GROUP BY a.account",
]
# It would run for days.
ENDLESS = """SELECT account, max(a.id # b.id # c.id # d.id # e.id # f.id # g.id) FROM trades a JOIN trades b USING (account) JOIN trades c USING (account)
    JOIN trades d USING (account) JOIN trades e USING (account) JOIN trades f USING (account) JOIN trades g USING (account) GROUP BY account"""


def nodes(plan):
    yield plan
    for child in plan.get("Plans", []):
        yield from nodes(child)


class Shards(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(Cluster())
        cls.cluster.coordinator.run(f"""
            CREATE TABLE whole ({COLUMNS});
            INSERT INTO whole {generated_trades(ROWS)};
            INSERT INTO trades SELECT * FROM whole WHERE id % 2 = 0""")
        rest = cls.cluster.coordinator.psql("-c", "COPY (SELECT * FROM whole WHERE id % 2 = 1) TO STDOUT")
        cls.cluster.coordinator.psql("-c", "COPY trades FROM STDIN", input=rest)

    def setUp(self):
        self.connection = self.enterContext(self.cluster.coordinator.connect())
        # To try every order of a long join, the coordinator would ask the shards for thousands of estimates.
        self.connection.execute(f"SET join_collapse_limit = 1; SET statement_timeout = '{2 * PATIENCE_SECONDS}s'")

    def rows(self, sql):
        return sorted(self.connection.execute(sql).fetchall(), key=repr)

    def check_answers(self):
        for query in QUERIES:
            with self.subTest(query):
                expected = self.rows(query.format("whole"))
                self.assertTrue(expected)
                self.assertTrue(self.rows(query.format("trades")) == expected)

    def remote_scans(self, sql):
        plan = self.connection.execute(f"EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) {sql}").fetchone()[0][0]["Plan"]
        return [node for node in nodes(plan) if node["Node Type"] == "Foreign Scan"]

    def ask_shards(self, sql):
        return [int(shard.psql("-Atc", sql)) for shard in self.cluster.shards]

    def await_fetches(self, expected):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (found := self.ask_shards("SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'FETCH%'")) != expected:
            self.assertLess(time.monotonic(), deadline, f"the shards run {found} fetches")

    def test_answers(self):
        counts = self.ask_shards("SELECT count(*) FROM trades")
        self.assertEqual(sum(counts), ROWS)
        self.assertGreater(min(counts), ROWS / 4)
        self.check_answers()

    def test_changes_are_seen_and_rolled_back(self):
        with self.connection.transaction(force_rollback=True):
            for change in ["UPDATE {} SET amount = amount + 1 WHERE ticker = 'T5'", "DELETE FROM {} WHERE id % 11 = 0"]:
                self.assertEqual(*(self.connection.execute(change.format(table)).rowcount for table in ["trades", "whole"]))
            self.check_answers()
        self.check_answers()

    def test_work_is_pushed_down(self):
        scans = self.remote_scans(BY_ACCOUNT.format("trades"))
        self.assertEqual(len(scans), 3)
        for scan in scans:
            self.assertRegex(scan["Remote SQL"], r"sum\(amount\).* WHERE .*amount > .* GROUP BY")
        self.assertEqual(sum(scan["Actual Rows"] for scan in scans), 1000)
        self.assertEqual(len(self.remote_scans("SELECT * FROM trades WHERE account = 7")), 1)

    def test_shards_aggregate_at_once_and_stop_at_a_cancel(self):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            running = pool.submit(self.rows, ENDLESS)
            try:
                self.await_fetches([1, 1, 1])
            finally:
                self.connection.cancel()
            self.assertRaises(psycopg.errors.QueryCanceled, running.result)
        self.await_fetches([0, 0, 0])

    def test_stopped_shard_is_an_error(self):
        self.rows("SELECT count(*) FROM trades")
        self.cluster.shards[1].stop()
        try:
            for sql in [*(query.format("trades") for query in QUERIES if "account IN" not in query), "INSERT INTO trades SELECT * FROM whole"]:
                with self.subTest(sql), self.assertRaisesRegex(psycopg.OperationalError, "shard1"):
                    self.connection.execute(sql)
            account = self.rows("SELECT min(account) FROM trades_0")[0][0]
            self.assertEqual(*(self.rows(f"SELECT * FROM {table} WHERE account = {account}") for table in ["trades", "whole"]))
        finally:
            self.cluster.start_shard(1)
        self.check_answers()

    def test_shard_that_stops_within_a_query_is_an_error(self):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            running = pool.submit(self.rows, ENDLESS)
            try:
                self.await_fetches([1, 1, 1])
                self.cluster.shards[2].stop()
                self.addCleanup(self.cluster.start_shard, 2)
                self.assertRaises(psycopg.OperationalError, running.result, PATIENCE_SECONDS)
            finally:
                self.connection.cancel()
