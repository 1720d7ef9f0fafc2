"""Times queries of JSON documents beside DuckDB on the same values in typed columns, and judges the estimates of paths.

    scripts/dev/with-tools python scripts/bench/documents.py

It generates events of about 60 paths as JSON lines. Winnow loads each into one jsonb column, with no hint, index or ANALYZE.
DuckDB loads the same file into a typed column for each path. Each time is the least of several runs after a warm-up, and a
ratio above 1 means that Winnow is slower. The q-error is the larger of estimate/truth and truth/estimate, with both raised
to at least 1, and DuckDB counts the truth. An answer that differs, or a truth outside its bounds, makes the exit status 1.
"""

import argparse
import collections
import random
import re
import statistics
import sys
from pathlib import Path

import duckdb

from agreement import difference
from estimates import spread
from queries import LIKE_POSTGRESQL, data_folder, load_once, measure, timed
from servers import Winnow, psql_literal


def draw(salt):
    """A number from 0 up to 1 that depends only on the row."""
    return f"(hash(i, '{salt}') % 1000000007 / 1000000007::double)"


def skewed(salt, values):
    return f"floor({values} ^ {draw(salt)})::bigint"


def even(salt, values):
    return f"floor({values} * {draw(salt)})::bigint"


def among(salt, words):
    """The first words are the commonest."""
    return f"{words.split()}[{skewed(salt, len(words.split()) + 1)}]"


def sometimes(salt, share, value):
    return f"CASE WHEN {draw(salt + ' present')} < {share} THEN {value} END"


def when(kind, value):
    return f"CASE WHEN {TYPE} = '{kind}' THEN {value} END"


TYPE = among("type", "view click search scroll cart purchase review login share refund report error")
COUNTRY = among("country", "US IN BR DE GB JP FR NG MX ID CA ES IT KR PL TR AU NL SE KE AR EG VN TH CH NZ IE PT FI IS")
USER = skewed("user", 1000000)
# A path is missing where its value is NULL.
PATHS = {
    "id": "i", "type": TYPE, "ts": "timestamptz '2025-01-01 00:00:00+00' + to_seconds(i * 3)", "version": f"1 + {even('version', 3)}",
    "trace": "md5(i::text)[:16]", "sampled": f"{draw('sampled')} < 0.1", "source": among("source", "web ios android api"),
    "tags": f"list_distinct([('tag' || floor(500 ^ (hash(i, n) % 1000003 / 1000003::double))::int) for n in range({even('tags', 5)})])",
    "actor.id": USER, "actor.login": f"'user' || {USER}", "actor.country": COUNTRY, "actor.city": f"{COUNTRY} || '-' || {skewed('city', 200)}",
    "actor.age": f"18 + {even('age', 60)}", "actor.plan": among("plan", "free basic pro team"), "actor.verified": f"{draw('verified')} < 0.7",
    "actor.language": among("language", "en es pt de ja fr hi"), "actor.karma": skewed("karma", 100000),
    "actor.org": sometimes("org", 0.2, f"'org' || {skewed('org', 5000)}"),
    "device.os": among("os", "android ios windows macos linux"), "device.browser": among("browser", "chrome safari firefox edge opera"),
    "device.model": f"'m' || {skewed('model', 900)}", "device.mobile": f"{draw('mobile')} < 0.6", "device.battery": even("battery", 101),
    "device.screen.w": f"320 * (1 + {even('w', 8)})", "device.screen.h": f"240 * (1 + {even('h', 8)})",
    "geo.lat": f"round(180 * {draw('lat')} - 90, 4)", "geo.lon": f"round(360 * {draw('lon')} - 180, 4)", "geo.zone": f"{even('zone', 24)} - 11",
    "session.id": f"i // 20 * 7 + {even('session', 7)}", "session.step": skewed("step", 60), "session.new": f"{draw('new')} < 0.25",
    "session.referrer": sometimes("referrer", 0.5, f"'https://site' || {skewed('referrer', 3000)} || '.example'"),
    "page.path": f"'/p/' || {skewed('page', 50000)}", "page.section": among("section", "home shop blog help account admin"),
    "page.depth": f"1 + {even('depth', 6)}", "page.cached": f"{draw('cached')} < 0.8",
    "request.method": among("method", "GET POST PUT DELETE"), "request.status": among("status", "200 304 302 404 403 500 503") + "::int",
    "request.bytes": skewed("bytes", 5000000), "request.ms": f"round(2000 ^ {draw('ms')}, 2)", "request.region": among("region", "east west north south"),
    "request.host": f"'h' || {even('host', 64)}", "request.retries": sometimes("retries", 0.05, f"1 + {even('retries', 4)}"),
    "app.name": among("app", "shop news mail"), "app.build": f"4000 + i // 20000 + {even('build', 3)}", "app.beta": f"{draw('beta')} < 0.03",
    "campaign.name": sometimes("campaign", 0.3, f"'c' || {skewed('campaign', 300)}"),
    "campaign.medium": sometimes("campaign", 0.3, among("medium", "email social ads")),
    "search.text": when("search", f"'word' || {skewed('search', 20000)}"), "search.hits": when("search", skewed("hits", 1000)),
    "order.id": when("purchase", "i * 3"), "order.total": when("purchase", f"round(5 + 500 * {draw('total')} ^ 3, 2)"),
    "order.currency": when("purchase", among("currency", "USD EUR INR BRL JPY")), "order.items": when("purchase", skewed("items", 12)),
    "order.coupon": when("purchase", sometimes("coupon", 0.1, f"'save' || {skewed('coupon', 40)}")),
    "review.stars": when("review", f"1 + {even('stars', 5)}"), "error.code": when("error", f"'E' || {skewed('code', 90)}"),
    "error.fatal": when("error", f"{draw('fatal')} < 0.1"), "experiment": sometimes("experiment", 0.002, among("experiment", "a b c")),
    "debug": sometimes("debug", 0.0001, "'on'"),
}
CASTS = {"BIGINT": "::bigint", "INTEGER": "::int", "DOUBLE": "::float8", "BOOLEAN": "::bool", "TIMESTAMP WITH TIME ZONE": "::timestamptz", "VARCHAR": ""}

