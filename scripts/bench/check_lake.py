"""Has Trino, with a separate worker, read a Winnow server's tables from a bucket through the Iceberg catalog.

    micromamba create --prefix /tmp/trino --override-channels --channel conda-forge trino-server=434
    scripts/dev/with-tools --lake python scripts/bench/check_lake.py /tmp/trino

It checks Trino's answers on a table that is being changed, its pruning, and its statistics. With --data it then times TPC-H by
that route and through the PostgreSQL connector, whose answers must be the same, beside the server itself:

    (cd scripts/gen/tpchgen && go run . /var/tmp/tpch1)
    scripts/dev/with-tools --lake python scripts/bench/check_lake.py /tmp/trino --data /var/tmp/tpch1 \\
        --schema ../shared/data/tpch/schema.sql --queries ../shared/data/tpch/queries

Each time is the least of several runs after a warm-up. A query that fails counts in no total, and makes the exit status 1.
"""

import argparse
import collections
import re
import shlex
import statistics
import sys
import threading
import time
from pathlib import Path

from servers import MinIO, Winnow, free_port, psql_literal
from trino import postgresql_catalog, with_worker

LAKE, WIRE = "lake", "wire"
COUNTS_SECONDS = 300

TRADES = """CREATE TYPE side AS ENUM ('sell', 'buy');
    CREATE TABLE trades WITH (iceberg, partition_by = 'venue', sort_by = 'id', compression = lz4) AS
    SELECT i AS id, 'V' || nullif(i % 4, 0) AS venue, ('T' || i % 50)::char(5) AS ticker, (i % 1000 / 8.0)::numeric(9,3) AS price,
           (i * 1e15)::numeric(30,2) AS wide, (i % 7)::int2 AS lot, i / 4.0::float8 AS ratio, i % 2 = 0 AS even, date '1969-12-01' + i % 90 AS day,
           timestamptz '2024-01-01 00:00+00' + i * interval '1.000001 s' AS at, time '00:00' + i * interval '1 s' AS clock, i * interval '1 min' AS span,
           (enum_range(NULL::side))[1 + i % 2] AS side, jsonb_build_object('n', i % 9) AS doc, ARRAY[i, NULL] AS pair, md5(i::text)::uuid AS ref
    FROM generate_series(1, 20000) i"""
# How Winnow, and then Trino, gives a column in a form that the other does too.
SHOWN = {
    "ticker": ("ticker::text", "ticker"), "doc": ("doc::text", "doc"), "span": ("span::text", "span"),
    "at": ("to_char(at, 'YYYY-MM-DD HH24:MI:SS.US \"UTC\"')", "at"), "clock": ("clock::text || '.000000'", "clock"),
}
CHANGES = [
    "INSERT INTO trades (id, venue, ticker) VALUES (0, 'V9', 'new')",
    "DELETE FROM trades WHERE id = 77",
    "UPDATE trades SET price = price + 1, venue = 'V1' WHERE id % 1000 = 2",
    "ALTER TABLE trades RENAME price TO cost; ALTER TABLE trades DROP lot; ALTER TABLE trades ADD lot text",
    "ALTER TABLE trades ADD desk text NOT NULL DEFAULT 'main'; ALTER TYPE side RENAME VALUE 'sell' TO 'offer'",
    "VACUUM FULL trades",
]


def lake_catalog(uri, s3):
    return {
        "connector.name": "iceberg", "iceberg.catalog.type": "rest", "iceberg.rest-catalog.uri": uri, "iceberg.rest-catalog.warehouse": "postgres",
        "iceberg.rest-catalog.security": "OAUTH2", "iceberg.rest-catalog.oauth2.credential": "trino:secret", "iceberg.security": "READ_ONLY",
        "fs.hadoop.enabled": "false", "fs.native-s3.enabled": "true", "s3.endpoint": s3.endpoint, "s3.region": s3.region, "s3.path-style-access": "true",
        "s3.aws-access-key": s3.access_key, "s3.aws-secret-key": s3.secret_key}


def require(holds, failure):
    if not holds:
        raise SystemExit(failure)


def bag(rows):
    return collections.Counter(tuple(map(str, row)) for row in rows)


def agree(trino, connection, condition="true"):
    names = [column.name for column in connection.execute("TABLE trades LIMIT 0").description]
    ours, theirs = (f"SELECT {', '.join(SHOWN.get(name, (name, name))[engine] for name in names)} FROM trades WHERE {condition}" for engine in (0, 1))
    wanted, got = bag(connection.execute(ours)), bag(trino.query(theirs, LAKE))
    require(wanted and got == wanted, f"WHERE {condition}, Trino has {list(got - wanted)[:2]} and lacks {list(wanted - got)[:2]}")


