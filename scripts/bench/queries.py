"""Times Winnow over the wire beside DuckDB, on the same queries and rows, and compares their answers.

    (cd scripts/gen/tpchgen && go run . /var/tmp/tpch1)
    scripts/dev/with-tools python scripts/bench/queries.py --schema ../shared/data/tpch/schema.sql \\
        --queries ../shared/data/tpch/queries --data /var/tmp/tpch1 --parameters scripts/bench/workloads/tpch-parameters.tsv

DuckDB runs twice: on Parquet files that it wrote itself, with footers cached, and on its native tables.
Each time is the least of several runs after a warm-up, fetching every row. A ratio above 1 means that
Winnow is slower. The exit status is 1 if any query fails or any answer differs.
"""

import argparse
import datetime
import decimal
import math
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import psycopg

from servers import Winnow, psql_literal

# DuckDB divides and averages decimals as doubles, so such answers agree only this closely.
RELATIVE_TOLERANCE = 1e-9


def parse_arguments(description=__doc__):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--schema", type=Path, required=True, help="file of CREATE TABLE statements")
    parser.add_argument("--queries", type=Path, required=True, help="folder of .sql files, one query in each")
    parser.add_argument("--data", type=Path, required=True, help="folder with TABLE.csv, with a header, for each table")
    parser.add_argument("--parameters", type=Path, help="file of the other constants to use in each timed run")
    parser.add_argument("--only", default="", metavar="REGEX", help="run the queries whose names match")
    parser.add_argument("--threads", type=int, default=2, help="threads for each engine (default: 2)")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each query (default: 3)")
    parser.add_argument("--timeout", type=int, default=60, metavar="SECONDS", help="limit on one Winnow query")
    arguments = parser.parse_args()
    arguments.tables = {path.stem: path.resolve() for path in sorted(arguments.data.glob("*.csv"))}
    arguments.files = [path for path in sorted(arguments.queries.glob("*.sql")) if re.search(arguments.only, path.stem)]
    if not arguments.tables or not arguments.files:
        parser.error("found no CSV files, or no queries")
    return arguments


def timed(action):
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def identifier(name):
    return '"' + name.replace('"', '""') + '"'


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def load_winnow(server, arguments):
    copies = "".join(f"\\copy {identifier(table)} FROM {psql_literal(path)} (FORMAT csv, HEADER)\n"
                     for table, path in arguments.tables.items())
    server.run(arguments.schema.read_text() + "\n" + copies + "VACUUM;\n")


def load_native(folder, arguments):
    folder.mkdir()
    database = duckdb.connect(folder / "native.duckdb", config={"threads": arguments.threads})
    database.execute(arguments.schema.read_text())
    for table, path in arguments.tables.items():
        database.execute(f"COPY {identifier(table)} FROM {psql_literal(path)} (FORMAT csv, HEADER)")
    database.execute("CHECKPOINT")
    return database


def export_parquet(folder, native, arguments):
    folder.mkdir()
    database = duckdb.connect(config={"threads": arguments.threads})
    database.execute("SET parquet_metadata_cache = true")
    for table in arguments.tables:
        path = psql_literal(folder / f"{table}.parquet")
        native.execute(f"COPY {identifier(table)} TO {path} (FORMAT parquet)")
        database.execute(f"CREATE VIEW {identifier(table)} AS FROM read_parquet({path})")
    return database


def variants(path, arguments):
    """Returns the text of a query for the warm-up and for each timed run."""
    texts = [path.read_text()] * (1 + arguments.runs)
    for line in arguments.parameters.read_text().splitlines() if arguments.parameters else []:
        name, constant, *others = line.split("\t")
        if name != path.stem:
            continue
        if constant not in texts[0]:
            raise ValueError(f"{path} does not hold {constant}")
        texts[1:] = [text.replace(constant, others[run % len(others)]) for run, text in enumerate(texts[1:])]
    return texts


def measure(connection, texts):
    """Returns the best time after the first in milliseconds, and the rows of every run."""
    results = [timed(lambda: connection.execute(sql).fetchall()) for sql in texts]
    return min(seconds for seconds, _ in results[1:]) * 1000, [rows for _, rows in results]