# {a.b} stands for a path. A pair has Winnow's words and DuckDB's.
QUERIES = {
    "group": "SELECT {type}, count(*) FROM events GROUP BY 1 ORDER BY 1",
    "group by two": "SELECT {actor.country}, {device.os}, count(*), avg({request.ms}) FROM events GROUP BY 1, 2 ORDER BY 1, 2",
    "group, filtered": "SELECT {order.currency}, sum({order.total}), max({order.items}) FROM events WHERE {type} = 'purchase' GROUP BY 1 ORDER BY 1",
    "exact sums": ("SELECT {source}, sum((doc->'request'->>'ms')::numeric) FROM events GROUP BY 1 ORDER BY 1",
                   "SELECT {source}, sum({request.ms}) FROM events GROUP BY 1 ORDER BY 1"),
    "many groups": "SELECT {actor.login}, count(*) FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    "by hour": "SELECT extract(hour FROM {ts})::int, count(*) FROM events WHERE {request.status} >= 500 GROUP BY 1 ORDER BY 1",
    "distinct": "SELECT count(DISTINCT {actor.id}) FROM events",
    "distinct by group": "SELECT {type}, count(DISTINCT {actor.login}) FROM events GROUP BY 1 ORDER BY 1",
    "needle": "SELECT {id}, {type}, {actor.login} FROM events WHERE {trace} = left(md5('12345'), 16)",
    "needle by number": "SELECT count(*), max({request.bytes}) FROM events WHERE {actor.id} = 4242",
    "time range": "SELECT {source}, count(*), sum({request.bytes}) FROM events WHERE {ts} >= '2025-01-03' AND {ts} < '2025-01-05' GROUP BY 1 ORDER BY 1",
    "sparse path": "SELECT {error.code}, count(*) FROM events WHERE {error.fatal} GROUP BY 1 ORDER BY 1",
    "containment": ("""SELECT count(*) FROM events WHERE doc @> '{"type": "cart", "actor": {"country": "NG", "verified": true}}'""",
                    "SELECT count(*) FROM events WHERE {type} = 'cart' AND {actor.country} = 'NG' AND {actor.verified}"),
    "tags": ("""SELECT count(*) FROM events WHERE doc->'tags' @> '["tag1", "tag7"]'""",
             "SELECT count(*) FROM events WHERE list_contains(tags, 'tag1') AND list_contains(tags, 'tag7')"),
    "key test": ("SELECT count(*) FROM events WHERE doc->'actor' ? 'org'", "SELECT count(*) FROM events WHERE {actor.org} IS NOT NULL"),
    "jsonpath": ("SELECT count(*) FROM events WHERE doc @? '$.request ? (@.ms > 1500 && @.status == 200)'",
                 "SELECT count(*) FROM events WHERE {request.ms} > 1500 AND {request.status} = 200"),
    "top-N": "SELECT {id}, {page.path}, {request.ms} FROM events ORDER BY 3 DESC, 1 LIMIT 10",
    "latest": "SELECT {id}, {type} FROM events WHERE {actor.plan} = 'team' ORDER BY {ts} DESC LIMIT 10",
}


