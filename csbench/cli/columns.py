"""Fitting a table to a terminal. No figure is ever cut, wrapped or left out."""

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from rich.cells import cell_len

from csbench.report.tables import Table

_GAP = 2
_INDENT = "  "
_NARROWEST_PROSE = 24

Part = tuple[list[str], list[str]]
"""The lines of a header, and those of its rows."""


def lay_out(table: Table, width: int) -> list[Part]:
    """Too wide, a table wraps its words, then takes headings, then goes on in further parts."""
    parts = _parts(table, width)
    if len(parts) > 1 and table.text_columns > 1 and _comes_in_runs(table):
        return min(parts, _parts(_with_headings(table), width), key=len)
    return parts


def _comes_in_runs(table: Table) -> bool:
    firsts = [row[0] for row in table.rows]
    return len(set(firsts)) == len(list(groupby(firsts))) < len(firsts)


def _with_headings(table: Table) -> Table:
    """Each value of the first column once, on a line of its own above its rows."""
    rows: list[Sequence[str]] = []
    for name, own in groupby(table.rows, lambda row: row[0]):
        rows.append([name, *[""] * (len(table.header) - 2)])
        rows += [[_INDENT + second, *rest] for _, second, *rest in own]
    first, second, *rest = table.header
    return Table([f"{first}, {second.lower()}", *rest], rows, table.text_columns - 1)


def _parts(table: Table, width: int) -> list[Part]:
    columns = list(zip(table.header, *table.rows, strict=True))
    whole = [max(map(cell_len, column)) for column in columns]
    bodies = [max(map(cell_len, column[1:]), default=0) for column in columns]
    naming = _naming_columns(table)
    least = []
    for at, column in enumerate(columns):
        is_prose = naming <= at < table.text_columns
        body = min(bodies[at], _NARROWEST_PROSE) if is_prose else bodies[at]
        words = " ".join(column if is_prose else column[:1]).split()
        needed = max([body, *map(cell_len, words)])
        least.append(min(needed, width // 2) if at < table.text_columns else needed)

    parts = []
    for band in _even_bands(least, naming, width):
        widths = {at: least[at] for at in band}
        for wanted in (bodies, whole):  # a wrapped header reads better than wrapped rows
            for at in sorted(band, key=lambda at: wanted[at] - least[at]):
                spare = width - _span(list(widths.values()))
                widths[at] += max(0, min(spare, wanted[at] - widths[at]))
        header = _lines(table.header, widths, table.text_columns, is_header=True)
        rows = [line for row in table.rows for line in _lines(row, widths, table.text_columns)]
        parts.append((header, rows))
    return parts


def _naming_columns(table: Table) -> int:
    """How many columns, from the left, it takes to tell the rows apart."""
    if table.text_columns == len(table.header) and table.rows:
        for count in range(1, table.text_columns):
            if len({tuple(row[:count]) for row in table.rows}) == len(table.rows):
                return count
        return 1
    return table.text_columns


def _even_bands(least: Sequence[int], naming: int, width: int) -> list[list[int]]:
    """As few as fit, and as narrow as that many can be, so that no column is left by itself."""
    bands = list(_bands(least, naming, width))
    for narrower in range(width - 1, 0, -1) if len(bands) > 1 else ():
        if len(tighter := list(_bands(least, naming, narrower))) > len(bands):
            break
        bands = tighter
    return bands


def _bands(least: Sequence[int], naming: int, width: int) -> Iterator[list[int]]:
    """The columns of each part. Those that name a row are in every part."""
    band = list(range(naming))
    for at in range(naming, len(least)):
        if len(band) > naming and _span([least[each] for each in [*band, at]]) > width:
            yield band
            band = band[:naming]
        band.append(at)
    yield band


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _lines(
    row: Sequence[str], widths: dict[int, int], text_columns: int, *, is_header: bool = False
) -> list[str]:
    def padded(at: int, text: str) -> str:
        space = " " * (widths[at] - cell_len(text))
        return text + space if at < text_columns else space + text

    order = -1 if is_header else 1  # a header's words rest on its last line
    cells = [_wrap(row[at], width)[::order] for at, width in widths.items()]
    lines = list(zip_longest(*cells, fillvalue=""))[::order]
    return [(" " * _GAP).join(map(padded, widths, line)).rstrip() for line in lines]


def _wrap(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    from rich.console import Console
    from rich.text import Text

    return [line.plain.rstrip() for line in Text(text).wrap(Console(), width, overflow="fold")]
