"""Finding what is wrong with a results store. Each check gives a reason, or None."""

import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from csbench.records import Json, ProviderInfo, Quality, Status, StreamFigures
from csbench.storage import rows
from csbench.storage.database import is_damage

Reader = Callable[[str], object]
"""It raises ValueError for JSON that it can't read."""

_object: Reader = msgspec.json.Decoder(Json | None).decode
_Text = str | None
_Number = float | None
_PLAIN_COLUMNS = tuple[
    str, str, str, int, Status, _Text, _Text, _Text, _Number, _Number, _Number, _Text, _Text, _Text
]
_BAD_VALUE = (ValueError, TypeError, AttributeError)
_READERS: dict[str, Callable[[rows.Row], object]] = {
    "meta": lambda row: msgspec.json.decode(row[1]),
    "providers": lambda row: msgspec.json.decode(row[2], type=ProviderInfo),
    "clips": rows.to_clip,
    "renderings": rows.to_rendering,
    "quality": lambda row: msgspec.json.decode(row[3], type=Quality),
}
# The two sides use different indexes. Reports find trials by their clip and their provider.
_UNREACHABLE = """
    SELECT (SELECT count(*) FROM trials INDEXED BY trials_by_clip) - total(size) FROM (
        SELECT provider, clip_id, count(*) AS size FROM trials GROUP BY provider, clip_id
    ) WHERE provider IN (SELECT +name FROM providers NOT INDEXED)
        AND clip_id IN (SELECT +id FROM clips NOT INDEXED)"""


def hidden_damage(db: sqlite3.Connection, store: Path) -> str | None:
    """What reading the store wouldn't trip over. It is quick enough to ask on every opening."""
    with db:
        db.execute("BEGIN")  # so that no writer changes the file's size
        names = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        [pages], [size] = (db.execute(f"PRAGMA page_{n}").fetchone() for n in ("count", "size"))
        if not pages or store.stat().st_size < pages * size:
            return "it is cut short"
        if missing := sorted({*_READERS, "trials", "trial_scores"} - names):
            return f"it has no table {missing[0]}"
        if db.execute("PRAGMA integrity_check(meta)").fetchone() != ("ok",):
            return "its settings are unreadable"
        if db.execute(_UNREACHABLE).fetchone()[0]:
            return "some trials have lost their clip or provider"
    return None


def damage_to_frame(db: sqlite3.Connection, store: Path) -> str | None:
    """Anything wrong but the values in trials. It reads the whole store."""
    try:
        if reason := hidden_damage(db, store):
            return reason
        if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            return "it fails SQLite's own check"
        for table, read in _READERS.items():
            for row in db.execute(f"SELECT * FROM {table}"):
                read(row)
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        return str(error)[:80]
    except _BAD_VALUE:
        return "a row is unreadable"
    return None


def unreadable_trials(db: sqlite3.Connection, read_scores: Reader = _object) -> Iterator[rows.Row]:
    db.text_factory = _text
    return (row for row in db.execute("SELECT * FROM trials") if not is_readable(row, read_scores))


def is_readable(trial: rows.Row, read_scores: Reader = _object) -> bool:
    try:
        entry = rows.to_entry(trial)
        msgspec.convert(trial[:14], _PLAIN_COLUMNS)
        read_scores("null" if trial[14] is None else trial[14])
        msgspec.json.decode(trial[11] or "null", type=StreamFigures | None)
    except _BAD_VALUE:
        return False
    return bool(entry.problem or (entry.transcript and entry.response))


def _text(data: bytes) -> str | bytes:
    """Text gone bad stays bytes, where sqlite3 would give up on the whole query."""
    try:
        return data.decode()
    except UnicodeError:
        return data
