"""Nested Parquet reads as it does in pyarrow, and other programs read our arrays as lists."""

import datetime
import decimal
import json
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from psycopg.sql import SQL

import nested
from servers import SHARED, Winnow, needs_shared, winnow_binary


class Nested(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.server = cls.enterClassContext(Winnow("--allow-path", cls.folder))
        cls.winnow = cls.enterClassContext(cls.server.connect())
        cls.winnow.execute("SET TimeZone = 'UTC'")
        cls.duck = cls.enterClassContext(duckdb.connect())

    def command(self, *arguments):
        environment = {"PGHOST": "127.0.0.1", "PGPORT": str(self.server.port), "PGUSER": "postgres", "PGDATABASE": "postgres"}
        done = subprocess.run([winnow_binary(), *arguments], env=environment, capture_output=True, encoding="utf-8")
        self.assertEqual(done.returncode, 0, done.stderr)

    @needs_shared
    def test_parquet_testing(self):
        files = sorted((SHARED / "data/parquet-testing/nested").glob("*.parquet"))
        self.assertTrue(files)
        for file in files:
            with self.subTest(file.name):
                nested.check_file(self, self.winnow, shutil.copy(file, self.folder), pq.read_table(file))

    def test_files_of_duckdb(self):
        for seed in range(8):
            with self.subTest(seed=seed):
                path = self.folder / f"duck{seed}.parquet"
                self.duck.register("sample", table := nested.draw_table(seed))
                self.duck.execute(f"COPY sample TO '{path}' (PARQUET_VERSION v{1 + seed % 2}, DICTIONARY_SIZE_LIMIT {seed % 3 * 1000})")
                nested.check_file(self, self.winnow, path, table)
                nested.check_paths(self, self.winnow, path, table, seed, 3)

    def test_variants_of_duckdb(self):
        documents = [{"id": i, "user": {"name": f"n{i % 7}", "tags": ["a", i, None][:i % 4]}, f"k{i % 30}": [1.5, "x", {"y": True}][i % 3]} for i in range(300)]
        documents += [7, "text", [], {}, {"id": "drifted", "user": None}]
        path = self.folder / "variant.parquet"
        self.duck.register("sample", pa.table({"text": [json.dumps(document) for document in documents]}))
        self.duck.execute(f"COPY (SELECT text::JSON::VARIANT AS v FROM sample) TO '{path}'")
        self.assertIn("typed_value", str(pq.read_metadata(path).schema))
        self.assertEqual([row[0] for row in self.winnow.execute(SQL("SELECT v FROM read_parquet({})").format(str(path)))], documents)

    def test_durations_within_columns(self):
        path, minute = self.folder / "durations.parquet", datetime.timedelta(minutes=1)
        kind = pa.struct([("n", pa.int64()), ("took", pa.duration("ms"))])
        pq.write_table(pa.table({"list": pa.array([[minute]], pa.list_(pa.duration("s"))), "struct": pa.array([{"n": 5, "took": minute}], kind)}), path)
        self.assertEqual(self.winnow.execute(SQL("SELECT * FROM read_parquet({})").format(str(path))).fetchall(), [([minute], {"n": 5, "took": "00:01:00"})])

    def test_import_and_export(self):
        table, path, exported = nested.draw_table(50), self.folder / "imported.parquet", self.folder / "exported.parquet"
        pq.write_table(table, path)
        self.command("import", path)
        for name in table.column_names:
            nested.check_column(self, self.winnow, SQL("imported"), name, table[name])
        self.command("export", "--table", "imported", exported)
        difference = SQL("SELECT i::text FROM imported i EXCEPT ALL SELECT e::text FROM read_parquet({}) e").format(str(exported))
        self.assertEqual(self.winnow.execute(difference).fetchall(), [])

    def test_others_read_array_columns(self):
        self.winnow.execute("""CREATE TABLE lists WITH (page_rows = 700) AS SELECT i, (ARRAY['a' || i % 9, NULL, ''])[:i % 4] AS tags,
            CASE WHEN i % 3 > 0 THEN ARRAY[[i, 1], [2, 3]] END AS grid, ARRAY[i / 4.0]::numeric(9,2)[] AS prices FROM generate_series(1, 5000) i""")
        want = [(i, [f"a{i % 9}", None, ""][:i % 4], [i, 1, 2, 3] if i % 3 else None, [decimal.Decimal(i) / 4]) for i in range(1, 5001)]
        oid = self.winnow.execute("SELECT 'lists'::regclass::oid").fetchone()[0]
        [path] = (self.server.data / "tables" / str(oid)).glob("*.parquet")
        self.assertEqual([tuple(row.values()) for row in pq.read_table(path).to_pylist()], want)
        self.assertEqual(self.duck.execute("FROM read_parquet(?)", [str(path)]).fetchall(), want)
        found = self.duck.execute("SELECT count(*) FROM read_parquet(?) WHERE tags[1] = 'a3' OR grid IS NULL", [str(path)]).fetchone()
        self.assertEqual(found, self.winnow.execute("SELECT count(*) FROM lists WHERE tags[1] = 'a3' OR grid IS NULL").fetchone())
