"""Tables that PyIceberg writes and evolves must read as it reads them."""

import datetime as dt
import decimal
import math
import random
import tempfile
import unittest
import uuid
import warnings
from unittest import mock

import psycopg
import pyarrow as pa
import pyarrow.parquet
from pyiceberg import transforms, types
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.schema import Schema

from servers import MinIO, Winnow

UTC = dt.timezone.utc
TIMES = [dt.datetime(1969, 12, 31, 23, 59, 59, 999999), dt.datetime(1970, 1, 1), dt.datetime(2024, 2, 29, 13, 30), dt.datetime(2024, 3, 1)]

# Each column, with some values to draw from.
SCALARS = {
    "flag": (types.BooleanType(), [True, False]),
    "n": (types.IntegerType(), [-2**31 + 10, -11, 0, 9, 2**31 - 1]),
    "big": (types.LongType(), [-2**63, -1, 34, 2**63 - 1]),
    "single": (types.FloatType(), [-1.5, 0.0, math.inf, math.nan]),
    "x": (types.DoubleType(), [-math.inf, 0.1, 1e300, math.nan]),
    "price": (types.DecimalType(9, 2), [decimal.Decimal(text) for text in ("-0.01", "0.00", "14.20", "9999999.99")]),
    "wide": (types.DecimalType(38, 10), [decimal.Decimal(text) for text in ("-1234567890123456789.0123456789", "1.5")]),
    "day": (types.DateType(), [time.date() for time in TIMES]),
    "clock": (types.TimeType(), [time.time() for time in TIMES]),
    "at": (types.TimestampType(), TIMES),
    "instant": (types.TimestamptzType(), [time.replace(tzinfo=UTC) for time in TIMES]),
    "word": (types.StringType(), ["", "a/b c", "São Paulo", "z" * 30, "z" * 30 + "é", "😀😀😀"]),
    "key": (types.UUIDType(), [uuid.UUID(int=number).bytes for number in (1, 2**127 - 1, 2**128 - 1)]),
    "code": (types.FixedType(2), [b"\x00\x01", b"\xff\xfe"]),
    "raw": (types.BinaryType(), [b"", b"\x00", b"\xff" * 20]),
}


def field(number, name, kind):
    return types.NestedField(number, name, kind, required=False)


def transform_by_value(transform, source):
    """Stands in for the compiled half of PyIceberg, which is a package of its own, with the transforms of the other half."""
    keeps_type = isinstance(transform, transforms.TruncateTransform)
    return lambda values: pa.array(map(transform.transform(source), values.to_pylist()), values.type if keeps_type else pa.int32())


def comparable(value):
    """Returns a value of either reader in a form that equals the other's."""
    if isinstance(value, list) and value and isinstance(value[0], tuple):
        value = {str(key): item for key, item in value}
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()} or []
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if isinstance(value, uuid.UUID):
        return value.bytes
    return "NaN" if isinstance(value, float) and math.isnan(value) else value


