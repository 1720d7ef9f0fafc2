"""The files of ../shared/cases/parquet, whose writers say false or private things of them."""

import unittest
from datetime import timedelta

from psycopg.sql import SQL

from servers import SHARED, Winnow, needs_shared

CASES = (SHARED / "cases/parquet").resolve()


@needs_shared
class WriterCases(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.winnow = cls.enterClassContext(cls.enterClassContext(Winnow("--allow-path", CASES)).connect())

    def check(self, name, answers, columns=""):
        self.winnow.execute("DROP FOREIGN TABLE IF EXISTS f")
        self.winnow.execute(SQL("CREATE FOREIGN TABLE f ({}) SERVER parquet OPTIONS (path {})").format(SQL(columns), str(CASES / name)))
        for analyzed in False, True:
            for query, want in answers.items():
                self.assertEqual(self.winnow.execute(query).fetchall(), want, f"{query}, analyzed: {analyzed}")
            self.winnow.execute("ANALYZE f")

    def test_polars_leaves_out_a_page_with_nan(self):
        self.check("polars_nan_in_one_page.parquet", {
            "SELECT count(*) FROM f WHERE level < 100": [(99,)],
            "SELECT min(level) < 100, max(level) = 'NaN', count(level) FROM f": [(True, True, 600)],
            "SELECT level < 100 FROM f ORDER BY level LIMIT 1": [(True,)],
        })
        (plans,) = self.winnow.execute("EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM f WHERE level < 100").fetchone()
        self.assertEqual(plans[0]["Plan"]["Pages Read"], 1)

    def test_polars_counts_nulls_again_for_each_page(self):
        self.check("polars_null_count.parquet", {
            "SELECT count(*) FROM f WHERE shop = 'east'": [(2,)],
            "SELECT count(*) FROM f WHERE shop IS NULL": [(1,)],
            "SELECT count(shop), min(shop), max(shop) FROM f": [(3, "east", "west")],
        })

    def test_fastparquet_orders_bounds_by_category(self):
        self.check("fastparquet_category_bounds.parquet", {"SELECT count(*) FROM f WHERE size = 90": [(2,)]})

    def test_durations(self):
        self.check("fastparquet_duration.parquet", {"SELECT took FROM f": [(timedelta(seconds=90),), (timedelta(hours=30),)]})
        self.check("arrow_durations", {"SELECT took FROM f WHERE took = '90 s'": [(timedelta(seconds=90),)] * 2})

    def test_whole_numbers(self):
        self.check("whole_numbers.parquet", {"SELECT * FROM f": [(12, 10**15)]}, "amount bigint, id bigint")
