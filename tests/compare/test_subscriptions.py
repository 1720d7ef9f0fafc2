"""Subscriptions to a real PostgreSQL, and winnow import from one: the tables must end up equal."""

import contextlib
import itertools
import os
import random
import subprocess
import threading
import time
import unittest
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import psycopg
from publishers import Publisher, wait_until
from servers import Winnow, free_port, winnow_binary

PASSWORD = "open-sesame"
SEED = int(os.environ.get("SUBSCRIPTION_SEED", 1))
ROUNDS = int(os.environ.get("SUBSCRIPTION_ROUNDS", 8))
PLAIN = "-c datestyle=ISO,MDY -c intervalstyle=postgres -c timezone=UTC -c extra_float_digits=1 -c bytea_output=hex"
# It does not compress, so it is stored out of line.
LONG = "(SELECT string_agg(md5(random()::text || i), '') FROM generate_series(1, 120) i)"

EXTREMES = r"""
    CREATE SCHEMA "Odd one";
    CREATE TYPE "Odd one".mood AS ENUM ('sad', 'it''s \ ok', '');
    CREATE DOMAIN positive AS numeric(6,2) CHECK (VALUE > 0) CHECK (VALUE < pg_backend_pid() + 10000);
    CREATE DOMAIN moods AS "Odd one".mood[];
    CREATE DOMAIN cash AS money;
    CREATE TYPE pair AS (a int, b text);
    CREATE TABLE "Odd one"."a;b" (
        i2 int2, i8 int8, f4 float4, f8 float8, n numeric, n2 numeric(38,10), b bool, "T x" text, c char(3), bp bpchar, v varchar(4), y bytea,
        d date, t time, ts timestamp, tz timestamptz(3), iv interval, u uuid, j json, jb jsonb, a int[], ta text[], ip inet, bits varbit, r tstzrange,
        e "Odd one".mood, p positive, m moods, pa positive[], pr pair, k cash, pt point, pts point[], bx box[], ttz timetz, o oid,
        twice int8 GENERATED ALWAYS AS (i2::int8 * 2) STORED);
    ALTER TABLE "Odd one"."a;b" REPLICA IDENTITY FULL"""
EXTREME_ROWS = r"""
    INSERT INTO "Odd one"."a;b" VALUES
    (-32768, -9223372036854775808, '1e-45', '4.9e-324', '1e-500', -9999999999999999999999999999.9999999999, false, E'tab\t\\N\n\r\\.', 'a', 'b  ', '', '\x00ff5c',
     '4713-01-01 BC', '00:00', '4713-01-01 BC', '-infinity', '-178000000 years -3 days +00:00:00.000001', '00000000-0000-0000-0000-000000000000',
     '{"a": 1,  "a": 2}', '{"n": 1.00, "e": 1e300}', '[-2:-1][3:3]={{1},{NULL}}', '{"NULL",NULL,"a,\"b"}', '::1/64', '', 'empty',
     '', 0.01, '{sad}', '{1,NULL}', '(,"")', -1.5, '(1e-7,0.1)', '{"(1,2)"}', '{(1,1),(0,0);(2,2),(1,1)}', '01:02+05:30', 4294967295),
    (32767, 9223372036854775807, '3.4028235e38', '1.7976931348623157e308', 'Infinity', 'NaN', true, '🙂', 'abc', '', 'abcd', '',
     '5874897-12-31', '24:00', '294276-12-31 23:59:59.999999', '1883-02-03 04:05:06.789+00', '1 mon -2562047788:00:54.775807', 'ffffffff-ffff-ffff-ffff-ffffffffffff',
     'null', 'null', '{}', '{}', '10.0.0.1', '101', '[2020-01-02 03:04+00,infinity]', E'it''s \\ ok', 9999.99, '{}', '{}', '(1,"x y")', 0, '(0,0)', '{}', '{}', '24:00-15:59', 0);
    INSERT INTO "Odd one"."a;b" (f4, f8, n, iv, d) VALUES (0, 0.1, 1.0, '1 day', '2001-02-03'), ('-0', 0.1, 1.0, '1 day', '2001-02-03'), (0, 0.1, 1.00, '1 day', '2001-02-03'),
        (0, 0.1, 1.0, '24 hours', '2001-02-03'), ('NaN', 0.1 + 0.2::float8, 'NaN', '-1 day +1 hour', 'infinity'), (NULL, NULL, NULL, NULL, NULL)"""


def setUpModule():
    global publisher, shared
    publisher = unittest.enterModuleContext(Publisher(
        logical_decoding_work_mem="64kB", max_wal_senders=80, max_replication_slots=80, max_connections=200, autovacuum="off",
        datestyle="SQL, DMY", intervalstyle="sql_standard", timezone="Asia/Kathmandu", extra_float_digits=-5, bytea_output="escape"))
    shared = unittest.enterModuleContext(Winnow())


