"""Progress on standard error: a live table on a terminal, and plain lines in a pipe or a log."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from csbench.cli.terminal import printable, table_lines
from csbench.report.tables import MISSING, Table, percent
from csbench.runner.progress import Tally

_LINE_EVERY_SECONDS = 5
_BAR_WIDTH = 20


def show_progress(tallies: Sequence[Tally]) -> AbstractContextManager[None]:
    return _live(tallies) if sys.stderr.isatty() else _lines(tallies)


@contextmanager
def _live(tallies: Sequence[Tally]) -> Iterator[None]:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    def render() -> Text:
        rows = [[tally.provider, _bar(tally), *_figures(tally).values()] for tally in tallies]
        header = ["Provider", "", "Done", "Cached", "Failed", "Pending", "WER", "Left"]
        lines = table_lines(Table(header, rows, text_columns=2))
        return Text.assemble((lines[0], "bold"), *(f"\n{line}" for line in lines[1:]), no_wrap=True)

    with Live(get_renderable=render, console=Console(stderr=True), redirect_stdout=False):
        yield


@contextmanager
def _lines(tallies: Sequence[Tally]) -> Iterator[None]:
    ended = threading.Event()
    shown: dict[str, int] = {}

    def show_changes() -> None:
        for tally in tallies:
            if shown.get(tally.provider) != tally.done:
                shown[tally.provider] = tally.done
                figures = ", ".join(f"{name} {value}" for name, value in _figures(tally).items())
                print(printable(f"{tally.provider}: {figures}"), file=sys.stderr, flush=True)

    def keep_showing() -> None:
        while not ended.wait(_LINE_EVERY_SECONDS):
            show_changes()

    thread = threading.Thread(target=keep_showing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        show_changes()


def _figures(tally: Tally) -> dict[str, str]:
    left = tally.seconds_left
    return {
        "done": f"{tally.done - tally.pending:,}/{tally.total:,}",
        "cached": f"{tally.cached:,}",
        "failed": f"{tally.failed:,}",
        "pending": f"{tally.pending:,}",
        "WER": percent(tally.wer if tally.done > tally.failed + tally.pending else None),
        "left": MISSING if left is None else "{}:{:02}".format(*divmod(round(left), 60)),
    }


def _bar(tally: Tally) -> str:
    return ("━" * (_BAR_WIDTH * tally.done // tally.total)).ljust(_BAR_WIDTH, "·")
