"""asyncpg, which sends binary values of the types that the server infers."""

import asyncio
import json

import asyncpg

from steps import DOCUMENT, ENDLESS, VALUES, failing, show

INFERRED = [
    "SELECT $1, $2::int + $3, $4 || name, coalesce($5, credit) FROM customers WHERE joined > $6 AND id = ANY ($7) LIMIT $8",
    "SELECT * FROM every_type WHERE c = $1 AND v LIKE $2 AND d BETWEEN $3 AND $4 AND ts + $5 > now() AND i2 IN ($6, $7) AND $8",
    "UPDATE customers SET name = $1, credit = credit * $2 WHERE country = $3 RETURNING id",
    "INSERT INTO sales.orders (customer, price) SELECT $1, x FROM unnest($2::numeric[]) x",
    "SELECT date_trunc($1, joined), CASE WHEN active THEN $2 ELSE 0.5 END, substr(name, $3) FROM customers",
]


async def main():
    c = await asyncpg.connect()
    print(c.get_server_version().major)
    for query in INFERRED:
        statement = await c.prepare(query)
        print([parameter.name for parameter in statement.get_parameters()], [(a.name, a.type.name) for a in statement.get_attributes()])
    await c.executemany(f"INSERT INTO every_type VALUES ({', '.join(f'${i + 1}' for i in range(1 + len(VALUES)))})", [(10, *VALUES), (11, *VALUES)])
    print(await c.copy_records_to_table("every_type", records=[(12, *VALUES)]))
    show(await c.fetch("SELECT * FROM every_type WHERE id = ANY ($1) ORDER BY id", [1, 2, 3, 10, 12]))
    show(await c.fetch("SELECT $1::numeric[], $2::date[], $3::uuid[], $4::text[], ROW(1, 'a'::text)", *([VALUES[i], None] for i in (5, 11, 16, 7))))
    print(await c.copy_records_to_table("lists", records=[(10, ["é", None], [[[1], [2]]], [])]))
    await c.execute("UPDATE lists SET tags[$1:$2] = $3 WHERE id = 10", 3, 4, ["x", "y"])
    show(await c.fetch("TABLE lists ORDER BY id"))
    print(await c.copy_records_to_table("documents", records=[(10, json.dumps(DOCUMENT), json.dumps(DOCUMENT), "$.n")]))
    show(await c.fetch("SELECT *, raw #>> $1, doc[$2] FROM documents WHERE doc @? $3 OR doc ? $4 ORDER BY id", ["of", "kind"], "n", "$.n", "x"))

    async with c.transaction(isolation="repeatable_read"):
        print(sum([row["id"] async for row in c.cursor("SELECT id FROM sales.orders WHERE quantity = $1", 3, prefetch=20)]))
        cursor = await c.cursor("SELECT id FROM customers ORDER BY id")
        print(await cursor.forward(10), await cursor.fetch(2))
        with failing(asyncpg.PostgresError):
            async with c.transaction():
                await c.execute("INSERT INTO every_type (id) VALUES ($1)", 1)
    with failing(asyncio.TimeoutError):
        await c.fetch(ENDLESS, timeout=0.5)
    for change in "ADD more int", "DROP more":
        show(await c.fetch('SELECT * FROM "Odd ""Name"""'))
        await c.execute(f'ALTER TABLE "Odd ""Name""" {change}')
    await c.close()

    async with asyncpg.create_pool(min_size=1, max_size=1) as pool:
        await pool.execute("SET application_name = 'used'")
        print(repr(await pool.fetchval("SHOW application_name")))


asyncio.run(main())