class Pair(contextlib.ExitStack):
    """A database of the same name on each side."""

    def __init__(self, name, winnow=None, source=None):
        super().__init__()
        self.name, self.winnow, self.publisher = name, winnow or shared, source or publisher
        for server in (self.winnow, self.publisher):
            with server.connect() as connection:
                connection.execute(f"CREATE DATABASE {name}")
        self.notices, self.connections = [], {}

    def connect(self, server, **options):
        return self.enter_context(server.connect(dbname=self.name, options=PLAIN, **options))

    def run(self, server, sql):
        if (connection := self.connections.get(server.process)) is None:
            connection = self.connections[server.process] = self.connect(server)
            connection.add_notice_handler(lambda notice: self.notices.append(notice.message_primary))
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None

    def there(self, sql):
        return self.run(self.publisher, sql)

    def here(self, sql):
        return self.run(self.winnow, sql)

    def subscribe(self, publication="FOR ALL TABLES", options=""):
        self.there(f"CREATE PUBLICATION everything {publication}")
        self.here(f"CREATE SUBSCRIPTION {self.name} CONNECTION '{self.publisher.dsn} dbname={self.name} password={PASSWORD}' PUBLICATION everything {options}")

    def status(self, columns):
        return self.here(f"SELECT {columns} FROM pg_stat_subscription JOIN pg_stat_subscription_stats USING (subid, subname) WHERE subname = '{self.name}' AND relid IS NULL")[0]

    def until(self, condition):
        return wait_until(condition, seconds=30, pause=0.05, explain=lambda: self.status("state, last_error, last_warning"))

    def lines(self, server, query):
        self.run(server, "")
        try:
            with self.connections[server.process].cursor().copy(f"COPY ({query}) TO STDOUT") as copy:
                return sorted(map(bytes, copy))
        except psycopg.ProgrammingError as error:
            if server is self.publisher:
                raise
            return [str(error)]

    def equal(self, *tables, query=None):
        """Waits until the tables are, or until the first is what a query gives there."""
        for table in tables:
            wanted = self.lines(self.publisher, query or f"SELECT * FROM {table}")

            def explain():
                got = self.lines(self.winnow, f"TABLE {table}")
                return f"{table}: {len(got)} rows for {len(wanted)}\nonly here: {list(set(got) - set(wanted))[:3]!s:.1500}\n" \
                       f"only there: {list(set(wanted) - set(got))[:3]!s:.1500}\n{self.status('state, last_error, last_warning')}"
            wait_until(lambda: self.lines(self.winnow, f"TABLE {table}") == wanted, seconds=30, pause=0.1, explain=explain)

    def stops(self, words):
        """Waits for an error with some words in it, and returns all of it."""
        return self.until(lambda: (status := self.status("state, last_error"))[0] == "failing" and words in status[1] and status[1])

    def copies(self, table):
        """Counts how often the table has been copied again."""
        return sum(self.name in line and "copies a table again" in line and f"public.{table}" in line for line in self.winnow.log().splitlines())

    def refuses(self, sql, sqlstate):
        try:
            self.here(sql)
        except psycopg.Error as error:
            assert error.sqlstate == sqlstate and PASSWORD not in error.diag.message_primary, (sql, error.sqlstate, error)
        else:
            raise AssertionError(f"{sql} succeeded")

    def slots(self):
        return self.there(f"SELECT slot_name FROM pg_replication_slots WHERE database = '{self.name}'")


def types(p):
    table = '"Odd one"."a;b"'
    p.there(EXTREMES + ";" + EXTREME_ROWS)
    p.subscribe()
    assert any("arrives as text" in notice and "point" in notice for notice in p.notices), p.notices
    assert sum("of domain public.positive is left out" in notice for notice in p.notices) == 1, p.notices
    p.equal(table)
    p.there(EXTREME_ROWS)
    p.equal(table)
    for condition in ("f4::text = '-0'", "n::text = '1.00'", "iv::text = '24:00:00'", "i2 IS NOT NULL"):
        p.there(f"UPDATE {table} SET v = 'new' WHERE {condition}")
        p.equal(table)
    p.there(f"DELETE FROM {table} WHERE ctid IN (SELECT min(ctid) FROM {table} GROUP BY f8, i2)")
    p.there("""ALTER TYPE "Odd one".mood ADD VALUE 'glad' BEFORE 'sad'""")
    p.there(f"INSERT INTO {table} (e, m) VALUES ('glad', '{{glad}}')")
    p.equal(table)
    assert p.here(f"SELECT min(e)::text, pg_typeof(min(pa))::text FROM {table}") == [("glad", "positive[]")]
    p.refuses("SELECT (-1)::positive", "23514")
    p.there("""ALTER TYPE "Odd one".mood RENAME VALUE 'sad' TO 'blue'""")
    p.equal(table)
    assert p.status("missing_row_count, apply_error_count") == (0, 0)


def keys_and_long_values(p):
    p.there(f"""
        CREATE TABLE t (id int PRIMARY KEY, n int, body text); INSERT INTO t SELECT i, i, {LONG} || i FROM generate_series(1, 20) i;
        CREATE TABLE swapped (id int PRIMARY KEY DEFERRABLE, v text); ALTER TABLE swapped REPLICA IDENTITY FULL; INSERT INTO swapped VALUES (1, 'a'), (2, 'b');
        CREATE TABLE long_key (k text NOT NULL, n int); ALTER TABLE long_key ALTER k SET STORAGE EXTERNAL;
        CREATE UNIQUE INDEX long_index ON long_key (k); ALTER TABLE long_key REPLICA IDENTITY USING INDEX long_index; INSERT INTO long_key VALUES (repeat('k', 2500), 1);
        CREATE TABLE log (n int); CREATE TABLE child () INHERITS (log); INSERT INTO child VALUES (1); CREATE TABLE nothing (); INSERT INTO nothing DEFAULT VALUES""")
    p.here("CREATE TABLE t (own text DEFAULT 'new', body text, id int8 PRIMARY KEY, n int) WITH (partition_by = '(n % 3)', sort_by = 'n')")
    p.subscribe()
    p.here("CREATE VIEW sent AS SELECT id, n, body FROM t")
    p.equal("sent", query="TABLE t")
    p.here("UPDATE t SET own = 'kept'")
    p.there(f"""
        UPDATE t SET n = n + 1; UPDATE t SET id = -1 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 2; UPDATE t SET id = 2 WHERE id = -1;
        INSERT INTO t VALUES (30, 0, {LONG}); UPDATE t SET id = 31 WHERE id = 30; DELETE FROM t WHERE id = 3; UPDATE t SET id = 3 WHERE id = 4;
        UPDATE swapped SET id = 3 - id; UPDATE long_key SET n = 2; INSERT INTO nothing DEFAULT VALUES;
        INSERT INTO log VALUES (5); TRUNCATE ONLY log; INSERT INTO log VALUES (6), (6)""")
    p.equal("sent", query="TABLE t")
    p.equal("swapped", "long_key", "child", "nothing")
    p.equal("log", query="SELECT * FROM ONLY log")
    assert p.here("SELECT own, count(*) FROM t GROUP BY 1 ORDER BY 1") == [("kept", 19), ("new", 1)]
    assert p.status("missing_row_count, apply_error_count") == (0, 0)


