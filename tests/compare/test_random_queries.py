"""A short run of the random queries of tests/compare/querygen, on which Winnow and PostgreSQL must agree."""

import subprocess
import unittest

from servers import ROOT, PostgreSQL, Winnow

QUERIES = 5000


class RandomQueries(unittest.TestCase):
    def test_same_as_postgresql(self):
        with Winnow() as winnow, PostgreSQL() as postgres:
            done = subprocess.run(["go", "run", "./tests/compare/querygen", "-winnow", winnow.dsn, "-postgres", postgres.dsn, "-count", str(QUERIES)],
                                  cwd=ROOT, encoding="utf-8", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(0, done.returncode, done.stdout)
