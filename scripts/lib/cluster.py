"""Starts Winnow servers, and a PostgreSQL coordinator that hash-partitions a table over them with postgres_fdw.

    scripts/dev/with-tools python scripts/lib/cluster.py

It prints how to connect and runs until it is interrupted. Then nothing is left behind.
"""

import argparse
import contextlib
import secrets
import signal

from servers import PostgreSQL, Winnow

COLUMNS = "id int8 NOT NULL, account int NOT NULL, ts timestamptz NOT NULL, ticker text, amount numeric(12,2)"
SHARD_TABLE = f"CREATE TABLE trades ({COLUMNS}) WITH (sort_by='account,ts')"

COORDINATOR = f"""
CREATE EXTENSION postgres_fdw;
ALTER DATABASE postgres SET enable_partitionwise_aggregate = on;
ALTER DATABASE postgres SET enable_partitionwise_join = on;
-- The costs of large scans would make it compile plans in which it has nothing to compute.
ALTER DATABASE postgres SET jit = off;
CREATE TABLE trades ({COLUMNS}) PARTITION BY HASH (account);
"""

LINK = """
CREATE SERVER shard{number} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{port}', dbname 'postgres',
    async_capable 'on', parallel_commit 'on', use_remote_estimate 'on', fetch_size '10000', batch_size '1000', fdw_tuple_cost '0.2');
CREATE USER MAPPING FOR postgres SERVER shard{number} OPTIONS (user 'coordinator', password '{password}');
CREATE FOREIGN TABLE trades_{number} PARTITION OF trades FOR VALUES WITH (MODULUS {count}, REMAINDER {number})
    SERVER shard{number} OPTIONS (table_name 'trades');
"""


def generated_trades(rows):
    """Returns a query for made-up rows of the table."""
    return f"""SELECT i::int8, (i::int8 * 7919 % 1000)::int, timestamptz '2024-01-01 00:00Z' + i * interval '1 second',
        'T' || nullif(i % 97, 0), (i::int8 * 31 % 100003 / 100.0)::numeric(12,2) FROM generate_series(1, {rows}) i"""


class Cluster(contextlib.ExitStack):
    """As a context manager it starts the servers, with the empty table trades."""

    def __init__(self, shards=3):
        super().__init__()
        self.count = shards
        self.coordinator, self.shards = None, []

    def __enter__(self):
        with contextlib.ExitStack() as started:
            self.shards = [started.enter_context(Winnow()) for _ in range(self.count)]
            self.coordinator = started.enter_context(PostgreSQL())
            self.coordinator.run(COORDINATOR)
            for number, shard in enumerate(self.shards):
                password = secrets.token_hex()
                shard.run(f"{SHARD_TABLE}; CREATE USER coordinator PASSWORD '{password}'; ALTER TABLE trades OWNER TO coordinator")
                self.coordinator.run(LINK.format(number=number, port=shard.port, count=self.count, password=password))
            self.push(started.pop_all())
        return self

    def start_shard(self, number):
        """Starts a stopped shard, and tells the coordinator its new port."""
        self.shards[number].start()
        self.coordinator.run(f"ALTER SERVER shard{number} OPTIONS (SET port '{self.shards[number].port}')")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shards", type=int, default=3, choices=range(1, 17), metavar="N", help="Winnow servers, up to 16 (3)")
    parser.add_argument("--rows", type=int, default=100_000, help="made-up rows to load through the coordinator (100000)")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), Cluster(arguments.shards) as cluster:
        cluster.coordinator.run(f"INSERT INTO trades {generated_trades(arguments.rows)}")
        for number, shard in enumerate(cluster.shards):
            print(f"shard {number}:     psql '{shard.dsn}'")
        print(f"coordinator: psql '{cluster.coordinator.dsn}'")
        print("Try there: EXPLAIN (VERBOSE) SELECT account, sum(amount) FROM trades GROUP BY account;\nCtrl-C stops them all.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
