"""The crash test again, with the metastore in PostgreSQL."""

import subprocess
import unittest

from servers import ROOT, PostgreSQL


class Metastore(unittest.TestCase):
    def test_kill_loses_no_commit(self):
        with PostgreSQL() as postgres:
            url = f"postgres://postgres@127.0.0.1:{postgres.port}/postgres"
            subprocess.run(["go", "test", "./cmd/winnow", "-count=1", "-run", "TestKill", "-metastore", url], cwd=ROOT, check=True)
