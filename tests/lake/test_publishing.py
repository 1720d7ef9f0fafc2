"""PyIceberg and Polars read published tables through the catalog, and must give Winnow's own answers."""

import collections
import contextlib
import datetime
import decimal
import os
import random
import threading
import unittest
import uuid

import polars
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import BadRequestError, NoSuchTableError, OAuthError

from servers import MinIO, Winnow, free_port

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
SEED = int(os.environ.get("PUBLISHING_SEED", "1"))

# For each type: two values, and what a reader should make of the column x, if that is not x.
TYPES = {
    "bool": ("true", "false"),
    "int2": ("-32768", "7"),
    "int4": ("-2147483648", "2147483647"),
    "int8": ("-9223372036854775808", "9223372036854775807"),
    "oid": ("0", "4294967295"),
    "float4": ("-1.5", "Infinity"),
    "float8": ("NaN", "-0"),
    "numeric(7,2)": ("-99999.99", "0.01"),
    "numeric(18,4)": ("-1.28", "99999999999999.9999"),
    "numeric(24,6)": ("-999999999999999999.999999", "128"),
    "numeric": ("NaN", "1.500", "x::text"),
    "numeric(50,1)": ("1e48", "-2", "x::text"),
    "text": ("", "é" * 300),
    "varchar(5)": ("a ", "𝄞"),
    "char(5)": ("é", "", "x::text"),
    "name": ("a", "b"),
    "bytea": ("\\x", "\\xff00"),
    "date": ("0001-01-01", "9999-12-31"),
    "time": ("00:00", "23:59:59.999999"),
    "timestamp": ("1969-12-31 23:59:59.999999", "2262-04-12"),
    "timestamptz": ("2024-03-31 01:30+05:45", "1900-01-01 00:00+00"),
    "interval": ("1 year 2 days 03:00:00.5", "-1 microsecond", "x::text"),
    "uuid": ("00000000-0000-0000-8000-000000000001", "ffffffff-0000-0000-0000-000000000000"),
    "json": ('{"b":  1}', "null", "x::text"),
    "jsonb": ('{"b": 1.0, "a": [1, "x"]}', '{"b": "two"}', "x::text"),
    "inet": ("10.0.0.1/8", "::1", "concat(x)"),
    "int4range": ("[1,5)", "empty", "x::text"),
    "varbit": ("101", "", "x::text"),
    "tsvector": ("a:1 b", "c", "x::text"),
    "mood": ("sad", "glad", "x::text"),
    "positive": ("1", "2", "x::int"),
    "pair": ('(1,"a b")', "(,)", "x::text"),
    "int4[]": ("{1,NULL,3}", "{}"),
    "text[]": ("{a,NULL}", '{""}'),
    "numeric(7,2)[]": ("{1.5}", "{NULL}"),
    "timestamptz[]": ("{2024-01-01}", "{}"),
    "char(3)[]": ("{a,bcd}", "{}", "x::text[]"),
    "interval[]": ("{1 day}", "{NULL}", "x::text[]"),
    "jsonb[]": ('{"[1]"}', "{}", "x::text[]"),
    "mood[]": ("{glad,sad}", "{}", "x::text[]"),
}


def plain(value):
    """Returns what compares equal whichever library made the value."""
    if isinstance(value, list):
        return [plain(element) for element in value]
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value.astimezone(datetime.UTC).isoformat()
    if isinstance(value, decimal.Decimal):
        return str(value)
    return value.bytes if isinstance(value, uuid.UUID) else value


def bag(rows):
    return collections.Counter(repr(plain(list(row))) for row in rows)


