"""Times Winnow over the wire beside DuckDB, on the same queries and rows, and compares their answers.

    (cd scripts/gen/tpchgen && go run . /var/tmp/tpch1)
    scripts/dev/with-tools python scripts/bench/queries.py --schema ../shared/data/tpch/schema.sql \\
        --queries ../shared/data/tpch/queries --data /var/tmp/tpch1 --parameters scripts/bench/workloads/tpch-parameters.tsv

DuckDB runs on its native tables, and on Parquet files that it wrote itself, with footers cached. It divides integers and
sorts NULLs as PostgreSQL does. Each time is the least of several runs after a warm-up, fetching every row. A ratio above 1
means that Winnow is slower. A query that fails or gives another answer counts as taking the whole time limit, and makes the
exit status 1.

A query is a file of a folder, or part of one file: what follows a line "-- name: NAME", or without such lines each line.
One that writes has up to three parts, each after a line of its own: "-- before" readies each run, "-- timed" is the work,
and "-- answer" reads what it left. After "-- duckdb" comes what DuckDB runs in place of the work, if it needs other words.
"{3 times: x + #}" stands for the list "x + 0, x + 1, x + 2".
"""

import argparse
import contextlib
import dataclasses
import re
import shelve
import shlex
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import psycopg

from agreement import difference, difference_beyond_ties
from servers import Winnow, psql_literal

PEERS = {"parquet": "Parquet", "native": "native"}
LIKE_POSTGRESQL = "SET integer_division = true; SET default_null_order = 'nulls_last_on_asc_first_on_desc'"


@dataclasses.dataclass
class Query:
    name: str
    texts: list[str]  # for the warm-up, and for each timed run
    before: str = ""
    answer: str = ""
    duckdb: str = ""


def parse_arguments(description=__doc__):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--schema", type=Path, help="file of CREATE TABLE statements; Parquet files need none")
    parser.add_argument("--queries", type=Path, required=True, help="folder of .sql files, or one file of queries")
    parser.add_argument("--data", type=Path, required=True, help="folder with TABLE.parquet, or TABLE.csv with a header, for each table")
    parser.add_argument("--parameters", type=Path, help="file of the other constants to use in each timed run")
    parser.add_argument("--only", default="", metavar="REGEX", help="run the queries whose names match")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="how DuckDB runs (default: both ways)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep each engine's loaded data there, and load only what is missing")
    parser.add_argument("--reuse", action="store_true", help="take DuckDB's times and answers from earlier runs with the same --keep")
    parser.add_argument("--serve", default="", metavar="FLAGS", help="more flags for Winnow, as in --serve='--memory-limit 128MB'")
    parser.add_argument("--port", type=int, help="Winnow's port on 127.0.0.1 (default: a free one)")
    parser.add_argument("--threads", type=int, default=2, help="threads for each engine (default: 2)")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each query (default: 3)")
    parser.add_argument("--timeout", type=int, default=60, metavar="SECONDS", help="limit on one Winnow query")
    arguments = parser.parse_args()
    arguments.tables = {path.stem: path.resolve() for path in sorted(arguments.data.iterdir()) if path.suffix in (".csv", ".parquet")}
    arguments.chosen = [parse_query(name, text, arguments) for name, text in read_queries(arguments.queries)
                        if re.search(arguments.only, name)]
    if not arguments.tables or not arguments.chosen:
        parser.error("found no CSV or Parquet files, or no queries")
    if not arguments.schema and any(path.suffix == ".csv" for path in arguments.tables.values()):
        parser.error("CSV files need --schema")
    return arguments


def read_queries(path):
    """Returns pairs of a name and a text."""
    if path.is_dir():
        return [(file.stem, file.read_text()) for file in sorted(path.glob("*.sql"))]
    _, *named = re.split(r"^-- name: (\S+)\n", path.read_text(), flags=re.MULTILINE)
    if named:
        return list(zip(named[::2], named[1::2]))
    return [(f"q{number:02}", line) for number, line in enumerate(path.read_text().strip().splitlines(), 1)]


