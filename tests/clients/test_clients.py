"""Real clients take the same steps against Winnow and PostgreSQL 16, and must print the same.

The steps are in this folder. Each program finds its server in the PG* variables, starts with the objects of
schema.sql in a database named clients, and prints nothing that holds an OID, a time or a size.
"""

import difflib
import os
import re
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from servers import ROOT, PostgreSQL, Winnow

STEPS = Path(__file__).resolve().parent
CLIENTS = Path(os.environ["CLIENTS"])
PYTHON, OLD_PYTHON = CLIENTS / "python-3.14/bin/python", CLIENTS / "python-3.10/bin/python"
TOOLS_PYTHON = CLIENTS / "python-3.12/bin/python"
PSQL = {16: "psql", 18: CLIENTS / "postgresql-18/bin/psql"}
RUN_SECONDS = 180


def environment(server, database="clients", **more):
    return {**os.environ, "PGHOST": "127.0.0.1", "PGPORT": str(server.port), "PGUSER": "postgres", "PGDATABASE": database,
            "PGCLIENTENCODING": "UTF8", "LC_ALL": "C.UTF-8", "TZ": "UTC",
            "PYTHONUNBUFFERED": "1", "PYTHONHASHSEED": "0", **{name: str(value) for name, value in more.items()}}


