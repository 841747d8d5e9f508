"""Delimited files that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

Line = Sequence[object]

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")


def delimited(lines: Iterable[Line], dialect: str = "excel") -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text, runs = io.StringIO(), _FORMULA.match
    csv.writer(text, dialect).writerows(
        [f"'{cell}" if type(cell) is str and runs(cell) else cell for cell in line]
        for line in lines
    )
    return text.getvalue()
