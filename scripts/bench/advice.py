"""Runs workloads, follows winnow.advice, and compares the pages that it predicted with those that are then read.

    scripts/dev/with-tools python scripts/bench/advice.py [--rows 3000000] [--only PATTERN] [--verbose]

Each case loads a table in order of arrival, runs its queries, follows all the advice and runs VACUUM, and runs the same
queries again. Pages are counts from pg_stat_statements, so the figures are the same on any machine. A case fails if it gets
other kinds of advice than it should, if its gain is below its target, if a prediction is out by more than a factor of 2,
or if any advice is left afterwards. With fewer rows the pages shrink in proportion, so that the tables keep their shapes.
"""

import argparse
import dataclasses
import random
import re
import sys
import time
from collections.abc import Callable

from servers import Winnow

FULL_ROWS, PAGE_ROWS, GROUP_PAGES = 3_000_000, 8192, 16
TOLERANCE = 2
START, DAYS = "timestamp '2024-01-01'", 100

# Scrambled row numbers stand in for random ones: a and b are integers, and u and v the same between 0 and 1.
SOURCE = """(SELECT *, a::float8 / 2147483647 AS u, b::float8 / 2147483629 AS v, {start} + g * {step} * interval '1 microsecond' AS ts
    FROM (SELECT g, g * g % 2147483647 * 48271 % 2147483647 AS a, g * g % 2147483629 * 69621 % 2147483629 AS b
          FROM generate_series(1::bigint, {rows}) AS series(g)) AS scrambled) AS drawn"""


@dataclasses.dataclass
class Case:
    name: str
    columns: str
    # Each query is a weight and a function of a row of the table, which gives a condition or a whole statement.
    queries: list[tuple[int, Callable]]
    # The kinds of advice that are right, in order, and the least gain that following it must bring.
    expected: str
    target: float = 4
    options: str = ""
    setup: str = ""
    share: float = 1


def equal(column):
    return lambda row: f"{column} = '{row[column]}'"


def within(hours):
    return lambda row: f"ts >= '{row['ts']}' AND ts < timestamp '{row['ts']}' + interval '{hours} hours'"


def both(*conditions):
    return lambda row: " AND ".join(condition(row) for condition in conditions)


def statement(text):
    return lambda row: text.format(**row)