class OnDisk(unittest.TestCase):
    @classmethod
    def start(cls, folder):
        """Returns the server, the warehouse as it and as PyIceberg name it, and the catalog's settings."""
        return Winnow("--allow-path", folder), folder, f"file://{folder}", {}

    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        server, cls.path, warehouse, settings = cls.start(folder)
        cls.conn = cls.enterClassContext(cls.enterClassContext(server).connect())
        cls.catalog = SqlCatalog("theirs", uri=f"sqlite:///{folder}/catalog.db", warehouse=warehouse, **settings)
        cls.addClassCleanup(cls.catalog.engine.dispose)
        cls.catalog.create_namespace("db")

    def setUp(self):
        self.random = random.Random(21)
        self.name = self._testMethodName
        self.last_id = 0
        warnings.simplefilter("ignore")
        for name in ("Year", "Month", "Day", "Hour", "Truncate", "Bucket"):
            self.enterContext(mock.patch.object(getattr(transforms, f"{name}Transform"), "pyarrow_transform", transform_by_value))

    def create(self, *fields, **properties):
        self.table = self.catalog.create_table(f"db.{self.name}", Schema(field(1, "id", types.LongType()), *fields), properties=properties)

    def attach(self):
        self.conn.execute(f"DROP FOREIGN TABLE IF EXISTS {self.name}")
        self.conn.execute(f"CREATE FOREIGN TABLE {self.name} () SERVER iceberg OPTIONS (path '{self.path}/db/{self.name}')")

    def rows(self, count, **choices):
        self.last_id += count
        return pa.Table.from_pylist(
            [{"id": self.last_id - i} | {name: self.random.choice([None, *values]) for name, values in choices.items()} for i in range(count)],
            schema=self.table.schema().as_arrow())

    def assert_same(self):
        theirs = self.table.scan().to_arrow().sort_by("id").to_pylist()
        cursor = self.conn.execute(f"SELECT * FROM {self.name} ORDER BY id")
        ours = [dict(zip([column.name for column in cursor.description], row)) for row in cursor]
        self.assertEqual(comparable(ours), comparable(theirs))
        self.assertEqual(self.conn.execute(f"SELECT count(*) FROM {self.name}").fetchone()[0], len(theirs))

    def assert_pruning_changes_nothing(self, names):
        self.conn.execute(f"DROP TABLE IF EXISTS copy; CREATE TABLE copy AS SELECT * FROM {self.name}")
        for name in names:
            texts = [text for text, in self.conn.execute(f"SELECT DISTINCT {name}::text FROM copy WHERE {name} IS NOT NULL")]
            for condition in [f"{name} IS NULL", *(f"{name} {operator} '{text}'" for text in texts for operator in ("=", "<", ">"))]:
                counts = [self.conn.execute(f"SELECT count(*), sum(id) FROM {table} WHERE {condition}").fetchone() for table in (self.name, "copy")]
                self.assertEqual(*counts, condition)

    def files_read(self, condition):
        node = self.conn.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) SELECT id FROM {self.name} WHERE {condition}").fetchone()[0][0]["Plan"]
        while "Plans" in node:
            node = node["Plans"][0]
        return node["Files Read"], node["Files Total"]

    def test_types_and_partitions(self):
        self.create(*(field(2 + i, name, kind) for i, (name, (kind, _)) in enumerate(SCALARS.items())))
        choices = {name: values for name, (_, values) in SCALARS.items()}
        self.attach()
        self.assert_same()
        self.table.append(self.rows(3, **choices))
        identity = transforms.IdentityTransform()
        for spec in [
            [(name, identity) for name in ("flag", "n", "price", "wide", "day", "clock", "at", "instant", "word", "raw")],
            [("day", transforms.YearTransform()), ("at", transforms.HourTransform()), ("instant", transforms.DayTransform())],
            [("at", transforms.MonthTransform()), ("n", transforms.TruncateTransform(10)), ("word", transforms.TruncateTransform(2))],
            [(name, transforms.BucketTransform(5)) for name in ("big", "price", "day", "at", "word")],
        ]:
            with self.table.update_spec() as update:
                for old in self.table.spec().fields:
                    update.remove_field(old.name)
                for name, transform in spec:
                    update.add_field(name, transform, f"{name} by {transform}")
            self.table.append(self.rows(6, **choices))
        self.assert_same()
        self.assert_pruning_changes_nothing(SCALARS)
        read, files = self.files_read("word = 'São Paulo'")
        self.assertLess(read, files / 2)

    def test_evolution(self):
        point = types.StructType(field(10, "x", types.IntegerType()), field(11, "y", types.FloatType()), field(12, "label", types.StringType()))
        self.create(
            field(2, "a", types.StringType()), field(3, "b", types.IntegerType()), field(4, "price", types.DecimalType(4, 1)), field(5, "point", point),
            field(6, "tags", types.ListType(13, types.StringType(), element_required=False)),
            field(7, "by_id", types.MapType(14, types.IntegerType(), 15, types.StructType(field(16, "n", types.IntegerType())), value_required=False)),
            **{"format-version": "1"})
        prices, tags = [decimal.Decimal("-999.9"), decimal.Decimal("0.5")], [[], ["p", None]]
        self.table.append(self.rows(12, a=["old a"], b=[1, 2], price=prices, point=[{"x": 1, "y": 0.5, "label": "old"}, {}], tags=tags, by_id=[[(1, {"n": 2}), (2, None)]]))
        self.attach()
        self.assert_same()

        with self.table.transaction() as transaction:
            transaction.upgrade_table_version(2)
        with self.table.update_schema() as update:
            update.rename_column("a", "first").rename_column("point.x", "east").rename_column("by_id.value.n", "count")
            update.update_column("b", types.LongType()).update_column("price", types.DecimalType(20, 1)).update_column("point.y", types.DoubleType())
            update.delete_column("point.label").delete_column("tags")
        with self.table.update_schema() as update:
            update.add_column("a", types.DateType()).add_column(("point", "label"), types.LongType()).add_column("tags", types.ListType(1, types.LongType(), element_required=False))
            update.move_first("price")
        self.table.append(self.rows(12, first=["new"], a=[dt.date(2024, 1, 1)], b=[2**40], price=[decimal.Decimal(10**18)], point=[{"east": 2, "y": 0.1, "label": 7}], tags=[[1]], by_id=[[(3, {"count": 4})]]))
        with self.assertRaises(psycopg.errors.DataException):
            self.conn.execute(f"SELECT b FROM {self.name}")
        self.attach()
        self.assert_same()
        self.assert_pruning_changes_nothing(["first", "a", "b", "price", "(point->>'east')::int", "(point->>'label')"])

        self.conn.execute(f"ANALYZE {self.name}; CREATE INDEX ON {self.name} (first)")
        self.table.delete("id < 4")
        self.assert_same()
        self.table.overwrite(self.rows(3, first=["last"]), overwrite_filter="id > 20")
        self.assert_same()
        self.assert_pruning_changes_nothing(["first"])
        self.table.manage_snapshots().rollback_to_snapshot(self.table.history()[0].snapshot_id).commit()
        self.assertEqual(self.conn.execute(f"SELECT count(*) FROM {self.name} WHERE id <= 12").fetchone()[0], 12)

    def test_added_files(self):
        self.create(field(2, "city", types.StringType()), field(3, "s", types.StructType(field(4, "n", types.LongType()))))
        with self.table.update_spec() as update:
            update.add_identity("city")
        for number, city in enumerate(["Lima", "Oslo"]):
            location = f"{self.table.location()}/plain/{city}.parquet"
            with self.table.io.new_output(location).create() as out:
                pyarrow.parquet.write_table(pa.table({"s": [{"n": number}, None], "city": [city] * 2, "id": [number, 10 + number]}), out)
            self.table.add_files([location])
        with self.table.update_schema() as update:
            update.rename_column("s", "renamed").rename_column("s.n", "m")
        self.attach()
        self.assert_same()
        self.assertEqual(self.files_read("city = 'Oslo'"), (1, 2))

    def test_table_made_again(self):
        self.create()
        for _ in range(2):
            self.table.append(self.rows(1))
        self.attach()
        self.catalog.drop_table(f"db.{self.name}")
        self.create()
        with self.assertRaisesRegex(psycopg.errors.ObjectNotInPrerequisiteState, "made again"):
            self.conn.execute(f"SELECT * FROM {self.name}")
        self.conn.execute(f"ALTER FOREIGN TABLE {self.name} OPTIONS (SET path '{self.table.metadata_location.removeprefix('file://')}')")
        self.assert_same()


class InMinIO(OnDisk):
    def assert_pruning_changes_nothing(self, names):
        super().assert_pruning_changes_nothing(list(names)[:2])

    @classmethod
    def start(cls, folder):
        minio = cls.enterClassContext(MinIO())
        path = f"s3://{minio.bucket}/warehouse"
        # Without a region, PyIceberg would ask Amazon for the bucket's.
        settings = {"s3.endpoint": minio.endpoint, "s3.region": minio.region, "s3.access-key-id": minio.access_key, "s3.secret-access-key": minio.secret_key}
        return Winnow("--allow-path", path, environment=minio.environment), path, path, settings