def column(path):
    return '"' + path + '"'


def extraction(path, last="->>"):
    *outer, key = (f"'{key}'" for key in path.split("."))
    return "(" + "->".join(["doc", *outer]) + last + key + ")"


def nested(values):
    """Returns the expression of the object that has a value for each path, and no empty object within it."""
    members = collections.defaultdict(dict)
    for path, value in values.items():
        key, _, rest = path.partition(".")
        members[key][rest] = value
    texts = (f"""'"{key}":' || """ + (f"to_json({within['']})" if "" in within else nested(within)) for key, within in members.items())
    return f"nullif('{{' || concat_ws(',', {', '.join(texts)}) || '}}', '{{}}')"


class Events:
    """The first rows of the events, as a file and in both engines."""

    def __init__(self, rows, folder, arguments):
        self.rows, self.folder, self.arguments = rows, folder / str(rows), arguments
        self.file = self.folder / "lines" / "events.json"
        values = f"SELECT {', '.join(f'{value} AS {column(path)}' for path, value in PATHS.items())} FROM range({rows}) t (i)"
        with self.duckdb(":memory:") as database:
            self.types = {name: kind for name, kind, *_ in database.execute("DESCRIBE " + values).fetchall()}
            document = nested({path: column(path) for path in PATHS} | {"ts": "strftime(ts, '%Y-%m-%dT%H:%M:%SZ')"})
            export = f"COPY (SELECT {document} FROM ({values})) TO {psql_literal(self.file)} (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\t')"
            load_once("JSON lines", self.file.parent, lambda: timed(lambda: database.execute(export))[0])
        load_once("Winnow", self.folder / "winnow", self.load_winnow)
        load_once("DuckDB", self.folder / "native", self.load_duckdb)

    def duckdb(self, path=None):
        database = duckdb.connect(path or self.folder / "native" / "events.duckdb", config={"threads": self.arguments.threads})
        return database.execute(LIKE_POSTGRESQL + "; SET TimeZone = 'UTC'")

    def winnow(self):
        return Winnow("--allow-path", self.file.parent, environment={"GOMAXPROCS": self.arguments.threads},
                      data=self.folder / "winnow", port=self.arguments.port)

    def load_winnow(self):
        with self.winnow() as server, server.connect() as connection:
            return timed(lambda: connection.execute(f"CREATE TABLE events (doc jsonb); COPY events FROM {psql_literal(self.file)}"))[0]

    def load_duckdb(self):
        def members(types):
            within = collections.defaultdict(dict)
            for path, kind in types.items():
                key, _, rest = path.partition(".")
                within[key][rest] = kind
            return {key: kinds.get("") or f"STRUCT({', '.join(f'{column(name)} {kind}' for name, kind in members(kinds).items())})"
                    for key, kinds in within.items()}

        flat = ", ".join(".".join(map(column, path.split("."))) + " AS " + column(path) for path in PATHS)
        lines = f"read_json({psql_literal(self.file)}, format = 'newline_delimited', columns = {members(self.types)})"
        with self.duckdb() as database:
            return timed(lambda: database.execute(f"CREATE TABLE events AS SELECT {flat} FROM {lines}; CHECKPOINT"))[0]

    def load_ratio(self):
        ours, theirs = (float((self.folder / f"{name}.loaded").read_text()) for name in ("winnow", "native"))
        return ours / max(theirs, 0.1)

    def spell(self, sql):
        """Returns Winnow's text and DuckDB's."""
        ours, theirs = (sql, sql) if isinstance(sql, str) else sql
        path = re.compile(r"\{([a-z.]+)}")
        return (path.sub(lambda match: extraction(match[1]) + CASTS[self.types.get(match[1], "VARCHAR")], ours),
                path.sub(lambda match: column(match[1]) if match[1] in PATHS else "NULL", theirs))


