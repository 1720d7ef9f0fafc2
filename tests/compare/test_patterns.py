"""Random regular expressions and templates, which must give what they give in PostgreSQL. ROUNDS and SEED search further."""

import os
import random
import unittest

import psycopg

from servers import PostgreSQL, Winnow

ROUNDS = int(os.environ.get("ROUNDS", 2000))
SEED = int(os.environ.get("SEED", 1))


class Expressions:
    """Writes valid regular expressions over a few letters, so that they often match, and in many ways."""

    ATOMS = ["a", "a", "b", "b", "c", ".", "[ab]", "[^a]", r"\w", r"\s", r"\W", "é", "A", "[[:upper:]]"]
    CONSTRAINTS = ["^", "$", r"\y", r"\m", r"\M", r"\Y", r"\A", r"\Z"]
    QUANTIFIERS = ["*", "+", "?", "*?", "+?", "??", "{2}", "{1}?", "{0,2}", "{1,2}?", "{2,}", "{2,3}", "{0,2}?", "{1,1}", "{1,1}?", "{0}"]

    def __init__(self, rng):
        self.rng, self.opened, self.closed, self.refers_back = rng, 0, [], False

    def whole(self):
        pattern = self.choice(self.rng.randint(1, 2))
        # With a back-reference, PostgreSQL can overlook an empty match at the end of the text.
        return rf"(?!\Z)(?:{pattern})" if self.refers_back else pattern

    def choice(self, depth, looking=False):
        branches = self.rng.choice([1, 1, 1, 2, 3])
        return "|".join("".join(self.piece(depth, looking) for _ in range(self.rng.choice([0, 1, 1, 2, 2, 3, 4]))) for _ in range(branches))

    def piece(self, depth, looking):
        roll = self.rng.random()
        if roll < 0.06:
            return self.rng.choice(self.CONSTRAINTS)
        if roll < 0.10 and depth:
            return self.rng.choice(["(?=", "(?!", "(?<=", "(?<!"]) + self.choice(depth - 1, True) + ")"
        if roll < 0.17 and self.closed and not looking:
            atom, self.refers_back = f"\\{self.rng.choice(self.closed)}", True
        elif 0.2 < roll < 0.3 and depth:
            atom = f"(?:{self.choice(depth - 1, looking)})"
        elif 0.3 < roll < 0.6 and depth and not looking and self.opened < 9:
            number = self.opened = self.opened + 1
            atom = f"({self.choice(depth - 1)})"
            self.closed.append(number)
        else:
            atom = self.rng.choice(self.ATOMS)
        return atom + (self.rng.choice(self.QUANTIFIERS) if self.rng.random() < 0.5 else "")