def cases(scale):
    def among(values):
        """Returns how many values leave each as many rows as it has at full size."""
        return max(1, round(values * scale))

    tenant, day = "a % 1000 AS tenant", within(24)
    documents = f"jsonb_build_object('user', jsonb_build_object('id', 'u' || a % {among(1_000_000)}), 'n', b) AS doc"
    return [
        Case("a scattered tenant", tenant, [(1, equal("tenant"))], "sort", 30),
        Case("counts of 50 tenants", "a % 50 AS tenant", [(1, statement("SELECT count(*) FROM t WHERE tenant = {tenant}"))], "sort", 30),
        Case("8 regions", "'region-' || a % 8 AS region", [(1, equal("region"))], "sort"),
        Case("2 states", "a % 2 AS state", [(1, equal("state"))], ""),
        Case("skewed text tenants", "'t-' || floor(2000 * u * u * u * u)::int AS tenant", [(1, equal("tenant"))], "sort", 10),
        Case("tenants of 30 rows", f"a % {among(100_000)} AS tenant", [(1, equal("tenant"))], "sort", 30),
        Case("lists of tenants", tenant, [(1, lambda row: f"tenant IN ({row['tenant']}, {row['id'] % 1000}, {row['id'] % 997})")], "sort", 30),
        Case("ranges of a price", "(u * 1000)::numeric(10, 2) AS price", [(1, statement("price BETWEEN {price} AND {price} + 5"))], "sort", 30),
        Case("prefixes", "md5(g::text) AS path", [(1, lambda row: f"path LIKE '{row['path'][:2]}%'")], "sort", 30),
        Case("a random key and time", "a AS key", [(1, equal("key")), (1, day)], "index"),
        Case("a uuid and time", "md5(g::text)::uuid AS key", [(1, equal("key")), (3, day)], "index"),
        Case("a key with LIMIT 1", "a AS key", [(1, statement("SELECT * FROM t WHERE key = {key} LIMIT 1"))], "index"),
        Case("a key with a second filter", "a AS key, b % 3 AS state", [(1, both(equal("key"), equal("state"))), (1, day)], "index"),
        Case("sessions that lie together", "md5((g / 200)::text) AS session", [(1, equal("session")), (1, day)], "index"),
        Case("tenants and time, half each", tenant, [(1, equal("tenant")), (1, day)], ""),
        Case("tenants, and seldom time", tenant, [(19, equal("tenant")), (1, day)], "sort"),
        Case("6 kinds and time", "a % 6 AS kind", [(5, equal("kind")), (1, within(6))], "sort"),
        Case("a tenant within a month", tenant, [(1, both(equal("tenant"), within(720)))], "sort"),
        Case("two competing columns", f"{tenant}, b % 1000 AS product", [(2, equal("tenant")), (1, equal("product"))], "sort", 2),
        Case("a small and a large column", "a % 10 AS region, b % 1000 AS product", [(1, equal("region")), (1, equal("product"))], "sort"),
        Case("a tenant and a key", f"{tenant}, b AS key", [(1, equal("tenant")), (1, equal("key"))], "sort index", 30),
        Case("a tenant and a serial id", tenant, [(1, equal("tenant")), (1, equal("id"))], "sort index", 30),
        Case("a tenant and the latest rows", tenant, [(3, equal("tenant")), (1, statement("SELECT * FROM t ORDER BY ts DESC LIMIT 10"))], "sort"),
        Case("a rare status and time", "CASE WHEN a % 500 = 0 THEN 'failed' ELSE 'ok' END AS status", [(1, lambda _: "status = 'failed'"), (1, day)], "sort", 30),
        Case("one key or another", "a AS key, md5(g::text) AS name", [(1, statement("key = {key} OR name = '{name}'")), (1, day)], "index index"),
        Case("a function of a column", "'User' || a AS name", [(1, lambda row: f"lower(name) = '{row['name'].lower()}'")], "index", 30),
        Case("a path in documents", documents, [(1, lambda row: f"doc->'user'->>'id' = '{row['doc']['user']['id']}'")], "index", 30, share=0.2),
        Case("a path that a column repeats", "jsonb_build_object('tenant', 't' || a % 200) AS doc",
             [(1, lambda row: f"doc->>'tenant' = '{row['tenant']}'")], "sort", 10, share=0.2,
             setup="ALTER TABLE t ADD tenant text GENERATED ALWAYS AS (doc->>'tenant') STORED"),
        Case("containment", documents, [(1, lambda row: f"""doc @> '{{"n": {row['doc']['n']}}}'""")], "index", 30, share=0.2),
        Case("updates and deletes", "a AS key", [(1, statement("UPDATE t SET amount = 0 WHERE key = {key}")),
                                                 (1, statement("DELETE FROM t WHERE key = {key} AND amount < 0"))], "index", 30),
        Case("monthly partitions", tenant, [(1, equal("tenant")), (1, both(equal("tenant"), within(240)))], "sort", 10,
             options=", partition_by = '(date_trunc(''month'', ts))'"),
        Case("sorted by another column", f"{tenant}, b % 1000 AS product", [(1, equal("tenant"))], "sort", 30, options=", sort_by = 'product'"),
        Case("a join with a small table", tenant, [(1, statement("SELECT sum(amount) FROM t JOIN names USING (tenant) WHERE name = 'n{tenant}'"))], "sort", 30,
             setup="CREATE TABLE names AS SELECT g::bigint AS tenant, 'n' || g AS name FROM generate_series(0, 999) g"),
        Case("wide rows", f"{tenant}, repeat(md5(g::text), 30) AS body", [(1, equal("tenant"))], "sort", 10, share=0.05),
        Case("time ranges", tenant, [(1, day), (1, within(1)), (1, equal("id"))], ""),
        Case("full scans", tenant, [(1, statement("SELECT tenant, sum(amount) FROM t GROUP BY 1")), (1, lambda _: "amount > 10")], ""),
        Case("a key that has an index", "a AS key", [(1, equal("key"))], "", setup="CREATE INDEX ON t (key)"),
        Case("infixes", "md5(g::text) AS path", [(1, lambda row: f"path LIKE '%{row['path'][5:12]}%'")], "", share=0.2),
        Case("a small table", tenant, [(1, equal("tenant"))], "", share=0.02),
    ]


