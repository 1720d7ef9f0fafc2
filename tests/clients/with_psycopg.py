"""psycopg 3: text and binary values, prepared statements, pipelines, COPY, cursors and cancelling."""

import threading

import psycopg
from psycopg.types import TypeInfo
from psycopg.types.json import Json, Jsonb

from steps import DOCUMENT, ENDLESS, VALUES, failing, show

c = psycopg.connect(autocommit=True)
c.add_notice_handler(lambda notice: print(notice.severity, notice.sqlstate, notice.message_primary))
print([c.info.parameter_status(name) for name in
       "server_encoding client_encoding DateStyle IntervalStyle TimeZone integer_datetimes standard_conforming_strings application_name".split()])
print(c.info.server_version // 10000, c.execute("").pgresult.status, c.execute("-- nothing").pgresult.status)
print(TypeInfo.fetch(c, "numeric"), TypeInfo.fetch(c, "timestamp with time zone"), TypeInfo.fetch(c, "hstore"))
c.execute("SET TIME ZONE 'Asia/Kolkata'")

for id, mark in enumerate(["%s", "%t", "%b"], 10):
    c.execute(f"INSERT INTO every_type VALUES ({', '.join([mark] * (1 + len(VALUES)))})", [id, *VALUES])
for binary in False, True:
    cursor = c.execute("SELECT * FROM every_type WHERE id = ANY (%s) ORDER BY id", [[1, 2, 3, 10, 11, 12]], binary=binary)
    show(tuple(column) for column in cursor.description)
    show(cursor)
    show(c.execute("SELECT " + ", ".join(["%b"] * len(VALUES)), [[value, None] for value in VALUES], binary=binary))
    show(c.execute("SELECT ROW(1, 'a'::text, NULL::int), 'NaN'::numeric, '-Infinity'::float8, 'a'::name, 'r'::\"char\", 23::oid, json_build_object('a', 1)", binary=binary))

for id, mark in enumerate(["%t", "%b"], 10):
    c.execute(f"INSERT INTO lists VALUES ({id}, {mark}, {mark}, {mark})", [["é", None, '"'], [[1], [2]], [VALUES[11]]])
    c.execute(f"UPDATE lists SET grid[{mark}][1] = {mark} WHERE id = {id}", [2, 9])
    show(c.execute("SELECT * FROM lists WHERE grid && %s::int[] ORDER BY id", [[1, 5]], binary=mark == "%b"))
for id, mark in enumerate(["%t", "%b"], 10):
    c.execute(f"INSERT INTO documents VALUES ({id}, {mark}, {mark})", [Jsonb(DOCUMENT), Json(DOCUMENT)])
for binary in False, True:
    show(c.execute("SELECT *, ARRAY[doc], doc -> %s FROM documents WHERE id < 3 OR doc @> %s ORDER BY id", ["n", Jsonb({"n": [True]})], binary=binary))

# A repeated query is prepared, and all are dropped after a rollback.
with c.transaction(force_rollback=True):
    show(c.execute("SELECT name FROM customers WHERE id = %s", [id]).fetchone() for id in range(1, 9))
    show(c.execute("SELECT statement, parameter_types, result_types, from_sql FROM pg_prepared_statements"))
    with failing(psycopg.Error), c.transaction():
        c.execute("UPDATE customers SET credit = %s", [-1])
show(c.execute("SELECT name FROM customers WHERE id = %s", [9]))

for statement in ["INSERT INTO every_type (id) VALUES (1)", "INSERT INTO customers (name) VALUES (NULL)", "SELECT 'é', nothing FROM customers"]:
    try:
        c.execute(statement)
    except psycopg.Error as error:
        d = error.diag
        print(d.sqlstate, d.message_primary, d.statement_position, d.schema_name, d.table_name, d.column_name, d.constraint_name)

# All that comes before a Sync is one transaction.
c.execute("CREATE TABLE piped (id int PRIMARY KEY)")
with c.pipeline():
    c.cursor().executemany("INSERT INTO piped VALUES (%s)", [[id] for id in range(200)])
raw = c.pgconn
raw.nonblocking = 0
raw.enter_pipeline_mode()
for ids in [b"300", b"0", b"301"], [b"250"]:
    for id in ids:
        raw.send_query_params(b"INSERT INTO piped VALUES ($1)", [id])
    raw.pipeline_sync()
print([result and psycopg.pq.ExecStatus(result.status).name for result in [raw.get_result() for _ in range(10)]])
raw.exit_pipeline_mode()
raw.nonblocking = 1
with failing(psycopg.Error):
    c.execute("INSERT INTO piped VALUES (302); SELECT 1 / 0")
show(c.execute("SELECT count(*), max(id) FROM piped"))

cursor = c.cursor()
for statement in ["CREATE TEMP TABLE copied AS TABLE every_type", "TRUNCATE copied", "DROP TABLE IF EXISTS nothing", "BEGIN", "LOCK copied", "END"]:
    print(cursor.execute(statement).statusmessage, c.info.transaction_status.name)
for form in "text", "csv", "binary":
    with cursor.copy(f"COPY (TABLE every_type ORDER BY id) TO STDOUT (FORMAT {form})") as copy:
        data = b"".join(copy)
    print(data)
    with cursor.copy(f"COPY copied FROM STDIN (FORMAT {form})") as copy:
        for start in range(0, len(data), 7):
            copy.write(data[start:start + 7])
    print(cursor.statusmessage)
with failing(ZeroDivisionError), cursor.copy("COPY copied (id) FROM STDIN") as copy:
    copy.write_row([99])
    raise ZeroDivisionError
show(c.execute("SELECT count(*), count(DISTINCT copied::text) FROM copied"))

with c.cursor("held", withhold=True) as held:
    with c.transaction(), c.cursor("plain", binary=True) as plain:
        plain.execute("SELECT id, price FROM sales.orders WHERE status = %s ORDER BY id", ["paid"])
        held.execute("SELECT id FROM customers ORDER BY id")
        plain.scroll(100)
        show(plain.fetchmany(2) + held.fetchmany(2) + list(plain)[-1:])
        show(c.execute("SELECT name, is_holdable, is_binary FROM pg_cursors WHERE name <> '' ORDER BY 1"))
    c.execute("DELETE FROM sales.orders WHERE customer > 40; DELETE FROM customers WHERE id > 40")
    show(held.fetchall()[-2:])
show(cursor.stream("SELECT id FROM customers WHERE id < %s ORDER BY id", [4]))


def stop_when_running(function):
    with psycopg.connect(autocommit=True) as other:
        stop = f"SELECT {function}(pid) FROM pg_stat_activity WHERE query = %s AND state = 'active' AND query_start < now() - interval '0.3 s'"
        while not other.execute(stop, [ENDLESS]).fetchone():
            other.execute("SELECT pg_sleep(0.05)")


for function in "pg_cancel_backend", "pg_terminate_backend":
    stopper = threading.Thread(target=stop_when_running, args=[function])
    stopper.start()
    with failing(psycopg.OperationalError):
        c.execute(ENDLESS)
    stopper.join()
    print(c.closed)