def filters_and_column_lists(p):
    p.there(f"""CREATE TABLE t (id int PRIMARY KEY, secret text, body text); INSERT INTO t SELECT i, 's', 'short' FROM generate_series(1, 9) i;
                INSERT INTO t VALUES (11, 's', {LONG})""")
    p.subscribe("FOR TABLE t (id, body) WHERE (id % 2 = 0)")
    even = "SELECT id, body FROM t WHERE id % 2 = 0"
    p.equal("t", query=even)
    p.there("UPDATE t SET id = 20 WHERE id = 1; UPDATE t SET id = 21 WHERE id = 2; ALTER TABLE t ADD hidden int DEFAULT 1")
    p.equal("t", query=even)
    assert p.copies("t") == 0
    p.there("UPDATE t SET id = 22 WHERE id = 11")  # PostgreSQL does not send the long value
    p.equal("t", query=even)
    p.there("ALTER PUBLICATION everything SET TABLE t (id, body, hidden) WHERE (id > 5)")
    p.equal("t", query="SELECT id, body, hidden FROM t WHERE id > 5")


def partitions(p, publication="FOR ALL TABLES"):
    p.there("""CREATE TABLE m (id int, k int, v text, PRIMARY KEY (id, k)) PARTITION BY LIST (k); ALTER TABLE m REPLICA IDENTITY FULL;
               CREATE TABLE m1 PARTITION OF m FOR VALUES IN (1); CREATE TABLE m2 (v text, k int NOT NULL, id int NOT NULL);
               ALTER TABLE m ATTACH PARTITION m2 FOR VALUES IN (2); INSERT INTO m SELECT i, 1 + i % 2, 'v' FROM generate_series(1, 10) i""")
    p.subscribe(publication)
    p.equal("m")
    p.there("UPDATE m SET k = 3 - k WHERE id < 4; UPDATE m SET v = 'w' WHERE id > 7; DELETE FROM m WHERE id = 5")
    p.equal("m")
    for change in ("CREATE TABLE m3 (LIKE m); INSERT INTO m3 VALUES (50, 3, 'came along'); ALTER TABLE m ATTACH PARTITION m3 FOR VALUES IN (3); UPDATE m SET k = 3 WHERE id = 1",
                   "ALTER TABLE m ADD z int DEFAULT 7; TRUNCATE m1", "DROP TABLE m2"):
        p.there(change)
        p.equal("m")
    assert p.status("missing_row_count") == (0,)


def partitions_via_root(p):
    partitions(p, "FOR TABLE m WITH (publish_via_partition_root = true)")


def partitions_and_rights_of_our_own(p):
    """The publisher's role is the manual's, and the table here belongs to a role that may do little."""
    tree = """CREATE TABLE m (id int PRIMARY KEY, body text) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF m FOR VALUES FROM (0) TO (10);
              CREATE TABLE high (body text, id int NOT NULL); ALTER TABLE m ATTACH PARTITION high FOR VALUES FROM (10) TO (99)"""
    p.there(f"{tree}; INSERT INTO m VALUES (1, {LONG}), (2, 'b'), (11, {LONG}); CREATE TABLE t AS SELECT 1 AS n")
    p.there("CREATE ROLE copy LOGIN REPLICATION IN ROLE pg_read_all_data; CREATE PUBLICATION everything FOR ALL TABLES")
    p.here(f"{tree}; CREATE ROLE humble; CREATE TABLE t (n int, who name DEFAULT current_user); ALTER TABLE t OWNER TO humble")
    p.here(f"CREATE SUBSCRIPTION {p.name} CONNECTION '{publisher.dsn} dbname={p.name} user=copy' PUBLICATION everything WITH (streaming = off)")
    p.equal("m")
    p.there("UPDATE m SET id = id + 2 WHERE id <> 2; UPDATE m SET id = 20 WHERE id = 2; INSERT INTO t VALUES (2)")
    p.equal("m", "high")
    p.there("TRUNCATE low")
    p.equal("m")
    assert p.here("SELECT who, count(*) FROM t GROUP BY 1") == [("humble", 2)] and p.status("missing_row_count, apply_error_count") == (0, 0)
    p.here(f"DROP SUBSCRIPTION {p.name}")


