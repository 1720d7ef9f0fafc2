"""Times a subscription beside a PostgreSQL 16 subscriber, and the small writes that it rests on. Prints each figure beside its target.

Both subscribers sync their commits, and are timed one at a time. The publisher does not sync.
"""

import argparse
import random
import statistics
import time

from publishers import Publisher, wait_until
from servers import Winnow
from writes import DurablePostgreSQL, insert_microseconds

TABLE = "CREATE TABLE orders (id int8 PRIMARY KEY, customer int, status text, amount numeric(12,2), placed timestamptz, note text); CREATE TABLE marks (n int)"
ROW = "{0}, (random() * 100000)::int, (ARRAY['new', 'paid', 'sent'])[1 + (random() * 2)::int], random() * 1000, clock_timestamp(), md5(random()::text)"
# The loaded keys are the even ones, so that new ones fall among them.
BACKLOG = """
    DO $$ DECLARE kind float8; chosen int8; BEGIN
        PERFORM setseed(0.5);
        FOR i IN 1..{transactions} LOOP
            kind := random();
            LOOP
                chosen := 2 * (1 + floor(random() * {rows}));
                IF kind < 0.6 THEN UPDATE orders SET amount = amount + 1, status = 'paid' WHERE id = chosen;
                ELSIF kind < 0.9 THEN INSERT INTO orders VALUES ({row}) ON CONFLICT DO NOTHING;
                ELSE DELETE FROM orders WHERE id = chosen; END IF;
                EXIT WHEN FOUND;
            END LOOP;
            COMMIT;
        END LOOP;
    END $$"""
AGGREGATE = "SELECT status, count(*), sum(amount), max(placed) FROM orders GROUP BY 1 ORDER BY 1"
COMMITS, UPSERTS, UPSERTED_ROWS, PARTITIONS, ROUNDS = 200, 500, 1_000_000, 500, 3
# The key, and a row's partition.
LAYOUTS = {
    "in the key": ("id, part", f"id % {PARTITIONS}"),
    "by ranges of keys": ("id", f"id * {PARTITIONS} / {UPSERTED_ROWS}"),
    "unrelated to the key": ("id", f"id * 7919 % {PARTITIONS}"),
}


