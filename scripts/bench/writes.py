"""Times small writes and the check of a foreign key, and prints each ratio beside its target.

pgbench drives Winnow and a PostgreSQL that syncs. The other benchmarks are in tests/server/bench_test.go.
"""

import re
import statistics
import subprocess
import time
from collections import defaultdict

from servers import ROOT, PostgreSQL, Winnow

TABLE = "CREATE TABLE notes (id int8 {}, ts timestamptz, note text, amount numeric(12,2))"
INSERT = "\\set id random(1, 9000000000000000000)\nINSERT INTO notes VALUES (:id, now(), 'some note', :id::int8 % 1000)\n"
ROUNDS = 3
LOADED_ROWS, PARENTS = 5_000_000, 100_000
# What is compared, the two benchmarks, and the most that the first may take as a multiple of the second.
TARGETS = [
    ("16 clients insert rows: Winnow / PostgreSQL", "plain/winnow", "plain/postgres", 2),
    ("the same with a primary key", "keyed/winnow", "keyed/postgres", 2),
    ("a bulk load: with a foreign key / without", "load/referring", "load/plain", 1.5),
    ("a small commit: 5,000 partitions / 5", "SmallCommit/5000partitions", "SmallCommit/5partitions", 2),
    ("a query after 100,000 inserts: fresh / vacuumed", "QueryAfterSingleInserts/fresh", "QueryAfterSingleInserts/vacuumed", 2),
]


class DurablePostgreSQL(PostgreSQL):
    def command(self):
        return [*super().command(), "--fsync=on"]


def insert_microseconds(server, constraint, seconds=5):
    server.run(TABLE.format(constraint))
    output = subprocess.run(["pgbench", "--no-vacuum", "--protocol=prepared", "--client=16", f"--time={seconds}", "--file=-", server.dsn],
                            input=INSERT, check=True, text=True, stdout=subprocess.PIPE).stdout
    server.run("DROP TABLE notes")
    return 1e6 / float(re.search(r"^tps = ([\d.]+)", output, re.MULTILINE)[1])


def load_microseconds(server, constraint):
    """Times a load from a table, which has no text to parse and so leaves the check the largest share."""
    server.run(f"CREATE TABLE sales (id int8, customer int {constraint}, ts timestamptz, amount numeric(12,2))")
    with server.connect() as connection:
        start = time.perf_counter()
        connection.execute("INSERT INTO sales TABLE staged")
        elapsed = time.perf_counter() - start
    server.run("DROP TABLE sales")
    return elapsed * 1e6


def time_loads(server, times):
    server.run(f"""
        CREATE TABLE customers (id int PRIMARY KEY);
        INSERT INTO customers SELECT generate_series(1, {PARENTS});
        CREATE TABLE staged AS SELECT i::int8, 1 + floor(random() * {PARENTS})::int AS customer, now() + i * interval '1 s' AS ts,
            (random() * 1000)::numeric(12,2) AS amount FROM generate_series(1, {LOADED_ROWS}) i""")
    for _ in range(ROUNDS):
        for name, constraint in (("plain", ""), ("referring", "REFERENCES customers")):
            times[f"load/{name}"].append(load_microseconds(server, constraint))


def main():
    times = defaultdict(list)
    with Winnow() as winnow, DurablePostgreSQL() as postgres:
        for _ in range(ROUNDS):
            for table, constraint in (("plain", ""), ("keyed", "PRIMARY KEY")):
                for name, server in (("winnow", winnow), ("postgres", postgres)):
                    times[f"{table}/{name}"].append(insert_microseconds(server, constraint))
        time_loads(winnow, times)
    for _ in range(ROUNDS):
        output = subprocess.run(["go", "test", "./tests/server", "-run", "^$", "-bench", "SmallCommit|QueryAfterSingleInserts"],
                                cwd=ROOT, check=True, text=True, stdout=subprocess.PIPE).stdout
        for name, nanoseconds in re.findall(r"^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op", output, re.MULTILINE):
            times[name].append(float(nanoseconds) / 1000)
    print(f"{f'median of {ROUNDS}':<50}{'µs':>11}{'µs':>11}{'ratio':>7}  target")
    for title, ours, theirs, most in TARGETS:
        first, second = statistics.median(times[ours]), statistics.median(times[theirs])
        print(f"{title:<50}{first:>11.1f}{second:>11.1f}{first / second:>7.2f}  at most {most}")


if __name__ == "__main__":
    main()