def restored_publisher(p):
    def save(name):
        p.publisher.stop()
        subprocess.run(["cp", "-a", p.publisher.data, p.publisher.folder / name], check=True)
        p.publisher.start()

    def restore(name):
        p.publisher.stop()
        p.publisher.data = p.publisher.folder / name
        p.publisher.start()

    p.there("CREATE SCHEMA away; CREATE TABLE away.other (n int); CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
    p.subscribe("FOR TABLE t")
    p.equal("t")
    save("noticed")
    p.there("INSERT INTO t SELECT generate_series(2, 5000)")
    p.equal("t")
    restore("noticed")
    p.stops("log ends at")
    p.there("INSERT INTO t SELECT generate_series(-9000, -1)")
    assert p.here("SELECT count(*) FROM t") == [(5000,)]
    p.here(f"ALTER SUBSCRIPTION {p.name} ENABLE")
    p.equal("t")
    # Its log passes our position again before we meet: with a transaction in place of the lost one, and with none.
    for name, instead in (("replaced", "INSERT INTO t VALUES (8)"), ("missing", "SELECT")):
        save(name)
        p.there("INSERT INTO t VALUES (7)")
        p.equal("t")
        p.here(f"ALTER SUBSCRIPTION {p.name} DISABLE")
        restore(name)
        p.there(instead)
        p.there("INSERT INTO away.other SELECT generate_series(1, 9000)")
        p.there("INSERT INTO t VALUES (9)")
        before = p.here("SELECT sum(n) FROM t")
        p.here(f"ALTER SUBSCRIPTION {p.name} ENABLE")
        p.until(lambda: p.here(f"SELECT subenabled FROM pg_subscription WHERE subname = '{p.name}'") == [(False,)])
        p.stops("has other transactions")
        assert p.here("SELECT sum(n) FROM t") == before
        p.here(f"ALTER SUBSCRIPTION {p.name} ENABLE")
        p.equal("t")


def added_columns(p):
    p.there("CREATE TABLE t (id int PRIMARY KEY, v varchar(3) NOT NULL); INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    p.subscribe()
    p.equal("t")
    p.here(f"ALTER SUBSCRIPTION {p.name} DISABLE; ALTER TABLE t ADD early int")
    for change in ("INSERT INTO t VALUES (3, 'c')", "ALTER TABLE t ADD early int DEFAULT 5; ALTER TABLE t ALTER early SET DEFAULT 6; INSERT INTO t VALUES (4, 'd')",
                   "ALTER TABLE t ADD at timestamptz DEFAULT now(), ADD a text[] DEFAULT '{x,\"y z\"}', ADD none int; UPDATE t SET none = 1 WHERE id = 1",
                   "ALTER TABLE t ALTER v DROP NOT NULL; INSERT INTO t VALUES (5, NULL)"):
        p.there(change)
    p.here(f"ALTER SUBSCRIPTION {p.name} ENABLE")
    p.equal("t")
    for change in ("ALTER TABLE t ADD quiet int DEFAULT 8", "ALTER TABLE t ALTER v TYPE text; INSERT INTO t VALUES (6, 'longer')"):
        p.there(change)
        p.equal("t")
    assert p.copies("t") == 0
    for change in ("ALTER TABLE t ADD drawn float8 DEFAULT random(); INSERT INTO t VALUES (7, 'e')", "ALTER TABLE t ALTER id TYPE int USING id * 2",
                   "DROP TABLE t; CREATE TABLE t AS SELECT 1 AS id, 'v' AS v, 1 AS early, now() AS at, '{}'::text[] AS a, 1 AS none, 1 AS quiet, 1::float8 AS drawn"):
        p.there(change)
        p.equal("t")


def changes_that_stop(p):
    p.there("CREATE TABLE t (id int PRIMARY KEY, a int, b int, c int); INSERT INTO t VALUES (1, 1, 1, 1); CREATE TABLE other (n int)")
    p.subscribe()
    p.equal("t")
    for n, (change, words) in enumerate((("RENAME COLUMN a TO z", "renamed"), ("DROP COLUMN b", "dropped"), ("ALTER COLUMN c TYPE boolean USING c > 0", "type")), 2):
        p.there(f"INSERT INTO other VALUES ({n})")
        p.there(f"ALTER TABLE t {change}; INSERT INTO t (id) VALUES ({n})")
        assert f"ALTER TABLE public.t {change.removesuffix('c > 0')}" in p.stops(words)
        p.equal("other")
        p.here(f"ALTER TABLE t {change}")
        p.equal("t")
    assert p.copies("t") == 1


def rows_of_our_own(p):
    p.there("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')")
    p.subscribe()
    p.equal("t")
    p.here(f"ALTER SUBSCRIPTION {p.name} DISABLE; INSERT INTO t VALUES (3, 'ours'), (100, 'ours')")
    for id in range(2, 7):
        p.there(f"INSERT INTO t VALUES ({id}, 'theirs')")
    p.here(f"ALTER SUBSCRIPTION {p.name} ENABLE")
    error = p.stops("duplicate key")
    assert p.here("SELECT id FROM t ORDER BY 1") == [(1,), (2,), (3,), (100,)]
    p.here(error[error.index("ALTER SUBSCRIPTION"):].rstrip("."))
    p.equal("t", query="SELECT * FROM t WHERE id <> 3 UNION ALL VALUES (3, 'ours'), (100, 'ours')")
    p.there("ALTER TABLE t ADD drawn float8 DEFAULT random()")
    assert "rows that did not come from this subscription" in p.stops("must be copied again")
    p.here(f"ALTER SUBSCRIPTION {p.name} REFRESH PUBLICATION WITH (copy_data = false)")
    p.here("DELETE FROM t WHERE id = 1")
    p.there("UPDATE t SET v = 'back' WHERE id = 1")
    p.until(lambda: p.here("SELECT count(*), count(drawn) FROM t") == [(7, 1)] and p.status("missing_row_count") == (1,))


def edits_of_our_own(p):
    tables = ("updated", "replaced", "part", "untouched")
    p.there("CREATE TABLE updated (id int PRIMARY KEY, v int); CREATE TABLE replaced (LIKE updated); CREATE TABLE part (LIKE updated); CREATE TABLE untouched (LIKE updated)")
    p.there(";".join(f"INSERT INTO {table} VALUES (1, 1), (2, 2)" for table in tables))
    p.here("CREATE TABLE whole (id int, v int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF whole DEFAULT")
    p.subscribe()
    p.equal(*tables)
    p.here("UPDATE updated SET v = 9; DELETE FROM replaced WHERE id = 1; INSERT INTO replaced VALUES (9, 9); UPDATE whole SET v = 9")
    p.here("BEGIN; UPDATE untouched SET v = 9; ROLLBACK; DELETE FROM untouched WHERE id = 9; SELECT FROM untouched FOR UPDATE")
    p.there(";".join(f"INSERT INTO {table} VALUES (3, 3)" for table in tables))
    p.equal("untouched")
    for table in tables:
        p.there(f"ALTER TABLE {table} ALTER v TYPE int USING v + 1")
        if table != "untouched":
            assert "changed here" in p.stops(f"public.{table} must be copied again")
            assert p.here(f"SELECT max(v) FROM {table}") == [(9,)]
            p.here(f"TRUNCATE {table}")
        p.equal(table)
    p.there("ALTER TABLE updated ALTER v TYPE int USING v + 1")
    p.equal("updated")


def changes_that_are_undone(p):
    """Each leaves the definitions as they were, and has changed rows without a message."""
    p.there("""CREATE SCHEMA away; CREATE TABLE unlogged (v text); CREATE TABLE moved (v text); CREATE TABLE calm (id int PRIMARY KEY, v text); INSERT INTO calm VALUES (1);
               CREATE TABLE m (id int) PARTITION BY LIST (id); CREATE TABLE away.m1 PARTITION OF m DEFAULT""")
    p.subscribe("FOR TABLES IN SCHEMA public WITH (publish_via_partition_root = true)")
    p.equal("calm")
    p.there("VACUUM FULL calm")
    p.there("""TRUNCATE calm; INSERT INTO calm VALUES (2); ALTER TABLE unlogged SET UNLOGGED; INSERT INTO unlogged VALUES ('a'); ALTER TABLE unlogged SET LOGGED;
               ALTER TABLE moved SET SCHEMA away; INSERT INTO away.moved VALUES ('a'); ALTER TABLE away.moved SET SCHEMA public;
               ALTER TABLE m DETACH PARTITION away.m1; INSERT INTO away.m1 VALUES (1); ALTER TABLE m ATTACH PARTITION away.m1 DEFAULT""")
    p.equal("unlogged", "moved", "m", "calm")
    assert p.copies("calm") == 0
    p.there("ALTER PUBLICATION everything SET (publish = 'insert'); DELETE FROM calm; ALTER PUBLICATION everything SET (publish = 'insert, update, delete, truncate')")
    p.equal("calm")


def unlogged_without_toast(p):
    p.there("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); CREATE TABLE calm (id int PRIMARY KEY); INSERT INTO calm VALUES (1)")
    p.subscribe()
    p.equal("t", "calm")
    for harmless, changes in ((["VACUUM FULL calm"], ["ALTER TABLE t SET UNLOGGED; INSERT INTO t VALUES (2); ALTER TABLE t SET LOGGED"]),
                              (["TRUNCATE calm; INSERT INTO calm VALUES (2)"], ["TRUNCATE t; ALTER TABLE t SET UNLOGGED; INSERT INTO t VALUES (3), (4); ALTER TABLE t SET LOGGED"]),
                              (["TRUNCATE calm", "INSERT INTO calm VALUES (3)"],
                               ["ALTER TABLE t SET UNLOGGED", "DELETE FROM t WHERE id = 3", "ALTER TABLE t SET LOGGED", "GRANT SELECT ON t TO PUBLIC", "VACUUM t"]),
                              ([], ["ALTER TABLE t SET UNLOGGED", "UPDATE t SET id = 9", "ALTER TABLE t SET LOGGED", "ALTER TABLE t OWNER TO pg_database_owner"])):
        p.here(f"ALTER SUBSCRIPTION {p.name} DISABLE")
        for change in harmless + changes:
            p.there(change)
        p.here(f"ALTER SUBSCRIPTION {p.name} ENABLE")
        p.equal("t", "calm")
    for harmless in (["TRUNCATE calm", "INSERT INTO calm VALUES (4)", "GRANT SELECT ON calm TO PUBLIC"],
                     ["TRUNCATE calm; INSERT INTO calm VALUES (5); REVOKE SELECT ON calm FROM PUBLIC"],
                     ["UPDATE calm SET id = 6", "VACUUM FULL calm"]):
        p.here(f"ALTER SUBSCRIPTION {p.name} DISABLE")
        with p.publisher.connect(dbname=p.name) as other, other.transaction():
            other.execute("SELECT txid_current()")
            for change in harmless:
                p.there(change)
        # Its copy shows that the catalogs have been read.
        p.there("ALTER TABLE t SET UNLOGGED; UPDATE t SET id = id + 1; ALTER TABLE t SET LOGGED")
        p.here(f"ALTER SUBSCRIPTION {p.name} ENABLE")
        p.equal("t", "calm")
    assert (p.copies("t"), p.copies("calm")) == (7, 0), (p.copies("t"), p.copies("calm"))
    p.here("INSERT INTO t VALUES (-1)")
    p.there("ALTER TABLE t SET UNLOGGED; INSERT INTO t VALUES (5); ALTER TABLE t SET LOGGED")
    p.stops("may have been unlogged")
    p.here(f"ALTER SUBSCRIPTION {p.name} REFRESH PUBLICATION WITH (copy_data = false)")
    p.there("INSERT INTO t VALUES (6)")
    p.equal("t", query="VALUES (-1), (12), (6)")


def formulas_and_fields(p):
    p.there("""CREATE TABLE t (id int PRIMARY KEY, v int GENERATED ALWAYS AS (id * 2) STORED); INSERT INTO t VALUES (1);
               CREATE TYPE pair AS (a int); CREATE TABLE pairs AS SELECT '(1)'::pair AS p""")
    p.subscribe()
    p.equal("t")
    for change in ("DROP v, ADD v int GENERATED ALWAYS AS (id * 3) STORED", "ALTER v DROP EXPRESSION; UPDATE t SET v = 7"):
        p.there(f"ALTER TABLE t {change}")
        assert "DROP COLUMN v" in p.stops("generated column")
        p.here("ALTER TABLE t DROP COLUMN v")
        p.equal("t")
    p.there("ALTER TYPE pair ADD ATTRIBUTE b int")
    p.stops("other fields")
    p.here("DROP TABLE pairs; DROP TYPE pair")
    p.equal("pairs")


def subscribing_again(p):
    p.there("CREATE TABLE t AS SELECT 1 AS n")
    p.subscribe()
    p.equal("t")
    p.here(f"DROP SUBSCRIPTION {p.name}")
    create = f"CREATE SUBSCRIPTION {p.name} CONNECTION '{p.publisher.dsn} dbname={p.name}' PUBLICATION everything"
    p.refuses(create, "55000")
    assert p.slots() == []
    p.here("TRUNCATE t")
    p.here(create)
    p.equal("t")


def misplaced_passwords(p):
    create, address = "CREATE SUBSCRIPTION slip CONNECTION '{}' PUBLICATION x WITH (connect = false)", f"127.0.0.1:{p.publisher.port}"
    for connection in (f"postgres://u:a@{PASSWORD}@{address}/d", f"postgres://u:1/{PASSWORD}@{address}/d", f"{p.publisher.dsn} user= password={PASSWORD}",
                       f"{p.publisher.dsn} dbname=postgres://u:{PASSWORD}@{address}/d"):
        p.refuses(create.format(connection), "42601")
    p.here(create.format(f"{p.publisher.dsn} pasword={PASSWORD}"))
    assert p.here("SELECT subconninfo FROM pg_subscription WHERE subname = 'slip'") == [(p.publisher.dsn,)]


def metrics(p):
    def shows(**wanted):
        def read():
            with urllib.request.urlopen(f"http://{p.winnow.flags[1]}/metrics") as page:
                values = dict(line.split() for line in page.read().decode().splitlines() if line.startswith("winnow_subscription"))
            return {name.removeprefix("winnow_").removeprefix("subscription_"): float(value) for name, value in values.items()}
        wait_until(lambda: wanted.items() <= read().items(), pause=0.1, explain=read)
        return read()

    p.there("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
    p.subscribe()
    shows(subscriptions=1, subscriptions_failing=0, copied_rows_total=3, copying_tables=0, errors_total=0, transactions_total=0)
    p.equal("t")
    p.here("DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (4)")
    p.there("DELETE FROM t WHERE id = 1")
    shows(transactions_total=1, missing_rows_total=1)
    p.there("INSERT INTO t VALUES (4)")
    assert shows(subscriptions_failing=1)["errors_total"] > 0
    p.until(lambda: shows()["lag_seconds"] >= 1)
    p.here("DELETE FROM t WHERE id = 4")
    shows(subscriptions_failing=0, transactions_total=2, lag_seconds=0)
    p.here(f"DROP SUBSCRIPTION {p.name}")
    shows(subscriptions=0)


def statements(p):
    p.there("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); CREATE TABLE late AS SELECT 1 AS n; CREATE TABLE unpublished (n int)")
    p.subscribe("FOR TABLE t")
    p.equal("t")
    p.there("ALTER PUBLICATION everything ADD TABLE late; INSERT INTO late VALUES (2); INSERT INTO t VALUES (2)")
    p.here(f"ALTER SUBSCRIPTION {p.name} REFRESH PUBLICATION")
    p.there("INSERT INTO late VALUES (3)")
    p.equal("t", "late")
    assert p.here("SELECT srsubstate FROM pg_subscription_rel") == [("r",), ("r",)]
    p.there("INSERT INTO unpublished SELECT generate_series(1, 1000)")
    [(end,)] = p.there("SELECT pg_current_wal_flush_lsn()")
    p.until(lambda: p.there(f"SELECT 1 FROM pg_replication_slots WHERE slot_name = '{p.name}' AND confirmed_flush_lsn >= '{end}'"))

    p.refuses(f"CREATE SUBSCRIPTION {p.name} CONNECTION '' PUBLICATION x", "42710")
    p.refuses(f"CREATE SUBSCRIPTION twin CONNECTION '{publisher.dsn} dbname={p.name}' PUBLICATION everything WITH (slot_name = {p.name})", "42710")
    p.refuses(f"ALTER SUBSCRIPTION {p.name} SKIP (lsn = '0/1')", "22023")
    p.here(f"SET log_min_duration_statement = 0; ALTER SUBSCRIPTION {p.name} CONNECTION 'postgres://nobody:{PASSWORD}@127.0.0.1:{publisher.port}/{p.name}'")
    p.stops("nobody")
    p.refuses(f"DROP SUBSCRIPTION {p.name}", "08006")
    with shared.connect() as other:
        shown = other.execute("SELECT (SELECT json_agg(s) FROM pg_subscription s), (SELECT json_agg(s) FROM pg_stat_subscription s), "
                              "(SELECT json_agg(s) FROM pg_stat_activity s), (SELECT json_agg(query) FROM pg_stat_statements)")
        assert PASSWORD not in str(shown.fetchall()) + shared.log()
        with contextlib.suppress(psycopg.errors.ObjectInUse):
            other.execute(f"DROP DATABASE {p.name} WITH (FORCE)")
            raise AssertionError("a slot has been left behind")
    p.here(f"ALTER SUBSCRIPTION {p.name} CONNECTION '{publisher.dsn} dbname={p.name}'")
    p.here(f"CREATE DATABASE copied TEMPLATE {p.name}")
    assert p.here("SELECT count(*) FROM pg_subscription JOIN pg_database d ON d.oid = subdbid WHERE datname = 'copied'") == [(0,)]
    dump = subprocess.run(["pg_dump", "--schema-only", f"{shared.dsn} dbname={p.name}"], check=True, text=True, capture_output=True).stdout
    assert f"CREATE SUBSCRIPTION {p.name}" in dump
    p.here(f"DROP SUBSCRIPTION {p.name}")
    assert p.slots() == []


def lost_slot(p):
    p.there("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
    p.subscribe()
    p.equal("t")
    p.here(f"ALTER SUBSCRIPTION {p.name} DISABLE")
    p.until(lambda: p.there(f"SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '{p.name}' AND NOT active"))
    p.there("INSERT INTO t VALUES (2)")
    p.here(f"ALTER SUBSCRIPTION {p.name} ENABLE")
    p.stops("does not exist")
    p.there(f"SELECT pg_create_logical_replication_slot('{p.name}', 'pgoutput')")
    p.equal("t")


def importing(p):
    p.there(EXTREMES + ";" + EXTREME_ROWS + """;
        CREATE TABLE m (id serial PRIMARY KEY, v text) PARTITION BY HASH (id);
        CREATE TABLE m0 PARTITION OF m FOR VALUES WITH (MODULUS 1, REMAINDER 0); INSERT INTO m (v) VALUES ('a'); CREATE INDEX by_v ON m (v); CREATE VIEW seen AS TABLE m""")

    def run(*flags):
        url = f"postgres://postgres:{PASSWORD}@127.0.0.1:{publisher.port}/{p.name}"
        done = subprocess.run([winnow_binary(), "import", url, "--dsn", f"{shared.dsn} dbname={p.name}", *flags], text=True, capture_output=True)
        assert PASSWORD not in done.stdout + done.stderr
        return done.returncode, done.stdout + done.stderr

    status, said = run("--dry-run", "--table", "m")
    assert status == 0 and "PRIMARY KEY (id)" in said and "Odd" not in said, said
    status, said = run("--schema", "public")
    assert status == 0 and all(words in said for words in ("loaded 1 rows into public.m", "views: public.seen", "indexes: public.by_v", "public.m_id_seq")), said
    status, said = run()
    assert status != 0 and "has rows already" in said and p.here("SELECT count(*) FROM pg_namespace WHERE nspname = 'Odd one'") == [(0,)], said
    status, said = run("--schema", '"Odd one"')
    assert status == 0 and "arrives as text" in said, said
    p.equal("m", '"Odd one"."a;b"')
    assert p.slots() == []


def backups(p):
    p.there("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
    p.subscribe()
    p.equal("t")
    copy = p.winnow.folder / "backup"
    subprocess.run([winnow_binary(), "backup", copy, "--dsn", p.winnow.dsn], check=True, capture_output=True)
    p.there("INSERT INTO t VALUES (2)")
    p.equal("t")
    p.winnow.stop()
    with Winnow(data=copy) as p.winnow:
        p.stops("is a copy")
        p.until(lambda: p.here("SELECT subenabled FROM pg_subscription") == [(False,)])
        p.here(f"ALTER SUBSCRIPTION {p.name} ENABLE")
        p.equal("t")


def larger_than_memory(p):
    p.there("CREATE TABLE t (id int PRIMARY KEY, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL; CREATE TABLE done (n int)")
    p.subscribe()
    p.until(lambda: p.status("state") == ("following",))
    p.there("""BEGIN; INSERT INTO t SELECT i, repeat(md5(i::text), 250) FROM generate_series(1, 9000) i;
               SAVEPOINT s; DELETE FROM t; INSERT INTO done VALUES (0); ROLLBACK TO s; UPDATE t SET id = -id; INSERT INTO done VALUES (1); COMMIT""")
    while (seen := p.here("SELECT (SELECT count(*) FROM t), (SELECT sum(n) FROM done)")) != [(9000, 1)]:
        assert seen == [(0, None)] and p.status("apply_error_count") == (0,), (seen, p.status("last_error"))
        time.sleep(0.05)
    digest = "SELECT sum(id), count(*) FILTER (WHERE body = repeat(md5((-id)::text), 250)) FROM t"
    assert p.here(digest) == p.there(digest)


class Subscriptions(unittest.TestCase):
    def test_scenarios(self):
        """They run side by side, since each mostly waits."""
        def run(scenario, *flags):
            with Winnow(*flags) if scenario in (backups, larger_than_memory, metrics) else contextlib.nullcontext() as winnow, \
                    Publisher() if scenario is restored_publisher else contextlib.nullcontext() as source, Pair(scenario.__name__, winnow, source) as pair:
                scenario(pair)

        with ThreadPoolExecutor(24) as pool:
            runs = {scenario.__name__: pool.submit(run, scenario, *flags) for scenario, *flags in (
                [types], [keys_and_long_values], [filters_and_column_lists], [partitions], [partitions_via_root], [added_columns], [changes_that_stop],
                [rows_of_our_own], [statements], [lost_slot], [importing], [backups], [partitions_and_rights_of_our_own], [restored_publisher],
                [edits_of_our_own], [changes_that_are_undone], [unlogged_without_toast], [formulas_and_fields], [subscribing_again], [misplaced_passwords],
                [metrics, "--http", f"127.0.0.1:{free_port()}"], [larger_than_memory, "--memory-limit", "64MB"])}
            for name, outcome in runs.items():
                with self.subTest(name):
                    outcome.result()

    def test_random_writes_and_kills(self):
        """Every transaction keeps the sums of two tables equal, so a reader who saw part of one would notice."""
        chance, stop, faults = random.Random(SEED), threading.Event(), []
        with Publisher(logical_decoding_work_mem="64kB") as source, Winnow() as winnow, Pair("chaos", winnow, source) as p:
            winnow.fixed_port = winnow.port
            p.there(f"""
                CREATE TABLE accounts (id int8 PRIMARY KEY, balance int8, body text);
                INSERT INTO accounts SELECT i, 0, CASE WHEN i % 10 = 0 AND i < 300 THEN {LONG} || i END FROM generate_series(1, 60000) i;
                CREATE TABLE ledger (amount int8); CREATE TABLE bag (a int, b text); ALTER TABLE bag REPLICA IDENTITY FULL;
                CREATE TABLE echo (amount int8); CREATE FUNCTION echo() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO echo TABLE added; RETURN NULL; END';
                CREATE TRIGGER echo AFTER INSERT ON ledger REFERENCING NEW TABLE AS added EXECUTE FUNCTION echo()""")
            p.here("CREATE TABLE echo (amount int8)")

            def write(connection, own):
                a, b = own.randrange(1, 300), own.randrange(1, 300)
                steps = [own.choice((
                    f"WITH u AS (UPDATE accounts SET balance = balance + {a} WHERE id = {b} RETURNING 1) INSERT INTO ledger SELECT {a} FROM u",
                    f"WITH u AS (UPDATE accounts SET balance = balance + 1 WHERE id BETWEEN {a} AND {a * own.choice((1, 1, 10))} RETURNING 1) INSERT INTO ledger SELECT count(*) FROM u",
                    f"WITH d AS (DELETE FROM accounts WHERE id = {a} RETURNING balance) INSERT INTO ledger SELECT -balance FROM d",
                    f"INSERT INTO accounts VALUES ({a}, 0, {LONG}) ON CONFLICT DO NOTHING",
                    f"UPDATE accounts SET id = -id WHERE id IN ({a}, {b}); UPDATE accounts SET id = {a + b} + id WHERE id < 0",
                    f"INSERT INTO bag SELECT nullif(i % 4, 0), nullif({a % 3}, 0) FROM generate_series(1, {b % 7}) i",
                    f"DELETE FROM bag WHERE ctid IN (SELECT ctid FROM bag WHERE a IS NOT DISTINCT FROM nullif({a % 4}, 0) LIMIT 2)",
                    f"UPDATE bag SET a = nullif({b % 4}, 0) WHERE ctid IN (SELECT ctid FROM bag OFFSET {a % 9} LIMIT 3)",
                    "TRUNCATE bag" if a < 20 else "SELECT",
                    f"SAVEPOINT s; INSERT INTO ledger SELECT generate_series(1, {a * 5}); SAVEPOINT t; DELETE FROM accounts WHERE id = {b}; RELEASE t; ROLLBACK TO s",
                )) for _ in range(own.randrange(1, 5))]
                connection.execute(";".join(["BEGIN; SET LOCAL lock_timeout = 50", *steps, own.choice(("COMMIT",) * 9 + ("ROLLBACK",))]))

            def read(connection, _):
                [(balances, ledger, echo)] = connection.execute(
                    "SELECT (SELECT coalesce(sum(balance), 0) FROM accounts), (SELECT coalesce(sum(amount), 0) FROM ledger), (SELECT sum(amount) FROM echo)")
                if balances != ledger or echo not in (None, ledger):
                    faults.append((balances, ledger, echo))

            def repeat(server, step, seed):
                own = random.Random(seed)
                while not stop.wait(0.02):
                    with contextlib.suppress(psycopg.OperationalError), server.connect(dbname="chaos") as connection:
                        while not stop.wait(0.015):
                            step(connection, own)

            with ThreadPoolExecutor(3) as pool:
                try:
                    workers = [pool.submit(repeat, source, write, chance.random()) for _ in range(2)]
                    p.subscribe("FOR TABLE accounts, ledger, bag")
                    workers.append(pool.submit(repeat, winnow, read, 0))
                    # Some rounds are short, to fall within a copy.
                    for round, victim in zip(range(ROUNDS), itertools.cycle((winnow, winnow, source))):
                        if round == 4:
                            p.there("ALTER PUBLICATION everything ADD TABLE echo")
                            p.here("ALTER SUBSCRIPTION chaos REFRESH PUBLICATION")
                        time.sleep(chance.uniform(0, 0.15 if round in (0, 1, 2, 4) else 1.5))
                        if victim is winnow:
                            winnow.process.kill()
                            winnow.process.wait()
                        else:
                            (source.crash if round % 2 == 0 else source.stop)()
                        victim.start()
                    time.sleep(0.5)
                finally:
                    stop.set()
                for worker in workers:
                    worker.result()
            p.equal("ledger", "echo", "bag", "accounts")
            self.assertGreater(p.there("SELECT count(*) FROM ledger")[0][0], 20)
            self.assertEqual(faults, [])
            # Either would hide a change that was lost.
            self.assertNotIn("lacked rows", winnow.log())
            self.assertNotIn("copies a table again", winnow.log())
            p.here("DROP SUBSCRIPTION chaos")
            self.assertEqual(p.slots(), [])