def run(server, *command, input="", **variables):
    """Returns what a program prints, errors included, and fails unless it succeeds."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, env=environment(server, **variables), cwd=folder, input=input, encoding="utf-8",
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=RUN_SECONDS)
    if done.returncode != 0:
        raise AssertionError(f"{command} failed against {type(server).__name__}:\n{done.stdout[-1500:]}")
    return done.stdout


def run_script(server, script, **variables):
    return run(server, "psql", "-Xq", "-v", "ON_ERROR_STOP=1", input=script, **variables)


def recreate(server, database):
    server.run(f"SET client_min_messages = error; DROP DATABASE IF EXISTS {database}; CREATE DATABASE {database};")


class Clients(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.postgres = cls.enterClassContext(PostgreSQL())
        cls.winnow = cls.enterClassContext(Winnow())

    def setUp(self):
        schema = (STEPS / "schema.sql").read_text()
        for server, script in (self.postgres, schema), (self.winnow, re.sub(r"/\*winnow(.*?)\*/", r"\1", schema)):
            recreate(server, "clients")
            run_script(server, script)

    def assert_same(self, want, got):
        self.assertTrue(want, "the program printed nothing")
        if want != got:
            self.fail("\n" + "".join(difflib.unified_diff(want.splitlines(True), got.splitlines(True), "PostgreSQL", "Winnow", n=2)))

    def compare(self, *command, **variables):
        self.assert_same(run(self.postgres, *command, **variables), run(self.winnow, *command, **variables))

    def test_psql_16(self):
        self.compare(PSQL[16], "-X", "-f", STEPS / "describe.psql")

    def test_psql_18(self):
        self.compare(PSQL[18], "-X", "-f", STEPS / "describe.psql", PGMAXPROTOCOLVERSION="3.2")

    def test_psql_interrupt(self):
        for version, psql in PSQL.items():
            with self.subTest(version):
                self.assert_same(self.interrupt(self.postgres, psql), self.interrupt(self.winnow, psql))

    def interrupt(self, server, psql):
        """Presses Ctrl-C in the middle of a join that would never end."""
        query = "SELECT count(*) FROM sales.orders a, sales.orders b, sales.orders c, sales.orders d WHERE a.id + b.id <> c.id * d.id"
        running = "SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query = %s AND query_start < now() - interval '0.3 s'"
        with (server.connect() as watcher,
              subprocess.Popen([psql, "-X", "-c", query], env=environment(server), encoding="utf-8", stderr=subprocess.PIPE) as client):
            try:
                deadline = time.monotonic() + RUN_SECONDS
                while not watcher.execute(running, [query]).fetchone():
                    self.assertLess(time.monotonic(), deadline, "the query never started")
                    time.sleep(0.05)
                client.send_signal(signal.SIGINT)
                return client.communicate(timeout=RUN_SECONDS)[1]
            finally:
                client.kill()

    def through_fdw(self, remote, script):
        recreate(self.postgres, "coordinator")
        # PostgreSQL may run under another account, which needs a password.
        remote.run("DROP USER IF EXISTS coordinator; CREATE USER coordinator SUPERUSER PASSWORD 'linked'")
        self.addCleanup(remote.run, "DROP USER IF EXISTS coordinator")
        run_script(self.postgres, f"""
            CREATE EXTENSION postgres_fdw;
            CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{remote.port}', dbname 'clients');
            CREATE USER MAPPING FOR postgres SERVER remote OPTIONS (user 'coordinator', password 'linked');""", database="coordinator")
        return run(self.postgres, "psql", "-X", input=script, database="coordinator")

    def test_postgres_fdw(self):
        script = (STEPS / "fdw.psql").read_text()
        self.assert_same(self.through_fdw(self.postgres, script), self.through_fdw(self.winnow, script))

    def test_postgres_fdw_plans_with_the_sketches(self):
        """The rows were never analyzed, and the coordinator knows how many have the common value."""
        run_script(self.winnow, "CREATE TABLE skewed AS SELECT i, CASE WHEN i % 10 < 7 THEN 0 ELSE i % 50 END AS k FROM generate_series(1, 200000) i")
        plans = self.through_fdw(self.winnow, """
            ALTER SERVER remote OPTIONS (use_remote_estimate 'true');
            IMPORT FOREIGN SCHEMA public LIMIT TO (skewed) FROM SERVER remote INTO public;
            EXPLAIN SELECT i FROM skewed WHERE k = 0;
            EXPLAIN SELECT i FROM skewed WHERE k = 7;""")
        self.assertEqual(["140000", "4000"], re.findall(r"rows=(\d+)", plans), plans)

    def test_jdbc(self):
        self.compare("java", "-XX:TieredStopAtLevel=1", "-cp", CLIENTS / "debian/usr/share/java/postgresql.jar", STEPS / "Jdbc.java")

    def test_odbc(self):
        (driver,) = CLIENTS.glob("debian/usr/lib/*/odbc/psqlodbcw.so")
        self.compare(OLD_PYTHON, STEPS / "with_odbc.py", driver, LD_LIBRARY_PATH=CLIENTS / "python-3.10/lib")

    def test_psycopg(self):
        self.compare(PYTHON, STEPS / "with_psycopg.py")

    def test_psycopg2(self):
        self.compare(PYTHON, STEPS / "with_psycopg2.py")

    def test_sqlalchemy_and_pandas(self):
        self.compare(PYTHON, STEPS / "with_sqlalchemy.py")

    def test_asyncpg(self):
        self.compare(OLD_PYTHON, STEPS / "with_asyncpg.py")

    def test_adbc(self):
        self.compare(OLD_PYTHON, STEPS / "with_adbc.py")

    def test_ibis(self):
        self.compare(OLD_PYTHON, STEPS / "with_ibis.py")

    def test_pgx(self):
        self.compare("go", "-C", ROOT, "run", STEPS / "pgx")

    def test_node_postgres(self):
        self.compare("node", STEPS / "with_node.js", NODE_PATH=CLIENTS / "node/node_modules")

    def test_pgcli(self):
        self.compare(TOOLS_PYTHON, STEPS / "with_pgcli.py")

    def test_alembic(self):
        self.compare(TOOLS_PYTHON, STEPS / "with_alembic.py")

    def test_typeorm(self):
        self.compare("node", "--no-deprecation", STEPS / "with_typeorm.js", NODE_PATH=CLIENTS / "orms/node_modules")

    def test_sequelize(self):
        self.compare("node", "--no-deprecation", STEPS / "with_sequelize.js", NODE_PATH=CLIENTS / "orms/node_modules")

    def test_parallel_scan_like_that_of_duckdb(self):
        self.compare(PYTHON, STEPS / "like_duckdb.py")

    def test_queries_like_those_of_bi_tools(self):
        scripts = sorted((STEPS / "tools").glob("*.sql"))
        self.assertTrue(scripts)
        for script in scripts:
            with self.subTest(script.stem):
                self.setUp()
                self.compare("psql", "-XaA", "-v", "ON_ERROR_STOP=1", "-f", script)

    def restored(self, source, target, *options):
        """Returns how psql describes a dump of source, once it is restored into target."""
        recreate(target, "restored")
        run_script(target, run(source, "pg_dump", *options), database="restored")
        return self.describe(target, "restored")

    def describe(self, server, database):
        return run(server, "psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", STEPS / "contents.psql", database=database)

    def test_dumps_restore(self):
        want = self.restored(self.postgres, self.postgres)
        for source, target, *options in [(self.winnow, self.postgres), (self.winnow, self.winnow), (self.postgres, self.winnow),
                                         (self.winnow, self.winnow, "--clean", "--if-exists", "--column-inserts", "--quote-all-identifiers")]:
            with self.subTest(f"{type(source).__name__} to {type(target).__name__} {options}"):
                self.assert_same(want, self.restored(source, target, *options))

    def test_dumps_carry_types(self):
        def look(server, database):
            return run(server, "psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", STEPS / "types.psql", database=database)

        for server in self.postgres, self.winnow:
            recreate(server, "typed")
            run_script(server, (STEPS / "types.sql").read_text(), database="typed")
        dumps = {server: run(server, "pg_dump", database="typed") for server in (self.postgres, self.winnow)}
        want = look(self.postgres, "typed")
        self.assert_same(want, look(self.winnow, "typed"))
        for source, target in (self.winnow, self.postgres), (self.winnow, self.winnow), (self.postgres, self.winnow):
            with self.subTest(f"{type(source).__name__} to {type(target).__name__}"):
                recreate(target, "restored")
                run_script(target, dumps[source], database="restored")
                self.assert_same(want, look(target, "restored"))

    def test_dump_of_tuned_tables_restores(self):
        run_script(self.postgres, (STEPS / "tuned.sql").read_text())
        # Rows that come after a check must meet it, even if it is NOT VALID.
        run_script(self.postgres, "DELETE FROM parcels WHERE grams < 0")
        recreate(self.winnow, "restored")
        for part in ["--schema-only"], ["--data-only", "--disable-triggers"]:
            run_script(self.winnow, run(self.postgres, "pg_dump", *part), database="restored")
        query = "SELECT *, (SELECT count(*) FROM no_columns) FROM tuned ORDER BY id"
        self.assert_same(run_script(self.postgres, query), run_script(self.winnow, query, database="restored"))

    def test_dump_keeps_the_layout_when_asked(self):
        run_script(self.winnow, """
            CREATE TABLE laid ("a b" text, at timestamp, n int) PARTITION BY LIST ("a b", date_trunc('month', at), (n % 2))
                WITH (group_by='"a b"', sort_by='at,n', page_rows=64, compression='zstd');
            ALTER TABLE laid ALTER n SET (max_map_size=64);
            CREATE INDEX ON laid USING bloom (n) WITH (fpp=0.001);
            INSERT INTO laid VALUES ('x', '2024-05-06', 1), ('y', '2024-06-07', 2);""")
        shown = {"PGOPTIONS": "-c winnow.show_layout=on"}
        recreate(self.winnow, "restored")
        run_script(self.winnow, run(self.winnow, "pg_dump", **shown), database="restored")
        look = "\\d+ laid\nVACUUM laid; SELECT partition FROM winnow.locations WHERE table_name = 'laid' ORDER BY 1; SELECT attoptions FROM pg_attribute WHERE attname = 'n';"
        restored = run_script(self.winnow, look, database="restored", **shown)
        self.assert_same(run_script(self.winnow, look, **shown), restored)
        for kept in "sort_by=at,n", "max_map_size=64", "fpp=0.001", "a b=y/":
            self.assertIn(kept, restored)

    def test_maintenance_programs(self):
        self.compare("vacuumdb", "--analyze")
        self.compare("sh", "-c", "pg_dumpall --roles-only | grep ROLE")

    def test_parallel_dump_and_restore(self):
        want = self.restored(self.postgres, self.postgres)
        for tools in Path(), CLIENTS / "postgresql-18/bin":
            with self.subTest(tools), tempfile.TemporaryDirectory() as folder:
                run(self.winnow, tools / "pg_dump", "--format=directory", "--jobs=2", "--file", folder)
                recreate(self.winnow, "restored")
                run(self.winnow, tools / "pg_restore", "--jobs=2", "--dbname=restored", folder)
                self.assert_same(want, self.describe(self.winnow, "restored"))
