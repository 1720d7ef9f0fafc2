"""psqlODBC, whose path is the argument: catalog functions, parameters, cursors and its own savepoints."""

import os
import sys

import pyodbc

from steps import VALUES, failing, show


def connect(options=""):
    return pyodbc.connect(f"Driver={sys.argv[1]};Server=127.0.0.1;Port={os.environ['PGPORT']};Database=clients;Uid=postgres;BoolsAsChar=0;{options}")


def show_columns(cursor, count):
    """The columns that psqlODBC adds to the standard ones hold OIDs."""
    show(row[:count] for row in cursor.fetchall())


connection = connect()
cursor = connection.cursor()
print(connection.getinfo(pyodbc.SQL_MAX_TABLE_NAME_LEN), connection.getinfo(pyodbc.SQL_DBMS_VER)[:2])
show(cursor.getTypeInfo())
for schema in "public", "sales":
    show(cursor.tables(schema=schema))
    show_columns(cursor.columns(schema=schema), 18)
    show(cursor.procedures(schema=schema))
    show(cursor.procedureColumns(schema=schema))
for schema, table in ("public", "customers"), ("sales", "orders"), ("public", 'Odd "Name"'):
    show(cursor.primaryKeys(table, schema=schema))
    show(sorted(cursor.statistics(table, schema=schema), key=lambda row: (row.index_name, row.ordinal_position)))
    show(cursor.foreignKeys(table=table, schema=schema))
    show(cursor.foreignKeys(foreignTable=table, foreignSchema=schema))
    show(cursor.rowIdColumns(table, schema=schema))

for id in range(10, 13):
    cursor.execute(f"INSERT INTO every_type VALUES (?{', ?' * len(VALUES)})", id, *VALUES[:-2], "1 day", VALUES[-1])
cursor.execute("INSERT INTO every_type (id, t, bytes) VALUES (?, ?, ?)", 13, None, None)
cursor.fast_executemany = True
cursor.executemany("INSERT INTO every_type (id, f8) VALUES (?, ?)", [(id, id / 8) for id in range(20, 25)])
# The driver rolls back only the statement that failed.
with failing(pyodbc.IntegrityError):
    cursor.execute("INSERT INTO every_type (id) VALUES (?), (?)", 14, 1)
connection.commit()
show(cursor.execute("SELECT * FROM every_type WHERE id > ? ORDER BY id", 0).description)
show(cursor)
show(cursor.execute("SELECT {fn ucase(name)}, {fn year(joined)} FROM customers WHERE joined < {ts '2024-01-02 00:00:00'} ORDER BY id"))
print(cursor.execute("UPDATE customers SET active = ? WHERE country = ?", False, "SE").rowcount)
connection.rollback()

fetching = connect("UseDeclareFetch=1;Fetch=30")
orders, customers = fetching.cursor(), fetching.cursor()
orders.execute("SELECT id, price FROM sales.orders WHERE quantity > ? ORDER BY id", 2)
customers.execute("SELECT id, active FROM customers ORDER BY id")
show(orders.fetchmany(40)[-2:] + customers.fetchmany(40)[-2:])
fetching.commit()
show(orders.fetchall()[-2:] + customers.fetchall()[-2:])