def same_value(ours, theirs):
    if isinstance(theirs, float) and isinstance(ours, (float, int, decimal.Decimal)):
        return math.isclose(ours, theirs, rel_tol=RELATIVE_TOLERANCE) or (math.isnan(ours) and math.isnan(theirs))
    if isinstance(ours, datetime.datetime) and type(theirs) is datetime.date:
        return ours.replace(tzinfo=None) == datetime.datetime.combine(theirs, datetime.time())
    return ours == theirs


def difference(ours, theirs):
    """Says how two answers differ, or returns None. Order counts, so a query must fix it."""
    if len(ours) != len(theirs):
        return f"{len(ours)} rows, DuckDB has {len(theirs)}"
    for number, (our_row, their_row) in enumerate(zip(ours, theirs), 1):
        if len(our_row) != len(their_row) or not all(map(same_value, our_row, their_row)):
            return f"row {number} is {our_row}, DuckDB has {their_row}"
    return None


def first_difference(ours, theirs):
    """Compares every run. Other constants may leave ties, so order counts only in the first."""
    def unordered(rows):
        return sorted(rows, key=lambda row: ([value for value in row if isinstance(value, str)],
                                             [float(value) for value in row if isinstance(value, (int, float, decimal.Decimal))]))

    later = [(unordered(our_rows), unordered(their_rows)) for our_rows, their_rows in zip(ours[1:], theirs[1:])]
    return next(filter(None, (difference(*pair) for pair in [(ours[0], theirs[0]), *later])), None)


def print_row(name, winnow, parquet, native):
    print(f"{name:<12}{winnow:>11.1f}{parquet:>12.1f}{native:>11.1f}{winnow / parquet:>12.2f}{winnow / native:>11.2f}",
          flush=True)


def compare(arguments, winnow, parquet, native):
    """Prints the table of times, and returns how many queries went wrong."""
    print(f"\n{'query':<12}{'Winnow ms':>11}{'Parquet ms':>12}{'native ms':>11}{'/ Parquet':>12}{'/ native':>11}")
    times = []
    for path in arguments.files:
        texts = variants(path, arguments)
        try:
            winnow_ms, ours = measure(winnow, texts)
        except psycopg.Error as error:
            print(f"{path.stem:<12}FAILED: {error.sqlstate} {str(error).splitlines()[0]}")
            continue
        parquet_ms, _ = measure(parquet, texts)
        native_ms, theirs = measure(native, texts)
        if wrong := first_difference(ours, theirs):
            print(f"{path.stem:<12}WRONG: {wrong}")
            continue
        times.append((winnow_ms, parquet_ms, native_ms))
        print_row(path.stem, *times[-1])
    if times:
        print_row("geomean", *map(statistics.geometric_mean, zip(*times)))
    print(f"{len(times)} of {len(arguments.files)} queries gave DuckDB's answer; the mean covers those.")
    return len(arguments.files) - len(times)


def main():
    arguments = parse_arguments()
    with Winnow(environment={"GOMAXPROCS": arguments.threads}) as server, tempfile.TemporaryDirectory() as scratch:
        native_folder, parquet_folder = Path(scratch, "native"), Path(scratch, "parquet")
        winnow_seconds, _ = timed(lambda: load_winnow(server, arguments))
        native_seconds, native = timed(lambda: load_native(native_folder, arguments))
        parquet = export_parquet(parquet_folder, native, arguments)

        print(f"{arguments.threads} threads each; DuckDB {duckdb.__version__}\n")
        print(f"{'':<16}{'load s':>8}{'disk MB':>9}")
        print(f"{'Winnow':<16}{winnow_seconds:>8.1f}{megabytes(server.data):>9.0f}")
        print(f"{'DuckDB native':<16}{native_seconds:>8.1f}{megabytes(native_folder):>9.0f}")
        print(f"{'DuckDB Parquet':<16}{'':>8}{megabytes(parquet_folder):>9.0f}")

        with server.connect() as winnow:
            winnow.execute(f"SET statement_timeout = '{arguments.timeout}s'")
            return 1 if compare(arguments, winnow, parquet, native) else 0


if __name__ == "__main__":
    sys.exit(main())
