"""Times selective queries on a table of log events: Winnow over the wire beside DuckDB's native table in process.

    scripts/dev/with-tools python scripts/bench/events.py

The events are sorted by time, and have a scattered id with a bloom index, and skewed strings. Every run of a query
draws new constants, and the answers are compared. Each time is the median over the runs. The last columns show
what Winnow takes on its first run after a restart, when it repeats the runs with their pages cached, and when it
repeats them without miniblock pruning.
"""

import argparse
import datetime
import random
import statistics
import sys
from pathlib import Path

import duckdb

from agreement import difference
from queries import data_folder, load_once, timed
from servers import Winnow

START = datetime.datetime(2024, 1, 1)
SPAN = datetime.timedelta(days=180)
ID_FACTOR, ID_MODULUS = 25214903917, 1099511627689
TENANTS, SERVICES = 500, 2000

COLUMNS = """(ts timestamp, id bigint, tenant text, service text, level text, latency integer, message text)"""
BY_TENANT = "CREATE TABLE by_tenant WITH (sort_by='tenant,ts') AS SELECT * FROM events"


def insert_statement(rows):
    """Both engines run this. Scrambled row numbers stand in for random ones, and their powers give the skew."""
    step = SPAN // rows // datetime.timedelta(microseconds=1)
    return f"""
        INSERT INTO events SELECT timestamp '{START}' + g * interval '{step} microseconds' + a % {step} * interval '1 microsecond',
            g * {ID_FACTOR} % {ID_MODULUS}, 'tenant-' || floor({TENANTS} * u * u * u)::int, 'service-' || floor({SERVICES} * v * v * v * v)::int,
            CASE WHEN c % 50000 = 0 THEN 'FATAL' WHEN c % 200 = 0 THEN 'ERROR' WHEN c % 20 = 0 THEN 'WARN' ELSE 'INFO' END,
            CASE WHEN b % 100000 = 0 THEN 60000 + a % 40000 ELSE c % 900 END, 'request ' || a % 100000 || ' served from shard ' || b % 64
        FROM (SELECT *, a::float8 / 2147483647 AS u, b::float8 / 2147483629 AS v, a * b % 2147483587 AS c
              FROM (SELECT g, g * g % 2147483647 * 48271 % 2147483647 AS a, g * g % 2147483629 * 69621 % 2147483629 AS b
                    FROM generate_series(1::bigint, {rows}) AS series(g)) AS scrambled) AS drawn"""


def draw_queries(rows, native):
    def moment():
        return START + (SPAN - datetime.timedelta(days=7)) * random.random()

    def within(**length):
        start = moment()
        return f"ts >= '{start}' AND ts < '{start + datetime.timedelta(**length)}'"

    (instant,) = native.execute(f"SELECT min(ts) FROM events WHERE {within(days=1)}").fetchone()
    present, absent = (g * ID_FACTOR % ID_MODULUS for g in (random.randint(1, rows), rows + random.randint(1, rows)))
    return {
        "an instant": f"SELECT * FROM events WHERE ts = '{instant}'",
        "a minute": f"SELECT * FROM events WHERE {within(minutes=1)} ORDER BY ts",
        "an hour, grouped": f"SELECT level, count(*), max(latency) FROM events WHERE {within(hours=1)} GROUP BY 1 ORDER BY 1",
        "id present": f"SELECT * FROM events WHERE id = {present}",
        "id absent": f"SELECT * FROM events WHERE id = {absent}",
        "rare string, a week": f"SELECT count(*), max(latency) FROM events WHERE service = 'service-{random.randrange(1000, SERVICES)}' AND {within(days=7)}",
        "rare errors": f"SELECT count(*), min(ts) FROM events WHERE level = 'FATAL' AND latency > {random.randrange(500)}",
        "outliers": f"SELECT ts, id, latency FROM events WHERE latency > {random.randint(90000, 99000)} ORDER BY ts",
        "latest": f"SELECT * FROM events ORDER BY ts DESC LIMIT {random.randint(10, 50)}",
        "latest of a tenant": f"SELECT * FROM events WHERE tenant = 'tenant-{random.randrange(TENANTS)}' ORDER BY ts DESC LIMIT 20",
    }


