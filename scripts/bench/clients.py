"""Times what every client does, beside PostgreSQL 16: connecting, a trivial query, describing a table, and reading rows.

    scripts/dev/with-tools python scripts/bench/clients.py

Both servers hold the same tables and are reached over loopback TCP through libpq. They take turns, and each time is the
median over the rounds. Rows are received and counted, and not converted to Python's values.
"""

import argparse
import re
import statistics
import time

from psycopg import pq

from servers import PostgreSQL, Winnow

TABLE = "CREATE TABLE t{} (id bigint PRIMARY KEY, at timestamptz NOT NULL DEFAULT now(), name text, amount numeric(12,2) CHECK (amount > 0), a int, b int);"
ROWS = """CREATE TABLE wide AS SELECT g::bigint AS id, timestamptz '2024-01-01' + g * interval '1.5 s' AS at, 'name ' || g % 5000 AS name,
    (g % 100000 / 100.0)::numeric(12,2) AS amount, g / 7.0::float8 AS ratio, g % 1000 AS n FROM generate_series(1, {}) g; VACUUM ANALYZE;"""


def connect(server):
    connection = pq.PGconn.connect(server.dsn.encode())
    if connection.status != pq.ConnStatus.OK:
        raise RuntimeError(connection.error_message)
    return connection


def count(result):
    if result.status not in (pq.ExecStatus.TUPLES_OK, pq.ExecStatus.COMMAND_OK):
        raise RuntimeError(result.error_message)
    return result.ntuples


def fetch(connection, size):
    count(connection.exec_(b"BEGIN; DECLARE c CURSOR FOR SELECT * FROM wide"))
    rows = sum(iter(lambda: count(connection.exec_(b"FETCH %d FROM c" % size)), 0))
    count(connection.exec_(b"COMMIT"))
    return rows


def mean_time(repeats, step, want):
    start = time.perf_counter()
    for _ in range(repeats):
        if (got := step()) != want:
            raise RuntimeError(f"got {got}, and not {want}")
    return (time.perf_counter() - start) / repeats


def describe_time(server, table, repeats):
    """Times the queries that psql sends for \\d, in a session that has run them before."""
    queries = re.findall(r"^\*+ QUERY \*+\n(.*?);?\n\*+$", server.psql("-E", "-c", rf"\d {table}"), re.MULTILINE | re.DOTALL)
    if not queries:
        raise RuntimeError("psql showed no queries")
    connection = connect(server)
    describe = lambda: [count(connection.exec_(query.encode())) for query in queries]
    return mean_time(repeats, describe, describe())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    rows, table = options.rows, f"t{options.tables // 2}"
    # Each has the ratio to PostgreSQL's time that it should stay within.
    tasks = {
        "connect": (3, lambda server, _: mean_time(100, lambda: connect(server).finish(), None)),
        "SELECT 1": (3, lambda _, c: mean_time(3000, lambda: count(c.exec_(b"SELECT 1")), 1)),
        rf"\d among {options.tables:,} tables": (3, lambda server, _: describe_time(server, table, 50)),
        f"{rows:,} rows, whole": (1, lambda _, c: mean_time(1, lambda: count(c.exec_(b"SELECT * FROM wide")), rows)),
        f"{rows:,} rows, binary": (1, lambda _, c: mean_time(1, lambda: count(c.exec_params(b"SELECT * FROM wide", [], result_format=1)), rows)),
        f"{rows:,} rows, FETCH 100": (1, lambda _, c: mean_time(1, lambda: fetch(c, 100), rows)),
        f"{rows:,} rows, FETCH 10000": (1, lambda _, c: mean_time(1, lambda: fetch(c, 10_000), rows)),
    }
    with Winnow() as winnow, PostgreSQL() as postgres:
        for server in winnow, postgres:
            server.run("\n".join(map(TABLE.format, range(options.tables))) + ROWS.format(rows))
        sessions = [(server, connect(server)) for server in (winnow, postgres)]
        print(f"{'':32}{'Winnow ms':>12}{'PostgreSQL ms':>15}{'ratio':>8}{'target':>8}")
        for name, (target, task) in tasks.items():
            rounds = [[task(*session) for session in sessions] for _ in range(options.rounds)]
            ours, theirs = (statistics.median(times) * 1000 for times in zip(*rounds))
            print(f"{name:32}{ours:12.3f}{theirs:15.3f}{ours / theirs:8.2f}{target:8}", flush=True)


if __name__ == "__main__":
    main()
