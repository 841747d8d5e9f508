"""Printing to a terminal or a pipe."""

import logging
import re
import sys
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from csbench.report.summary import Summary
    from csbench.report.tables import Table

_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Ids and servers' messages must neither drive the terminal nor trip on its encoding."""
    encoding = sys.stdout.encoding or "utf-8"
    return _UNPRINTABLE.sub("?", text).encode(encoding, "replace").decode(encoding)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # `print` looks up stderr afresh, which a live display replaces while it is showing.
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


def show_notices() -> None:
    log = logging.getLogger("csbench")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)


def table_lines(table: "Table") -> list[str]:
    from rich.cells import cell_len

    rows = [[printable(cell) for cell in row] for row in [table.header, *table.rows]]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(number: int, cell: str) -> str:
        space = " " * (widths[number] - cell_len(cell))
        return cell + space if number < table.text_columns else space + cell

    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows]


def print_table(table: "Table") -> None:
    header, *rows = table_lines(table)
    click.echo("\n".join([click.style(header, bold=True), *rows]))


def print_json(summary: "Summary") -> NoReturn:
    from csbench.report.as_json import summary_json
    from csbench.storage.files import pretty_json

    click.echo(pretty_json(summary_json(summary)), nl=False)
    sys.exit(1 if summary.problems() else 0)


def finish(summary: "Summary", *, all_answered: bool | None = None) -> NoReturn:
    """Print the summary, and exit with 0 if every trial was answered, else with 1."""
    from csbench.report import enhancement_tables, overview, robustness_tables, sections

    tables = [
        overview.headline(summary),
        sections.figures(summary, ["normalizers", "languages", "speakers", "content"]),
        *sections.slices(summary)[: len(summary.provenance.scoring.by)],
        sections.streaming(summary.systems),
    ]
    if found := summary.robustness:
        tables += [robustness_tables.categories(found), robustness_tables.stability(found)]
    for study in summary.enhancers:
        tables += enhancement_tables.in_brief(study)
    if summary.quality:
        tables.append(enhancement_tables.sounds(summary.quality))
    tables.append(overview.problems(summary))
    for table in tables:
        if table.rows:
            click.echo()
            print_table(table)
    notes = [*overview.findings(summary), *overview.caveats(summary)]
    notes.append(f"Signature: {summary.signature}")
    if summary.folder:
        notes.append(f"Report: {summary.folder / 'report.html'}")
    click.echo("\n" + printable("\n".join(notes)))
    sys.exit(0 if (not summary.problems() if all_answered is None else all_answered) else 1)
