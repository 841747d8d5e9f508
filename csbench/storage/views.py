"""The per-clip files: a view of the store, for people and for `grep`."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from csbench.records import Entry, Json
from csbench.storage.files import pretty_json, write_file

_FILES = ("raw.json", "transcript.json", "scores.json", "error.json")


def write_view(folder: Path, entry: Entry, scores: Json | None) -> None:
    """Make a trial's folder show this entry, and nothing left from an earlier one."""
    trial, response = entry.trial, entry.response
    heading = {"audioId": trial.clip_id, "provider": trial.provider, "condition": trial.condition}
    files = {}
    if response:
        files["raw.json"] = _as_json(response.raw)
    if response and entry.transcript:
        transcript = msgspec.to_builtins(entry.transcript)
        timing = {
            "latencyMs": response.latency_ms,
            "fetchedAt": timestamp(response.fetched_at),
            "costUsd": response.cost_usd,
        } | ({"stream": transcript["stream"]} if entry.transcript.stream else {})
        files["transcript.json"] = pretty_json(
            heading
            | transcript
            | timing
            | {"request": entry.request, "rawResponsePath": "raw.json"}
        )
        files["scores.json"] = pretty_json(heading | (scores or {}) | timing)
    if entry.problem:
        files["error.json"] = pretty_json(heading | msgspec.to_builtins(entry.problem))

    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        for name in _FILES - files.keys():
            (folder / name).unlink(missing_ok=True)
    for name, data in files.items():
        write_file(folder / name, data)


def has_view(folder: str) -> bool:
    """Whether an answered trial's files are all there."""
    try:
        return set(_FILES[:3]) <= set(os.listdir(folder))  # noqa: PTH208
    except OSError:
        return False


def remove_view(folder: Path) -> None:
    """Remove csbench's files. The folder goes too, unless the user keeps something in it."""
    for name in _FILES:
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
        folder.parent.rmdir()


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _as_json(raw: bytes) -> bytes:
    """JSON stays byte for byte. A plain-text response becomes a JSON string."""
    try:
        msgspec.json.decode(raw, type=msgspec.Raw)
    except ValueError:
        return pretty_json(raw.decode(errors="replace"))
    return raw
