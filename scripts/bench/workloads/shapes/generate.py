"""Writes the tables for queries.sql, as Parquet files, into a folder. It always gives the same rows.

    scripts/dev/with-tools python scripts/bench/workloads/shapes/generate.py /var/tmp/shapes
"""

import argparse
from pathlib import Path

import duckdb

from servers import psql_literal

MACROS = """
    CREATE MACRO draw(i, stream) AS (hash(i::bigint * 64 + stream) >> 11) / pow(2, 53);
    CREATE MACRO even(i, stream, size) AS floor(draw(i, stream) * size)::integer;
    CREATE MACRO skewed(i, stream, size) AS floor(pow(draw(i, stream), 3) * size)::integer;
    CREATE MACRO one_of(i, stream, choices) AS choices[1 + skewed(i, stream, len(choices))];
    CREATE MACRO word(n) AS ['al', 'bor', 'ce', 'dun', 'el', 'fa', 'gri', 'ho'][1 + n % 8]
        || ['ka', 'lem', 'mi', 'nor', 'o', 'pa', 'ri', 'sto'][1 + n // 8 % 8] || ['t', 'va', 'x', 'n', 'ra', 'sh', 'ly', 'm'][1 + n // 64 % 8];
"""

TABLES = {
    "sales": (5_000_000, """
        i AS id, timestamp '2023-01-01' + to_seconds(i * 12 + even(i, 1, 600)) AS sold_at, sold_at::date AS day,
        skewed(i, 2, 500000) AS customer_id, skewed(i, 3, 20000) AS product_id, even(i, 4, 200) AS store_id,
        one_of(i, 5, ['web', 'shop', 'phone', 'partner']) AS channel, one_of(i, 6, ['paid', 'sent', 'open', 'returned', 'lost']) AS status,
        1 + skewed(i, 7, 20) AS quantity, (0.5 + skewed(i, 8, 200000) / 100)::decimal(18, 2) AS amount,
        if(draw(i, 9) < 0.7, NULL, even(i, 10, 40) / 100)::decimal(4, 2) AS discount, -3 * ln(1 - draw(i, 11)) AS weight"""),
    "customers": (500_000, """
        i::integer AS id, word(even(i, 12, 512)) || ' ' || word(even(i, 13, 512)) AS name,
        word(even(i, 12, 512)) || i || '@' || word(skewed(i, 14, 300)) || '.example' AS email,
        word(skewed(i, 15, 60)) AS country, date '2015-01-01' + even(i, 16, 3000) AS joined,
        if(i < 10, NULL, i // 10)::integer AS referrer_id"""),
    "products": (20_000, """
        i::integer AS id, word(even(i, 17, 512)) || ' ' || i AS name, word(i % 10) AS department, word(i % 100) AS category,
        word(i % 500) AS brand, (1 + skewed(i, 18, 50000) / 100)::decimal(18, 2) AS price"""),
    "requests": (2_000_000, """
        i AS id, timestamp '2024-01-01' + to_milliseconds(i * 1500) AS made_at, even(i, 19, 200000) AS visitor,
        'https://' || word(skewed(i, 20, 400)) || '.example/' || word(even(i, 21, 512)) || '/' || skewed(i, 22, 100000) || '?page=' || even(i, 23, 9) AS url,
        'Browser/' || skewed(i, 24, 120) || '.0 (' || one_of(i, 25, ['Windows', 'Android', 'iPhone', 'Linux']) || '; build ' || skewed(i, 26, 8) || ')' AS agent,
        word(skewed(i, 27, 512)) || ',' || word(even(i, 28, 512)) || if(i % 2 = 0, '', ',' || word(even(i, 29, 512))) AS tags,
        even(i, 30, 1000000)::text AS size"""),
    "readings": (2_000_000, """
        (i % 100)::integer AS sensor, timestamp '2024-01-01' + to_seconds(i // 100 * 10 + even(i, 31, 10)) AS taken_at,
        20 + 5 * sin(i / 50000) + draw(i, 32) AS value, even(i, 33, 1000) AS level, (even(i, 34, 100000) / 100)::decimal(12, 2) AS cost"""),
    "trades": (200_000, "i AS id, even(i, 35, 10) AS symbol, i * 10 + even(i, 36, 10) AS tick, even(i, 37, 200000) AS x, even(i, 38, 200000) AS y"),
    "quotes": (200_000, "i AS id, even(i, 39, 10) AS symbol, i * 10 + even(i, 40, 10) AS tick, even(i, 41, 200000) AS x, even(i, 42, 200000) AS y"),
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("folder", type=Path)
folder = parser.parse_args().folder
folder.mkdir(parents=True, exist_ok=True)
duckdb.execute(MACROS)
for table, (rows, columns) in TABLES.items():
    duckdb.execute(f"COPY (SELECT {columns} FROM range({rows}) AS numbers (i)) TO {psql_literal(folder / f'{table}.parquet')}")
