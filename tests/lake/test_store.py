"""A server whose files lie in a real S3 server."""

import shutil
import subprocess
import unittest

import psycopg
import pyarrow.compute
import pyarrow.parquet

from servers import MinIO, Winnow, winnow_binary

# A prefix that has to be escaped, and signed as escaped.
PREFIX = "lake/a b+é"
TOTALS = "SELECT count(*), sum(id), sum(length(noise)) FROM t"


class Store(unittest.TestCase):
    def setUp(self):
        self.minio = self.enterContext(MinIO())
        self.server = self.enterContext(Winnow("--store", f"s3://{PREFIX}", environment=self.minio.environment))

    def query(self, sql, server=None):
        with (server or self.server).connect() as conn:
            return conn.execute(sql).fetchall()

    def winnow(self, *arguments, **variables):
        return subprocess.run([winnow_binary(), *arguments], env=self.minio.environment | variables, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120)

    def restart_cold(self):
        self.server.stop()
        shutil.rmtree(self.server.data / "cache")
        self.server.start()

    def test_life_of_a_table(self):
        # The one file is large enough to be uploaded in parts.
        self.server.run("""
            CREATE TABLE t WITH (compression = none) AS SELECT i AS id, repeat(md5(i::text), 10) AS noise FROM generate_series(1, 60000) i;
            CREATE INDEX ON t (id);
            DELETE FROM t WHERE id > 59000;
            ANALYZE t;
            CREATE DATABASE twin TEMPLATE postgres;
            VACUUM FULL t;
        """)
        totals = [(59000, 59000 * 59001 // 2, 59000 * 320)]
        [(path, size)] = self.query("SELECT path, bytes FROM winnow.locations")
        self.assertGreater(size, 16 << 20)
        theirs = pyarrow.parquet.read_table(path.removeprefix("s3://"), columns=["id"], filesystem=self.minio.filesystem())
        self.assertEqual(pyarrow.compute.sum(theirs["id"]).as_py(), totals[0][1])

        self.restart_cold()
        self.minio.stop()
        with self.assertRaises(psycopg.errors.QueryCanceled), self.server.connect() as conn:
            conn.execute("SET statement_timeout = 200")
            conn.execute(TOTALS)
        self.assertEqual(self.query("SELECT count(*) FROM t"), [(59000,)])
        self.minio.start()
        self.assertEqual(self.query(TOTALS), totals)
        with self.server.connect(dbname="twin") as conn:
            self.assertEqual(conn.execute("SELECT id FROM t WHERE id IN (7, 59999)").fetchall(), [(7,)])

        # A backup is a plain directory, which can move into a prefix of its own, and not into the original's.
        saved = self.server.folder / "saved"
        done = self.winnow("backup", saved, "--dsn", self.server.dsn)
        self.assertEqual(done.returncode, 0, done.stdout)
        done = self.winnow("serve", "--data", saved, "--listen", "127.0.0.1:0", "--store", f"s3://{PREFIX}")
        self.assertIn("in use by another data directory", done.stdout)
        with Winnow("--store", "s3://lake/restored", "--cache-size", "0", data=saved, environment=self.minio.environment) as restored:
            self.assertEqual(self.query(TOTALS, restored), totals)

        self.server.stop()
        done = self.winnow("check", self.server.data)
        self.assertIn("2 data files and 118000 rows. Problems: 0", done.stdout)
        done = self.winnow("check", self.server.data, AWS_SECRET_ACCESS_KEY="a-wrong-secret")
        self.assertIn("SignatureDoesNotMatch", done.stdout)
        for key in self.minio.access_key, self.minio.secret_key, "a-wrong-secret":
            self.assertNotIn(key, done.stdout + self.server.log())
