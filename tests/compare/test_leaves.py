"""Seeded random documents and conditions give PostgreSQL's answers however they are shredded, and other programs see no leaves."""

import json
import random
import unittest

import duckdb
import pyarrow.parquet as pq

from answers import ask
from servers import PostgreSQL, Winnow

SEEDS = range(4)
QUERIES = 120
LAYOUTS = ["", "WITH (page_rows=64, row_group_rows=512)", "PARTITION BY LIST ((jsonb_typeof(doc->'a')))", "WITH (sort_by='tags', page_rows=128)"]
TABLE = "CREATE TABLE t (id int, doc jsonb, tags text[])"
KEYS = ["a", "b", "c", "a.b", "0"]
# The values that a path of each sort has.
SORTS = [
    "0 1 2 -7 40000", "1 3000000000 9007199254740993 9223372036854775807", "1.0 1.00 1.5 0.1 -2.25 0.30000000000000004",
    "1 1.0 9223372036854775808 1e30 0.10000000000000001 null", '"x" "y" "" "1" "true" "null" "é"', '"1" 7 "-3"', "true false null",
    '"2024-03-01T10:00:00Z" "2024-03-01T23:59:59.999999Z" "2023-12-31T23:00:00.1234567Z"',
    '"2024-03-01T23:30:00-08:00" "2024-03-10T02:30:00" "2024-11-03T01:30:00" "2024-02-29" "2024-03-01T24:00:00"',
    '[] ["x"] ["x","y","x"] ["a",1.0,null]', '["x"] [["x"]] [{"a":1},"y"] "x" {"0":"x"}', '{} {"a":1} {"a":{"b":"x"},"x":null}',
]
TAGS = ["'{}'", "'{x}'", "'{x,y}'", "'{y,NULL}'", "'{{a,x},{b,b}}'", "'{z}'"]


class Documents:
    """Draws documents whose shape drifts, and queries of them."""

    def __init__(self, seed):
        self.r, self.values = random.Random(seed), {}
        self.drift(1)

    def drift(self, share):
        for path in [(outer, *inner) for outer in KEYS for inner in [(), ("a",), ("b",)]]:
            if self.r.random() < share:
                sorts = self.r.sample(SORTS, self.r.choice([1, 1, 1, 2, 0 if len(path) == 1 else 1]))
                self.values[path] = " ".join(sorts).split()

    def object(self, prefix=(), more=()):
        members = [f'"{key}": {self.r.choice(values) if (values := self.values[(*prefix, key)]) else self.object((key,))}'
                   for key in (["a", "b"] if prefix else KEYS) if self.r.random() < 0.85]
        return "{" + ", ".join([*members, *more]) + "}"

    def load(self, first, count, keys_are_data=False):
        rows = (f"""({i}, '{self.object(more=[f'"user{i}": 1'] * keys_are_data)}', {self.r.choice(TAGS)})""" if i % 50 else f"({i}, NULL, NULL)"
                for i in range(first, first + count))
        return "INSERT INTO t VALUES " + ", ".join(rows)

    def query(self):
        r = self.r
        path = r.choice([*self.values, *((key,) for key in KEYS * 2), ("user3001",), ("absent", "a")])
        value = r.choice(self.values.get(path) or r.choice(SORTS).split())
        keys, operator = [f"'{key}'" for key in path], r.choice(["=", "=", "<>", "<", ">="])
        part = r.choice(["doc->" + "->".join(keys), f"doc #> ARRAY[{', '.join(keys)}]", "doc" + "".join(f"[{key}]" for key in keys)])
        text = r.choice(["->".join(["doc", *keys[:-1]]) + "->>" + keys[-1], f"jsonb_extract_path_text(doc, {', '.join(keys)})"])
        contained, steps = value, "".join(f'."{key}"' for key in path)
        for key in reversed(path):
            contained = f'{{"{key}": {contained}}}'
        test = f"{r.choice(['==', '==', '!=', '>'])} {r.choice([value, '1']) if value[0] not in '[{' else json.dumps('x')}"
        kind, constant = r.choice([("timestamptz", "'2024-03-01 12:00'"), ("timestamp", "'2024-03-01 12:00'"), ("date", "'2024-03-01'")] if value.startswith('"202')
                                  else [("bool", "true")] if value in ("true", "false")
                                  else [(kind, r.choice(["1", "1.5", "0.1"])) for kind in ("int", "int8", "numeric", "float8")])
        cast = f"({r.choice([text, text, part]) if 'time' not in kind and kind != 'date' else text})::{kind}"
        condition = r.choice([
            f"{text} {operator} '{value.strip(chr(34))}'", f"{part} {operator} '{value}'", f"{r.choice([text, part])} IS NULL", f"{cast} {operator} {constant}",
            f"jsonb_typeof({part}) = '{r.choice(['number', 'string', 'null'])}'", f"doc @> '{contained}'", f"{part} @> '{value}'", f"{part} ? 'x'",
            f"doc ? {keys[0]}", f"{part} {r.choice(['?|', '?&'])} {r.choice(TAGS)}", f"tags {r.choice(['@>', '&&'])} {r.choice(TAGS)}", "'y' = ANY (tags)",
            f"doc @? '{r.choice(['', 'strict '])}${steps}{r.choice(['', '[*]'])} ? (@ {test})'", f"doc @? '${steps}'", f"doc @@ '${steps} {test}'"])
        shown = r.choice([part, text, cast])
        return r.choice([
            f"SELECT count(*), sum(id) FROM t WHERE {condition}", f"SELECT count(*), sum(id) FROM t WHERE {condition}",
            f"SELECT count(*), sum(id) FROM t WHERE NOT ({condition})", f"SELECT min(id), count(*) FROM t GROUP BY {r.choice([condition, shown])} ORDER BY 1",
            f"SELECT md5(string_agg(({shown})::text, ',' ORDER BY id)) FROM t", f"SELECT id FROM t ORDER BY {shown} DESC NULLS LAST, id LIMIT 5"])


