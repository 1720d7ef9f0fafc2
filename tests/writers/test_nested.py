"""Winnow reads the nested columns of pyarrow and Polars, and Polars and DataFusion read its arrays."""

import tempfile
import unittest
from pathlib import Path

import datafusion
import polars as pl
import pyarrow.parquet as pq

import nested
from servers import Winnow


class Nested(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.server = cls.enterClassContext(Winnow("--allow-path", cls.folder))
        cls.winnow = cls.enterClassContext(cls.server.connect())
        cls.winnow.execute("SET TimeZone = 'UTC'")

    def test_files_of_pyarrow(self):
        for seed in range(16):
            table, path = nested.draw_table(seed), self.folder / f"arrow{seed}.parquet"
            # Without an index, pages of version 1 may end within a row.
            options = {"data_page_version": ["1.0", "2.0"][seed & 1], "write_page_index": seed & 2 > 0, "use_dictionary": seed & 4 > 0,
                       "use_compliant_nested_type": seed & 8 > 0, "data_page_size": 100, "write_batch_size": 7, "row_group_size": 130}
            with self.subTest(seed=seed, **options):
                pq.write_table(table, path, **options)
                nested.check_file(self, self.winnow, path, table)
                nested.check_paths(self, self.winnow, path, table, seed, 4)

    def test_files_of_polars(self):
        for seed in range(100, 108):
            table, path = nested.draw_table(seed, plain=True), self.folder / f"polars{seed}.parquet"
            with self.subTest(seed=seed):
                pl.from_arrow(table).write_parquet(path, data_page_size=300, row_group_size=130, statistics=seed % 2 == 0)
                nested.check_file(self, self.winnow, path, table)
                nested.check_paths(self, self.winnow, path, table, seed, 4)

    def test_others_read_arrays(self):
        path = self.folder / "arrays.parquet"
        self.winnow.execute(f"""COPY (SELECT i, (ARRAY['a' || i % 9, NULL])[:i % 3] AS tags, CASE WHEN i % 4 > 0 THEN ARRAY[[i], [2]] END AS grid
            FROM generate_series(1, 20000) i) TO '{path}' (FORMAT parquet)""")
        want = [{"i": i, "tags": [f"a{i % 9}", None][:i % 3], "grid": [i, 2] if i % 4 else None} for i in range(1, 20001)]
        self.assertEqual(pl.read_parquet(path).to_dicts(), want)
        self.assertEqual(pl.scan_parquet(path).filter(pl.col("i") > 17000, pl.col("grid").is_null()).collect().to_dicts(), want[17003::4])
        context = datafusion.SessionContext()
        context.register_parquet("t", str(path))
        self.assertEqual(context.sql("SELECT * FROM t WHERE i > 17000 ORDER BY i").to_pylist(), want[17000:])