def show(title, ours, other, target, ratio=True):
    print(f"{title:<66}{ours:>10.2f}{other:>10.2f}{f'{ours / other:.2f}' if ratio else '':>7}  {target}", flush=True)


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def follow(options):
    with Publisher(max_wal_size="4GB", autovacuum="off") as publisher, Winnow() as winnow, DurablePostgreSQL() as postgres, \
            publisher.connect() as source, winnow.connect() as ours, postgres.connect() as theirs:
        source.execute(f"{TABLE}; INSERT INTO orders SELECT {ROW.format('2 * i')} FROM generate_series(1, {options.rows}) i; INSERT INTO marks VALUES (0)")
        source.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        # PostgreSQL would otherwise wait five seconds before it starts a worker again.
        for statement in (TABLE, "ALTER SYSTEM SET wal_retrieve_retry_interval = 10", "SELECT pg_reload_conf()"):
            theirs.execute(statement)
        subscribers = {"ours": ours, "theirs": theirs}

        def until(subscriber, query, pause):
            wait_until(lambda: subscriber.execute(query).fetchone(), seconds=300, pause=pause)

        def copy(name, subscriber):
            subscriber.execute(f"CREATE SUBSCRIPTION {name} CONNECTION '{publisher.dsn}' PUBLICATION everything")
            until(subscriber, "SELECT 1 FROM pg_subscription_rel HAVING bool_and(srsubstate = 'r')", 0.05)
            subscriber.execute(f"ALTER SUBSCRIPTION {name} DISABLE")

        def catch_up(name, subscriber):
            subscriber.execute(f"ALTER SUBSCRIPTION {name} ENABLE")
            until(subscriber, "SELECT 1 FROM marks WHERE n = 1", 0.01)

        def aggregate_times():
            return [1000 * timed(lambda: ours.execute(AGGREGATE).fetchall()) for _ in range(7)]

        show(f"the first copy of {options.rows:,} rows, s: Winnow / PostgreSQL", *(timed(lambda: copy(*each)) for each in subscribers.items()), "")
        aggregate_times()  # so that the old files are cached both before VACUUM and after it
        source.execute(BACKLOG.format(transactions=options.transactions, rows=options.rows, row=ROW.format("chosen + 1")))
        source.execute("INSERT INTO marks VALUES (1)")
        our_time = timed(lambda: catch_up("ours", ours))
        fresh = aggregate_times()
        ours.execute("VACUUM orders")
        vacuumed = aggregate_times()
        show(f"catching up on {options.transactions:,} transactions, s: Winnow / PostgreSQL", our_time, timed(lambda: catch_up("theirs", theirs)), "at most 1; aim 0.33")
        if not source.execute(AGGREGATE).fetchall() == ours.execute(AGGREGATE).fetchall() == theirs.execute(AGGREGATE).fetchall():
            raise AssertionError("the tables differ")
        show("an aggregate, first run, ms: straight after that / after VACUUM", fresh[0], vacuumed[0], "at most 2; aim 1.2")
        show("the same, median of the next six", statistics.median(fresh[1:]), statistics.median(vacuumed[1:]), "at most 2; aim 1.2")

        delays, chance = {name: [] for name in subscribers}, random.Random(1)
        for name, subscriber in subscribers.items():
            for n in range(COMMITS):
                time.sleep(chance.uniform(0, 0.02))
                changed = source.execute(f"UPDATE orders SET note = '{name}{n}' WHERE id = {2 * chance.randrange(options.rows)} RETURNING id").fetchone()
                if changed:
                    delays[name].append(1000 * timed(lambda: until(subscriber, f"SELECT 1 FROM orders WHERE id = {changed[0]} AND note = '{name}{n}'", 0.001)))
        show("from commit to visible, median, ms: Winnow / PostgreSQL", *map(statistics.median, delays.values()), "under 1,000", ratio=False)
        show("the same, 99th percentile", *(statistics.quantiles(each, n=100)[-1] for each in delays.values()), "aim 200", ratio=False)


def upsert(_):
    with Winnow() as winnow, winnow.connect() as connection:
        for title, (key, part) in LAYOUTS.items():
            times, chance = {"split": [], "whole": []}, random.Random(1)
            for table, partitioning in zip(times, ("PARTITION BY LIST (part)", "")):
                connection.execute(f"""
                    DROP TABLE IF EXISTS {table}; CREATE TABLE {table} (id int8, part int, n int8, PRIMARY KEY ({key})) {partitioning};
                    INSERT INTO {table} SELECT id, {part}, 0 FROM generate_series(0::int8, {UPSERTED_ROWS - 1}) id""")
            for _ in range(ROUNDS):
                for table, taken in times.items():
                    for _ in range(UPSERTS):
                        id = chance.randrange(UPSERTED_ROWS)
                        sql = f"INSERT INTO {table} VALUES ({id}, {part.replace('id', f'{id}::int8')}, 1) ON CONFLICT ({key}) DO UPDATE SET n = {table}.n + 1"
                        taken.append(1000 * timed(lambda: connection.execute(sql)))
            show(f"an upsert, ms: {PARTITIONS} partitions, {title} / one", *map(statistics.mean, times.values()), "at most 1.5; aim 1.1")


def insert(_):
    with Winnow() as winnow, DurablePostgreSQL() as postgres:
        for title, constraint in (("inserts from 16 clients, 1,000/s: Winnow / PostgreSQL", ""), ("the same with a primary key", "PRIMARY KEY")):
            rates = [[1000 / insert_microseconds(server, constraint, seconds=2) for server in (winnow, postgres)] for _ in range(ROUNDS)]
            show(title, *map(statistics.median, zip(*rates)), "at least 0.8; aim 1.2")


def main():
    parts = {part.__name__: part for part in (follow, upsert, insert)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--transactions", type=int, default=200_000)
    options = parser.parse_args()
    print(f"{'ratio':>93}  target")
    for name, part in parts.items():
        if options.only in (None, name):
            part(options)


if __name__ == "__main__":
    main()
