"""The tests of the metastore, of crashes and of whole servers again, with the metastore in PostgreSQL."""

import os
import subprocess
import unittest

from servers import ROOT, PostgreSQL


class Metastore(unittest.TestCase):
    def test_in_postgresql(self):
        with PostgreSQL() as postgres:
            environment = {**os.environ, "WINNOW_TEST_METASTORE": f"postgres://postgres@127.0.0.1:{postgres.port}/postgres"}
            # Of the runs of the SQL tests, the one with restarts is the one that reads the metastore back. Operators and catalogs do not use it.
            subprocess.run(["go", "test", "-count=1", "-parallel=4", "-skip", "^TestSQL$/./^(plain|layout|unoptimized|vacuum)$|Spill|KeepWithin|RangeJoins|WideValues|FitAlone|TestCatalog|LeavesChange|KeysThatAreData", "./metastore", "./cmd/winnow", "./tests/..."],
                           cwd=ROOT, env=environment, check=True)
