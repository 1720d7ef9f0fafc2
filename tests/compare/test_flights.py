"""Real data, loaded through psql and read back after a restart: nycflights13 from ../shared/data."""

import csv
import gzip
import re
import shlex
import unittest

import duckdb

from answers import ask
from servers import SHARED, PostgreSQL, Winnow, needs_shared, psql_literal

DATA = SHARED / "data" / "nycflights13"
TABLES = ["airlines", "airports", "planes", "weather", "flights"]

# Each fixes the order of its rows, and sums no floats, whose last digits depend on that order.
QUERIES = [
    "SELECT count(*), count(dep_time), count(DISTINCT tailnum), min(time_hour), max(time_hour) FROM flights",
    "SELECT * FROM flights WHERE carrier = 'OO' ORDER BY time_hour, flight",
    "SELECT count(*) FROM flights WHERE dep_delay BETWEEN 60 AND 120 AND origin <> 'JFK'",
    "SELECT count(*) FROM flights WHERE tailnum IS NULL OR tailnum LIKE 'N9%' AND dest IN ('ORD', 'MIA')",
    "SELECT count(*) FROM flights WHERE time_hour >= '2013-07-04' AND time_hour < '2013-07-05 00:00-04'",
    "SELECT carrier, count(*), sum(distance), avg(arr_delay), max(air_time) FROM flights GROUP BY carrier ORDER BY 1",
    "SELECT date_trunc('month', time_hour), origin, count(*) FROM flights GROUP BY 1, 2 ORDER BY 1, 2",
    "SELECT tailnum, count(*) FROM flights GROUP BY tailnum HAVING count(*) > 400 ORDER BY 2 DESC, 1",
    "SELECT month, day, carrier, flight, dep_delay FROM flights ORDER BY dep_delay DESC NULLS LAST, 1, 2, 3, 4 LIMIT 20",
    "SELECT a.name, count(*) FROM flights f JOIN airlines a USING (carrier) GROUP BY a.name ORDER BY a.name",
    """SELECT p.manufacturer, d.tzone, count(*), sum(p.seats) FROM flights f JOIN planes p ON p.tailnum = f.tailnum
       JOIN airports d ON d.faa = f.dest WHERE p.year < 2000 GROUP BY 1, 2 ORDER BY 1, 2""",
    """SELECT f.dest, count(*) FROM flights f LEFT JOIN airports a ON a.faa = f.dest
       WHERE a.faa IS NULL GROUP BY 1 ORDER BY 1""",
    """SELECT w.origin, count(*), min(w.temp), max(w.wind_speed) FROM flights f
       JOIN weather w ON w.origin = f.origin AND w.time_hour = f.time_hour WHERE w.precip > 0 GROUP BY 1 ORDER BY 1""",
]


def load(server):
    script = (DATA / "schema.sql").read_text()
    for table in TABLES:
        unzip = psql_literal("gzip -dc " + shlex.quote(str(DATA / f"{table}.csv.gz")))
        script += f"\\copy {table} FROM PROGRAM {unzip} (FORMAT csv, HEADER)\n"
    server.run(script)


@needs_shared
class Flights(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        postgres = cls.enterClassContext(PostgreSQL())
        cls.winnow = cls.enterClassContext(Winnow())
        load(postgres)
        load(cls.winnow)
        cls.winnow.restart()
        cls.theirs = cls.enterClassContext(postgres.connect())
        cls.ours = cls.enterClassContext(cls.winnow.connect())

    def assertSameRows(self, want, got):
        """Names the first difference: a diff of whole tables would take minutes."""
        self.assertEqual(len(want), len(got))
        for want_row, got_row in zip(want, got):
            self.assertEqual(want_row, got_row)

    def test_every_row_comes_back(self):
        for table in TABLES:
            with self.subTest(table):
                sql = f"COPY {table} TO STDOUT"
                self.assertSameRows(sorted(ask(self.theirs, sql).rows), sorted(ask(self.ours, sql).rows))

    def test_rows_keep_the_order_of_the_file(self):
        with gzip.open(DATA / "flights.csv.gz", "rt") as file:
            want = [(int(row["day"]), int(row["flight"])) for row in csv.DictReader(file)]
        self.assertSameRows(want, self.ours.execute("SELECT day, flight FROM flights").fetchall())

    def test_queries_match_postgresql(self):
        for sql in QUERIES:
            with self.subTest(sql):
                want = ask(self.theirs, sql)
                self.assertTrue(want.rows, want.message)
                self.assertEqual(want, ask(self.ours, sql))

    def test_rare_value_is_estimated_exactly_without_analyze(self):
        (top,) = self.ours.execute("EXPLAIN SELECT * FROM flights WHERE carrier = 'OO'").fetchone()
        self.assertRegex(top, re.escape(" rows=32 "))

    def test_duckdb_reads_the_same_rows_from_our_files(self):
        self.ours.execute("VACUUM")
        reader = self.enterContext(duckdb.connect())
        reader.execute("SET TimeZone = 'UTC'")
        for table in TABLES:
            with self.subTest(table):
                want = self.theirs.execute(f"SELECT * FROM {table}")
                columns = ", ".join(f'"{column.name}"' for column in want.description)
                files = self.ours.execute("SELECT path FROM winnow.locations WHERE table_name = %s", [table])
                paths = [str(self.winnow.data / path) for (path,) in files]
                got = reader.execute(f"SELECT {columns} FROM read_parquet(?)", [paths])
                self.assertSameRows(in_order(want.fetchall()), in_order(got.fetchall()))


def in_order(rows):
    return sorted(rows, key=lambda row: [(value is None, value) for value in row])
