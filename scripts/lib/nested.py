"""Random nested columns, and the comparison of what Winnow reads from a file with what Arrow does."""

import datetime
import decimal
import json
import math
import random

import pyarrow as pa
from psycopg.sql import SQL, Identifier, Literal

SCALARS = {
    pa.bool_(): lambda n: n % 2 == 0,
    pa.int16(): lambda n: n % 100,
    pa.int64(): lambda n: n * 10**12,
    pa.uint64(): lambda n: 2**64 - 1 - abs(n),
    pa.float32(): lambda n: n % 1000 / 8,
    pa.float64(): lambda n: {0: math.nan, 1: -math.inf, 2: 1e300}.get(n % 41, n / 7),
    pa.decimal128(20, 3): lambda n: decimal.Decimal(n).scaleb(-3),
    pa.string(): lambda n: ["", "NULL", 'a "b",\\', "é😀" * 20, str(n)][n % 5],
    pa.binary(): lambda n: bytes([0, 255, n % 256])[:n % 4],
    pa.date32(): lambda n: datetime.date(2000, 1, 1) + datetime.timedelta(days=n % 9000),
    pa.timestamp("us"): lambda n: datetime.datetime(1969, 1, 1) + datetime.timedelta(minutes=n),
    pa.timestamp("us", "UTC"): lambda n: datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(seconds=n),
}


def draw_type(draw, depth, plain):
    """A plain type has no map and no required field, which not every writer has."""
    def field(name):
        kind = draw_type(draw, depth - 1, plain) if depth > 1 and draw.random() < 0.6 else draw.choice(list(SCALARS))
        return pa.field(name, kind, nullable=plain or draw.random() < 0.7)

    match draw.choice(["list", "list", "struct", "struct"] + ([] if plain else ["map"])):
        case "list":
            return pa.list_(field("element"))
        case "struct":
            return pa.struct([field(name) for name in draw.sample(["a", "bb", "a.b", "é", "list", "element", "Key"], draw.randint(1, 3))])
    return pa.map_(draw.choice([pa.string(), pa.int16(), pa.date32()]), field("value"))


def draw_value(draw, field):
    kind = field.type
    if field.nullable and draw.random() < 0.15:
        return None
    if pa.types.is_struct(kind):
        return {child.name: draw_value(draw, child) for child in kind}
    if not pa.types.is_nested(kind):
        return SCALARS[kind](draw.randint(-10**6, 10**6))
    length = 40 if draw.random() < 0.01 else draw.randrange(4)
    if pa.types.is_map(kind):
        return list({draw_value(draw, kind.key_field): draw_value(draw, kind.item_field) for _ in range(length)}.items())
    return [draw_value(draw, kind.value_field) for _ in range(length)]


def draw_table(seed, rows=200, plain=False):
    draw = random.Random(seed)
    schema = pa.schema([pa.field(f"c{i}", draw_type(draw, 1 + i % 3, plain), nullable=plain or draw.random() < 0.8) for i in range(6)])
    return pa.table({field.name: [draw_value(draw, field) for _ in range(rows)] for field in schema}, schema)


def is_list(kind):
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def as_document(kind, value):
    """Returns the JSON that stands for a value of Arrow's, with its numbers as decimals."""
    if value is None or isinstance(value, bool | str | decimal.Decimal):
        return value
    if pa.types.is_map(kind):
        return {str(as_document(kind.key_type, key)): as_document(kind.item_type, item) for key, item in value}
    if pa.types.is_struct(kind):
        return {field.name: as_document(field.type, value[field.name]) for field in kind}
    if is_list(kind):
        return [as_document(kind.value_type, item) for item in value]
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, int | float):
        return decimal.Decimal(repr(value)) if math.isfinite(value) else json.dumps(value)
    return value.isoformat()


def check_column(test, winnow, source, name, column):
    """Holds a nested column of a FROM item against Arrow's reading of it."""
    kind = column.type
    is_array = is_list(kind) and not pa.types.is_nested(kind.value_type)
    query = SQL("SELECT pg_typeof({0})::text, {0}{1} FROM {2}").format(Identifier(name), SQL("" if is_array else "::text"), source)
    rows = winnow.execute(query, binary=True).fetchall()
    test.assertEqual(len(rows), len(column), name)
    for row, ((type_name, got), want) in enumerate(zip(rows, column.to_pylist())):
        test.assertTrue(type_name.endswith("[]") if is_array else type_name == "jsonb", f"{name} is {type_name}")
        test.assertEqual(got is None, want is None, f"{name}, row {row}")
        if got is not None:
            got = as_document(kind, got) if is_array else json.loads(got, parse_float=decimal.Decimal, parse_int=decimal.Decimal)
            test.assertEqual(got, as_document(kind, want), f"{name} of {kind}, row {row}")


def check_file(test, winnow, path, table):
    for name, column in zip(table.column_names, table.columns):
        if pa.types.is_nested(column.type):
            check_column(test, winnow, SQL("read_parquet({})").format(str(path)), name, column)


def paths_in(kind, path=()):
    """Yields the paths through structs, with their types, and a step or two beyond."""
    yield path, kind
    if pa.types.is_struct(kind):
        for field in kind:
            yield from paths_in(field.type, (*path, field.name))
    if path:
        yield (*path, "NULL"), pa.null()


def conditions_on(name, path, kind, found):
    """Yields conditions on a path, given the text and the JSON of one of its values."""
    column, steps = Identifier(name), Literal(list(path))
    part, text = SQL("({} #> {})").format(column, steps), SQL("({} #>> {})").format(column, steps)
    templates = ["{part} IS NULL", "{text} IS NULL", "{part} = {json}::jsonb", "{text} = {value}", "{text} > {value}", "{part} < {json}::jsonb",
                 "jsonb_typeof({part}) IN ('null', 'number')", "{part} ? 'a'", "{part} @> {json}::jsonb"]
    if pa.types.is_temporal(kind):
        templates += [f"{{text}}::{to} {operator} {{value}}::{to}" for to, operator in [("timestamptz", ">"), ("timestamp", "<="), ("date", "=")]]
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        templates += [f"{{text}}::{to} {operator} {{value}}::{to}" for to, operator in [("numeric", ">="), ("numeric", "<"), ("float8", "<="), ("float8", ">")]]
    for template in templates:
        yield SQL(template).format(part=part, text=text, value=found[0], json=found[1])


def check_paths(test, winnow, path, table, seed, count):
    """Holds some conditions on the fields of structs against the same ones on whole documents."""
    draw, source = random.Random(seed), SQL("read_parquet({})").format(str(path))
    paths = [(field.name, *found) for field in table.schema if pa.types.is_struct(field.type) for found in paths_in(field.type) if found[0]]
    for name, steps, kind in draw.sample(paths, min(count, len(paths))):
        values = SQL("{0} #>> {1}, ({0} #> {1})::text").format(Identifier(name), list(steps))
        winnow.execute("SET winnow.disabled_rules = 'read_leaves'")
        rows = winnow.execute(SQL("SELECT {} FROM {}").format(values, source)).fetchall()
        found = draw.choice([row for row in rows if row[0] is not None] or [(None, "null")])
        queries = [SQL("SELECT {} FROM {} WHERE {}").format(values, source, condition) for condition in conditions_on(name, steps, kind, found)]
        want = [winnow.execute(query).fetchall() for query in queries]
        winnow.execute("RESET winnow.disabled_rules")
        for query, rows in zip(queries, want):
            test.assertEqual(winnow.execute(query).fetchall(), rows, query.as_string(winnow))