class Patterns(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.connections = [cls.enterClassContext(cls.enterClassContext(server).connect()) for server in (PostgreSQL(), Winnow())]

    def setUp(self):
        self.rng = random.Random(SEED)

    def compare(self, query, make_arguments, **options):
        def answer(connection, arguments):
            try:
                return connection.execute(query, arguments, **options).fetchall()
            except psycopg.Error as error:
                return error.sqlstate

        differences = []
        for _ in range(ROUNDS):
            arguments = make_arguments()
            theirs, ours = (answer(connection, arguments) for connection in self.connections)
            if theirs != ours:
                differences.append(f"{arguments}: {ours}, not {theirs}")
        if differences:
            self.fail(f"{len(differences)} differences in {query}\n" + "\n".join(sorted(differences, key=len)[:15]))

    def words(self, words, most):
        return "".join(self.rng.choices(words, k=self.rng.randint(0, most)))

    def compare_matches(self, make_pattern, letters, flags):
        self.compare("SELECT regexp_like(t, p, f), regexp_match(t, p, f), regexp_replace(t, p, '<\\&,\\1>', f || 'g') "
                     "FROM (SELECT %s::text, %s::text, %s::text) given(t, p, f)",
                     lambda: [self.words(letters, 8), make_pattern(), self.rng.choice(flags)])

    def test_how_matches_are_divided(self):
        self.compare_matches(lambda: Expressions(self.rng).whole(), "aaaabbbc éÉA\n", ["", "", "", "i", "n", "w", "p"])

    def test_the_syntax_of_expressions(self):
        words = [*"ab-^$.*+?|(){}[][],012\\\\ #dDwxu\n", "(?:", "(?#", "(?=", "(?i)", "(?x)", "***=", "***:", "[:alpha:]", "[=a=]", "[.-.]", "{1", "\\x61", "\\141"]
        self.compare_matches(lambda: self.words(words, 7), "aab-1 ]{A#", ["", "", "x", "i", "q"])

    def test_similar_to(self):
        words = [*"aab%%_|()*+?[]^.\\", '#"', '#"', "#%", "[ab]", "[[:alpha:]_]", "{1,2}"]
        self.compare("SELECT similar_to_escape(p, '#'), substring(t SIMILAR p ESCAPE '#') FROM (SELECT %s::text, %s::text) given(t, p)",
                     lambda: [self.words("aab_%", 5), self.words(words, 6)])

    def test_classes_of_characters(self):
        # The two may know different versions of Unicode, so this keeps to scripts and signs that were complete long ago.
        blocks = [(1, 0x250), (0x370, 0x52f), (0x5d0, 0x6ff), (0x900, 0x97f), (0xe00, 0xe7f), (0x1680, 0x169f), (0x1e00, 0x20bf), (0x2100, 0x24ff),
                  (0x3000, 0x30ff), (0x4e00, 0x4eff), (0xe000, 0xe0ff), (0xfeff, 0xffff), (0x1f600, 0x1f64f)]
        codes = [code for first, last in blocks for code in range(first, last + 1)]
        for name in "alpha digit alnum word upper lower space print graph punct blank cntrl ascii xdigit".split():
            theirs, ours = ({code for code, in connection.execute("SELECT c FROM unnest(%s::int[]) c WHERE chr(c) ~ %s", [codes, f"[[:{name}:]]"])}
                            for connection in self.connections)
            with self.subTest(name):
                self.assertEqual([hex(code) for code in sorted(theirs ^ ours)], [])

    def number_template(self):
        pick = self.rng.choice
        whole = pick(["9", "999", "990", "000", "0999", "9,999,990", "9G999", "999999999999", ""])
        fraction = pick(["", "", ".9", ".99", ".00", "D09", ".90", ".000000"] + ["."] * bool(whole)) or ("" if whole else ".999")
        if self.rng.random() < 0.15:
            return "9" + fraction + "EEEE"
        if not fraction and self.rng.random() < 0.2:
            fraction = "V99"
        return pick(["", "FM"]) + pick(["", "", "S", "MI", "SG", "L", '"$"']) + whole + fraction

    def number(self):
        return self.rng.choice(["", "-"]) + self.rng.choice(["0", "0.5", "1", "9.97", "40", "99.995", "0.0004", "1e-7", "123456.789", "2.5", "1e12"] +
                                                            [f"{10 ** self.rng.uniform(-3, 7):.{self.rng.randint(0, 5)}f}"] * 6)

    def test_numbers_in_templates(self):
        for cast in ["", "::float8", "::float4", "::int8"]:
            with self.subTest(cast):
                self.compare(f"SELECT to_char(%s::numeric{cast}, %s)", lambda: [self.number(), self.number_template()])

    def test_signs_after_numbers(self):
        self.compare("SELECT to_char(%s::numeric, %s)", lambda: [
            self.number(), self.rng.choice(["", "FM"]) + self.rng.choice(["999", "990.00", "9,999.99", "0999"]) + self.rng.choice(["S", "MI", "PR", "SG", "PL"])])

    def test_times_read_by_templates(self):
        pick = self.rng.choice

        def arguments():
            dash, colon = pick(["-", "/", " ", ""]), pick([":", ":", ""])
            parts = [("YYYY", "2024"), (dash, dash), pick([("MM", "03"), ("MM", "3"), ("Mon", "Mar")]), (dash, dash), ("DD", pick(["05", "5", "31"])),
                     pick([(" ", " "), ('"T"', "T"), (" ", "  "), ("", "")]), ("HH24", pick(["09", "23"])), (colon, colon), ("MI", "30"),
                     pick([("", ""), (colon + "SS", colon + "07"), (colon + "SS.MS", colon + "07.12"), (colon + "SS.US", colon + "07.123456")]),
                     (pick(["", " "]), pick(["", " "])),
                     (pick(["TZH", "TZHTZM", "TZH:TZM", "TZH TZM"]), pick("+-+- ") + pick(["01", "1", "0100", "0530", "0010", "05:30", "530", "05 30", "16"]))]
            return ["".join(text for _, text in parts), pick(["", "", "", "FX"]) + "".join(key for key, _ in parts)]

        self.compare("SELECT extract(epoch FROM to_timestamp(%s, %s))", arguments)

    def test_text_search_in_binary(self):
        terms = ["a", "é:*", "cat:AB", "'x y':*D"]
        self.compare("SELECT %s::text::tsvector, %s::text::tsquery", lambda: [
            self.words(["a ", "é:1,5B ", "'x y':300A ", "cat:2C "], 3),
            self.rng.choice(["", "!"]) + self.rng.choice(terms) + self.rng.choice(["", " & b", " | !b", " <-> (b | c)", " <3> b & c"])], binary=True)