def parse_query(name, text, arguments):
    text = re.sub(r"\{(\d+) times: (.*?)}", lambda match: ", ".join(match[2].replace("#", str(i)) for i in range(int(match[1]))), text)
    first, *rest = re.split(r"^-- (before|timed|answer|duckdb)\n", text, flags=re.MULTILINE)
    parts = {"timed": first} | dict(zip(rest[::2], rest[1::2]))
    texts = [parts.pop("timed")] * (1 + arguments.runs)
    for line in arguments.parameters.read_text().splitlines() if arguments.parameters else []:
        query, constant, *others = line.split("\t")
        if query != name:
            continue
        if constant not in texts[0]:
            raise ValueError(f"{name} does not hold {constant}")
        texts[1:] = [text.replace(constant, others[run % len(others)]) for run, text in enumerate(texts[1:])]
    return Query(name, texts, **parts)


def timed(action):
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def identifier(name):
    return '"' + name.replace('"', '""') + '"'


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def load_once(title, folder, load):
    """Has load fill a folder, unless an earlier call ran to its end."""
    record = folder.with_suffix(".loaded")
    if not record.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, parents=True)
        record.write_text(f"{load():.1f}")
    print(f"{title:<16}loaded in {record.read_text():>5} s, {megabytes(folder):>5.0f} MB on disk", flush=True)


def load_script(arguments, copy_csv):
    """Returns the statements that make and fill the tables, in either engine."""
    statements = [arguments.schema.read_text()] if arguments.schema else []
    for table, path in arguments.tables.items():
        table, file = identifier(table), psql_literal(path)
        if path.suffix == ".csv":
            statements.append(copy_csv.format(f"{table} FROM {file} (FORMAT csv, HEADER)"))
        else:
            start = f"INSERT INTO {table}" if arguments.schema else f"CREATE TABLE {table} AS"
            statements.append(f"{start} SELECT * FROM read_parquet({file});")
    return "\n".join(statements) + "\n"


@contextlib.contextmanager
def data_folder(arguments):
    with tempfile.TemporaryDirectory() as scratch:
        yield (arguments.keep or Path(scratch)).resolve()


@contextlib.contextmanager
def loaded_winnow(arguments):
    """Gives a server that has just started, and holds the tables."""
    def server(*flags):
        return Winnow(*flags, environment={"GOMAXPROCS": arguments.threads}, data=folder / "winnow", port=arguments.port)

    def load():
        with server("--allow-path", arguments.data.resolve()) as loading:
            return timed(lambda: loading.run(load_script(arguments, "\\copy {}") + "VACUUM;\n"))[0]

    with data_folder(arguments) as folder:
        load_once("Winnow", folder / "winnow", load)
        with server(*shlex.split(arguments.serve)) as serving:
            yield serving


def open_peers(folder, arguments):
    """Returns a connection for each way that DuckDB runs."""
    def connect(path):
        return duckdb.connect(path, config={"threads": arguments.threads}).execute(LIKE_POSTGRESQL)

    def load():
        with connect(file) as database:
            return timed(lambda: database.execute(load_script(arguments, "COPY {};") + "CHECKPOINT"))[0]

    if not arguments.peers:
        return {}
    file = folder / "native" / "native.duckdb"
    load_once("DuckDB native", file.parent, load)
    peers = {"native": connect(file)}
    if "parquet" in arguments.peers:
        files = {identifier(table): psql_literal(folder / "parquet" / f"{table}.parquet") for table in arguments.tables}
        export = "".join(f"COPY {table} TO {path} (FORMAT parquet);" for table, path in files.items())
        load_once("DuckDB Parquet", folder / "parquet", lambda: timed(lambda: peers["native"].execute(export))[0])
        peers["parquet"] = connect(":memory:").execute("SET parquet_metadata_cache = true")
        for table, path in files.items():
            peers["parquet"].execute(f"CREATE VIEW {table} AS FROM read_parquet({path})")
    return {name: peers[name] for name in PEERS if name in arguments.peers}


