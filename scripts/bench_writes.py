"""Runs the benchmarks of small writes in tests/bench_test.go, with a PostgreSQL that syncs, and prints each ratio beside its target."""

import re
import statistics
import subprocess
from collections import defaultdict

from servers import ROOT, PostgreSQL

ROUNDS = 3
# What is compared, the two benchmarks, and the most that the first may take as a multiple of the second.
TARGETS = [
    ("16 clients insert rows: Winnow / PostgreSQL", "DurableInserts/plain/winnow", "DurableInserts/plain/postgres", 2),
    ("the same with a primary key", "DurableInserts/keyed/winnow", "DurableInserts/keyed/postgres", 2),
    ("a small commit: 5,000 partitions / 5", "SmallCommit/5000partitions", "SmallCommit/5partitions", 2),
    ("a query after 100,000 inserts: fresh / vacuumed", "QueryAfterSingleInserts/fresh", "QueryAfterSingleInserts/vacuumed", 2),
]


class DurablePostgreSQL(PostgreSQL):
    def command(self):
        return [*super().command(), "--fsync=on"]


def main():
    pattern = "|".join({f"^Benchmark{name.split('/')[0]}$" for _, name, *_ in TARGETS})
    times = defaultdict(list)
    with DurablePostgreSQL() as postgres:
        for _ in range(ROUNDS):
            output = subprocess.run(["go", "test", "./tests", "-run", "^$", "-bench", pattern, "-benchtime", "2s", "-postgres", postgres.dsn],
                                    cwd=ROOT, check=True, text=True, stdout=subprocess.PIPE).stdout
            for name, nanoseconds in re.findall(r"^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op", output, re.MULTILINE):
                times[name].append(float(nanoseconds) / 1000)
    print(f"{f'median of {ROUNDS}':<50}{'µs':>9}{'µs':>9}{'ratio':>7}  target")
    for title, ours, theirs, most in TARGETS:
        first, second = statistics.median(times[ours]), statistics.median(times[theirs])
        print(f"{title:<50}{first:>9.1f}{second:>9.1f}{first / second:>7.2f}  at most {most}")


if __name__ == "__main__":
    main()