def check_pruning(trino, connection):
    agree(trino, connection)
    whole = trino.statistics["totalSplits"]
    for condition, prunes in [("venue = 'V2'", True), ("venue IS NULL", True), ("id = 1", True), ("side = 'buy'", True), ("ticker = 'T7'", False), ("day < date '1970-01-01'", False)]:
        agree(trino, connection, condition)
        require(not prunes or trino.statistics["totalSplits"] < whole, f"WHERE {condition}, Trino read every file")


def check_periods(trino, connection):
    """Partitions of time are published as Iceberg's transforms, by which Trino also drops filters that they settle."""
    connection.execute("""CREATE TABLE visits (at timestamptz, day date) WITH (iceberg, partition_by = 'date_trunc(''month'', at), date_trunc(''year'', day)');
        INSERT INTO visits SELECT t, t FROM generate_series(timestamptz '1969-10-01 00:00+00', '1970-04-01 00:00+00', '1 hour') t UNION ALL VALUES (NULL::timestamptz, NULL::timestamptz)""")
    splits = []
    for condition in ["true", "at >= timestamp {} '1970-01-01 00:00 UTC'", "at < timestamp {} '1969-12-01 00:00 UTC'", "at > timestamp {} '1969-12-31 12:00 UTC'",
                      "day < date '1970-01-01'", "at IS NULL"]:
        query = f"SELECT count(*), min(day), max(day) FROM visits WHERE {condition}"
        require(bag(trino.query(query.format(""), LAKE)) == bag(connection.execute(query.format("with time zone"))), f"Trino differs in {query}")
        splits.append(trino.statistics["totalSplits"])
    require(max(splits[1:]) < splits[0], f"Trino read every period: {splits}")


def distinct_counts(trino, connection, table):
    """Returns Trino's, and ours. Trino caps that of integers at their range."""
    theirs = {row[0]: row[2] for row in trino.query(f"SHOW STATS FOR {table}", LAKE)}
    ours = dict(connection.execute("SELECT column_name, distinct_count FROM winnow.column_stats WHERE table_name = %s AND path IS NULL", [table]).fetchall())
    ours.pop("pair", None)  # a list has none
    return {name: theirs[name] for name in ours}, ours


def check_while_writing(trino, server):
    """Each commit keeps the sum of a column, and raises one row."""
    stop, commits = threading.Event(), [0]

    def write():
        with server.connect() as writer:
            while not stop.wait(0.02):
                writer.execute(f"UPDATE balances SET amount = amount + CASE id WHEN 0 THEN 1 ELSE -1 END WHERE id IN (0, {1 + commits[0] * 37 % 4999})")
                commits[0] += 1
                if commits[0] % 20 == 0:
                    writer.execute("VACUUM FULL balances")

    server.run("CREATE TABLE balances WITH (iceberg, partition_by = '(id % 3)') AS SELECT i AS id, 0 AS amount FROM generate_series(0, 4999) i")
    thread = threading.Thread(target=write)
    thread.start()
    try:
        for _ in range(5):
            acknowledged = commits[0]
            [[rows, total, raised]] = trino.query("SELECT count(*), sum(amount), max(amount) FROM balances", LAKE)
            require((rows, total) == (5000, 0) and raised >= acknowledged, f"after {acknowledged} commits Trino has {rows} rows, a sum of {total} and {raised}")
        require(thread.is_alive() and commits[0], "the writer has failed")
    finally:
        stop.set()
        thread.join()


def check(trino, server):
    server.run(TRADES)
    with server.connect(options="-c IntervalStyle=iso_8601") as connection:
        check_pruning(trino, connection)
        check_periods(trino, connection)
        theirs, ours = distinct_counts(trino, connection, "trades")
        require(theirs == ours, f"SHOW STATS has {theirs}, and Winnow {ours}")
        for change in CHANGES:
            connection.execute(change)
            agree(trino, connection)
    check_while_writing(trino, server)
    print("Trino's answers, pruning and distinct counts are right.", flush=True)