class Leaves(unittest.TestCase):
    def test_answers_are_those_of_postgresql(self):
        with PostgreSQL() as postgres, Winnow() as winnow, postgres.connect() as theirs, winnow.connect() as ours:
            for seed in SEEDS:
                with self.subTest(seed=seed):
                    self.play(Documents(seed), LAYOUTS[seed % len(LAYOUTS)], ours, theirs)

    def play(self, d, layout, ours, theirs):
        def change(*statements):
            for sql in statements:
                ours.execute(sql)
                theirs.execute(sql)

        def compare():
            for sql in (d.query() for _ in range(QUERIES)):
                want, got = ask(theirs, sql), ask(ours, sql)
                # Which row's error comes first is not promised.
                self.assertEqual((want.rows, (want.sqlstate or "")[:2]), (got.rows, (got.sqlstate or "")[:2]), sql)

        change("DROP TABLE IF EXISTS t", f"SET TimeZone = '{d.r.choice(['UTC', 'America/New_York'])}'")
        ours.execute(f"{TABLE} {layout}")
        theirs.execute(TABLE)
        change(d.load(0, 2500))
        compare()
        d.drift(0.3)
        change(d.load(2500, 2200, keys_are_data=True), f"UPDATE t SET doc = doc || '{d.object()}' WHERE id % 31 = 0", "DELETE FROM t WHERE id % 7 = 0")
        compare()
        change("VACUUM FULL t", f"CREATE INDEX ON t USING gin (doc {d.r.choice(['', 'jsonb_path_ops'])}, tags)")
        compare()

    def test_other_programs_see_only_the_columns(self):
        with Winnow() as winnow, winnow.connect() as ours, duckdb.connect() as duck:
            ours.execute(TABLE)
            for seed in SEEDS:
                ours.execute(Documents(seed).load(2100 * seed, 2100))
            want = ours.execute("SELECT id, doc::text FROM t ORDER BY id").fetchall()
            files = sorted(map(str, winnow.data.glob("tables/*/*.parquet")))
            self.assertEqual(want, duck.execute("SELECT id, doc::text FROM read_parquet(?) ORDER BY id", [files]).fetchall())
            table = pq.read_table(files).sort_by("id")
            self.assertEqual(["id", "doc", "tags"], table.column_names)
            self.assertEqual(want, list(zip(table["id"].to_pylist(), table["doc"].to_pylist())))