class Published:
    """The cases, for any store."""

    @classmethod
    def setUpClass(cls):
        cls.stack = contextlib.ExitStack()
        cls.addClassCleanup(cls.stack.close)
        flags, environment, cls.keys, cls.storage = cls.store()
        cls.uri = f"http://127.0.0.1:{free_port()}/iceberg"
        cls.server = cls.stack.enter_context(Winnow("--http", cls.uri.split("/")[2], *flags, environment=environment))

    def setUp(self):
        self.connect()
        self.catalog = self.login("postgres:")

    def connect(self):
        self.connection = self.server.connect(options="-c IntervalStyle=iso_8601")
        self.addCleanup(self.connection.close)
        self.sql = self.connection.execute

    def login(self, credential, **properties):
        return RestCatalog("winnow", uri=self.uri, credential=credential, **{"oauth2-server-uri": self.uri + "/v1/oauth/tokens"}, **self.keys, **properties)

    def frame(self, table):
        return polars.scan_iceberg(table, storage_options=self.storage, reader_override="native")

    def same(self, rows, wanted, reader):
        """Fails with a few rows, since unittest takes minutes to compare thousands that differ."""
        rows, wanted = bag(rows), bag(wanted)
        if rows != wanted:
            self.fail(f"{reader} has {(rows - wanted).total()} such as {list(rows - wanted)[:2]}, and lacks {(wanted - rows).total()} such as {list(wanted - rows)[:2]}")

    def expect(self, table, wanted):
        self.same((row.values() for row in table.scan().to_arrow().to_pylist()), wanted, "PyIceberg")
        self.same(self.frame(table).collect().rows(), wanted, "Polars")
        self.assertEqual(self.frame(table).select(polars.len()).collect().item(), len(wanted), "Polars' count")

    def agree(self, name, columns="*"):
        table, answer = self.catalog.load_table(("public", name)), self.sql(f'SELECT {columns} FROM "{name}"')
        self.expect(table, answer.fetchall())
        return table

    def test_every_type(self):
        self.sql("CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE TYPE pair AS (a int, b text)")
        names = [f"c{i}" for i in range(len(TYPES))]
        self.sql(f"CREATE TABLE kinds ({', '.join(map(' '.join, zip(names, TYPES)))}) WITH (compression = lz4)")
        seen = ", ".join(f"(SELECT {case[2]} FROM (SELECT {name} AS x) t WHERE {name}::text IS NOT NULL)" if case[2:] else name
                         for name, case in zip(names, TYPES.values()))

        def insert():
            for row in [case[0] for case in TYPES.values()], [case[1] for case in TYPES.values()], [None] * len(TYPES):
                self.sql(f"INSERT INTO kinds VALUES ({', '.join(['%s'] * len(row))})", row)

        insert()
        self.sql("VACUUM kinds")
        before = self.sql("SELECT kinds::text FROM kinds").fetchall()
        self.sql("ALTER TABLE kinds SET (iceberg = true)")
        self.agree("kinds", seen)  # its file is from before
        self.same(self.sql("SELECT kinds::text FROM kinds"), before, "Winnow")
        insert()
        self.agree("kinds", seen)
        self.sql("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'")
        self.agree("kinds", seen)

    def test_encodings_and_compression(self):
        for codec in "none", "snappy", "lz4", "zstd", "gzip":
            self.sql(f"""CREATE TABLE {codec}_rows WITH (iceberg, compression = '{codec}', row_group_rows = 2000, page_rows = 300) AS
                SELECT i, i::int8 * i * i AS cube, i % 7 AS coded, repeat(md5(i::text), 2) AS long, 'name ' || i % 9 AS name, nullif(i % 3, 0) / 3.0::float8 AS third,
                       (i / 7.0)::numeric(12,3) AS price, i % 2 = 0 AS even, timestamp '2024-01-01' + i * interval '1 s' AS at FROM generate_series(1, 4001) i""")
            self.agree(f"{codec}_rows")

    def test_changes(self):
        self.sql("""CREATE TABLE changed (id int PRIMARY KEY, part text, n numeric(6,2), gone int[]) WITH (iceberg = true, partition_by = 'part')""")
        loaded = []
        for change in [
            "SELECT 1",
            "INSERT INTO changed SELECT i, 'p' || nullif(i % 3, 0), i % 100, '{}' FROM generate_series(1, 3000) i",
            "INSERT INTO changed VALUES (0, 'new', 1, NULL)",
            "DELETE FROM changed WHERE id = 5",
            "UPDATE changed SET n = n + 1, part = 'p2' WHERE id % 500 = 0",
            "ALTER TABLE changed RENAME n TO \"the price\"; ALTER TABLE changed RENAME part TO \"a part\"",
            "ALTER TABLE changed DROP gone; ALTER TABLE changed ADD gone int",
            "ALTER TABLE changed ADD flag text NOT NULL DEFAULT 'on'",
            "ALTER TABLE changed ALTER \"the price\" TYPE numeric(20,2)",
            "DELETE FROM changed WHERE id < 100; ALTER TABLE changed ALTER id TYPE int8",
            "VACUUM FULL changed",
            "TRUNCATE changed",
        ]:
            with self.subTest(change):
                self.sql(change)
                loaded.append((self.agree("changed"), self.sql("SELECT * FROM changed").fetchall()))
        self.sql("DROP TABLE changed")
        self.server.restart()
        for table, rows in loaded:
            self.expect(table, rows)
        with self.assertRaises(NoSuchTableError):
            self.catalog.load_table("public.changed")  # and the token still holds

    def test_snapshots_are_whole_while_others_write(self):
        self.sql("""CREATE TABLE accounts (id int PRIMARY KEY, balance int8) WITH (iceberg = true, partition_by = '(id % 3)');
            INSERT INTO accounts SELECT i, 100 FROM generate_series(0, 2999) i""")
        stop, moves, failures = threading.Event(), [0], []

        def write():
            draw = random.Random(SEED)
            try:
                with self.server.connect() as writer:
                    while not stop.wait(0.005):
                        writer.execute(f"UPDATE accounts SET balance = balance + CASE id WHEN 0 THEN 1 ELSE -1 END WHERE id IN (0, {draw.randrange(1, 3000)})")
                        moves[0] += 1
                        if moves[0] % 10 == 0:
                            writer.execute(draw.choice(["VACUUM accounts", "VACUUM FULL accounts"]))
            except Exception as error:
                failures.append(error)

        thread = threading.Thread(target=write)
        thread.start()
        try:
            for _ in range(8):
                acknowledged, table = moves[0], self.catalog.load_table("public.accounts")
                rows = table.scan().to_arrow().to_pydict()
                balances = dict(zip(rows["id"], rows["balance"]))
                self.assertEqual((len(rows["id"]), len(balances), sum(rows["balance"])), (3000, 3000, 300_000))
                self.assertGreaterEqual(balances[0], 100 + acknowledged)
                self.same(self.frame(table).collect().rows(), balances.items(), "Polars")
        finally:
            stop.set()
            thread.join()
        self.assertEqual(failures, [])
        self.agree("accounts")

    def test_pruning_loses_no_row(self):
        self.sql("""CREATE TYPE size AS ENUM ('small', 'medium', 'large');
            CREATE TABLE source AS SELECT i AS id, nullif(i % 4, 0) AS shard, (ARRAY['a', 'B', 'é', ''])[i / 100 + 1] COLLATE "en_US" AS word,
                (ARRAY['x', 'x y', 'y', NULL])[i / 100 + 1]::char(4) AS code, (enum_range(NULL::size))[i / 100 + 1] AS size,
                timestamptz '2024-01-30 22:00+00' + i * interval '15 min' AS at, date '1969-12-30' + i / 100 AS day, (i / 100 - 1.5)::numeric(5,1) AS price,
                CASE WHEN i = 7 THEN 'NaN'::float8 ELSE i / 100 END AS ratio, repeat('z', 300) || i / 100 AS long FROM generate_series(0, 399) i;
            SET timezone = 'Asia/Kathmandu'""")
        layouts = {
            "by_shard": ("shard", [("shard = 2", 1), ("shard IS NULL", 1), ("shard > 1", 2), ("shard IS NOT NULL", 3)]),
            "by_values": ("word, code, size, day, price", [
                ("word = ''", 1), ("word = 'é'", 1), ("code = 'x'", 1), ("code > 'x'", 2), ("size = 'large'", 1), ("size IS NULL", 1), ("day < '1970-01-01'", 2),
                ("id >= 300", 1), ("long > 'zzz'", 4), (f"long = '{'z' * 300}2'", 4)]),
            "by_month": ("(date_trunc(''month'', at))", [("at >= '2024-02-01T00:00:00+00:00'", 1), ("at < '2024-02-01T03:00:00+05:45'", 1), ("size = 'small'", 1)]),
        }
        for name, (keys, filters) in layouts.items():
            self.sql(f"CREATE TABLE {name} WITH (iceberg, partition_by = '{keys}') AS TABLE source")
            self.sql(f"VACUUM {name}")
        self.sql("""CREATE TABLE declared (LIKE source) PARTITION BY RANGE (id) WITH (iceberg);
            CREATE TABLE low PARTITION OF declared FOR VALUES FROM (0) TO (200); CREATE TABLE rest PARTITION OF declared DEFAULT;
            INSERT INTO declared TABLE source""")
        for name, (_, filters) in (layouts | {"declared": ("", [("id < 200", 1), ("id = 200", 1)])}).items():
            self.sql(f"DELETE FROM {name} WHERE id % 50 = 1")
            table = self.agree(name, "id, shard, word, code::text, size::text, at, day, price, ratio, long")
            for condition, files in filters:
                with self.subTest(name, condition=condition[:40]):
                    scan = table.scan(row_filter=condition, selected_fields=("id",))
                    self.assertEqual(len(list(scan.plan_files())), files)
                    self.same(zip(scan.to_arrow()["id"].to_pylist()), self.sql(f"SELECT id FROM {name} WHERE {condition}"), "PyIceberg")
            for condition in "shard = 2", "code = 'x'", "price < 0", "price = 0.5", "word = ''", "id > 398":
                with self.subTest(name, polars=condition):
                    self.same(self.frame(table).filter(polars.sql_expr(condition)).select("id").collect().rows(), self.sql(f"SELECT id FROM {name} WHERE {condition}"), "Polars")
            self.assertEqual(table.scan(row_filter="ratio IS NAN").to_arrow()["id"].to_pylist(), [7])
        self.assertEqual([field.name for field in self.catalog.load_table("public.by_values").spec().fields], ["word", "code", "size", "day", "price"])