def load(trino, server, arguments):
    tables = {path.stem: path.resolve() for path in sorted(arguments.data.glob("*.csv"))}
    script = [arguments.schema.read_text()]
    for table, path in tables.items():
        script += [f"ALTER TABLE {table} SET (iceberg);", f"\\copy {table} FROM {psql_literal(path)} (FORMAT csv, HEADER)"]
    if arguments.orders:
        script += [f"DELETE FROM orders WHERE o_orderkey > {arguments.orders}; DELETE FROM lineitem WHERE l_orderkey > {arguments.orders};"]
    server.run("\n".join([*script, "VACUUM ANALYZE;\n"]))
    deadline = time.monotonic() + COUNTS_SECONDS
    with server.connect() as connection:
        for table in tables:
            while None in distinct_counts(trino, connection, table)[0].values():
                require(time.monotonic() < deadline, f"{table} has no distinct counts")
                time.sleep(1)


def in_trino(sql):
    return re.sub(r"interval '(\d+) (day|month|year)s?'", r"interval '\1' \2", sql).strip().rstrip(";")


def best(runs, action):
    """Returns the least milliseconds after a warm-up, and the rows."""
    times = []
    for _ in range(1 + runs):
        start = time.perf_counter()
        rows = action()
        times.append((time.perf_counter() - start) * 1000)
    return min(times[1:]), rows


def time_queries(trino, server, arguments):
    """Returns how many went wrong."""
    def show(name, cells, note=""):
        print(f"{name:<10}{''.join(f'{ms:>15.0f}' for ms in cells)}{cells[2] / cells[1]:>10.2f}  {note}".rstrip(), flush=True)

    print(f"\n{'query':<10}{'Winnow ms':>15}{'Iceberg ms':>15}{'connector ms':>15}{'ratio':>10}")
    files, times = [file for file in sorted(arguments.queries.glob("*.sql")) if re.search(arguments.only, file.stem)], []
    with server.connect() as connection:
        for file in files:
            sql = file.read_text()
            try:
                (lake_ms, by_lake), (wire_ms, by_wire) = (best(arguments.runs, lambda: trino.query(in_trino(sql), catalog)) for catalog in (LAKE, WIRE))
            except RuntimeError as error:
                print(f"{file.stem:<10}FAILED: {str(error).splitlines()[-1]}", flush=True)
                continue
            own_ms, own = best(arguments.runs, lambda: connection.execute(sql).fetchall())
            # Trino rounds the averages and quotients of decimals, so only its two routes give the same digits.
            right = bag(by_lake) == bag(by_wire) and len(by_lake) == len(own)
            show(file.stem, [own_ms, lake_ms, wire_ms], "" if right else "WRONG")
            times += [[own_ms, lake_ms, wire_ms]] if right else []
    if times:
        show("geomean", [statistics.geometric_mean(column) for column in zip(*times)])
        show("total", [sum(column) for column in zip(*times)])
    return len(files) - len(times)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prefix", type=Path, help="conda environment that has trino-server")
    parser.add_argument("--data", type=Path, help="folder with TABLE.csv, with a header, for each table of TPC-H")
    parser.add_argument("--schema", type=Path, help="file of CREATE TABLE statements")
    parser.add_argument("--queries", type=Path, help="folder of .sql files")
    parser.add_argument("--orders", type=int, metavar="KEY", help="keep only the orders up to this key, for a small run")
    parser.add_argument("--only", default="", metavar="REGEX", help="time the queries whose names match")
    parser.add_argument("--runs", type=int, default=2, help="timed runs of each query (default: 2)")
    parser.add_argument("--java", default="-Xmx4G", metavar="FLAGS", help="flags for each Trino node (default: -Xmx4G)")
    arguments = parser.parse_args()
    if arguments.data and not (arguments.schema and arguments.queries):
        parser.error("--data needs --schema and --queries")
    return arguments


def main():
    arguments, pages = parse_arguments(), f"127.0.0.1:{free_port()}"
    with MinIO() as s3, Winnow("--http", pages, "--store", f"s3://{s3.bucket}/winnow", environment=s3.environment) as server:
        server.run("CREATE ROLE trino LOGIN PASSWORD 'secret' IN ROLE pg_read_all_data")
        catalogs = {LAKE: lake_catalog(f"http://{pages}/iceberg", s3)} | ({WIRE: postgresql_catalog(server)} if arguments.data else {})
        with with_worker(arguments.prefix.resolve(), catalogs, shlex.split(arguments.java)) as trino:
            check(trino, server)
            if arguments.data:
                load(trino, server, arguments)
                return 1 if time_queries(trino, server, arguments) else 0
    return 0


if __name__ == "__main__":
    sys.exit(main())
