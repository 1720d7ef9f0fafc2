"""Writes hits.parquet, rows of a web counter for ClickBench's queries, into a folder. The same arguments give the same rows.

    scripts/dev/with-tools python scripts/bench/workloads/hits/generate.py CLICKBENCH /var/tmp/hits

CLICKBENCH is a folder with that benchmark's create.sql and queries.sql. Hits come in visits, of which busy users and large
sites have many, and are ordered by site, day, user and time. Of five million, about a fifth have a user, an address or a
title of their own, and a third a URL or a referrer. One in eight has a search phrase. Columns that no query names are
filled by type. A long number that a query looks for is put in its column.
"""

import argparse
import re
from pathlib import Path

import duckdb

from servers import psql_literal

MACROS = """
    CREATE MACRO draw(seed, stream) AS (hash(seed::bigint * 256 + stream) >> 11) / pow(2, 53);
    CREATE MACRO skewed(seed, stream, size, power) AS floor(pow(draw(seed, stream), power) * size)::bigint;
    CREATE MACRO one_of(seed, stream, choices) AS choices[1 + skewed(seed, stream, len(choices), 3)];
    CREATE MACRO scattered(seed, bits) AS (hash(seed::bigint, bits) >> (64 - bits))::bigint;
    CREATE MACRO word(seed, stream, syllables) AS one_of(seed, stream, syllables) || syllables[1 + skewed(seed, stream + 1, 16, 1)]
        || syllables[1 + skewed(seed, stream + 2, 16, 1)];
    CREATE MACRO latin(seed, stream) AS
        word(seed, stream, ['ka', 'ro', 'mi', 'net', 'sto', 'lu', 've', 'dor', 'pa', 'shi', 'to', 'bel', 'an', 'gra', 'zu', 'fin']);
    CREATE MACRO cyrillic(seed, stream) AS
        word(seed, stream, ['ка', 'ро', 'ми', 'нет', 'сто', 'лу', 'ве', 'дор', 'па', 'ши', 'то', 'бел', 'ан', 'гра', 'зу', 'фин']);
    CREATE MACRO address(site, page) AS one_of(site, 1, ['http://', 'http://www.', 'https://']) || latin(site, 2) || '.example/'
        || latin(page, 5) || '/' || page || CASE WHEN draw(page, 8) < 0.0005 THEN '?from=google' WHEN draw(page, 8) < 0.6
            THEN '?section=' || latin(page, 9) || '&sort=' || latin(page, 12) || '&session=' || scattered(page, 63) ELSE '.html' END;
"""

HITS = """
    SELECT *, site * 10000000 + skewed(i, 4, {rows} / (20 + site), 4) AS page, skewed(i, 5, {rows}, 4) AS source,
           CASE WHEN draw(visit, 6) < 0.13 THEN skewed(visit + i % 2, 7, {rows}, 5) END AS phrase
    FROM (SELECT i, i // 3 AS visit, skewed(visit, 1, {rows} * 0.3, 2) AS person,
                 CASE WHEN draw(visit, 8) < 0.02 THEN 62 ELSE skewed(visit, 2, 6500, 9) END AS site,
                 timestamp '2013-07-01' + to_seconds(skewed(visit, 3, 30 * 86400, 1) + i % 3 * skewed(i, 9, 300, 2)) AS moment
          FROM range({rows}) AS numbers (i))
    ORDER BY site, moment::date, person, moment, i
"""

COLUMNS = {
    "WatchID": "scattered(i, 63)",
    "EventTime": "moment",
    "EventDate": "moment::date",
    "CounterID": "site",
    "UserID": "scattered(person, 63)",
    "ClientIP": "scattered(person * 2 // 3, 32) - 2147483648",
    "RegionID": "skewed(person, 10, 9000, 8)",
    "URL": "address(site, page)",
    "URLHash": "scattered(page, 62)",
    "Title": """if(draw(page, 13) < 0.1, '', cyrillic(page // 2, 14) || ' ' || cyrillic(page // 2, 17) || ' ' || cyrillic(page // 2, 20)
                || if(draw(page // 2, 23) < 0.002, ' - Google ', ' - ') || cyrillic(site, 24) || ' ' || latin(site, 2))""",
    "Referer": "if(draw(i, 27) < 0.19, '', address(skewed(source, 28, 100000, 12), source))",
    "RefererHash": "if(draw(i, 27) < 0.19, 0, scattered(source, 62))",
    "SearchPhrase": "coalesce(cyrillic(phrase, 29) || ' ' || cyrillic(phrase, 32) || if(phrase % 3 = 0, '', ' ' || cyrillic(phrase, 35)), '')",
    "SearchEngineID": "if(phrase IS NULL, 0, 1 + skewed(visit, 38, 90, 10))",
    "AdvEngineID": "if(draw(visit, 39) < 0.0065, 1 + skewed(visit, 40, 18, 3), 0)",
    "TraficSourceID": "one_of(visit, 41, [-1, 0, 1, 3, 2, 5, 6, 4, 7, 8])",
    "ResolutionWidth": "one_of(person, 42, [1368, 1638, 1996, 1087, 1917, 1750, 1280, 1024, 582, 339]) + skewed(person, 43, 200, 40)",
    "WindowClientWidth": "1900 - skewed(person, 44, 1600, 3)",
    "WindowClientHeight": "1000 - skewed(person, 45, 700, 2)",
    "MobilePhone": "if(draw(person, 46) < 0.07, 1 + skewed(person, 47, 40, 6), 0)",
    "MobilePhoneModel": "if(draw(person, 46) < 0.056, latin(skewed(person, 48, 160, 12), 49), '')",
    "IsRefresh": "draw(i, 52) < 0.07",
    "IsLink": "draw(i, 53) < 0.07",
    "IsDownload": "draw(i, 54) < 0.005",
    "DontCountHits": "draw(i, 55) < 0.1",
}

BY_TYPE = {
    "SMALLINT": "skewed(person, {stream}, 2 + {stream} % 5 * 10, 6)",
    "INTEGER": "skewed(visit, {stream}, 10 ** (1 + {stream} % 5), 8)",
    "BIGINT": "scattered(person + {stream}, 62)",
    "TIMESTAMP": "moment + to_hours(person % 5)",
    "VARCHAR": "if(draw(person, {stream}) < 0.9, '', chr(65 + (person % 26)::integer))",
}

# The rows that get a number which a query looks for.
SOUGHT = {"UserID": "person = 1000", "URLHash": "page = 620000000", "RefererHash": "source < 50"}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("clickbench", type=Path)
parser.add_argument("folder", type=Path)
parser.add_argument("--rows", type=int, default=5_000_000)
arguments = parser.parse_args()
arguments.folder.mkdir(parents=True, exist_ok=True)

for name, number in re.findall(r"(\w+) = (\d{15,})", (arguments.clickbench / "queries.sql").read_text()):
    COLUMNS[name] = f"if({SOUGHT[name]}, {number}, {COLUMNS[name]})"
duckdb.execute(MACROS + (arguments.clickbench / "create.sql").read_text())
columns = [f"({COLUMNS.get(name) or BY_TYPE[kind].format(stream=stream)})::{kind} AS {name.lower()}"
           for stream, (name, kind, *_) in enumerate(duckdb.execute("DESCRIBE hits").fetchall(), 100)]
duckdb.execute(f"CREATE TABLE drawn AS {HITS.format(rows=arguments.rows)}")
duckdb.execute(f"COPY (SELECT {', '.join(columns)} FROM drawn) TO {psql_literal(arguments.folder / 'hits.parquet')}")