def run_all(connection, draws):
    """Returns the median time in milliseconds of each kind of query, and all the answers."""
    results = {name: [timed(lambda: connection.execute(queries[name]).fetchall()) for queries in draws] for name in draws[0]}
    medians = [1000 * statistics.median(seconds for seconds, _ in runs) for runs in results.values()]
    return medians, [answer for runs in results.values() for _, answer in runs]


def compare(server, native, rows, runs):
    first, *draws = (draw_queries(rows, native) for _ in range(1 + runs))
    with server.connect() as winnow:
        cold, _ = run_all(winnow, [first])
        ours, our_answers = run_all(winnow, draws)
        run_all(winnow, draws)  # a lookup caches its pages the second time
        cached, _ = run_all(winnow, draws)
        winnow.execute("SET winnow.miniblock_pruning = off")
        by_pages, _ = run_all(winnow, draws)
    theirs, their_answers = run_all(native, draws)

    columns = [ours, theirs, [b / a for a, b in zip(ours, theirs)], cold, cached, by_pages]
    print(f"\n{'':<22}" + "".join(f"{title:>15}" for title in ("Winnow ms", "DuckDB ms", "speed-up", "first run ms", "cached ms", "no miniblocks")))
    for name, *figures in [*zip(first, *columns), ("geometric mean", *map(statistics.geometric_mean, columns))]:
        print(f"{name:<22}" + "".join(f"{figure:>15.2f}" for figure in figures))
    wrong = list(filter(None, map(difference, our_answers, their_answers)))
    print(*wrong, f"{len(our_answers) - len(wrong)} of {len(our_answers)} answers are DuckDB's.", sep="\n")
    return 1 if wrong else 0


def compare_second_key(server, runs):
    """Within a page of a table that is sorted by tenant first, time starts anew for each, so page bounds say little of it."""
    starts = [START + SPAN / 5 * random.random() for _ in range(runs)]
    draws = [{"": f"SELECT count(*), max(latency) FROM by_tenant WHERE ts >= '{start}' AND ts < '{start + datetime.timedelta(hours=9)}'"}
             for start in starts]
    with server.connect() as winnow:
        run_all(winnow, draws)
        (skipping,), answers = run_all(winnow, draws)
        winnow.execute("SET winnow.miniblock_pruning = off")
        (by_pages,), same_answers = run_all(winnow, draws)
    print(f"\n1% of a second sort key, pages cached: {skipping:.2f} ms, and {by_pages:.2f} ms without miniblock pruning")
    return 0 if answers == same_answers else 1


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=20_000_000, help="events to load (default: 20 million)")
    parser.add_argument("--threads", type=int, default=2, help="threads for each engine (default: 2)")
    parser.add_argument("--runs", type=int, default=15, help="timed runs of each query (default: 15)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep each engine's loaded data there, and load only what is missing")
    parser.add_argument("--port", type=int, help="Winnow's port on 127.0.0.1 (default: a free one)")
    arguments = parser.parse_args()
    with data_folder(arguments) as folder:
        return load_and_compare(folder, arguments)


def load_and_compare(folder, arguments):
    def new_server():
        return Winnow(environment={"GOMAXPROCS": arguments.threads}, data=folder / "winnow", port=arguments.port)

    def connect_native():
        return duckdb.connect(folder / "native" / "native.duckdb", config={"threads": arguments.threads})

    def load_winnow():
        with new_server() as loading:
            return timed(lambda: loading.run(f"CREATE TABLE events {COLUMNS} WITH (sort_by='ts'); CREATE INDEX ON events USING bloom (id);"
                                             f"{insert_statement(arguments.rows)}; {BY_TENANT} LIMIT {arguments.rows // 5}"))[0]

    def load_native():
        with connect_native() as loading:
            return timed(lambda: loading.execute(f"CREATE TABLE events {COLUMNS}; {insert_statement(arguments.rows)}; CHECKPOINT"))[0]

    load_once("Winnow", folder / "winnow", load_winnow)
    load_once("DuckDB native", folder / "native", load_native)
    print(f"{arguments.rows} events; {arguments.threads} threads each; DuckDB {duckdb.__version__}")
    with new_server() as server, connect_native() as native:
        return compare(server, native, arguments.rows, arguments.runs) or compare_second_key(server, arguments.runs)


if __name__ == "__main__":
    sys.exit(main())
