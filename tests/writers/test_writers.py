"""Winnow filters the files of Polars and fastparquet rightly, and Polars, DataFusion and pyarrow filter Winnow's.

    scripts/dev/with-tools --writers python -m unittest discover tests/writers
"""

import base64
import datetime
import decimal
import json
import math
import operator
import random
import tempfile
import unittest
from pathlib import Path

import datafusion
import fastparquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from psycopg.sql import SQL, Identifier, Literal

from servers import Winnow

ROWS = 3000
OPERATORS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge, "<>": operator.ne}


def rank(value):
    """Orders values as Winnow does: text by its bytes, and NaN last."""
    if isinstance(value, str):
        return False, value.encode()
    return (True, 0) if value != value else (False, value)


def gaps(make):
    return [None if 500 < i < 1200 or i % 7 == 0 else make(i) for i in range(ROWS)]


def polars_frame():
    series = [pl.Series("flag", gaps(lambda i: i > 2000)), pl.Series("few", gaps(lambda i: i % 5 - 2)), pl.Series("nothing", [None] * ROWS, pl.String)]
    for bits in 8, 16, 32, 64:
        rising = [i * 2**bits // ROWS for i in range(ROWS)]
        series += [pl.Series(f"u{bits}", rising, getattr(pl, f"UInt{bits}")), pl.Series(f"i{bits}", [n - 2 ** (bits - 1) for n in rising], getattr(pl, f"Int{bits}"))]
        # Merged as signed, the bounds of these pages are in order, and leave the large value out.
        series.append(pl.Series(f"hidden{bits}", [2**bits - 1 if i == 5 else i * 2 ** (bits - 1) // ROWS for i in range(ROWS)], getattr(pl, f"UInt{bits}")))
    for kind in pl.Float16, pl.Float32, pl.Float64:
        series += [pl.Series(f"{kind}", gaps(lambda i: i - 2000.0)).cast(kind), pl.Series(f"{kind}_nan", gaps(lambda i: math.nan if i == 3 else i / 2)).cast(kind)]
    for digits in 6, 15, 30:
        series.append(pl.Series(f"decimal{digits}", [decimal.Decimal(-i if i == 900 else i) for i in range(ROWS)], pl.Decimal(digits, 2)))
    series += [
        pl.Series("text", [f"{i:05}" for i in range(ROWS)]), pl.Series("long", gaps(lambda i: "é" * (100 + i % 3) + str(i))),
        pl.Series("bytes", [b"\xff" * (i // 30) + bytes([i % 256]) for i in range(ROWS)]), pl.Series("shop", gaps(lambda i: "mzéa"[i % 4])),
        pl.Series("category", gaps(lambda i: "mzéa"[i % 4]), pl.Categorical), pl.Series("choice", gaps(lambda i: "mzéa"[i % 4]), pl.Enum(list("mézaq"))),
    ]
    for unit in "ms", "us", "ns":
        series.append(pl.Series(f"took_{unit}", gaps(lambda i: datetime.timedelta(minutes=i - 1500)), pl.Duration(unit)))
        series.append(pl.Series(f"at_{unit}", gaps(lambda i: datetime.datetime(1969, 12, 31) + datetime.timedelta(minutes=i)), pl.Datetime(unit)))
    return pl.DataFrame(series)


class Writers(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.server = cls.enterClassContext(Winnow("--allow-path", cls.folder))
        cls.winnow = cls.enterClassContext(cls.server.connect())

    def attach(self, path):
        self.winnow.execute("DROP FOREIGN TABLE IF EXISTS f")
        self.winnow.execute(SQL("CREATE FOREIGN TABLE f () SERVER parquet OPTIONS (path {})").format(str(path)))

    def check(self, path, columns):
        """Compares each column with its values: whole, through filters, and at both ends of its order."""
        self.attach(path)
        draw = random.Random(1)
        for name, values in columns.items():
            def select(rest, *arguments):
                query = SQL("SELECT {0} FROM f " + rest).format(Identifier(name), *arguments)
                return [None if value is None else rank(value) for value, in self.winnow.execute(query, binary=True)]

            with self.subTest(f"{path.name}: {name}"):
                present = sorted((value for value in values if value is not None), key=rank)
                ranks = [rank(value) for value in present]
                self.assertTrue(select("") == [None if value is None else rank(value) for value in values])
                self.assertEqual(len(select("WHERE {0} IS NULL")), len(values) - len(present))
                self.assertEqual(select("WHERE {0} IS NOT NULL ORDER BY 1 LIMIT 2"), ranks[:2])
                self.assertEqual(select("WHERE {0} IS NOT NULL ORDER BY 1 DESC LIMIT 2"), ranks[::-1][:2])
                for value in present[:1] + present[-1:] + draw.sample(present, min(2, len(present))):
                    constant = SQL("{}::float8").format(repr(value)) if isinstance(value, float) else Literal(value)
                    for symbol, test in OPERATORS.items():
                        got = sorted(select(f"WHERE {{0}} {symbol} {{1}}", constant))
                        self.assertTrue(got == [r for r in ranks if test(r, rank(value))], f"{symbol} {value!r} gave {len(got)} rows")

    def test_files_of_polars(self):
        frame = polars_frame()
        for i, options in enumerate([{}, {"data_page_size": 600}, {"data_page_size": 600, "row_group_size": 1000}]):
            frame.write_parquet(path := self.folder / f"polars{i}.parquet", **options)
            self.check(path, frame.to_dict(as_series=False))

    def test_the_sound_bounds_of_polars_still_prune(self):
        polars_frame().write_parquet(path := self.folder / "pruned.parquet", data_page_size=600, row_group_size=1000)
        self.attach(path)
        for condition in "text = '00010'", "u32 < 5", "i64 > 9e18::int8", '"Float64" < -1990', "decimal30 < 0", "took_ms < '-24 hours'":
            (plans,) = self.winnow.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM f WHERE {condition}").fetchone()
            self.assertEqual(plans[0]["Plan"]["Row Groups Read"], 1, f"{condition}: {json.dumps(plans)}")

    def test_a_default_file_of_polars_with_one_nan(self):
        pl.DataFrame({"r": [math.nan if i == 7 else i / 4 for i in range(1_000_000)]}).write_parquet(path := self.folder / "nan.parquet", row_group_size=500_000)
        self.attach(path)
        self.assertEqual(self.winnow.execute("SELECT count(*) FROM f WHERE r < 20000").fetchone(), (79_999,))

    def test_files_of_fastparquet(self):
        self.enterContext(pd.option_context("future.infer_string", False))  # fastparquet cannot write the newer strings
        minutes = gaps(lambda i: datetime.timedelta(minutes=i - 1500))
        times = {f"took_{unit}": (minutes, f"timedelta64[{unit}]") for unit in ("s", "ms", "us", "ns")}
        times |= {f"at_{unit}": ([m if m is None else datetime.datetime(2020, 1, 1) + m for m in minutes], f"datetime64[{unit}]") for unit in ("ms", "us", "ns")}
        others = {
            "size": (gaps(lambda i: [20, 90, 5, 30][i % 4]), pd.CategoricalDtype([20, 90, 5, 30])),
            "shop": (gaps(lambda i: "mzéa"[i % 4]), pd.CategoricalDtype(pd.Index(list("mézaq"), dtype=object))),
            "unsigned": ([i * 2**32 // ROWS for i in range(ROWS)], "uint32"), "real": (gaps(float), "float64"),
        }
        for has_nulls, columns in (True, times | others), (False, times):
            frame = pd.DataFrame({name: pd.Series(values, dtype=kind) for name, (values, kind) in columns.items()})
            fastparquet.write(path := self.folder / f"fast_{has_nulls}.parquet", frame, stats=True, has_nulls=has_nulls, row_group_offsets=1000)
            self.check(path, {name: values for name, (values, _) in columns.items()})

    def test_times_that_only_the_arrow_schema_names(self):
        """Arrow for Rust stores these types as plain integers."""
        kinds = {"at": pa.timestamp("s"), "zoned": pa.timestamp("s", "UTC"), "clock": pa.time32("s"), "day": pa.date64()}
        table = pa.table({name: pa.array(gaps(lambda i: i * (86_400_000 if name == "day" else 20)), kind) for name, kind in kinds.items()})
        plain = pa.table({name: table[name].cast(pa.int32() if name == "clock" else pa.int64()) for name in kinds})
        with pq.ParquetWriter(path := self.folder / "noted.parquet", plain.schema, store_schema=False) as writer:
            writer.write_table(plain)
            writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(table.schema.serialize())})
        self.check(path, table.to_pydict())

    def test_others_filter_our_files(self):
        self.winnow.execute("""CREATE TABLE ours WITH (page_rows=100, minmax_long_values='omit') AS
            SELECT g AS id, CASE WHEN g > 1000 THEN g END AS late, CASE g WHEN 1500 THEN repeat('z', 300) ELSE 'k' || g END AS note FROM generate_series(1, 5000) g""")
        (path,) = self.winnow.execute("SELECT path FROM winnow.locations WHERE table_name = 'ours'").fetchone()
        path, context = str(self.server.data / path), datafusion.SessionContext()
        self.assertRegex(pq.read_metadata(path).created_by, r"^winnow version \d+\.\d+\.\d+")
        context.register_parquet("t", path)
        for name, symbol, value, rows in ("id", "<", 250, 249), ("late", "<", 1100, 99), ("note", "=", "k1501", 1), ("note", ">=", "z", 1):
            self.assertEqual(context.sql(f"SELECT * FROM t WHERE {name} {symbol} {value!r}").to_arrow_table().num_rows, rows)
            self.assertEqual(pl.scan_parquet(path).filter(OPERATORS[symbol](pl.col(name), value)).collect().height, rows)
            self.assertEqual(pq.read_table(path, filters=[(name, symbol, value)]).num_rows, rows)
