"""The files with a line for each trial: report.json, trials.csv and errors.json."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from csbench.files import pretty_json, replacing
from csbench.records import Json
from csbench.report.spreadsheet import delimited

TRIALS_JSON = ".report.json.trials"
"""The array of trials, until the summary that goes before it is ready."""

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


def write_trial_files(store: Path, trials_in_order: str) -> None:
    """Write trials.csv, errors.json and `TRIALS_JSON` beside a store, in one pass over it.

    It may run in a worker process, so it takes the SQL that follows FROM, and imports little.
    """
    query = f"SELECT {_TRIAL}, {_ERROR}, {', '.join(_CSV.values())} FROM {trials_in_order}"
    with (
        closing(sqlite3.connect(store, timeout=60)) as db,
        # Without a byte order mark, Excel garbles all text but ASCII.
        delimited(store.with_name("trials.csv"), "utf-8-sig") as add_rows,
        _json_array(store.with_name("errors.json"), "") as add_errors,
        _json_array(store.with_name(TRIALS_JSON), "  ") as add_trials,
    ):
        add_rows([list(_CSV)])
        found = db.execute(query)
        while rows := found.fetchmany(256):
            add_trials([row[0] for row in rows])
            add_errors([row[1] for row in rows if row[1]])
            add_rows(row[2:] for row in rows)


def write_report_json(summary: Json, folder: Path) -> None:
    with replacing(folder / "report.json") as file, (folder / TRIALS_JSON).open("rb") as trials:
        file.write(pretty_json(summary).removesuffix(b"\n}\n") + b',\n  "trials": ')
        shutil.copyfileobj(trials, file, 1 << 20)
        file.write(b"}\n")


@contextmanager
def _json_array(path: Path, indent: str) -> Iterator[Callable[[Sequence[str]], None]]:
    """Give a function that adds items, which are JSON already, to an array: one on each line."""
    between, is_empty = f",\n  {indent}", True

    def add(items: Sequence[str]) -> None:
        nonlocal is_empty
        if items:
            file.write((between[is_empty:] + between.join(items)).encode())
            is_empty = False

    with replacing(path) as file:
        file.write(b"[")
        yield add
        file.write(("]\n" if is_empty else f"\n{indent}]\n").encode())
