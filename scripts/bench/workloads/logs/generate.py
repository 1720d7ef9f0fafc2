"""Writes events.csv, the rows of schema.sql, into a folder. The same number of rows always gives the same file.

    scripts/dev/with-tools python scripts/bench/workloads/logs/generate.py /var/tmp/logs

Tenants and URLs are skewed. There are 3 million users, and a session for every five rows.
"""

import argparse
from pathlib import Path

import duckdb

from servers import psql_literal

ROWS = """
    SELECT i AS id, timestamp '2025-01-01' + to_microseconds(i * 300000) AS ts,
           (pow(draw(i, 1), 3) * 1000)::integer AS tenant,
           (draw(i, 2) * 3000000)::bigint * 7919 AS user_id,
           md5((i // 5 + (draw(i, 3) * 2)::integer * 100000)::text) AS session,
           '/api/v1/item/' || (pow(draw(i, 4), 4) * 2000000)::integer AS url,
           ['info', 'info', 'info', 'warn', 'error'][1 + floor(draw(i, 5) * 5)::integer] AS level,
           -100 * ln(1 - draw(i, 6)) AS latency,
           (draw(i, 7) * 100000)::integer AS bytes,
           'request ' || (draw(i, 8) * 100000)::integer ||
               [' ok', ' served from cache', ' upstream timeout', ' ok after retry'][1 + floor(draw(i, 9) * 4)::integer] AS message
    FROM range({rows}) AS numbers (i)
"""

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("folder", type=Path)
parser.add_argument("--rows", type=int, default=20_000_000)
arguments = parser.parse_args()
arguments.folder.mkdir(parents=True, exist_ok=True)
duckdb.execute("CREATE MACRO draw(i, stream) AS (hash(i * 16 + stream) >> 11) / pow(2, 53)")
duckdb.execute(f"COPY ({ROWS.format(rows=arguments.rows)}) TO {psql_literal(arguments.folder / 'events.csv')} (HEADER)")