def compare_times(events, winnow, database):
    """Returns how many answers differ."""
    arguments, ratios, failures = events.arguments, {}, 0
    print(f"\n{'query':<20}{'Winnow ms':>12}{'DuckDB ms':>12}{'ratio':>8}")
    for name, sql in QUERIES.items():
        if re.search(arguments.only, name):
            (our_ms, ours), (their_ms, theirs) = (measure(engine, [text] * (1 + arguments.runs)) for engine, text in zip((winnow, database), events.spell(sql)))
            ratios[name], wrong = our_ms / their_ms, difference(ours[-1], theirs[-1])
            print(f"{name:<20}{our_ms:>12.1f}{their_ms:>12.1f}{ratios[name]:>8.2f}{'  WRONG: ' + wrong if wrong else ''}", flush=True)
            failures += bool(wrong)
    print(f"{'geomean':<44}{statistics.geometric_mean(ratios.values()):>8.2f}\n{'load':<44}{events.load_ratio():>8.2f}")
    return failures


def filters(events, database):
    """Yields a class and a condition. Half of the constants come from a random row, and half from the distinct values."""
    r = random.Random(0)
    paths = {kind: [path for path in PATHS if events.types[path] in types] for kind, types in
             {"text": ["VARCHAR"], "number": ["BIGINT", "INTEGER", "DOUBLE"], "any": CASTS}.items()}
    sparse = [path for path in PATHS if database.execute(f"SELECT count({column(path)}) < count(*) / 10 FROM events").fetchone()[0]]

    def value(path):
        source = f"SELECT {r.choice(['', 'DISTINCT'])} {column(path)} AS v FROM events WHERE v IS NOT NULL"
        found = database.execute(f"SELECT min_by(v, hash(v, n, {r.randrange(1 << 30)})) FROM (SELECT v, row_number() OVER (ORDER BY v) AS n FROM ({source}))").fetchone()[0]
        return f"'{found}'" if isinstance(found, str) else str(found).lower()

    def contained(path, constant):
        text = constant.replace("'", '"')
        for key in reversed(path.split(".")):
            text = f'{{"{key}": {text}}}'
        return f"doc @> '{text}'"

    def steps(path):
        return "$" + "".join(f'."{key}"' for key in path.split("."))

    for _ in range(events.arguments.cases):
        text, other, number = *r.sample(paths["text"], 2), r.choice(paths["number"])
        path, rare, some = r.choice([text, number]), r.choice(sparse), r.choice(paths["any"])
        constant, second, (low, high) = value(path), value(other), sorted([value(number), value(number)], key=float)
        tag, tag2, day = f"tag{int(499 ** r.random())}", f"tag{int(30 ** r.random())}", r.randrange(events.rows * 3)
        *outer, key = some.split(".")
        parent = extraction(".".join(outer), "->") if outer else "doc"
        moment = f"timestamptz '2025-01-01 00:00:00+00' + interval '{day} seconds'"
        yield "equality", f"{{{path}}} = {constant}"
        yield "IN", f"{{{text}}} IN ({value(text)}, {value(text)}, {value(text)})"
        yield "range", r.choice([f"{{{number}}} BETWEEN {low} AND {high}", f"{{{number}}} > {high}"])
        yield "time range", f"{{ts}} >= {moment} AND {{ts}} < {moment} + interval '{r.choice([1, 24, 240])} hours'"
        yield "IS NULL", f"{{{r.choice([some, rare])}}} IS {r.choice(['', 'NOT '])}NULL"
        yield "sparse", f"{{{rare}}} = {value(rare)}"
        yield "absent", f"{{{r.choice(['nothing', 'actor.nothing', 'type.nothing'])}}} {r.choice(['IS NULL', 'IS NOT NULL', '= ' + repr('x')])}"
        yield "key test", (f"{parent} ? '{key}'", f"{{{some}}} IS NOT NULL")
        yield "containment", (contained(path, constant), f"{{{path}}} = {constant}")
        yield "two paths", (f"{contained(path, constant)} AND {contained(other, second)}", f"{{{path}}} = {constant} AND {{{other}}} = {second}")
        yield "tags", r.choice([(f"doc->'tags' ? '{tag}'", f"list_contains(tags, '{tag}')"),
                                (f"""doc @> '{{"tags": ["{tag}", "{tag2}"]}}'""", f"list_has_all(tags, ['{tag}', '{tag2}'])"),
                                (f"doc->'tags' ?| ARRAY['{tag}', '{tag2}']", f"list_has_any(tags, ['{tag}', '{tag2}'])")])
        yield "jsonb_typeof", (f"jsonb_typeof({extraction(path, '->')}) = 'number'", f"{{{path}}} IS NOT NULL AND {path == number}")
        yield "jsonpath", r.choice([(f"doc @? '{steps(number)} ? (@ >= {low})'", f"{{{number}}} >= {low}"),
                                    (f"doc @? '{steps(some)}'", f"{{{some}}} IS NOT NULL")])


