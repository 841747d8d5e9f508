"""An alignment in the terminal: wrapped, in colour, and marked with letters as well."""

import unicodedata
from collections.abc import Iterator

import click
from rich.cells import cell_len

from csbench.cli.terminal import printable
from csbench.text.alignment import Alignment

_COLOURS = {"S": "yellow", "D": "red", "I": "cyan"}
_MARGIN = len("ref  ")
Column = tuple[str, str, str]


def alignment_lines(alignment: Alignment, width: int, most_rows: int | None) -> Iterator[str]:
    """Reference, hypothesis and marks, row by row. With a limit, only rows with errors show."""
    rows = list(_wrapped(map(_column, alignment.columns()), width - _MARGIN))
    shown = rows
    if most_rows is not None and len(rows) > most_rows:
        shown = [row for row in rows if any(mark for _, _, mark in row)][:most_rows]
    for row in shown:
        for part, title in enumerate(("ref", "hyp", "")):
            line = " ".join(_cell(column, part) for column in row).rstrip()
            yield click.style(title.ljust(_MARGIN), dim=True) + line
    if len(shown) < len(rows):
        yield click.style(f"({len(rows) - len(shown):,} more rows: --show all)", dim=True)


def _column(tokens: tuple[str | None, str | None]) -> Column:
    said, heard = tokens
    mark = "" if said == heard else "I" if said is None else "D" if heard is None else "S"
    return printable(said or "*"), printable(heard or "*"), mark


def _width(column: Column) -> int:
    return max(map(cell_len, column))


def _wrapped(columns: Iterator[Column], width: int) -> Iterator[list[Column]]:
    row: list[Column] = []
    used = 0
    for column in columns:
        if row and used + _width(column) > width:
            yield row
            row, used = [], 0
        row.append(column)
        used += _width(column) + 1
    if row:
        yield row


def _cell(column: Column, part: int) -> str:
    text = column[part]
    padding = " " * (_width(column) - cell_len(text))
    if any(unicodedata.bidirectional(character) in ("R", "AL") for character in text):
        text = f"\u200e{text}\u200e"  # or the terminal would reverse the order of the columns
    return (click.style(text, fg=_COLOURS[column[2]]) if column[2] and text else text) + padding
