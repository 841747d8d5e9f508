"""The per-clip files: a view of the store, for people and for `grep`."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from csbench.files import partial_of, pretty_json, write_file
from csbench.records import Entry, Json
from csbench.storage.names import FolderNames
from csbench.storage.ownership import is_users, set_aside

_FILES = ("raw.json", "transcript.json", "scores.json", "error.json")
_HAS_RAW = re.compile(rb'"rawResponsePath":|"cause": "parse"')
_HEADING = rb'\{\s*"audioId": ".*",\s*"provider": ".*",\s*"condition":'


def write_view(folder: Path, entry: Entry, scores: Json | None) -> None:
    """Make a trial's folder show this entry, and nothing left from an earlier one."""
    trial, response = entry.trial, entry.response
    heading = {"audioId": trial.clip_id, "provider": trial.provider, "condition": trial.condition}
    files = {}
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
        kept = {"rawResponsePath": "raw.json"} if response else {}
        files["error.json"] = pretty_json(heading | msgspec.to_builtins(entry.problem) | kept)
    if response:  # last, as only the files beside it show that it is csbench's
        files["raw.json"] = _as_json(response.raw)

    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        _clear_for(folder, files)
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
    if not _is_plain_folder(folder):
        return
    users = _users_files(folder)
    for name in _FILES:
        if name not in users:
            (folder / name).unlink(missing_ok=True)
        partial_of(folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
        folder.parent.rmdir()


def claim_views(home: Path, names: FolderNames, provider: str) -> str:
    """A name for a provider's folder, where it won't get in the way of the user's files."""
    while os.path.lexists(folder := home / names.claim(provider)):
        if _is_plain_folder(folder) and not any(map(_users_files, folder.iterdir())):
            break
    return folder.name


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _clear_for(folder: Path, files: dict[str, bytes]) -> None:
    if not _is_plain_folder(folder):
        set_aside(folder)
        folder.mkdir()
    for name in _users_files(folder):
        set_aside(folder / name)
    for name in _FILES:
        if name not in files:
            (folder / name).unlink(missing_ok=True)


def _users_files(folder: Path) -> list[str]:
    """Those that have one of our names. A raw.json can hold anything, but never stands alone."""
    try:
        held = set(os.listdir(folder)).intersection(_FILES)  # noqa: PTH208
    except OSError:
        return []
    users = [name for name in held - {"raw.json"} if is_users(folder / name, _HEADING)]
    ours = held - {"raw.json", *users}
    if ours == {"error.json"} and not _HAS_RAW.search((folder / "error.json").read_bytes()):
        ours.clear()
    if "raw.json" in held and (not ours or (folder / "raw.json").is_symlink()):
        users.append("raw.json")
    return users


def _is_plain_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _as_json(raw: bytes) -> bytes:
    """JSON stays byte for byte. A plain-text response becomes a JSON string."""
    try:
        msgspec.json.decode(raw, type=msgspec.Raw)
    except ValueError:
        return pretty_json(raw.decode(errors="replace"))
    return raw
