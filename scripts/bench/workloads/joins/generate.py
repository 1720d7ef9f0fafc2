"""Writes two tables for joins that a plain hash table does not serve, with 200,000 rows each.

    scripts/dev/with-tools python scripts/bench/workloads/joins/generate.py /var/tmp/joins
    scripts/dev/with-tools python scripts/bench/queries.py --data /var/tmp/joins --queries scripts/bench/workloads/joins/queries.sql --peers

DuckDB compares every pair in most of the queries, and takes minutes; leave out --peers, and choose one with --only, to see.
"""

import argparse
from pathlib import Path

import duckdb

from servers import psql_literal

ROWS = 200_000
# x and y are nearly keys, k has ten values, t is a time, and n has NULLs.
TABLES = {
    "a": "i * 7919 % 200003 AS x, i * 104729 % 199999 AS y, i * 31 % 1000003 AS t, CASE WHEN i % 1000 > 0 THEN i * 13 % 200003 END AS n",
    "b": "i * 6007 % 200003 AS x, i * 15485863 % 199999 AS y, i * 7907 % 1000003 AS t, i % 997 AS v, i // 2 AS parent",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for table, columns in TABLES.items():
        rows = f"SELECT i AS id, i % 10 AS k, {columns} FROM generate_series(1, {ROWS}) g (i)"
        duckdb.execute(f"COPY ({rows}) TO {psql_literal(folder / f'{table}.parquet')}")


if __name__ == "__main__":
    main()
