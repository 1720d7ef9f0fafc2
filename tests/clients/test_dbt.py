"""dbt builds the project in dbt/ twice, with changed sources, and must leave the same in Winnow as in PostgreSQL 16.

conda-forge lacks dbt's adapter for PostgreSQL. DBT_POSTGRES must name the folder dbt-postgres/src of a checkout
of github.com/dbt-labs/dbt-adapters, at version 1.10.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from servers import PostgreSQL, Winnow

PROJECT = Path(__file__).resolve().parent / "dbt"
ADAPTER = os.environ.get("DBT_POSTGRES")
RUN_SECONDS = 600


def dbt(server, project, round_, *arguments):
    environment = {**os.environ, "PGHOST": "127.0.0.1", "PGPORT": str(server.port), "PGUSER": "postgres", "PGDATABASE": "postgres",
                   "PYTHONPATH": str(Path(ADAPTER).resolve()), "DO_NOT_TRACK": "1"}
    command = [Path(os.environ["CLIENTS"]) / "dbt/bin/dbt", "--no-use-colors", *arguments, "--vars", f"round: {round_}"]
    done = subprocess.run(command, env=environment, cwd=project, encoding="utf-8", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=RUN_SECONDS)
    if done.returncode != 0:
        raise AssertionError(f"dbt {arguments} failed against {type(server).__name__}:\n{done.stdout[-4000:]}")


def build(server):
    """Returns what each step left."""
    left = {}
    with tempfile.TemporaryDirectory() as folder:
        project = shutil.copytree(PROJECT, Path(folder) / "shop")
        server.run("CREATE ROLE analyst; CREATE ROLE auditor;")
        for round_ in 1, 2:
            server.run((PROJECT / f"sources_{round_}.sql").read_text())
            dbt(server, project, round_, "build", "--event-time-start", f"2024-03-0{round_}", "--event-time-end", f"2024-03-0{round_ + 2}")
            results = json.loads((project / "target/run_results.json").read_text())["results"]
            left[f"outcomes of round {round_}"] = sorted(f"{result['unique_id']} {result['status']} {result['failures']}" for result in results)
            left[f"contents of round {round_}"] = server.psql("-A", "-v", "ON_ERROR_STOP=1", "-f", str(PROJECT / "contents.psql")).splitlines()
        dbt(server, project, 2, "docs", "generate", "--no-compile")
        catalog = json.loads((project / "target/catalog.json").read_text())
        left["documentation"] = json.dumps([catalog["nodes"], catalog["sources"]], indent=1, sort_keys=True).splitlines()
    return left


class Dbt(unittest.TestCase):
    def test_dbt(self):
        if not ADAPTER:
            print("\ndbt is left out, since DBT_POSTGRES does not name its adapter: see docs/clients.md", file=sys.stderr)
            self.skipTest("DBT_POSTGRES is not set")
        with PostgreSQL() as postgres, Winnow() as winnow:
            want, got = build(postgres), build(winnow)
        for step, lines in want.items():
            with self.subTest(step):
                self.assertGreater(len(lines), 20)
                self.assertEqual(lines, got[step])