def measure(connection, texts, before="", answer=""):
    """Returns the best time after the first in milliseconds, and the rows of every run."""
    def run(sql):
        if before:
            connection.execute(before)
        if not answer:
            return timed(lambda: connection.execute(sql).fetchall())
        return timed(lambda: connection.execute(sql))[0], connection.execute(answer).fetchall()

    results = list(map(run, texts))
    return min(seconds for seconds, _ in results[1:]) * 1000, [rows for _, rows in results]


class Comparison:
    """Runs queries on every engine, and saves what DuckDB says."""

    def __init__(self, arguments, winnow, peers, saved):
        self.arguments, self.winnow, self.peers, self.saved = arguments, winnow, peers, saved

    def remembered(self, question, ask):
        key = repr((self.arguments.threads, question))
        if not (self.arguments.reuse and key in self.saved):
            self.saved[key] = ask()
        return self.saved[key]

    def run(self, query):
        """Returns Winnow's time and then each peer's, and what went wrong, if anything."""
        def on(connection, instead=""):
            return measure(connection, [instead or sql for sql in query.texts], query.before, query.answer)

        try:
            (our_ms, ours), problem = on(self.winnow), None
        except psycopg.Error as error:
            problem = f"FAILED: {error.sqlstate} {str(error).splitlines()[0]}"
        results = [self.remembered((name, query), lambda: on(peer, query.duckdb)) for name, peer in self.peers.items()]
        if results and not problem:
            problem = self.check(query, ours, results[-1][1])
        return [self.arguments.timeout * 1000 if problem else our_ms, *(ms for ms, _ in results)], problem

    def check(self, query, ours, theirs):
        """Compares the last run of each text."""
        *_, database = self.peers.values()
        for sql, (our_rows, their_rows) in dict(zip(query.texts, zip(ours, theirs))).items():
            wrong = difference(our_rows, their_rows)
            if wrong and len(our_rows) == len(their_rows) and not query.answer:
                wrong = self.remembered((sql, our_rows), lambda: difference_beyond_ties(database, query.duckdb or sql, our_rows))
            if wrong:
                return f"WRONG: {wrong}"
        return None

    def print_table(self):
        """Returns how many queries went wrong."""
        queries, titles = self.arguments.chosen, [PEERS[name] for name in self.peers]
        width = max(12, *(len(query.name) + 1 for query in queries))

        def print_row(name, times, note=None):
            cells = [f"{ms:>12.1f}" for ms in times] + [f"{times[0] / ms:>12.2f}" for ms in times[1:]]
            print(f"{name:<{width}}{''.join(cells)}{'  ' + note if note else ''}", flush=True)

        heads = [f"{title} ms" for title in ["Winnow", *titles]] + [f"/ {title}" for title in titles]
        print(f"\n{'query':<{width}}{''.join(f'{head:>12}' for head in heads)}")
        times, failures = {}, 0
        for query in queries:
            times[query.name], problem = self.run(query)
            print_row(query.name, times[query.name], problem)
            failures += bool(problem)
        columns = list(zip(*times.values()))
        print_row("geomean", list(map(statistics.geometric_mean, columns)))
        print_row("total", list(map(sum, columns)), "(the sums of the times)")
        for column, title in enumerate(titles, 1):
            ratio, name = max((row[0] / row[column], name) for name, row in times.items())
            print(f"The worst against {title} is {name}: {ratio:.2f}")
        print(f"{len(queries) - failures} of {len(queries)} queries {'gave the answer of DuckDB' if titles else 'ran, unchecked'}.")
        return failures


def main():
    arguments = parse_arguments()
    print(f"{arguments.threads} threads each; DuckDB {duckdb.__version__}\n")
    with loaded_winnow(arguments) as server, data_folder(arguments) as folder, server.connect() as winnow:
        winnow.execute(f"SET statement_timeout = '{arguments.timeout}s'")
        with shelve.open(folder / "duckdb-answers") as saved:
            return 1 if Comparison(arguments, winnow, open_peers(folder, arguments), saved).print_table() else 0


if __name__ == "__main__":
    sys.exit(main())
