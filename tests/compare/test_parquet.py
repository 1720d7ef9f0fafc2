"""DuckDB and pyarrow read every type, encoding and codec that Winnow writes."""

import unittest

import duckdb
import pyarrow.parquet

from servers import Winnow

# Each gives the value of row g. Rising, repeating and scattered values draw different encodings.
COLUMNS = {
    "bool": "g % 3 = 0",
    "int2": "g % 7 - 3",
    "int4": "g * 7919 % 100003",
    "int8": "(g % 2 * 2 - 1) * (9223372036854775807 - g)",
    "float4": "g % 50 / 4.0",
    "float8": "g / 7.0::float8",
    "numeric(9,2)": "g * -1.25",
    "numeric(18,4)": "g * 1000000.0001",
    "numeric(38,6)": "(g - 2500) * 1e25 + 0.000001",
    "text": "repeat('é', g % 150) || g",
    "varchar(20)": "'kind ' || g % 9",
    "char(4)": "g % 11",
    "bytea": "decode(md5(g::text), 'hex')",
    "date": "date '1950-01-01' + g",
    "time": "time '00:00' + g * interval '1.5 seconds'",
    "timestamp": "timestamp '1969-12-25' + g * interval '1 hour'",
    "timestamptz": "timestamptz '2024-01-01 00:00+00' + g % 40 * interval '1 day'",
    "uuid": "md5(g::text)",
}


class OthersReadOurFiles(unittest.TestCase):
    def test_every_type_and_codec(self):
        server = self.enterContext(Winnow())
        winnow, reader = self.enterContext(server.connect()), self.enterContext(duckdb.connect())
        reader.execute("SET TimeZone = 'UTC'")
        # Some pages have no NULL, some have a few, and some have nothing else.
        values = ", ".join(f"(CASE WHEN g < 1000 OR g > 2000 AND g % 13 > 0 THEN {value} END)::{name} AS c{i}"
                           for i, (name, value) in enumerate(COLUMNS.items()))
        for codec in ["none", "snappy", "lz4", "zstd", "gzip"]:
            with self.subTest(codec):
                table = f"packed_{codec}"
                winnow.execute(f"CREATE TABLE {table} WITH (compression='{codec}', page_rows=300, row_group_rows=3000) "
                               f"AS SELECT {values} FROM generate_series(1, 5000) g")
                want = winnow.execute(f"SELECT * FROM {table}").fetchall()
                (path,) = winnow.execute("SELECT path FROM winnow.locations WHERE table_name = %s", [table]).fetchone()
                path = str(server.data / path)
                arrow = pyarrow.parquet.read_table(path, page_checksum_verification=True)
                for rows in reader.execute("FROM read_parquet(?)", [path]).fetchall(), [tuple(row.values()) for row in arrow.to_pylist()]:
                    self.assertEqual(len(rows), len(want))
                    for got, row in zip(rows, want):
                        self.assertEqual(got, row)
