"""Judges Winnow's row estimates beside PostgreSQL's, and times planning with and without statistics.

    scripts/dev/with-tools python scripts/bench/estimates.py ../shared/data/nycflights13

The folder has schema.sql, TABLE.csv.gz for each table, and estimates.tsv: a class, the true rows and a query on
each line. The q-error is the larger of estimate/truth and truth/estimate, with both raised to at least 1.
PostgreSQL runs ANALYZE first, and Winnow does not.
"""

import argparse
import collections
import shlex
import statistics
from pathlib import Path

from queries import identifier, measure, timed
from servers import PostgreSQL, Winnow, psql_literal

# One country has nearly every customer, and two products most of the orders.
SKEWED_DATA = """
    SELECT setseed(0);
    CREATE TABLE customers AS
    SELECT id, CASE WHEN random() < 0.95 THEN 'US' ELSE 'C' || id % 200 END AS country, id % 2 AS tier, md5(id::text) AS name
    FROM generate_series(1, 1000000) id;
    CREATE TABLE products AS SELECT id, 'brand' || id % 500 AS brand, id AS rank FROM generate_series(1, 50000) id;
    CREATE TABLE orders AS
    SELECT id, 1 + floor(random() * 1000000)::int AS customer, floor(50000 ^ (random() ^ 4))::int AS product,
           CASE WHEN random() < 0.999 THEN 'done' ELSE 'disputed' END AS status, random() * 100 AS amount
    FROM generate_series(1, 8000000) id
"""
SKEWED_QUERIES = {
    "common value": """SELECT count(*), max(name) FROM orders o JOIN customers c ON c.id = o.customer
        WHERE o.status = 'done' AND o.product = 1 AND c.id BETWEEN 1000 AND 3000""",
    "rare value": """SELECT count(*), max(name) FROM orders o JOIN customers c ON c.id = o.customer
        WHERE o.status <> 'done' AND c.country = 'US'""",
    "three tables": """SELECT count(*), max(name) FROM orders o JOIN customers c ON c.id = o.customer
        JOIN products p ON p.id = o.product WHERE c.country = 'US' AND c.tier = 1 AND p.rank > 49000""",
    "skewed self-join": """SELECT count(*) FROM orders a JOIN orders b ON a.product = b.product
        JOIN customers c ON c.id = b.customer WHERE a.status = 'disputed' AND c.id < 200""",
}
PARTITIONS = 2000
REPEATS = 5  # the first run of each query may have to load statistics; in the others the servers take turns


def load(server, folder):
    script = (folder / "schema.sql").read_text()
    for path in sorted(folder.glob("*.csv.gz")):
        unzip = psql_literal("gzip -dc " + shlex.quote(str(path)))
        script += f"\\copy {identifier(path.name.removesuffix('.csv.gz'))} FROM PROGRAM {unzip} (FORMAT csv, HEADER)\n"
    server.run(script)


def explain(connection, sql):
    return connection.execute("EXPLAIN (FORMAT JSON) " + sql).fetchone()[0][0]["Plan"]


def judge(connection, cases):
    """Returns the sorted q-errors of each class, and the microseconds of each EXPLAIN."""
    errors, times = collections.defaultdict(list), []
    for kind, truth, sql in cases:
        seconds, plan = timed(lambda: explain(connection, sql))
        ratio = max(1, plan["Plan Rows"]) / max(1, int(truth))
        times.append(seconds * 1e6)
        for name in (kind, "all"):
            errors[name].append(max(ratio, 1 / ratio))
    return {name: sorted(values) for name, values in errors.items()}, times


def spread(errors):
    return "".join(f"{errors[round(share * (len(errors) - 1))]:>9.2f}" for share in (0.5, 0.95, 1))


def compare_estimates(winnow, folder):
    lines = [line.split("\t") for line in (folder / "estimates.tsv").read_text().splitlines()]
    cases = [line for line in lines if line[1].isdigit()]
    with PostgreSQL() as postgres, postgres.connect() as connection:
        load(postgres, folder)
        connection.execute("ANALYZE")
        version = connection.execute("SHOW server_version").fetchone()[0]
        rounds = [(judge(winnow, cases), judge(connection, cases)) for _ in range(1 + REPEATS)]
    (ours, _), (theirs, _) = rounds[0]
    print(f"{'q-error':<14}{'Winnow median, p95, max':>27}{'PostgreSQL ' + version:>27}")
    for name in sorted(ours, key=lambda name: name == "all"):
        print(f"{name:<14}{spread(ours[name])}{spread(theirs[name])}")
    print(f"\n{'EXPLAIN, µs':<22}{'Winnow':>9}{'PostgreSQL':>12}{'ratio':>7}")
    for name, average, some in (("first run, median", statistics.median, rounds[:1]), ("later runs, median", statistics.median, rounds[1:]),
                                ("later runs, mean", statistics.mean, rounds[1:])):
        our_time, their_time = (average([time for _, times in side for time in times]) for side in zip(*some))
        print(f"{name:<22}{our_time:>9.0f}{their_time:>12.0f}{our_time / their_time:>7.2f}")


def time_many_partitions(connection):
    connection.execute("CREATE TABLE parted (p int, k int, note text) PARTITION BY LIST (p)")
    connection.execute(f"INSERT INTO parted SELECT i % {PARTITIONS}, i % 7919, 'n' || i % 100 FROM generate_series(1, 2000000) i")
    times = []
    for i in range(40):
        rows = 1 if i % 2 else 3000  # intraday, or a new file
        connection.execute(f"INSERT INTO parted SELECT {i}, i, 'new' FROM generate_series(1, {rows}) i")
        times.append(timed(lambda: explain(connection, f"SELECT * FROM parted WHERE k = {i} AND note = 'n{i}'"))[0] * 1000)
    print(f"EXPLAIN on {PARTITIONS} partitions, straight after a write: median {statistics.median(times):.1f} ms, worst {max(times):.0f} ms")


def shape(plan):
    return plan.get("Relation Name"), plan.get("Alias"), [shape(child) for child in plan.get("Plans", [])]


def time_skewed_joins(connection):
    connection.execute(SKEWED_DATA)
    print(f"\n{'skewed joins':<18}{'on, ms':>9}{'off, ms':>9}  plans")
    for name, sql in SKEWED_QUERIES.items():
        results = []
        for setting in ("on", "off"):
            connection.execute(f"SET winnow.use_statistics = {setting}")
            results.append((*measure(connection, [sql] * 3), shape(explain(connection, sql))))
        (on, rows, plan), (off, other_rows, other_plan) = results
        if rows != other_rows:
            raise RuntimeError(f"{name}: statistics changed the answer")
        print(f"{name:<18}{on:>9.1f}{off:>9.1f}  {'same' if plan == other_plan else 'differ'}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    with Winnow() as server, server.connect() as connection:
        load(server, folder)
        compare_estimates(connection, folder)
        time_many_partitions(connection)
        time_skewed_joins(connection)


if __name__ == "__main__":
    main()
