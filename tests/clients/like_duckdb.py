"""Reads a table as DuckDB's ATTACH does: connections share a snapshot, and each copies a range of ctids in binary."""

import psycopg

TASKS = 4
LAST_BLOCK = 2**32 - 1


def scan(owner, table):
    """Returns the ids in each range. The last is open, since relpages may be too low."""
    owner.execute("BEGIN TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
    (pages,) = owner.execute("SELECT relpages FROM pg_class WHERE relname = %s", [table]).fetchone()
    _, snapshot, _ = owner.execute("SELECT pg_is_in_recovery(), pg_export_snapshot(), (SELECT count(*) FROM pg_stat_wal_receiver)").fetchone()
    with psycopg.connect(autocommit=True) as writer:
        writer.execute(f"DELETE FROM {table} WHERE id % 1000 = 1")
    edges = [pages * task // TASKS for task in range(TASKS)] + [LAST_BLOCK]
    shares = []
    for low, high in zip(edges, edges[1:]):
        with psycopg.connect(autocommit=True) as reader:
            reader.execute(f"BEGIN TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '{snapshot}'")
            within = f"ctid BETWEEN '({low},0)'::tid AND '({high},0)'::tid"
            with reader.cursor().copy(f'COPY (SELECT "id", "note", ctid FROM "public"."{table}" WHERE {within}) TO STDOUT (FORMAT "binary");') as copy:
                copy.set_types(["int4", "text", "bytea"])
                shares.append([row[0] for row in copy.rows()])
    owner.execute("COMMIT")
    return shares


with psycopg.connect(autocommit=True) as connection:
    connection.execute("CREATE TABLE wide AS SELECT i AS id, md5(i::text) AS note FROM generate_series(1, 30000) i")
    connection.execute("INSERT INTO wide SELECT i, md5(i::text) FROM generate_series(30001, 40000) i")
    connection.execute("ANALYZE")
    shares = scan(connection, "wide")
    assert sorted(sum(shares, [])) == list(range(1, 40001)), "each row of the snapshot must come once"
    print("even shares:", [abs(len(share) - 40000 / TASKS) < 500 for share in shares])
    # It updates and deletes by the ctids that it has read.
    (ctid,) = connection.execute("SELECT ctid::text FROM wide WHERE id = 777").fetchone()
    print(connection.execute(f"DELETE FROM wide WHERE ctid IN ('{ctid}') RETURNING id").fetchall())
