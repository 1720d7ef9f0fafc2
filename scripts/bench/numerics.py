"""Times exact numeric arithmetic beside PostgreSQL, on one thread each, and checks that every digit agrees.

    scripts/dev/with-tools python scripts/bench/numerics.py

The exit status is 1 if a sum differs.
"""

import argparse
import sys

from queries import measure
from servers import PostgreSQL, Winnow

TABLE = """CREATE TABLE sales AS SELECT (0.5 + i * 7919::bigint % 200000 / 100.0)::numeric(18, 2) AS amount, 1 + i % 20 AS quantity
           FROM generate_series(1, {rows}) AS i"""
EXPRESSIONS = ["amount / quantity", "round(amount / quantity * 1.19, 4)", "sqrt(amount)", "ln(amount)", "log(amount)",
               "log(2, amount)", "exp(amount / 1000)", "power(amount, 2)", "power(amount, 1.5)"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=200_000)
    rows, wrong = parser.parse_args().rows, 0
    with Winnow() as winnow, PostgreSQL() as postgres, winnow.connect() as ours, postgres.connect() as theirs:
        ours.execute(TABLE.format(rows=rows) + "; SET winnow.workers = 1")
        theirs.execute(TABLE.format(rows=rows) + "; SET max_parallel_workers_per_gather = 0; SET jit = off")
        print(f"{'sum of':<36}{'Winnow ms':>12}{'PostgreSQL ms':>15}{'ratio':>8}")
        for expression in EXPRESSIONS:
            texts = [f"SELECT sum({expression})::text FROM sales"] * 3
            (our_ms, our_sums), (their_ms, their_sums) = measure(ours, texts), measure(theirs, texts)
            wrong += our_sums != their_sums
            print(f"{expression:<36}{our_ms:>12.1f}{their_ms:>15.1f}{our_ms / their_ms:>8.2f}{'' if our_sums == their_sums else '  WRONG'}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
