"""Mending a damaged cache or results store. A copy of the damaged file is always kept."""

import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from csbench.errors import InputError, counted, first_few
from csbench.files import sqlite_code, storage_errors
from csbench.records import Entry, Problem, Response, Trial
from csbench.storage import rows
from csbench.storage.cache import Cache
from csbench.storage.damage import Reader, damage_to_frame, is_readable, unreadable_trials
from csbench.storage.database import FILE, Damaged, Database, drafting, install, is_damage, unsealed
from csbench.storage.opening import check_format, connect, reserved, write_store
from csbench.storage.ownership import unused
from csbench.storage.packed import in_parts
from csbench.storage.results import STORE, Results
from csbench.storage.salvage import surviving_rows

_DAMAGED = Problem("pending", "damaged", "its row in the store was damaged")
_SCHEMA = "SELECT sql FROM sqlite_master"
_LASTING_SETTINGS = ("voicePool", "refresh:")  # they decide which audio and which answers count


def repair_cache(folder: Path) -> str:
    """Gives what was done."""
    file, log = folder / FILE, folder / f"{FILE}-wal"
    with storage_errors(f"the cache in {folder}"), drafting(folder) as draft:
        logged = log.read_bytes() if log.exists() else b""  # SQLite may delete it
        with Cache(draft) as new:
            if _is_sound(file, draft / FILE):
                return f"The cache in {folder} is sound."
            for entries in in_parts(_entries(surviving_rows(file, logged))):
                new.restore(entries)
            saved = sum(holding.responses for holding in new.holdings().values())
        copy = _keep_copy(file)
        install(draft)
    return (
        f"The cache in {folder} is rebuilt, with {counted(saved, 'response')}. A run takes any "
        f"others back from its results folder, or asks again. The damaged file is {copy}."
    )


def repair_results(folder: Path, cache_folder: Path, read_scores: Reader) -> str:
    """Gives what was done."""
    store = folder / STORE
    with reserved(folder), storage_errors(f"the results in {folder}"):
        with closing(connect(store)) as db:
            if not (reason := damage_to_frame(db, store)):
                return _reopen_trials(db, store, cache_folder, read_scores)
            with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
                check_format(db, store)
        copy, meta = _keep_copy(store), {}
        for row in surviving_rows(store):
            if len(row) == 2 and str(row[0]).startswith(_LASTING_SETTINGS):
                with suppress(TypeError, ValueError):
                    meta[row[0]] = rows.to_json(msgspec.json.decode(row[1])) or "null"
        providers = _keep_responses(surviving_rows(store), cache_folder)
        write_store(store, meta)
    return (
        f"{store} was damaged ({reason}), and starts afresh. Its readable responses are in the "
        f"cache in {cache_folder}. To fill it from there, run {first_few(providers) or 'it all'} "
        f"again, under the same conditions. The damaged file is {copy}."
    )


def _is_sound(file: Path, new: Path) -> bool:
    with closing(sqlite3.connect(new)) as db:
        schema = set(db.execute(_SCHEMA))
    with closing(sqlite3.connect(file, timeout=0)) as db:
        try:
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
            if schema - set(db.execute(_SCHEMA)):
                return False
            if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                return False
            for name, tag, value in db.execute("SELECT key, tag, value FROM Cache"):
                if not unsealed(value, str(name), tag):
                    return False
        except Exception as error:
            if sqlite_code(error) == "SQLITE_BUSY":
                raise InputError(f"another csbench is using {file}: wait for it") from None
            if not is_damage(error):
                raise
            return False
    with suppress(Damaged), Database(file.parent) as database:
        return database.load("format") is not None
    return False


def _entries(found: Iterable[rows.Row]) -> Iterator[tuple[str, bytes]]:
    """In diskcache's table of twelve columns, the second is the name and the last the value."""
    for row in found:
        is_entry = len(row) == 12 and isinstance(row[1], str)
        if is_entry and (packed := unsealed(row[11], row[1], row[7])):
            yield row[1], packed


def _reopen_trials(
    db: sqlite3.Connection, store: Path, cache_folder: Path, read_scores: Reader
) -> str:
    bad = list(unreadable_trials(db, read_scores))
    if Cache.exists(cache_folder):
        bad += (row for row in _miscopied(db, cache_folder) if is_readable(row, read_scores))
    if not bad:
        return f"{store} is sound."
    copy = _keep_copy(store)
    _keep_responses(bad, cache_folder)
    Results(store.parent, db).save(Entry(Trial(*row[:4]), _DAMAGED) for row in bad)
    return (
        f"{store} had {counted(len(bad), 'damaged trial')}, now pending: the same `csbench run` "
        f"answers that from the cache in {cache_folder} where it can. The damaged file is {copy}."
    )


def _miscopied(db: sqlite3.Connection, cache_folder: Path) -> Iterator[rows.Row]:
    """The trials whose response differs from the cache's copy of it, which has a checksum."""
    with Cache(cache_folder) as cache:
        for row in db.execute("SELECT * FROM trials WHERE raw IS NOT NULL"):
            kept = cache.response(str(row[7]))
            if kept and kept.fetched_at == row[9] and kept.raw != row[-1]:
                yield row


def _keep_responses(found: Iterable[rows.Row], cache_folder: Path) -> list[str]:
    """Put the whole responses among these rows in the cache, and give their providers."""
    providers: set[str] = set()
    with Cache(cache_folder) as cache:
        for part in in_parts(found, 256):
            responses = defaultdict(list)
            for row in part:
                if answer := _response(row):
                    responses[row[0]].append(answer)
            for provider, own in responses.items():
                cache.keep(provider, own)
            providers.update(responses)
    return sorted(providers)


def _response(row: rows.Row) -> tuple[str, Response] | None:
    """A trial has no checksum, so its response must be whole JSON, or its transcript's text."""
    if len(row) != rows.WIDTH["trials"] or not isinstance(row[0], str):
        return None
    with suppress(ValueError):
        fields = row[7], row[-1], *row[8:11]
        kinds = tuple[str, bytes, float | None, float, float | None]
        key, *response = msgspec.convert(fields, kinds, builtin_types=[bytes])
        heard = rows.to_entry(row).transcript if is_readable(row) else None
        if not (heard and heard.text == row[-1].decode().strip()):
            msgspec.json.decode(row[-1])
        return key, Response(*response)
    return None


def _keep_copy(file: Path) -> Path:
    return Path(shutil.copy2(file, unused(file, "damaged")))
