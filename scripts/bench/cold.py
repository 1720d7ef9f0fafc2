"""Times queries whose pages Winnow has not cached, beside DuckDB on Parquet files that it wrote, and compares the answers.

    scripts/dev/with-tools python scripts/bench/cold.py --schema ../shared/data/tpch/schema.sql \\
        --queries ../shared/data/tpch/queries --data /var/tmp/tpch1

    managed      Winnow's own tables. The server restarts before every query, and DuckDB opens a new database
    foreign      The same on DuckDB's files, as foreign tables that have been analyzed
    unanalyzed   The same without ANALYZE
    limited      Winnow's own tables under --memory-limit 128MB, against DuckDB with no limit. Both have run the query before

Neither a start nor a connection is timed, and all files come from the operating system's cache. Each time is the least of
the runs. A ratio above 1 means that Winnow is slower. The exit status is 1 if any answer differs.
"""

import argparse
import pickle
import re
import shlex
import statistics
import sys
from pathlib import Path

import duckdb

from agreement import difference
from queries import data_folder, identifier, loaded_winnow, open_peers, read_queries, timed
from servers import psql_literal

CASES = ["managed", "foreign", "unanalyzed", "limited"]
SCHEMAS = {"foreign": "analyzed", "unanalyzed": "unanalyzed"}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--schema", type=Path, required=True, help="file of CREATE TABLE statements")
    parser.add_argument("--queries", type=Path, required=True, help="folder of .sql files, or one file of queries")
    parser.add_argument("--data", type=Path, required=True, help="folder with TABLE.csv, with a header, for each table")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--only", default="", metavar="REGEX", help="run the queries whose names match")
    parser.add_argument("--threads", type=int, default=2, help="threads for each engine (default: 2)")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each query (default: 3)")
    parser.add_argument("--port", type=int, help="Winnow's port on the loopback interface (default: a free one)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the loaded data here, and use it again")
    parser.add_argument("--reuse", action="store_true", help="take DuckDB's times and answers from the last run with --keep")
    arguments = parser.parse_args()
    arguments.tables = {path.stem: path.resolve() for path in sorted(arguments.data.glob("*.csv"))}
    arguments.chosen = {name: sql for name, sql in read_queries(arguments.queries) if re.search(arguments.only, name)}
    if not arguments.tables or not arguments.chosen:
        parser.error("found no CSV files, or no queries")
    return arguments


class Bench:
    def __init__(self, folder, arguments):
        self.folder, self.arguments, self.parquet = folder, arguments, folder / "parquet"
        self.peer_file = folder / "peer.pickle"
        self.peer = pickle.loads(self.peer_file.read_bytes()) if arguments.reuse and self.peer_file.exists() else {}

    def server(self, *flags):
        self.arguments.serve = shlex.join(["--allow-path", str(self.parquet), *flags])
        return loaded_winnow(self.arguments)

    def load(self):
        self.arguments.peers = ["parquet"]
        open_peers(self.folder, self.arguments)
        with self.server() as server, server.connect() as connection:
            if connection.execute("SELECT FROM pg_namespace WHERE nspname = 'analyzed'").rowcount == 0:
                for schema in SCHEMAS.values():
                    connection.execute(f"CREATE SCHEMA {schema};" + "".join(
                        f"CREATE FOREIGN TABLE {schema}.{identifier(table)} () SERVER parquet OPTIONS (path {self.path_of(table)});"
                        for table in self.arguments.tables))
                server.run("".join(f"ANALYZE analyzed.{identifier(table)};" for table in self.arguments.tables))

    def path_of(self, table):
        return psql_literal(self.parquet / f"{table}.parquet")

    def ask_duckdb(self, sql, warm):
        with duckdb.connect(config={"threads": self.arguments.threads}) as database:
            for table in self.arguments.tables:
                database.execute(f"CREATE VIEW {identifier(table)} AS FROM read_parquet({self.path_of(table)})")
            if warm:
                database.execute("SET parquet_metadata_cache = true")
                database.execute(sql).fetchall()
            return timed(lambda: database.execute(sql).fetchall())

    def theirs(self, sql, warm):
        if (sql, warm) not in self.peer:
            self.peer[sql, warm] = self.best(lambda: self.ask_duckdb(sql, warm))
            self.peer_file.write_bytes(pickle.dumps(self.peer))
        return self.peer[sql, warm]

    def ours(self, server, case, sql):
        def ask():
            if case != "limited":
                server.restart()
            with server.connect() as connection:
                connection.execute(f"SET search_path = {SCHEMAS.get(case, 'public')}")
                return timed(lambda: connection.execute(sql).fetchall())

        if case == "limited":
            ask()
        return self.best(ask)

    def best(self, ask):
        return min((ask() for _ in range(self.arguments.runs)), key=lambda result: result[0])

    def compare(self, case):
        """Prints the table of one case, and returns how many answers differ."""
        times, wrong = {}, 0
        with self.server(*(["--memory-limit", "128MB"] if case == "limited" else [])) as server:
            print(f"\n{case:<12}{'Winnow ms':>11}{'DuckDB ms':>11}{'ratio':>8}")
            for name, sql in self.arguments.chosen.items():
                our_seconds, our_rows = self.ours(server, case, sql)
                their_seconds, their_rows = self.theirs(sql, warm=case == "limited")
                times[name] = our_seconds, their_seconds
                fault = difference(our_rows, their_rows)
                print_row(name, our_seconds, their_seconds, f"  WRONG: {fault}" if fault else "")
                wrong += bool(fault)
        worst = max(times, key=lambda name: times[name][0] / times[name][1])
        print_row("geomean", *map(statistics.geometric_mean, zip(*times.values())))
        print_row(f"worst: {worst}", *times[worst])
        return wrong


def print_row(name, ours, theirs, remark=""):
    print(f"{name:<12}{1000 * ours:>11.1f}{1000 * theirs:>11.1f}{ours / theirs:>8.2f}{remark}", flush=True)


def main():
    arguments = parse_arguments()
    with data_folder(arguments) as folder:
        arguments.keep = folder
        bench = Bench(folder, arguments)
        bench.load()
        print(f"{arguments.threads} threads each; DuckDB {duckdb.__version__}")
        return 1 if sum(map(bench.compare, arguments.cases)) else 0


if __name__ == "__main__":
    sys.exit(main())
