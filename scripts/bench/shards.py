"""Times a table that PostgreSQL spreads over three Winnow servers, beside one Winnow server with the same rows.

All run on this machine, so it measures what the coordinator costs, and not what more machines would gain.
"""

import argparse
import statistics
import tempfile

from queries import timed
from cluster import SHARD_TABLE, Cluster, generated_trades
from servers import Winnow, psql_literal

RUNS = 7
QUERIES = {
    "one account": "SELECT count(*), sum(amount) FROM trades WHERE account = {run}",
    "group by the shard key": "SELECT account, count(*), sum(amount) FROM trades WHERE amount > {run} GROUP BY account ORDER BY account",
    "total, in two levels": """SELECT sum(total) FROM
        (SELECT account, sum(amount) AS total FROM trades WHERE amount > {run} GROUP BY account) accounts""",
    "selective filter": "SELECT id, amount FROM trades WHERE ticker = 'T1{run}' AND amount < 5 ORDER BY id",
    "top 10": "SELECT id, amount FROM trades WHERE id > {run} ORDER BY amount DESC, id LIMIT 10",
    "total": "SELECT sum(amount) FROM trades WHERE amount > {run}",
    "group by another column": "SELECT ticker, sum(amount) FROM trades WHERE amount > {run} GROUP BY ticker ORDER BY ticker",
}


def print_row(name, direct, sharded):
    print(f"{name:<26}{direct * 1000:>12.1f}{sharded * 1000:>12.1f}{sharded / direct:>8.1f}", flush=True)


def measure(server, query):
    """Returns the median seconds, and the rows of every run."""
    with server.connect() as connection:
        runs = [timed(lambda: connection.execute(query.format(run=run)).fetchall()) for run in range(1 + RUNS)]
    return statistics.median(seconds for seconds, _ in runs[1:]), [rows for _, rows in runs]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=3_000_000, help="rows in the table (3000000)")
    rows = parser.parse_args().rows
    with Winnow() as single, Cluster() as cluster, tempfile.NamedTemporaryFile() as data:
        single.run(f"{SHARD_TABLE};\n\\copy ({' '.join(generated_trades(rows).split())}) TO {psql_literal(data.name)}")
        print(f"{rows} rows\n{'':<26}{'direct ms':>12}{'sharded ms':>12}{'ratio':>8}")
        servers = [single, cluster.coordinator]
        print_row("COPY", *(timed(lambda: server.run(f"\\copy trades FROM {psql_literal(data.name)}"))[0] for server in servers))
        for server in [single, *cluster.shards]:
            server.run("VACUUM")
        for name, query in QUERIES.items():
            (direct, expected), (sharded, found) = (measure(server, query) for server in servers)
            if found != expected:
                raise SystemExit(f"the answers differ: {query}")
            print_row(name, direct, sharded)


if __name__ == "__main__":
    main()
