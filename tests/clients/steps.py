"""What the Python clients' steps share."""

import contextlib
import datetime
import decimal
import uuid

ENDLESS = "SELECT count(*) FROM sales.orders a, sales.orders b, sales.orders c, sales.orders d WHERE a.id + b.id <> c.id * d.id"

# A value for each column of every_type but the first.
VALUES = (
    True, -3, 2**63 - 1, 0.5, -1e-300, decimal.Decimal("-12345678901234567890.000012345"), decimal.Decimal("1E+4"), "é😀 'quoted'", "ten", "a",
    b"\x00\xff", datetime.date(1901, 2, 3), datetime.time(23, 59, 59, 999999), datetime.datetime(1969, 12, 31, 23, 59, 59, 999000),
    datetime.datetime(1999, 12, 31, 23, tzinfo=datetime.timezone(datetime.timedelta(minutes=-90))), datetime.timedelta(days=-2, microseconds=5),
    uuid.UUID(int=258),
)

DOCUMENT = {"of": {"kind": "😀 \"quoted\""}, "n": [2**70, -0.5, None, True]}


def show(rows):
    print("--", *rows, sep="\n")


@contextlib.contextmanager
def failing(kind):
    """Prints the class of the error that the block must raise."""
    try:
        yield
    except kind as error:
        print("error", type(error).__name__)
    else:
        raise AssertionError("no error")
