"""The files of ../shared/cases for `winnow import`, and files that other programs write or read."""

import datetime
import decimal
import subprocess
import tempfile
import unittest
from pathlib import Path

import duckdb
import pyarrow.csv

from answers import ask
from servers import SHARED, Winnow, needs_shared, winnow_binary

CASES = SHARED / "cases"
# The arguments, the definition of a table that exists, and then a part of what is printed. Rows follow unless it is refused.
RESULTS = [
    ("import/stray_quotes.tsv", "", "quote", None),
    ("--no-quotes import/stray_quotes.tsv", "", "", ['1|Blue 12" single', '2|"Heroes" live', "3|Third", "4|Fourth", "5|Fifth"]),
    ("import/leading_quote.tsv", "", "quote", None),
    ("import/events.jsonl", "", "name text", ["1|Ann", "2|Bo", "3|Cy"]),
    ("import/unnamed_last_column.csv", "", "column3", ["Ann|Oslo|NULL", "Bo|Lima|moved", "Cy|Rome|NULL", "Di|Bern|NULL"]),
    ("import/count_heading.csv", "", "# of staff", ["few|Oslo", "many|Lima", "some|Rome"]),
    ("import/series.csv", "", "name text", ["0|Ann", "1|Bo", "2|Cy"]),
    ("import/one_column.csv", "", "--delimiter", None),
    ("import/rows_widen.csv", "", "line 4", None),
    ("import/long_preamble.tsv", "", "flow bigint", ["A|1", "B|2"]),
    ("import/mac_line_break.csv", "", "", ["1|two\nlines", "2|one", "3|more"]),
    ("import/people.csv.bz2", "", "loaded 2 rows", ...),
    ("--date-order dmy --type at=timestamptz import/day_first_zone.csv", "", "", ["2024-03-02 09:00:00+00", "2024-03-04 09:00:00+00"]),
    ("import/small_amount.csv", "amount numeric(6,2)", "rounded", None),
    ("import/addresses.tsv", "", "", ["alpha|192.168.100.200", "beta|192.168.100.201"]),
    ("import/id_lists.csv", "", 'column "members"', ...),
    ("import/coordinates.csv", "", 'column "lat"', ...),
    ("import/many_digits.csv", "", "", ["1|9999999999.9999999", "2|1234567890.1234567"]),
    ("import/seven_decimals.csv", "", "valid_to", ["1|2024-12-31 23:59:59.9999999", "2|9999-12-31 23:59:59.9999999"]),
    ("import/total_then_source.csv", "", "total", None),
    ("--skip-footer 2 import/total_then_source.csv", "", "", ["North|10", "South|20"]),
    ("import/nulls_and_empties.csv", "", "", ["A|", "B|NULL", "NULL|NULL", "C|x"]),
    ("import/january.csv import/february.csv", "", "amount numeric", ["1|1.50", "2|2.25", "3|NULL", "4|NULL"]),
    ("parquet/sales/region=north/part-0.parquet parquet/sales/region=south/part-0.parquet", "", "region text", ["1|north", "2|south"]),
    ("parquet/sales", "", "region text", ["1|north", "2|south"]),
    ("--skip-column seen parquet/finer_than_the_table.parquet", "price numeric(10,2)", "rounded", None),
    ("--skip-column price parquet/finer_than_the_table.parquet", "seen date", "lose its time", None),
    ("--type name=text parquet/unannotated_text.parquet", "", "", ["abc"]),
]
TYPED = """SELECT i::int8 AS n, 'a "b", ' || i || chr(10) || 'c' AS words, (i / 4.0)::numeric(18, 2) AS price, date '2024-01-30' + i::int AS due,
    nullif(i, 2) > 1 AS ok, 'x/' || i % 2 AS part FROM generate_series(1, 3) AS s(i)"""
TYPED_ROWS = [(i, f'a "b", {i}\nc', decimal.Decimal(i) / 4, datetime.date(2024, 1, 30) + datetime.timedelta(i), None if i == 2 else i > 1, f"x/{i % 2}")
              for i in (1, 2, 3)]


class Import(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.winnow = cls.enterClassContext(Winnow())
        cls.connection = cls.enterClassContext(cls.winnow.connect())
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

    def run_command(self, command, *arguments, cwd=None):
        return subprocess.run([winnow_binary(), command, "--dsn", self.winnow.dsn, *arguments], cwd=cwd,
                              encoding="utf-8", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    @needs_shared
    def test_cases(self):
        listed = " ".join(arguments for arguments, *_ in RESULTS)
        self.assertEqual([], [path.name for path in (CASES / "import").iterdir() if path.name not in listed and path.suffix != ".md"])
        for arguments, existing, printed, rows in RESULTS:
            with self.subTest(arguments):
                self.connection.execute("DROP TABLE IF EXISTS t" + (existing and f"; CREATE TABLE t ({existing})"))
                done = self.run_command("import", "--table", "t", *arguments.split(), cwd=CASES)
                self.assertIn(printed, done.stdout)
                self.assertEqual(rows is None, done.returncode != 0, done.stdout)
                loaded = ["|".join("NULL" if value is None else value.decode() for value in row) for row in ask(self.connection, "TABLE t").rows]
                if rows is not ...:
                    self.assertEqual(rows or [], loaded)

    def test_what_others_write(self):
        pyarrow.csv.write_csv(duckdb.sql(TYPED).to_arrow_table(), self.folder / "arrow.csv")
        written = {"duck.csv.zst": "", "duck.tsv": "(DELIMITER '\t')", "duck.jsonl.gz": "(FORMAT json)", "duck.json": "(ARRAY)",
                   "duck": "(FORMAT parquet, PARTITION_BY part)"}
        for name, options in written.items():
            duckdb.execute(f"COPY ({TYPED}) TO '{self.folder / name}' {options}")
        for name in ["arrow.csv", *written]:
            with self.subTest(name):
                self.connection.execute("DROP TABLE IF EXISTS t")
                done = self.run_command("import", "--table", "t", self.folder / name)
                self.assertEqual(0, done.returncode, done.stdout)
                self.assertEqual(TYPED_ROWS, self.connection.execute("SELECT * FROM t ORDER BY n").fetchall())

    def test_what_others_read(self):
        for name, flags, pattern in [("out.csv.gz", [], ""), ("out.jsonl.zst", [], ""), ("out.json", [], ""), ("out.parquet", [], ""),
                                     ("parts.parquet", ["--partition-by", "part"], "/*/*.parquet")]:
            with self.subTest(name):
                done = self.run_command("export", "--query", TYPED, *flags, self.folder / name)
                self.assertEqual(0, done.returncode, done.stdout)
                self.assertEqual(TYPED_ROWS, duckdb.sql(f"FROM '{self.folder / name}{pattern}' ORDER BY n").fetchall())
