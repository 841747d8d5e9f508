"""The files with a line for each trial: report.json, trials.csv and errors.json."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from csbench.files import pretty_json, replacing
from csbench.records import Json
from csbench.report.spreadsheet import delimited
from csbench.storage.results import IN_ORDER, Results

_CSV = {
    **{name: name for name in ("provider", "clip_id", "condition", "draw", "status")},
    "wer": '1.0 * "wer.errors" / "wer.reference_length"',
    "errors": '"wer.errors"',
    "reference_length": '"wer.reference_length"',
    **{name: f'"wer.{name}"' for name in ("substitutions", "deletions", "insertions")},
    "cer": '1.0 * "cer.errors" / "cer.reference_length"',
    "character_errors": '"cer.errors"',
    "reference_characters": '"cer.reference_length"',
    **{name: name for name in ("latency_ms", "cost_usd", "cause", "message")},
    "reference": "json_extract(reference, '$.text')",
    "hypothesis": "json_extract(transcript, '$.text')",
}
"""Each column, and the SQL for it."""
_HEADING = """
    '{"provider":' || json_quote(provider) || ',"condition":' || json_quote(condition)
    || ',"audioId":' || json_quote(clip_id) || ',"draw":' || draw || ',"status":"' || status || '",'
"""
_TRIAL = f"""
    {_HEADING} || ifnull(substr(nullif(scores, '{{}}'), 2, length(scores) - 2) || ',', '')
    || '"latencyMs":' || json_quote(latency_ms) || ',"costUsd":' || json_quote(cost_usd) || '}}'"""
_ERROR = f"""
    CASE WHEN shown IS NOT NULL THEN {_HEADING}
    || '"cause":' || json_quote(cause) || ',"message":' || json_quote(message) || '}}' END"""


def write_trial_files(results: Results, summary: Json, folder: Path) -> None:
    """Write all three in one pass over the store. `summary` is the rest of report.json."""
    query = f"SELECT {_TRIAL}, {_ERROR}, {', '.join(_CSV.values())} FROM {IN_ORDER.format('true')}"
    opening = pretty_json(summary).removesuffix(b"\n}\n") + b',\n  "trials": '
    with (
        # Without a byte order mark, Excel garbles all text but ASCII.
        delimited(folder / "trials.csv", "utf-8-sig") as add_rows,
        _json_array(folder / "errors.json", b"", "", b"") as add_errors,
        _json_array(folder / "report.json", opening, "  ", b"}\n") as add_trials,
    ):
        add_rows([list(_CSV)])
        found = results.db.execute(query)
        while rows := found.fetchmany(256):
            add_trials([row[0] for row in rows])
            add_errors([row[1] for row in rows if row[1]])
            add_rows(row[2:] for row in rows)


@contextmanager
def _json_array(
    path: Path, before: bytes, indent: str, after: bytes
) -> Iterator[Callable[[Sequence[str]], None]]:
    """Give a function that adds items, which are JSON already, to an array: one on each line."""
    between, is_empty = f",\n  {indent}", True

    def add(items: Sequence[str]) -> None:
        nonlocal is_empty
        if items:
            file.write((between[is_empty:] + between.join(items)).encode())
            is_empty = False

    with replacing(path) as file:
        file.write(before + b"[")
        yield add
        file.write(("]\n" if is_empty else f"\n{indent}]\n").encode() + after)
