"""psycopg2, which sends values as literals in simple queries."""

import io

import psycopg2
import psycopg2.extras

from steps import DOCUMENT, VALUES, failing, show

psycopg2.extras.register_uuid()
connection = psycopg2.connect("")
cursor = connection.cursor()
psycopg2.extras.execute_values(cursor, "INSERT INTO every_type VALUES %s", [(10, *VALUES), (11, *[None] * len(VALUES))])
psycopg2.extras.execute_batch(cursor, "UPDATE every_type SET f8 = %s WHERE id IN %s", [(float("nan"), (3,)), (float("-inf"), (11, 12))])
cursor.execute("SELECT * FROM every_type WHERE id = ANY (%s) OR id = ANY (%s) ORDER BY id", [[1, 2, 3, 10, 11], []])
show(tuple(column) for column in cursor.description)
show([bytes(cell) if isinstance(cell, memoryview) else cell for cell in row] for row in cursor)
cursor.execute("INSERT INTO lists VALUES (10, %s, %s, %s); TABLE lists ORDER BY id", [["é", None], [[1, None], [2, 3]], []])
show(cursor)
cursor.execute("INSERT INTO documents VALUES (10, %s, %s) RETURNING *", [psycopg2.extras.Json(DOCUMENT)] * 2)
show(cursor)
cursor.callproc("split_part", ["a,b", ",", 2])
show(cursor)
with connection.cursor("named") as named:
    named.itersize = 64
    named.execute("SELECT id, placed FROM sales.orders WHERE placed > %s ORDER BY id", ["2024-03-01"])
    show(list(named)[::200])
cursor.copy_from(io.StringIO("20\ttwenty\n"), "every_type", columns=["id", "t"])
copied = io.StringIO()
cursor.copy_to(copied, "every_type", columns=["id", "t"])
show(sorted(copied.getvalue().splitlines()))
connection.commit()

connection.set_session(isolation_level="REPEATABLE READ", readonly=True, deferrable=True)
with failing(psycopg2.Error):
    cursor.execute("DELETE FROM every_type")
print(connection.get_transaction_status())
connection.reset()
print(connection.get_transaction_status(), connection.encoding)
