"""Has Trino join the tables of two Winnow servers, and checks its answers and what it pushes down.

    micromamba create --prefix /tmp/trino --override-channels --channel conda-forge trino-server=434
    scripts/dev/with-tools python scripts/bench/check_trino.py /tmp/trino
"""

import argparse
import json
import re
from pathlib import Path

from queries import timed
from cluster import SHARD_TABLE, generated_trades
from servers import Winnow
from trino import Trino, postgresql_catalog

RUNS = 5
ACCOUNTS = """CREATE TABLE accounts AS
    SELECT i AS account, 'region ' || i % 7 AS region, date '2020-01-01' + i AS opened FROM generate_series(0, 999) i"""

# For each query, what the log of each server must show that it was asked.
CHECKS = {
    "aggregate on one server": (
        "SELECT account, count(*), sum(amount) FROM {trades} WHERE amount > 500 GROUP BY account ORDER BY account",
        {"sales": r'sum\("amount"\).* WHERE .*"amount" > .* GROUP BY'}),
    "join of aggregates": (
        """SELECT region, sum(trades), sum(total) FROM
            (SELECT account, count(*) AS trades, sum(amount) AS total FROM {trades} WHERE ticker = 'T5' GROUP BY account) t
            JOIN {accounts} a ON a.account = t.account WHERE opened < DATE '2021-01-01' GROUP BY region ORDER BY region""",
        {"sales": r'count\(\*\).* WHERE .*"ticker" = .* GROUP BY', "crm": r'WHERE .*"opened" < '}),
    "join, by a dynamic filter": (
        """SELECT region, count(*), sum(amount) FROM {trades} t JOIN {accounts} a ON a.account = t.account
            WHERE opened < DATE '2020-01-11' GROUP BY region ORDER BY region""",
        {"sales": r'WHERE .*"account" (IN|>=)', "crm": r'WHERE .*"opened" < '}),
    "top 10": (
        "SELECT id, amount FROM {trades} ORDER BY amount DESC, id LIMIT 10",
        {"sales": r'ORDER BY "amount" +DESC.* LIMIT 10'}),
    "join of all rows": (
        "SELECT region, sum(amount) FROM {trades} t JOIN {accounts} a ON a.account = t.account GROUP BY region ORDER BY region", {}),
}


def logged(server):
    """Returns the statements that a server has run."""
    return [entry["statement"] for entry in map(json.loads, server.log().splitlines()) if "statement" in entry]


def as_text(rows):
    return [[str(value) for value in row] for row in rows]


def check(trino, servers, connection, name):
    query, pushed = CHECKS[name]
    earlier = {catalog: len(logged(server)) for catalog, server in servers.items()}
    runs = [timed(lambda: trino.query(query.format(trades="sales.public.trades", accounts="crm.public.accounts"))) for _ in range(RUNS)]
    for catalog, pattern in pushed.items():
        statements = logged(servers[catalog])[earlier[catalog]:]
        if not any(re.search(pattern, statement) for statement in statements):
            raise SystemExit(f"{name}: {catalog} was asked nothing like {pattern}, but:\n" + "\n".join(sorted(set(statements))))
    direct = [timed(lambda: connection.execute(query.format(trades="trades", accounts="accounts")).fetchall()) for _ in range(RUNS)]
    if not direct[0][1] or any(as_text(rows) != as_text(direct[0][1]) for _, rows in runs):
        raise SystemExit(f"{name}: Trino gave {runs[0][1]}, and one server {direct[0][1]}")
    ours, theirs = (min(seconds for seconds, _ in times) * 1000 for times in (direct, runs))
    print(f"{name:<28}{ours:>12.1f}{theirs:>12.1f}  {', '.join(pushed) or '-'}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prefix", type=Path, help="conda environment that has trino-server")
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows of the larger table (1000000)")
    arguments = parser.parse_args()
    trades = f"{SHARD_TABLE}; INSERT INTO trades {generated_trades(arguments.rows)}"
    with Winnow() as sales, Winnow() as crm, Winnow() as both:
        both.run(f"{trades}; {ACCOUNTS}")
        for server, table in [(sales, trades), (crm, ACCOUNTS)]:
            server.run(f"{table}; ALTER SYSTEM SET log_min_duration_statement = 0")
        servers = {"sales": sales, "crm": crm}
        with Trino(arguments.prefix.resolve(), {name: postgresql_catalog(server) for name, server in servers.items()}) as trino, both.connect() as connection:
            # The last row has the table's count, and the others a column's distinct values.
            known = {row[0]: row[2] or row[4] for row in trino.query("SHOW STATS FOR sales.public.trades")}
            if known[None] != arguments.rows or not 950 <= known["account"] <= 1050:
                raise SystemExit(f"Trino's statistics are {known}")
            print(f"Trino {trino.query('SELECT version()')[0][0]}, {arguments.rows} rows\n{'':<28}{'direct ms':>12}{'Trino ms':>12}  pushed down to")
            for name in CHECKS:
                check(trino, servers, connection, name)


if __name__ == "__main__":
    main()
