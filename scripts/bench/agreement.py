"""Compares Winnow's answers with DuckDB's, allowing for rounding and for rows that ORDER BY leaves tied."""

import datetime
import decimal
import json
import math

# DuckDB divides and averages decimals as doubles, so such answers agree only this closely.
RELATIVE_TOLERANCE = 1e-9
NUMBER = (float, int, decimal.Decimal)


def same_value(ours, theirs):
    if isinstance(ours, NUMBER) and isinstance(theirs, NUMBER) and float in (type(ours), type(theirs)):
        return math.isclose(ours, theirs, rel_tol=RELATIVE_TOLERANCE) or (math.isnan(ours) and math.isnan(theirs))
    if isinstance(ours, datetime.datetime) and type(theirs) is datetime.date:
        return ours.replace(tzinfo=None) == datetime.datetime.combine(theirs, datetime.time())
    # DuckDB does not pad a char(n).
    return ours == theirs or isinstance(ours, str) and ours.rstrip(" ") == theirs


def same_row(ours, theirs):
    return len(ours) == len(theirs) and all(map(same_value, ours, theirs))


def difference(ours, theirs):
    """Says how two answers differ, or returns None. Order counts."""
    if len(ours) != len(theirs):
        return f"{len(ours)} rows, DuckDB has {len(theirs)}"
    for number, (our_row, their_row) in enumerate(zip(ours, theirs), 1):
        if not same_row(our_row, their_row):
            return f"row {number} is {our_row}, DuckDB has {their_row}"
    return None


def with_sort_keys(database, sql):
    """Returns a query with its sort keys among the columns, the same without LIMIT, and the positions of those keys."""
    def text():
        return database.execute("SELECT json_deserialize_sql(?)", [json.dumps(tree)]).fetchone()[0]

    tree = json.loads(database.execute("SELECT json_serialize_sql(?::varchar)", [sql]).fetchone()[0])
    node = tree["statements"][0]["node"]
    names = [name.lower() for name in database.sql(sql).columns]
    positions = []
    for key in (order["expression"] for modifier in node["modifiers"] for order in modifier.get("orders", [])):
        if key["class"] == "CONSTANT":
            positions.append(key["value"]["value"] - 1)
        elif (name := ".".join(key.get("column_names", [])).lower()) in names:
            positions.append(names.index(name))
        else:
            positions.append(len(names))
            names.append(None)
            node["select_list"].append(key)
    limited = text()
    node["modifiers"] = [modifier for modifier in node["modifiers"] if modifier["type"] != "LIMIT_MODIFIER"]
    return limited, text(), positions


def difference_beyond_ties(database, sql, ours):
    """Like difference, for an answer of the right length. Each of our rows must be another row of the answer without
    its LIMIT, and have the sort keys of DuckDB's row in the same place."""
    limited, whole, positions = with_sort_keys(database, sql)
    conditions, arguments = ["true"], []
    for position, values in enumerate(zip(*ours), 1):  # ties may number millions, so DuckDB drops those that cannot match
        if all(type(value) is int for value in values) or all(type(value) is str for value in values):
            conditions.append(f"#{position} IN (SELECT unnest(?))")
            arguments.append(list(values))
    unused = database.execute(f"SELECT * FROM ({whole}) WHERE {' AND '.join(conditions)}", arguments).fetchall()
    for number, (our_row, their_row) in enumerate(zip(ours, database.execute(limited).fetchall()), 1):
        match = next((row for row in unused
                      if all(same_value(row[at], their_row[at]) for at in positions) and same_row(our_row, row[:len(our_row)])), None)
        if match is None:
            return f"row {number} is {our_row}, DuckDB has {their_row}"
        unused.remove(match)
    return None
