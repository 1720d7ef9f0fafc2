"""Foreign tables read what other programs write as pyarrow does, and those programs read what COPY TO writes."""

import datetime
import decimal
import itertools
import math
import random
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
from psycopg.sql import SQL, Identifier, Literal

import nested
from servers import SHARED, Winnow, needs_shared

ROWS = 3000


def comparable(value):
    if isinstance(value, float):
        return "NaN" if math.isnan(value) else (value, math.copysign(1, value))
    return value


def arrow_values(column):
    """Returns a column's values at the precision that Winnow keeps."""
    kind = column.type
    if pa.types.is_timestamp(kind) and kind.unit == "ns":
        micros = [None if n is None else n // 1000 for n in column.cast(pa.int64()).to_pylist()]
        column = pa.array(micros, pa.timestamp("us", kind.tz))
    elif pa.types.is_time64(kind):
        column = column.cast(pa.time64("us"), safe=False)
    elif pa.types.is_duration(kind):
        column = column.cast(pa.duration("us"), safe=False)
    elif pa.types.is_floating(kind):
        column = column.cast(pa.float64())
    return column.to_pylist()


def sample_table(seed):
    """Has every flat type, in columns that rise, repeat, scatter, and lack values for whole pages."""
    draw = random.Random(seed)

    def column(kind, make, low, high):
        step = max(1, (high - low) // ROWS)
        numbers = draw.choice([
            lambda: [min(high, low + i * step + draw.randrange(step)) for i in range(ROWS)],
            lambda: draw.choices([low, high, (low + high) // 2], k=ROWS),
            lambda: [draw.randint(low, high) for _ in range(ROWS)],
        ])()
        gaps = draw.random() < 0.6
        return pa.array([None if gaps and (500 < i < 1200 or i % 11 == 0) else make(n) for i, n in enumerate(numbers)], kind)

    def real(n):
        return {0: math.nan, 1: -0.0, 2: math.inf}.get(n % 97, n / 8)

    columns = {"flag": column(pa.bool_(), bool, 0, 1), "nothing": pa.nulls(ROWS)}
    for bits in 8, 16, 32, 64:
        columns[f"int{bits}"] = column(getattr(pa, f"int{bits}")(), int, -2 ** (bits - 1), 2 ** (bits - 1) - 1)
        columns[f"uint{bits}"] = column(getattr(pa, f"uint{bits}")(), int, 0, 2 ** bits - 1)
    columns["float16"] = column(pa.float32(), real, -2000, 2000).cast(pa.float16())
    columns["float32"], columns["float64"] = column(pa.float32(), real, -10**6, 10**6), column(pa.float64(), real, -10**15, 10**15)
    for digits, scale in (4, 2), (18, 0), (18, 18), (30, 20), (38, 3), (70, 30):
        kind = pa.decimal128(digits, scale) if digits <= 38 else pa.decimal256(digits, scale)
        columns[f"decimal{digits}_{scale}"] = column(kind, lambda n: decimal.Decimal(f"{n}e-{scale}"), 1 - 10**digits, 10**digits - 1)
    columns["text"] = column(pa.string(), lambda n: "é😀"[n % 2] * (n % 50) + str(n) * (n % 7), 0, 10**6)
    columns["bytes"] = column(pa.binary(), lambda n: n.to_bytes(4)[:n % 5], 0, 2**32 - 1)
    columns["fixed"] = column(pa.binary(3), lambda n: n.to_bytes(3), 0, 2**24 - 1)
    columns["uuid"] = column(pa.binary(16), lambda n: n.to_bytes(16), 0, 2**128 - 1).cast(pa.uuid())
    columns["date"] = column(pa.date32(), int, -700000, 2900000)
    for unit, per_second in ("ms", 10**3), ("us", 10**6), ("ns", 10**9):
        columns[f"time_{unit}"] = column((pa.time32 if unit == "ms" else pa.time64)(unit), int, 0, 86400 * per_second - 1)
        columns[f"at_{unit}"] = column(pa.timestamp(unit), int, -9 * 10**9 * per_second, 9 * 10**9 * per_second)
    columns["at_utc"] = column(pa.timestamp("us", "UTC"), int, -10**15, 10**15)
    columns["nested"] = pa.array([{"a": [i]} for i in range(ROWS)])
    return pa.table(columns)


def encodings(table, choices):
    """Gives each column the first of the encodings that applies to its physical type."""
    integers, arrays = {"INT32", "INT64"}, {"BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"}
    applies = {"DELTA_BINARY_PACKED": integers, "DELTA_BYTE_ARRAY": arrays, "DELTA_LENGTH_BYTE_ARRAY": {"BYTE_ARRAY"},
               "BYTE_STREAM_SPLIT": integers | {"FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"}, "RLE": {"BOOLEAN"}}
    sink = pa.BufferOutputStream()
    pq.write_table(table.slice(0, 0), sink)
    return {column.path: next((e for e in choices if column.physical_type in applies[e]), "PLAIN")
            for column in pq.ParquetFile(pa.BufferReader(sink.getvalue())).schema}


class Foreign(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.server = cls.enterClassContext(Winnow("--allow-path", cls.folder))
        cls.winnow = cls.enterClassContext(cls.server.connect())
        cls.winnow.execute("SET TimeZone = 'UTC'")
        cls.duck = cls.enterClassContext(duckdb.connect())
        cls.duck.execute("SET TimeZone = 'UTC'")

    def attach(self, path):
        self.winnow.execute("DROP FOREIGN TABLE IF EXISTS f")
        self.winnow.execute(SQL("CREATE FOREIGN TABLE f () SERVER parquet OPTIONS (path {})").format(str(path)))

    def select(self, name, rest=SQL("")):
        return [row[0] for row in self.winnow.execute(SQL("SELECT {} FROM f {}").format(Identifier(name), rest), binary=True)]

    def assert_same(self, got, want, what):
        self.assertEqual(len(got), len(want), what)
        for row, (a, b) in enumerate(zip(got, want)):
            if comparable(a) != comparable(b):
                self.fail(f"{what}, row {row}: {a!r}, not {b!r}")

    def reference(self, path, name):
        try:
            return pq.ParquetFile(path).read([name]).column(0)
        except OSError:
            # pyarrow cannot read some delta pages of DuckDB's.
            self.assertIn("DuckDB", pq.read_metadata(path).created_by)
            return self.duck.execute(f'SELECT "{name}" FROM read_parquet(?)', [str(path)]).to_arrow_table().column(0)

    def check_file(self, path, index=None):
        """Compares every column with pyarrow's reading, whole and through filters that statistics or an index could prune."""
        self.attach(path)
        file, draw = pq.ParquetFile(path), random.Random(path.name)
        for field in file.schema_arrow:
            if pa.types.is_nested(field.type):
                nested.check_column(self, self.winnow, SQL("f"), field.name, self.reference(path, field.name))
                continue
            want = arrow_values(self.reference(path, field.name))
            self.assert_same(self.select(field.name), want, field.name)
            if index:
                self.winnow.execute(SQL("CREATE INDEX ON f USING {} ({})").format(Identifier(index), Identifier(field.name)))
            present = [value for value in want if value is not None]
            self.assertEqual(len(self.select(field.name, SQL("WHERE {} IS NULL").format(Identifier(field.name)))), len(want) - len(present))

            def rank(value):  # NaN is the greatest float
                return (value != value, value if value == value else 0)

            for value in [draw.choice(present), min(present, key=rank), max(present, key=rank)] if present else []:
                operator, test = draw.choice([("=", tuple.__eq__), ("<", tuple.__lt__), (">=", tuple.__ge__)][:1 if index == "bloom" else 3])
                constant = SQL("{}::float8").format(repr(value)) if isinstance(value, float) else Literal(value)
                got = self.select(field.name, SQL("WHERE {} {} {}").format(Identifier(field.name), SQL(operator), constant))
                self.assert_same(got, [v for v in present if test(rank(v), rank(value))], f"{field.name} {operator} {value!r}")
        self.winnow.execute("ANALYZE f")

    @needs_shared
    def test_parquet_testing(self):
        files = sorted((SHARED / "data/parquet-testing").glob("*.parquet"))
        self.assertTrue(files)
        for file in files:
            with self.subTest(file.name):
                self.check_file(Path(shutil.copy(file, self.folder)))

    def test_files_of_pyarrow(self):
        codecs = itertools.cycle(["none", "snappy", "gzip", "zstd", "lz4", "brotli"])
        variants = [
            {},
            {"dictionary_pagesize_limit": 300, "store_decimal_as_integer": True},
            {"use_dictionary": False, "write_statistics": False},
            {"use_deprecated_int96_timestamps": True, "flavor": "spark"},
            {"version": "1.0", "coerce_timestamps": "ms", "allow_truncated_timestamps": True},
            {"bloom_filter_options": {name: {"ndv": ROWS} for name in ["int8", "uint32", "int64", "text", "fixed", "uuid", "date", "at_us", "at_ms"]}},
            {"column_encoding": ["DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY", "RLE"]},
            {"column_encoding": ["DELTA_LENGTH_BYTE_ARRAY", "BYTE_STREAM_SPLIT"]},
        ]
        for seed, (variant, version) in enumerate(itertools.product(variants, ["1.0", "2.0"])):
            table, path = sample_table(seed), self.folder / f"arrow{seed}.parquet"
            options = {"compression": next(codecs), "data_page_version": version, "data_page_size": 700, "write_batch_size": 100,
                       "row_group_size": 1100, "write_page_index": seed % 3 > 0, "write_page_checksum": seed % 4 > 1, "store_schema": False, **variant}
            with self.subTest(**options):
                if "column_encoding" in options:
                    options.update(use_dictionary=False, column_encoding=encodings(table, options["column_encoding"]))
                pq.write_table(table, path, **options)
                self.check_file(path)

    def test_files_of_duckdb(self):
        for seed, (codec, version) in enumerate(itertools.product(["uncompressed", "snappy", "zstd", "lz4_raw", "brotli"], ["v1", "v2"])):
            table, path = sample_table(100 + seed).drop_columns(["float16", "decimal70_30"]), self.folder / f"duck{seed}.parquet"
            with self.subTest(codec=codec, version=version):
                self.duck.register("sample", table)
                self.duck.execute(f"COPY (SELECT *, ['a', 'b'][int8 % 2 + 1]::ENUM('a', 'b') AS choice FROM sample) TO '{path}' "
                                  f"(COMPRESSION {codec}, PARQUET_VERSION {version}, ROW_GROUP_SIZE 2048, DICTIONARY_SIZE_LIMIT {seed % 3 * 1000})")
                self.check_file(path)

    def test_indexes_change_no_answer(self):
        for seed, method in enumerate(["btree", "bloom"]):
            table, path = sample_table(200 + seed), self.folder / f"indexed{seed}.parquet"
            pq.write_table(table, path, data_page_size=700, write_batch_size=100, row_group_size=1100, store_schema=False)
            with self.subTest(method):
                self.check_file(path, index=method)

    def test_trees(self):
        names = ["a b", "é/😀", "50%", "x=y", "a+b", "it's", "", None]
        table = pa.table({
            "id": range(48), "name": names * 6, "n": [-1, 20, None] * 16, "flag": [True] * 24 + [False] * 24,
            "day": [datetime.date(2024, 2, 29), None] * 24, "at": [datetime.datetime(2024, 1, 2, 3, 4, 5, 600)] * 48,
        })
        keys = table.column_names[1:]
        pyarrow.dataset.write_dataset(table, self.folder / "arrow", format="parquet", partitioning=keys, partitioning_flavor="hive")
        self.duck.register("sample", table)
        for name, inside in ("duck", False), ("duck_inside", True):
            self.duck.execute(f"""COPY sample TO '{self.folder / name}' (FORMAT parquet, PARTITION_BY ("{'", "'.join(keys)}"), WRITE_PARTITION_COLUMNS {inside})""")
        for name in "arrow", "duck", "duck_inside":
            with self.subTest(name):
                self.attach(self.folder / name)
                self.assertEqual(self.winnow.execute("SELECT * FROM f ORDER BY id").fetchall(), [tuple(row.values()) for row in table.to_pylist()])

    def test_psql_describes_a_foreign_table(self):
        pq.write_table(pa.table({"id": [1]}), self.folder / "described.parquet")
        self.attach(self.folder / "described.parquet")
        self.assertRegex(self.server.psql("-c", r"\d f"), r'(?s)Foreign table "public.f".* id +\| bigint.*Server: parquet\nFDW options: \(path \'/.*described')
        self.winnow.execute("CREATE INDEX by_id ON f (id)")
        self.assertIn('Indexes:\n    "by_id" btree (id)', self.server.psql("-c", r"\d f"))
        self.assertRegex(self.server.psql("-c", r"\di+"), r"by_id +\| index +\| postgres +\| f +\|.*\| [1-9]\d* bytes")
        self.assertRegex(self.server.psql("-c", r"\det+"), r"public \| f +\| parquet \| \(path ")
        self.assertRegex(self.server.psql("-c", r"\d"), r"f +\| foreign table")

    def test_a_dump_restores_a_foreign_table(self):
        pq.write_table(pa.table({"id": [1]}), self.folder / "dumped.parquet")
        self.attach(self.folder / "dumped.parquet")
        self.winnow.execute("CREATE INDEX by_id ON f USING bloom (id) WHERE id > 0; ALTER FOREIGN TABLE f RENAME id TO n")
        dump = subprocess.run(["pg_dump", self.server.dsn], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
        self.winnow.execute("DROP FOREIGN TABLE f")
        self.server.run(dump)
        self.assertEqual(self.select("n"), [1])
        self.assertIn("CREATE INDEX by_id ON public.f USING bloom (n) WHERE (n > 0)", dump)
        self.assertTrue(self.winnow.execute("SELECT pg_relation_size('by_id') > 0").fetchone()[0])

    def test_others_read_copy_to(self):
        query = """SELECT g % 10 AS k, sum(g::bigint) AS total, avg(g) AS mean, sum(g * 0.01) AS price, max(g) * interval '1.5 s' AS span,
                   min(g)::text::char(4) AS code, md5(min(g)::text)::uuid AS id, max(date '2020-01-01' + g) AS day, array_agg(g) FILTER (WHERE g < 12) AS list
                   FROM generate_series(1, 1000) g GROUP BY 1 ORDER BY 1"""
        path = self.folder / "out.parquet"
        self.winnow.execute(f"COPY ({query}) TO '{path}' (FORMAT parquet)")
        want = self.winnow.execute(f"SELECT k, total, mean, price, span, code, id, day, list FROM ({query}) q").fetchall()
        self.assertEqual(self.duck.execute("FROM read_parquet(?)", [str(path)]).fetchall(), want)
        # Arrow has no type for Parquet's INTERVAL.
        self.assertEqual([tuple(row.values()) for row in pq.read_table(path).drop_columns("span").to_pylist()], [row[:4] + row[5:] for row in want])
