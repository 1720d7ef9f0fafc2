"""Counts over trees of joins, whose true results are found without making their rows."""

import dataclasses
import re


@dataclasses.dataclass
class Query:
    """A count over a tree of joins. Each is a table and its column, and then an earlier table and its column."""

    filters: dict[str, list[str]]
    joins: list[tuple[str, str, str, str]]
    # The others name tables by their aliases, which this maps.
    tables: dict[str, str]

    @classmethod
    def parse(cls, sql):
        """Reads SELECT count(*) FROM t AS a, ... WHERE, with equalities that make a tree and tests that start with a column."""
        listed, conditions = re.fullmatch(r"SELECT count\(\*\) FROM (.*) WHERE (.*?);?", sql.strip(), re.IGNORECASE).groups()
        tables = {words[-1]: words[0] for words in map(str.split, listed.split(","))}
        filters, equalities = {alias: [] for alias in tables}, []
        for condition in re.split(r"\s+AND\s+", conditions.strip()):
            if equality := re.fullmatch(r"([a-z]\w*)\.(\w+)\s*=\s*([a-z]\w*)\.(\w+)", condition):
                equalities += [equality.groups(), equality.group(3, 4, 1, 2)]
            else:
                filters[condition.split(".")[0]].append(condition)
        placed, joins = [next(iter(tables))], []
        for old in placed:
            for join in equalities:
                if join[2] == old and join[0] not in placed:
                    placed.append(join[0])
                    joins.append(join)
        return cls(filters, joins, tables)

    def sql(self):
        conditions = [f"{a}.{x} = {b}.{y}" for a, x, b, y in self.joins] + [test for tests in self.filters.values() for test in tests]
        return f"SELECT count(*) FROM {', '.join(f'{self.tables[alias]} {alias}' for alias in self.filters)} WHERE {' AND '.join(conditions)}"

    def within(self, tables):
        """Returns the join of some of the tables, on all the equalities that follow."""
        classes = {}
        for a, x, b, y in self.joins:
            classes[a, x] = classes.setdefault((b, y), [(b, y)])
            classes[a, x].append((a, x))
        placed, joins = [min(tables)], []
        for old in placed:
            for column in [column for table, column in classes if table == old]:
                for new, key in classes[old, column]:
                    if new in tables and new not in placed:
                        placed.append(new)
                        joins.append((new, key, old, column))
        return Query({table: self.filters[table] for table in placed}, joins, self.tables)

    def count(self, duck):
        """Counts without making the rows, by adding up the weights of each table's keys."""
        def weighted(table, key):
            below = [(a, x, y) for a, x, b, y in self.joins if b == table]
            joins = "".join(f" JOIN ({weighted(a, f'{a}.{x}')}) {a} ON {a}.k = {table}.{y}" for a, x, y in below)
            weight = " * ".join(["1::double"] + [f"{a}.w" for a, _, _ in below])
            return f"SELECT {key} AS k, sum({weight}) AS w FROM {self.tables[table]} {table}{joins} WHERE {' AND '.join(['true', *self.filters[table]])} GROUP BY ALL"

        return round(duck.sql(f"SELECT coalesce(sum(w), 0) FROM ({weighted(next(iter(self.filters)), '1 + 1')})").fetchone()[0])
