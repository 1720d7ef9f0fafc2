"""Statements read what pyarrow writes to a real S3 server, and pyarrow reads what they write."""

import unittest

import psycopg
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
from psycopg import errors
from psycopg.sql import SQL

from servers import MinIO, Winnow

NAMES = ["a b", "a+b", "50%", "x=y", "#?&", "é/😀", None]


class Paths(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.minio = cls.enterClassContext(MinIO())
        cls.files = cls.minio.filesystem()
        allowed = {"WINNOW_ALLOW_PATH": f"s3://lake/open:{cls.minio.folder}:s3://absent"}
        cls.server = cls.enterClassContext(Winnow("--store", "s3://lake/open/own", environment=cls.minio.environment | allowed))
        cls.winnow = cls.enterClassContext(cls.server.connect())

    def run_on(self, statement, path):
        return self.winnow.execute(SQL(statement).format(path))

    def test_a_table_follows_a_tree(self):
        table = pa.table({"id": [i * 7919 % 7000 for i in range(7000)], "name": NAMES * 1000})
        pyarrow.dataset.write_dataset(table, "lake/open/tree", filesystem=self.files, format="parquet", partitioning=["name"], partitioning_flavor="hive")
        self.winnow.execute("CREATE FOREIGN TABLE f () SERVER parquet OPTIONS (path 's3://lake/open/tree'); CREATE INDEX i ON f (id); ANALYZE f")
        self.winnow.execute("CREATE FOREIGN TABLE m () SERVER parquet OPTIONS (path 's3://lake/open/tree', refresh 'manual')")
        for name in "f", "m":
            self.assertCountEqual(self.winnow.execute(f"TABLE {name}").fetchall(), zip(*table.to_pydict().values()))
        self.assertIn("index i", str(self.winnow.execute("EXPLAIN ANALYZE SELECT * FROM f WHERE id = 3500").fetchall()))

        # The two have one size, and are most likely of one second.
        for id in 3500, 3501:
            pq.write_table(pa.table({"id": [0, id, 6999]}), "lake/open/tree/name=x%3Dy/part-0.parquet", filesystem=self.files)
            self.assertEqual(self.winnow.execute("SELECT id FROM f WHERE name = 'x=y' AND id BETWEEN 3500 AND 3501").fetchall(), [(id,)])
            self.winnow.execute("ANALYZE f")
        self.assertRaises(errors.ObjectNotInPrerequisiteState, self.winnow.execute, "TABLE m")
        self.assertEqual(self.winnow.execute("SELECT problem FROM winnow.validate_locations('public.m')").fetchall(), [("changed",)])

    def test_keys_are_taken_as_written(self):
        for name in NAMES[:-1] + ["%2e%2e/x", "a%20b"]:
            with self.subTest(name):
                self.run_on("COPY (SELECT 1 AS id) TO {} (FORMAT parquet)", f"s3://lake/open/keys/{name}.parquet")
                self.run_on("COPY (SELECT 2 AS id) TO {} (FORMAT csv, HEADER)", f"s3://lake/open/text/{name}.csv")
                self.assertEqual(pq.read_table(self.files.open_input_file(f"lake/open/keys/{name}.parquet")).to_pylist(), [{"id": 1}])
                self.assertEqual(self.run_on("SELECT id FROM read_csv({})", f"s3://lake/open/text/{name}.csv").fetchall(), [(2,)])
        self.assertEqual(self.winnow.execute("SELECT count(*) FROM read_parquet('s3://lake/open/keys')").fetchone(), (8,))

    def test_a_large_copy_is_whole_or_absent(self):
        rows = "SELECT g, repeat('x', 1000) AS filling, 1 / (20001 - g) AS last FROM generate_series(1, %d) g"
        self.winnow.execute(f"COPY ({rows % 20000}) TO 's3://lake/open/large/whole.csv' (FORMAT csv, HEADER)")
        self.assertRaises(errors.DivisionByZero, self.winnow.execute, f"COPY ({rows % 20001}) TO 's3://lake/open/large/failed.csv'")
        self.assertEqual(pyarrow.dataset.dataset("lake/open/large", filesystem=self.files, format="csv").count_rows(), 20000)
        self.winnow.execute("CREATE TABLE large (g int, filling text, last int); COPY large FROM 's3://lake/open/large/whole.csv' (FORMAT csv, HEADER)")
        self.assertEqual(self.winnow.execute("SELECT count(*), sum(last) FROM large").fetchone(), (20000, 1))

    def test_no_path_leads_out(self):
        for path, code in {"s3://lake/open2/x": "42501", "s3://lake/open/../x": "42501", "s3://lake/open/own/tables/x": "42501",
                           "s3://lake/open": "42501", "s3://lake/open//own/x": "42602", "s3://absent/x": "58P01"}.items():
            for statement in "COPY (SELECT 1) TO {}", "SELECT * FROM read_parquet({})":
                with self.subTest(statement.format(path)), self.assertRaises(psycopg.Error) as refusal:
                    self.run_on(statement, path)
                self.assertEqual(refusal.exception.sqlstate, code, path)