def judge_estimates(events, winnow, database):
    """Returns how many truths lie outside their bounds."""
    errors, failures = collections.defaultdict(list), 0
    for kind, condition in filters(events, database):
        ours, theirs = events.spell(condition)
        truth = database.execute(f"SELECT count(*) FROM events WHERE {theirs}").fetchone()[0]
        plan = "\n".join(line for line, in winnow.execute(f"EXPLAIN VERBOSE SELECT FROM events WHERE {ours}"))
        rows, low, high = map(int, re.search(r"rows=(\d+).*?Estimate: (\d+)\.\.(\d+)", plan, re.DOTALL).groups())
        ratio = max(1, rows) / max(1, truth)
        for name in (kind, "all"):
            errors[name].append(max(ratio, 1 / ratio))
        if not low <= truth <= high or errors[kind][-1] > events.arguments.show:
            failures += not low <= truth <= high
            print(f"{truth} rows, estimated as {rows} in {low}..{high}: {ours}")
    print(f"\n{'q-error':<14}{'median':>9}{'p95':>9}{'max':>9}")
    for name in sorted(errors, key=lambda name: name == "all"):
        print(f"{name:<14}{spread(sorted(errors[name]))}")
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=2_000_000, help="documents for the times, or 0 to leave those out (default: 2000000)")
    parser.add_argument("--estimate-rows", type=int, default=1_000_000, help="documents for the estimates, or 0 (default: 1000000)")
    parser.add_argument("--cases", type=int, default=30, help="conditions of each class (default: 30)")
    parser.add_argument("--show", type=float, default=float("inf"), metavar="Q", help="print the conditions with a q-error above this")
    parser.add_argument("--only", default="", metavar="REGEX", help="time the queries whose names match")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep each engine's loaded data there, and load only what is missing")
    parser.add_argument("--port", type=int, help="Winnow's port on 127.0.0.1 (default: a free one)")
    parser.add_argument("--threads", type=int, default=2, help="threads for each engine (default: 2)")
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each query (default: 5)")
    arguments, failures = parser.parse_args(), 0
    print(f"{arguments.threads} threads each; DuckDB {duckdb.__version__}")
    with data_folder(arguments) as folder:
        for rows, judge in (arguments.rows, compare_times), (arguments.estimate_rows, judge_estimates):
            if rows:
                print(f"\n{rows:,} documents of up to {len(PATHS)} paths")
                events = Events(rows, folder, arguments)
                with events.winnow() as server, server.connect() as winnow, events.duckdb() as database:
                    winnow.execute("SET TimeZone = 'UTC'")
                    failures += judge(events, winnow, database)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
