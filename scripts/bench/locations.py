"""Times the first query after a restart, of one partition or else of all, on a tree of many Parquet files.

Winnow runs it with the location index, also under refresh 'manual', and without it, and DuckDB in a process of its own
each time. Neither the start of a process nor its connection is timed, and Winnow loads the index as it starts.
All read the files from the operating system's cache.
"""

import argparse
import concurrent.futures
import datetime
import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from servers import Winnow

VENUES = 20
ROWS = 200


def day(number):
    return datetime.date(2020, 1, 1) + datetime.timedelta(number // VENUES)


def write_tree(top, files):
    for number in range(files):
        folder = top / f"day={day(number)}" / f"venue=V{number % VENUES}"
        folder.mkdir(parents=True)
        ids = range(number * ROWS, (number + 1) * ROWS)
        columns = {"id": ids, "ticker": [f"T{n % 37}" for n in ids], "quantity": [n * 7919 % 1000 for n in ids], "price": [n % 997 / 4 for n in ids]}
        pq.write_table(pa.table(columns), folder / "part-0.parquet")


def timed(connection, sql):
    start = time.perf_counter()
    rows = connection.execute(sql).fetchall()
    return time.perf_counter() - start, rows


def ask_winnow(server, index, sql, table="lake"):
    server.restart()
    with server.connect() as connection:
        connection.execute(f"SET winnow.location_index = {index}")
        return timed(connection, sql.format(table))


def ask_duckdb_here(sql):
    return timed(duckdb.connect(), sql)


def ask_duckdb(top, sql):
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(ask_duckdb_here, sql.format(f"read_parquet('{top}/*/*/*.parquet', hive_partitioning = true)")).result()


def compare(server, top, arguments):
    contenders = {
        "with the index": lambda sql: ask_winnow(server, "on", sql),
        "manual refresh": lambda sql: ask_winnow(server, "on", sql, "manual"),
        "without": lambda sql: ask_winnow(server, "off", sql),
        "DuckDB": lambda sql: ask_duckdb(top, sql),
    }
    times = {name: [] for name in contenders}
    for run in range(arguments.runs):
        number = (run + 1) * 7919 % arguments.files
        sql = f"SELECT count(*), sum(quantity) FROM {{}} WHERE day = '{day(number)}' AND venue = 'V{number % VENUES}' AND price >= 0"
        ids = range(number * ROWS, (number + 1) * ROWS)
        if arguments.whole:
            sql, ids = "SELECT count(*), sum(quantity) FROM {}", range(arguments.files * ROWS)
        for name, ask in contenders.items():
            seconds, rows = ask(sql)
            if rows != [(len(ids), sum(n * 7919 % 1000 for n in ids))]:
                raise SystemExit(f"{name}: the wrong answer {rows}")
            times[name].append(seconds)
    medians = {name: statistics.median(each) for name, each in times.items()}
    for name, median in medians.items():
        print(f"{name:16}{1000 * median:9.1f} ms{median / medians['with the index']:8.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--whole", action="store_true", help="query every partition")
    parser.add_argument("--port", type=int, help="Winnow's port on 127.0.0.1 (default: a free one)")
    parser.add_argument("--analyze", action="store_true", help="run ANALYZE first, and time that too")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as top, Winnow("--allow-path", top, port=arguments.port) as server:
        write_tree(Path(top), arguments.files)
        statements = [f"CREATE FOREIGN TABLE {name} () SERVER parquet OPTIONS (path '{top}', refresh '{refresh}')"
                      for name, refresh in [("lake", "auto"), ("manual", "manual")]]
        statements += ["ANALYZE lake", "ANALYZE manual"] * arguments.analyze
        with server.connect() as connection:
            for sql in statements:
                start = time.perf_counter()
                connection.execute(sql)
                print(f"{sql.split()[0]} on {arguments.files} files: {time.perf_counter() - start:.2f} s")
        compare(server, top, arguments)


if __name__ == "__main__":
    main()
