"""Runs PostgreSQL's own regression files on Winnow and on PostgreSQL 16, and counts the statements that match.

    scripts/dev/with-tools python scripts/bench/conformance.py FOLDER enum domain --differences /var/tmp/differences

FOLDER is src/test/regress/sql of PostgreSQL 16, or test/sql/postgres_regress of libpg_query's branch 16-latest.
A statement matches if both give the same SQLSTATE, or the same tag, column names, types and rows. Order counts under ORDER BY.
Statements about triggers, rules, inheritance, plans and PostgreSQL's storage run on neither server and are not counted,
nor are those that name a table which was left out so. psql's own commands are skipped.
"""

import argparse
import collections
import re
import sys
from pathlib import Path

from answers import Answer, ask
from servers import PostgreSQL, Winnow

FIRST_USER_OID = 16384
SETS_VARIABLES = None  # in place of the COPY data of a query that \gset ends

LEFT_OUT = re.compile(r"""^explain\b | \btrigger\b | ^(create(\s+or\s+replace)?|drop|alter)\s+rule\b | \binherits?\b
    | \btablespace\b | \btoast | \breltoastrelid\b | \brelfilenode\b | \bset\s+storage\b
    | \bcluster\b | \bwith(out)?\s+oids\b | \baccess\s+method\b | \b(xmin|xmax|cmin|cmax|ctid)\b""", re.I | re.X)
CREATED_TABLE = re.compile(r"create\s+(?:\w+\s+)?table\s+(?:if\s+not\s+exists\s+)?(?:\w+\.)?(\w+)", re.I)
TOKEN = re.compile(r"""(?P<comment>--[^\n]*|/\*.*?\*/) | (?P<psql>\\[^\n]*)
    | (?P<dollar>\$\w*\$).*?(?P=dollar) | \b[eE]'(?:[^'\\]|\\.|'')*' | '[^']*' | "[^"]*" | \w+ | .""", re.S | re.X)


def statements(script):
    """Yields the line, text and COPY data of each statement, divided as psql would."""
    text, depth, position = "", 0, 0
    while token := TOKEN.match(script, position):
        position, word = token.end(), token[0].lower()
        if token["comment"]:
            text += " "
            continue
        if token["psql"]:
            if word.startswith("\\g"):
                if word == "\\gset":
                    yield 0, text.strip(), SETS_VARIABLES
                text, depth = "", 0
            continue
        in_routine = word in ("begin", "case", "end") and re.match(r"\s*create\s+(or\s+replace\s+)?(function|procedure)", text, re.I)
        depth += (word == "(") - (word == ")") + (bool(in_routine) and (-1 if word == "end" else 1))
        if word != ";" or depth > 0:
            text += token[0]
            continue
        line, data = script.count("\n", 0, position) + 1, ""
        if re.match(r"\s*copy\b.*\bfrom\s+stdin", text, re.I | re.S) and (end := script.find("\n\\.", position)) >= 0:
            data, position = script[script.index("\n", position) + 1:end + 1], end + 3
        if text.strip():
            yield line, text.strip(), data
        text, depth = "", 0


class Session:
    """A connection, with the variables that psql would keep for it."""

    def __init__(self, server, database):
        with server.connect() as connection:
            connection.execute(f'CREATE DATABASE "{database}"')
        self.connection, self.variables = server.connect(dbname=database), {}

    def ask(self, sql, data=""):
        answer = ask(self.connection, re.sub(r"(?<!:):(\w+)", lambda name: self.variables.get(name[1], name[0]), sql), data or "")
        if data is SETS_VARIABLES and answer.rows:
            self.variables |= {name.decode(): (value or b"").decode() for (name, *_), value in zip(answer.columns, answer.rows[0])}
        return answer


def comparable(answer, sql):
    columns = [(name, min(oid, FIRST_USER_OID)) for name, oid, _ in answer.columns]
    rows = answer.rows if re.search(r"\border\s+by\b", sql, re.I) else sorted(answer.rows, key=repr)
    return Answer(columns, rows, answer.tag, answer.sqlstate)


def describe(answer):
    return f"{answer.sqlstate} {answer.message.splitlines()[0]}" if answer.sqlstate else f"{answer.tag} {answer.columns} {answer.rows}"[:600]


def run_file(path, servers, report):
    """Returns the counts of a file's statements, and writes each difference to the report."""
    sessions = [Session(server, path.stem) for server in servers]
    for _, sql, _ in statements(path.with_name("test_setup.sql").read_text()):
        if re.match(r"create\s+table|insert|grant", sql, re.I) and not LEFT_OUT.search(sql):
            for session in sessions:
                session.ask(sql)
    counts, absent = collections.Counter(), set()
    for line, sql, data in statements(path.read_text()):
        created = {table[1].lower() for table in [CREATED_TABLE.match(sql)] if table}
        absent -= created
        named = absent & set(re.findall(r"\w+", sql.lower()))
        if named and re.match(r"drop\s+table\b", sql, re.I):
            for session in sessions:
                session.ask(re.sub(r"drop\s+table(\s+if\s+exists)?", "DROP TABLE IF EXISTS", sql, flags=re.I))
        if named or LEFT_OUT.search(sql):
            absent |= created
            counts["left out"] += 1
            continue
        ours, theirs = (session.ask(sql, data) for session in sessions)
        if data is SETS_VARIABLES:
            continue
        counts["run"] += 1
        if comparable(ours, sql) == comparable(theirs, sql):
            counts["matched"] += 1
        elif report:
            report.write(f"-- {path.name}:{line}\n{sql}\n  Winnow:     {describe(ours)}\n  PostgreSQL: {describe(theirs)}\n")
    for session in sessions:
        session.connection.close()
    return counts


def print_row(name, counts):
    print(f"{name:<24}{counts['matched']:>8}{counts['run']:>6}{counts['matched'] / counts['run']:>8.1%}{counts['left out']:>10}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+", metavar="name", help="a file of the folder, without .sql")
    parser.add_argument("--differences", type=argparse.FileType("w"), metavar="FILE", help="write each statement that differs here")
    arguments = parser.parse_args()
    total = collections.Counter()
    with Winnow() as winnow, PostgreSQL() as postgres:
        print(f"{'file':<24}{'matched':>8}{'of':>6}{'':>8}{'left out':>10}")
        for name in arguments.names:
            counts = run_file(arguments.folder / f"{name}.sql", (winnow, postgres), arguments.differences)
            print_row(name, counts)
            total += counts
    print_row("all", total)


if __name__ == "__main__":
    sys.exit(main())
