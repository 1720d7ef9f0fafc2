"""Judges the estimates and the bounds of joins, straight after a load.

    scripts/dev/with-tools python scripts/bench/join_estimates.py [--counts FOLDER | --tpcds FOLDER]

By default it generates a skewed forum, and compares with PostgreSQL after ANALYZE. A FOLDER has tables/NAME.parquet and
queries/NAME.sql. With --counts each line of those is a count over a tree of joins, as in the STATS-CEB benchmark. With
--tpcds each file is one query, and the topmost join of each tree of joins in it is judged.
"""

import argparse
import re
import statistics
import tempfile
from pathlib import Path

import duckdb
import psycopg

import forum
from join_trees import Query
from queries import identifier, timed
from servers import PostgreSQL, Winnow, psql_literal

JOINS = {"Hash Join", "Nested Loop"}
MOST_TIMED_ROWS = 30_000_000


def q_error(estimate, truth):
    ratio = max(1, estimate) / max(1, truth)
    return max(ratio, 1 / ratio)


def spread(values):
    values = sorted(values)
    return "".join(f"{values[round(share * (len(values) - 1))]:>11.4g}" for share in (0.5, 0.95, 1))


def copy_tables(duck, server):
    with tempfile.TemporaryDirectory() as folder:
        for table, in duck.sql("SELECT table_name FROM duckdb_tables() WHERE NOT temporary").fetchall():
            columns = ", ".join(f"{identifier(name)} {kind}" for name, kind, *_ in duck.sql(f"DESCRIBE {identifier(table)}").fetchall())
            duck.table(table).write_csv(f"{folder}/rows.csv", header=False)
            server.run(f"CREATE TABLE {identifier(table)} ({columns});\n\\copy {identifier(table)} FROM {psql_literal(folder + '/rows.csv')} (FORMAT csv)\n")


def plan_of(connection, sql, options="VERBOSE"):
    return connection.execute(f"EXPLAIN ({options}, FORMAT JSON) {sql}").fetchone()[0][0]["Plan"]


def top_joins(node, under_join=False, cut_short=False):
    """Yields the joins that no other lies directly above, unless a LIMIT may have stopped them."""
    is_join = node["Node Type"] in JOINS
    if is_join and not under_join and not cut_short:
        yield node
    cut_short = node["Node Type"] == "Limit" or cut_short and node["Node Type"] not in ("Sort", "Aggregate", "WindowAgg")
    for child in node.get("Plans", []):
        yield from top_joins(child, is_join or under_join and node["Node Type"] in ("Filter", "Project"), cut_short)


def nodes(node):
    yield node
    for child in node.get("Plans", []):
        yield from nodes(child)


def joins_of(connection, query):
    """Returns the joins in the plan of a query, the topmost first."""
    return [node for node in nodes(plan_of(connection, query.sql())) if node["Node Type"] in JOINS]


def report(name, queries, count, winnow, postgres):
    errors, of_empty, theirs, slacks, top_slacks, times, broken = [], [], [], [], [], [], 0
    for query in queries:
        seconds, joins = timed(lambda: joins_of(winnow, query))
        truths = [count(query.within({node.get("Alias", node["Relation Name"]) for node in nodes(join) if "Relation Name" in node})) for join in joins]
        errors.append(q_error(joins[0]["Plan Rows"], truths[0]))
        of_empty.append(truths[0] == 0)
        theirs.append(q_error(joins_of(postgres, query)[0]["Plan Rows"], truths[0]))
        times.append(seconds * 1000)
        slacks += [join["Plan Rows High"] / max(1, truth) for join, truth in zip(joins, truths)]
        top_slacks.append(slacks[-len(joins)])
        broken += sum(not join["Plan Rows Low"] <= truth <= join["Plan Rows High"] for join, truth in zip(joins, truths))
    print(f"{name}: q-error median, p95, max{spread(errors)}; PostgreSQL{spread(theirs)}")
    print(f"  without the {sum(of_empty)} that give no rows{spread(error for error, empty in zip(errors, of_empty) if not empty)}")
    print(f"  median upper bound over the truth: {statistics.median(slacks):.3g} for all joins, {statistics.median(top_slacks):.3g} for the topmost; "
          f"broken: {broken}; EXPLAIN: {statistics.mean(times):.1f} ms")


def time_queries(queries, duck, connection):
    def least(run):
        return min(timed(run)[0] for _ in range(3))

    duck.execute("SET threads = 2")
    ratios = [least(lambda: connection.execute(query.sql()).fetchall()) / least(lambda: duck.execute(query.sql()).fetchall())
              for query in queries if query.count(duck) <= MOST_TIMED_ROWS]
    print(f"  time over DuckDB's, for the {len(ratios)} of up to {MOST_TIMED_ROWS:,} rows: {statistics.geometric_mean(ratios):.2f}")


def judge_workloads(duck, workloads, timing):
    with Winnow() as winnow, PostgreSQL() as postgres, winnow.connect() as ours, postgres.connect() as theirs:
        for server in (winnow, postgres):
            copy_tables(duck, server)
        theirs.execute("ANALYZE; SET max_parallel_workers_per_gather = 0; SET enable_mergejoin = off; SET enable_nestloop = off")
        for name, queries in workloads.items():
            report(name, queries, lambda query: query.count(duck), ours, theirs)
            if timing:
                time_queries(queries, duck, ours)


def read_tables(folder):
    duck = duckdb.connect()
    for path in sorted((folder / "tables").glob("*.parquet")):
        duck.read_parquet(str(path)).create(path.stem)
    return duck


def judge_tpcds(connection, folder):
    # A runtime filter drops rows early that a join would otherwise give.
    connection.execute("SET winnow.runtime_filters = off")
    errors, broken = [], 0
    for path in sorted((folder / "queries").glob("*.sql")):
        try:
            plan = plan_of(connection, re.sub(r";\s*$", "", path.read_text()), "ANALYZE, VERBOSE")
        except psycopg.Error as error:
            print(f"{path.name}: {error.diag.message_primary}")
            continue
        for join in top_joins(plan):
            if join.get("Actual Loops") == 1:
                errors.append(q_error(join["Plan Rows"], join["Actual Rows"]))
                broken += not join["Plan Rows Low"] <= join["Actual Rows"] <= join["Plan Rows High"]
    print(f"TPC-DS, {len(errors)} joins: q-error median, p95, max{spread(errors)}; broken bounds: {broken}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--users", type=int, default=60_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--time", action="store_true", help="also run the queries beside DuckDB, which takes very long on the largest")
    folders = parser.add_mutually_exclusive_group()
    folders.add_argument("--counts", type=Path, metavar="FOLDER")
    folders.add_argument("--tpcds", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    if arguments.tpcds:
        with Winnow() as server, server.connect() as connection:
            copy_tables(read_tables(arguments.tpcds), server)
            judge_tpcds(connection, arguments.tpcds)
    elif arguments.counts:
        files = sorted((arguments.counts / "queries").glob("*.sql"))
        judge_workloads(read_tables(arguments.counts), {path.stem: list(map(Query.parse, path.read_text().splitlines())) for path in files},
                        arguments.time)
    else:
        duck = duckdb.connect()
        forum.generate(duck, arguments.users)
        sizes = {"2 to 4 tables": [2, 3, 4], "5 or 6 tables": [5, 6]}
        judge_workloads(duck, {name: list(forum.random_queries(duck, 150, some, arguments.seed)) for name, some in sizes.items()}, arguments.time)


if __name__ == "__main__":
    main()