class OnDisk(Published, unittest.TestCase):
    @classmethod
    def store(cls):
        return [], {}, {}, None

    def test_keys_of_days_and_whole_decimals(self):
        self.sql("""CREATE TABLE keyed WITH (iceberg, partition_by = '(at::date), whole') AS
            SELECT timestamp '1969-12-31 12:00' + i * interval '12 h' AS at, (i / 2)::numeric(9) AS whole FROM generate_series(0, 3) i""")
        table = self.agree("keyed")
        self.assertEqual([str(field.transform) for field in table.spec().fields], ["day"])
        self.assertEqual([len(table.scan(row_filter=condition).plan_files()) for condition in ("at < '1970-01-01T00:00:00'", "whole = 1")], [1, 2])

    def test_refusals(self):
        self.sql('CREATE DATABASE "other db"')
        self.sql("""CREATE ROLE reader LOGIN PASSWORD 'a:b +%'; CREATE SCHEMA "a b+/é"; GRANT USAGE ON SCHEMA "a b+/é" TO reader;
            CREATE TABLE "a b+/é"."x.y z" WITH (iceberg) AS SELECT date 'infinity' AS day; GRANT SELECT ON "a b+/é"."x.y z" TO reader""")
        with self.assertRaises(OAuthError):
            self.login("reader:wrong")
        reader, name = self.login("reader:a:b +%"), ("a b+/é", "x.y z")
        self.assertEqual((reader.list_namespaces(), reader.list_tables(name[:1])), ([name[:1]], [name]))
        self.assertEqual(self.login("reader:a:b +%", warehouse="other db").list_namespaces(), [])
        with self.assertRaisesRegex(BadRequestError, 'column "day" .* has the value infinity'):
            reader.load_table(name)
        with self.assertRaises(NotImplementedError):
            reader.drop_table(name)


class InBucket(Published, unittest.TestCase):
    @classmethod
    def store(cls):
        s3 = cls.stack.enter_context(MinIO())
        keys = {"s3.endpoint": s3.endpoint, "s3.region": s3.region, "s3.access-key-id": s3.access_key, "s3.secret-access-key": s3.secret_key}
        return ["--store", f"s3://{s3.bucket}/winnow"], s3.environment, keys, keys | {"aws_allow_http": "true"}
