"""Times `winnow import` beside DuckDB's read_csv into a table, and prints each ratio beside its target.

Both infer the types of the same generated CSV, and use every core. Winnow's rows end durable on disk, and DuckDB runs
both that way and in memory.
Memory is the importer's own peak, on that file and on one of ten times the size.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import duckdb

from servers import Winnow, winnow_binary

ROWS = """SELECT i AS id, timestamp '2024-01-01' + to_seconds(i * 7) AS ordered_at, date '2024-01-03' + (hash(i, 1) % 400)::int AS due,
    hash(i, 2) % 200000 AS customer, ['north', 'south', 'east', 'west'][1 + (hash(i, 3) % 4)::int] AS region,
    'SKU-' || hash(i, 4) % 90000 AS sku, 1 + hash(i, 5) % 50 AS quantity, (hash(i, 6) % 1000000 / 100)::decimal(9, 2) AS price,
    nullif(hash(i, 7) % 10000000, 7) / 10000000 AS score, hash(i, 8) % 3 = 0 AS paid,
    CASE hash(i, 9) % 8 WHEN 0 THEN NULL WHEN 1 THEN 'left at the door, as asked' ELSE 'packed by line ' || hash(i, 10) % 9999 || ' at central depot' END AS note
    FROM range({}) AS t(i)"""


def generate(path, rows):
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(f"COPY ({ROWS.format(rows)}) TO ? (FORMAT csv)", [str(path)])
    return path


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_winnow(server, path, rows):
    """Returns the seconds on the clock, those of the importer's CPU and the server's, and the importer's peak in MB."""
    started, server_before = time.perf_counter(), cpu_seconds(server.process)
    importer = subprocess.Popen([winnow_binary(), "import", "--dsn", server.dsn, "--table", "orders", path], stdout=subprocess.DEVNULL)
    peak = 0
    # The peak that wait4 reports would start from this process's own.
    while not (ended := os.wait4(importer.pid, os.WNOHANG))[0]:
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{importer.pid}/status").read_text()):
            peak = int(found[1]) / 1024
        time.sleep(0.005)
    wall, (_, importer.returncode, usage) = time.perf_counter() - started, ended
    server_cpu = cpu_seconds(server.process) - server_before
    with server.connect() as connection:
        assert connection.execute("SELECT count(*) FROM orders").fetchone() == (rows,)
        connection.execute("DROP TABLE orders")
    return wall, usage.ru_utime + usage.ru_stime, server_cpu, peak


def run_duckdb(database, path, rows):
    """Returns the seconds on the clock, and of CPU."""
    with duckdb.connect(database) as connection:
        connection.execute("SET enable_progress_bar = false")
        started, cpu_before = time.perf_counter(), time.process_time()
        connection.execute("CREATE TABLE orders AS SELECT * FROM read_csv(?)", [str(path)])
        times = time.perf_counter() - started, time.process_time() - cpu_before
        assert connection.execute("SELECT count(*) FROM orders").fetchone() == (rows,)
    Path(database).unlink(missing_ok=True)
    return times


def medians(runs):
    return [statistics.median(column) for column in zip(*runs)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows in the smaller file (1000000)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each, in turn (5)")
    parser.add_argument("--no-memory", action="store_true", help="leave out the larger file")
    arguments = parser.parse_args()
    rows = arguments.rows
    with tempfile.TemporaryDirectory(prefix="winnow-bench-") as name, Winnow() as server:
        folder = Path(name)
        path = generate(folder / "orders.csv", rows)
        databases = {"in a file": folder / "orders.duckdb", "in memory": ":memory:"}
        ours, *theirs = zip(*([run_winnow(server, path, rows), *(run_duckdb(database, path, rows) for database in databases.values())]
                              for _ in range(arguments.rounds)))
        wall, importer_cpu, server_cpu, peak = medians(ours)
        print(f"{rows} rows, {path.stat().st_size / 1e6:.0f} MB, {os.cpu_count()} cores, DuckDB {duckdb.__version__}, median of {arguments.rounds}")
        print(f"Winnow: {wall:.2f} s; CPU {importer_cpu:.2f} s in the importer and {server_cpu:.2f} s in the server")
        for where, (their_wall, their_cpu) in zip(databases, map(medians, theirs)):
            print(f"DuckDB {where}: {their_wall:.2f} s, ratio {wall / their_wall:.2f} (at most 2, aiming at 1); "
                  f"CPU {their_cpu:.2f} s, ratio {(importer_cpu + server_cpu) / their_cpu:.2f}")
        if not arguments.no_memory:
            *_, larger = run_winnow(server, generate(path, 10 * rows), 10 * rows)
            print(f"importer's memory: {peak:.0f} MB, and {larger:.0f} MB at ten times the size, ratio {larger / peak:.2f} (about 1)")


if __name__ == "__main__":
    main()