def pages_read(connection, statements):
    connection.execute("SELECT pg_stat_statements_reset()")
    for text in statements:
        connection.execute(text)
    return int(connection.execute("SELECT sum(pages_read) FROM pg_stat_statements").fetchone()[0])


def load(connection, case, arguments):
    rows, page_rows = round(arguments.rows * case.share), arguments.page_rows or round(PAGE_ROWS * arguments.rows / FULL_ROWS)
    source = SOURCE.format(start=START, step=DAYS * 86_400_000_000 // rows, rows=rows)
    connection.execute("DROP TABLE IF EXISTS t, names")
    connection.execute(f"""CREATE TABLE t WITH (page_rows = {page_rows}, row_group_rows = {page_rows * GROUP_PAGES}{case.options})
                           AS SELECT g AS id, ts, (b % 1000)::int AS amount, {case.columns} FROM {source}""")
    if case.setup:
        connection.execute(case.setup)
    return rows


def draw_statements(connection, case, rows, count):
    ids = ", ".join(str(random.randint(1, rows)) for _ in range(count))
    cursor = connection.execute(f"SELECT * FROM t WHERE id IN ({ids})")
    drawn = [dict(zip((column.name for column in cursor.description), row)) for row in cursor]
    random.shuffle(drawn)
    turns = [query for weight, query in case.queries for _ in range(weight)]
    texts = [turns[i % len(turns)](row) for i, row in enumerate(drawn)]
    return [text if re.match("SELECT|UPDATE|DELETE", text) else f"SELECT sum(amount) FROM t WHERE {text}" for text in texts]


def run(connection, case, arguments):
    """Returns a line of the table, and what is wrong."""
    random.seed(case.name)
    statements = draw_statements(connection, case, load(connection, case, arguments), arguments.queries)
    connection.execute("SELECT pg_stat_reset()")
    before = pages_read(connection, statements)
    began = time.perf_counter()
    advice = connection.execute("SELECT kind, statement, reason, pages_now, pages_after FROM winnow.advice WHERE table_name = 't'").fetchall()
    took, kinds = time.perf_counter() - began, " ".join(row[0] for row in advice)
    faults = [] if kinds == case.expected else [f"expected {case.expected or 'none'}"]
    if not advice:
        return f"| {case.name} | none | {before} | | | | {took * 1000:.0f} |", faults
    for _, text, reason, *_ in advice:
        if arguments.verbose:
            print(f"  {text}\n    {reason}", file=sys.stderr)
        connection.execute(text)
    connection.execute("VACUUM t")
    left = "SELECT statement FROM winnow.advice WHERE table_name = 't'"
    remaining = connection.execute(left).fetchall()
    after, predicted = pages_read(connection, statements), advice[-1][4]
    remaining += connection.execute(left).fetchall()
    faults += [f"still advises {text}" for (text,) in remaining]
    if before < case.target * after:
        faults.append(f"gains less than {case.target} times")
    for said, real in (advice[0][3], before), (predicted, after):
        if not real / TOLERANCE <= said <= real * TOLERANCE:
            faults.append(f"predicted {said} for {real}")
    return f"| {case.name} | {kinds} | {before} | {predicted} | {after} | {before / max(1, after):.1f} | {took * 1000:.0f} |", faults


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=FULL_ROWS)
    parser.add_argument("--page-rows", type=int, help="smaller pages stand in for a larger table, for which other advice may be right")
    parser.add_argument("--queries", type=int, default=60, help="how many each case runs")
    parser.add_argument("--only", default="", help="a pattern for the names of the cases to run")
    parser.add_argument("--port", type=int, help="the loopback port of the server; by default a free one")
    parser.add_argument("--verbose", action="store_true", help="print the advice")
    arguments = parser.parse_args()
    failed = False
    print("| Workload | Advice | Pages before | Predicted | Pages after | Gain | ms to advise |\n| --- | --- | ---: | ---: | ---: | ---: | ---: |")
    with Winnow(port=arguments.port) as server, server.connect() as connection:
        for case in cases(arguments.rows / FULL_ROWS):
            if re.search(arguments.only, case.name):
                line, faults = run(connection, case, arguments)
                print(line, *(f"FAILED: {fault}" for fault in faults), flush=True)
                failed = failed or bool(faults)
    return failed


if __name__ == "__main__":
    sys.exit(main())
