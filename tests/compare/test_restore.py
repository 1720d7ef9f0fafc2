"""A whole schema goes from PostgreSQL 16 into Winnow by pg_dump, and from there into both, and must look and work the same."""

import difflib
import itertools
import re
import subprocess
import unittest
from pathlib import Path

from servers import PostgreSQL, Winnow

HERE = Path(__file__).resolve().parent
REFUSED = [
    'a function in language "plpgsql" is not supported',
    "CREATE AGGREGATE is not supported",
    "function public.longest(text) does not exist",
    "index method gist is not supported",
    "CREATE TRIGGER is not supported",
    # These come from setting the owners of the above.
    "function public.touch() does not exist",
    "ALTER AGGREGATE is not supported",
    'relation "public.last_titles" does not exist',
]


def program(name, database, *arguments, input=b""):
    return subprocess.run([name, "--dbname", database, *arguments], input=input, capture_output=True)


def errors(done):
    return re.findall(r"ERROR:  (.*)", done.stderr.decode())


class Restore(unittest.TestCase):
    numbers = itertools.count()

    @classmethod
    def setUpClass(cls):
        cls.postgres, cls.winnow = cls.enterClassContext(PostgreSQL()), cls.enterClassContext(Winnow())
        for server in cls.postgres, cls.winnow:
            server.run("CREATE ROLE clerk")
        cls.postgres.run((HERE / "lending.sql").read_text())
        accepted, copy = cls.dump(cls.postgres.dsn), cls.new_database(cls.postgres)
        program("psql", copy, "-X", input=accepted).check_returncode()
        cls.want = cls.look(copy)
        cls.postgres.run((HERE / "lending_refused.sql").read_text())

    @classmethod
    def new_database(cls, server):
        name = f"copy_{next(cls.numbers)}"
        server.run(f"CREATE DATABASE {name}")
        return f"{server.dsn} dbname={name}"

    @staticmethod
    def dump(database, *options):
        done = program("pg_dump", database, *options)
        assert done.returncode == 0 and not done.stderr, done.stderr
        return done.stdout

    @staticmethod
    def look(database):
        """Changes the rows as well."""
        done = program("psql", database, "-XA", "--file", HERE / "lending.psql")
        # The constraint of a partition may hold an OID, and its bound is shown too.
        return [line for line in (done.stdout + done.stderr).decode().splitlines(True) if not line.startswith("Partition constraint:")]

    def assert_whole(self, database):
        self.assertGreater(len(self.want), 200)
        if differences := "".join(difflib.unified_diff(self.want, self.look(database), "PostgreSQL", "restored", n=1)):
            self.fail("\n" + differences)

    def into_winnow(self):
        database = self.new_database(self.winnow)
        self.assertCountEqual(REFUSED, errors(program("psql", database, "-X", input=self.dump(self.postgres.dsn))))
        return database

    def test_psql(self):
        self.assert_whole(self.into_winnow())

    def test_pg_restore_in_parallel(self):
        archive, database = self.postgres.folder / "archive", self.new_database(self.winnow)
        self.dump(self.postgres.dsn, "--format=custom", "--file", archive)
        self.assertCountEqual(REFUSED, errors(program("pg_restore", database, "--jobs=3", archive)))
        self.assert_whole(database)

    def test_out_again(self):
        archive = self.winnow.folder / "archive"
        self.dump(self.into_winnow(), "--format=custom", "--file", archive)
        for server in self.postgres, self.winnow:
            with self.subTest(type(server).__name__):
                database = self.new_database(server)
                self.assertEqual([], errors(program("pg_restore", database, "--jobs=3", archive)))
                self.assert_whole(database)
