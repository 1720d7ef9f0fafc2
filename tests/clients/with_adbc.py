"""ADBC, which moves Arrow tables by binary COPY, and learns the types from pg_type."""

import datetime

import adbc_driver_postgresql.dbapi
import pyarrow

from steps import show

with adbc_driver_postgresql.dbapi.connect("postgresql://") as connection, connection.cursor() as cursor:
    cursor.execute("SELECT *, ARRAY[id, NULL] AS list FROM every_type ORDER BY id")
    table = cursor.fetch_arrow_table()
    print(table.schema)
    show(table.drop_columns("span").to_pylist())
    print(connection.adbc_get_table_schema("orders", db_schema_filter="sales"))
    for schema in "public", "sales":
        for catalog in connection.adbc_get_objects(catalog_filter="clients", db_schema_filter=schema).read_all().to_pylist():
            for table in sorted(catalog["catalog_db_schemas"][0]["db_schema_tables"], key=lambda table: table["table_name"]):
                print(table["table_name"], table["table_type"])
                show(sorted((c["ordinal_position"], c["column_name"], c["remarks"]) for c in table["table_columns"]))
                show(sorted(map(str, table["table_constraints"])))

    rows = range(5000)
    made = pyarrow.table({
        "id": rows, "half": [i / 2 for i in rows], "word": [f"é{i}" if i % 3 else None for i in rows], "even": [i % 2 == 0 for i in rows],
        "day": [datetime.date(1995, 1, 1) + datetime.timedelta(i) for i in rows], "bytes": [bytes([i % 256]) for i in rows],
        "at": pyarrow.array([i * 10**11 for i in rows], pyarrow.timestamp("us", "UTC")),
    })
    for options in {"mode": "create"}, {"mode": "replace"}, {"mode": "create_append"}, {"temporary": True}:
        print(cursor.adbc_ingest("ingested", made, **options))
    connection.commit()
    cursor.executemany("INSERT INTO public.ingested (id, word) VALUES ($1, $2)", [(-1, "a"), (-2, "b")])
    cursor.execute("SELECT count(*), sum(half), count(word), min(day), max(at) FROM public.ingested")
    show(cursor.fetchall())
    cursor.execute("SELECT * FROM pg_temp.ingested ORDER BY id")
    print(cursor.fetch_arrow_table().equals(made))
