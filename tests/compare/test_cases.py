"""The SQL cases of ../shared/cases, in the three runs that its README describes."""

import re
import unittest

from psycopg.pq import TransactionStatus

from answers import ask
from servers import SHARED, PostgreSQL, Winnow, needs_shared

CASE_START = re.compile(r"^-- case: (\w+)\n", re.MULTILINE)
WINNOW_ONLY = re.compile(r"/\*winnow(.*?)\*/", re.DOTALL)
# A statement ends with a semicolon at the end of a line. COPY FROM STDIN takes the lines up to \. as well.
STATEMENT = re.compile(r"(COPY [^;]* FROM STDIN.*?;\n)(.*?)^\\\.\n|(.*?;\n)", re.MULTILINE | re.DOTALL)
WRITE = re.compile(r"(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)|COPY (\w+)[^;]* FROM|CREATE TABLE (\w+)[^;]* AS ")


def split_cases(text):
    """Returns the lines before the first case, and each case's text by name."""
    preamble, *rest = CASE_START.split(text)
    return preamble, dict(zip(rest[::2], rest[1::2]))


def statements(script):
    """Yields each statement with its COPY data."""
    for copy, data, plain in STATEMENT.findall(re.sub(r"^(--.*)?\n", "", script, flags=re.MULTILINE)):
        yield copy or plain, data


@needs_shared
class Cases(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.postgres = cls.enterClassContext(PostgreSQL())

    def check_transcript(self, preamble, script, expected):
        with Winnow() as winnow:
            _, printed = winnow.psql("-a", "-q", "-A", input=f"{preamble}-- start\n{script}").split("-- start\n")
        self.assertEqual(expected, printed)

    def check_answers(self, script, opened, vacuum):
        with Winnow() as winnow, winnow.connect() as ours, self.postgres.connect() as theirs:
            theirs.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            written = set()
            for sql, data in statements(script):
                want = ask(theirs, sql, data)
                got = ask(ours, WINNOW_ONLY.sub(r"\1", sql) if opened else sql, data)
                if not want.tag and not want.sqlstate:  # the whole statement is Winnow's own
                    got.tag = ""
                self.assertEqual(want, got, f"\nopened={opened} vacuum={vacuum}\n{sql}")
                if vacuum and not got.sqlstate and (write := WRITE.match(sql)):
                    written.add(write[write.lastindex])
                while written and ours.info.transaction_status == TransactionStatus.IDLE:
                    ours.execute(f"VACUUM {written.pop()}")

    def check(self, preamble, script, expected):
        self.check_transcript(preamble, script, expected)
        for opened, vacuum in [(False, False), (True, False), (True, True)]:
            self.check_answers(script, opened, vacuum)


def add_cases():
    paths = sorted((SHARED / "cases").glob("*.sql"))
    if not paths:
        raise FileNotFoundError(f"no cases in {SHARED / 'cases'}")
    for path in paths:
        preamble, scripts = split_cases(path.read_text())
        _, transcripts = split_cases(path.with_suffix(".out").read_text())
        for case, script in scripts.items():
            arguments = preamble, script, transcripts[case]
            setattr(Cases, f"test_{path.stem}_{case}", lambda self, arguments=arguments: self.check(*arguments))


if SHARED.is_dir():
    add_cases()
