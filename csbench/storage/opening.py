"""Opening a results folder: locking it, making its store, and checking that it is sound."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from importlib.resources import files
from pathlib import Path

import msgspec

from csbench.errors import CsbenchError, InputError, StorageError
from csbench.files import check_writable, repair_command, replacing, storage_errors
from csbench.storage.damage import damage_to_frame, hidden_damage, unreadable_trials
from csbench.storage.database import is_damage
from csbench.storage.ownership import REPORTS, is_users
from csbench.storage.results import STORE, Results

FORMAT_VERSION = 1


@contextmanager
def open_results(folder: Path, *, create: bool = False, write: bool = True) -> Iterator[Results]:
    """Open a results folder. Only one process at a time can have it open for writing."""
    if not (create or Results.exists(folder)):
        raise InputError(f"{folder} holds no results: run `csbench run` first")
    with reserved(folder) if write else nullcontext(), open_store(folder) as results:
        yield results


@contextmanager
def reserved(folder: Path) -> Iterator[None]:
    """Become a folder's one writer. If no store comes of that, no trace of it is left."""
    import filelock

    lock = folder / f".{STORE}.lock"
    with storage_errors(f"the results in {folder}"):
        made = [each for each in (folder, *folder.parents) if not each.exists()]
        if not Results.exists(folder):
            _check_unclaimed(folder)
        folder.mkdir(parents=True, exist_ok=True)
        check_writable(folder, folder / STORE)
        try:
            held = filelock.FileLock(lock, blocking=False).acquire()
        except filelock.Timeout:
            raise InputError(
                f"another csbench is writing to {folder}: wait for it, or choose another --output"
            ) from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):
                if not Results.exists(folder):
                    lock.unlink()
                    for each in made:
                        each.rmdir()


@contextmanager
def open_store(folder: Path) -> Iterator[Results]:
    """For a reader, or for whoever has `reserved` the folder. A missing store is made."""
    store = folder / STORE
    with storage_errors(f"the results in {folder}"):
        if not store.exists():
            write_store(store, {})
        with closing(connect(store)) as db, _diagnosing(db, store):
            check_format(db, store)
            if reason := hidden_damage(db, store):
                raise _damaged(store, reason)
            yield Results(folder.absolute(), db)


def connect(store: Path) -> sqlite3.Connection:
    return sqlite3.connect(store, timeout=60, check_same_thread=False)


def write_store(store: Path, meta: dict[str, str]) -> None:
    """It appears whole, so an empty one is known to be damaged."""
    schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
    with replacing(store, durably=True) as file, closing(sqlite3.connect(file.name)) as db, db:
        db.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; {schema}")
        db.executemany("INSERT INTO meta VALUES (?, ?)", meta.items())


def check_format(db: sqlite3.Connection, store: Path) -> None:
    [version] = db.execute("PRAGMA user_version").fetchone()
    if FORMAT_VERSION < version < 256:  # any higher is a garbled header
        raise StorageError(f"{store.parent} was written by a newer csbench: upgrade")
    names = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    if not version and names and "trial_scores" not in names:
        raise _not_ours(store)


@contextmanager
def _diagnosing(db: sqlite3.Connection, store: Path) -> Iterator[None]:
    """A bad value can surface anywhere, as any error. Only then is the whole store checked."""
    try:
        yield
    except Exception as error:
        cause = error.__cause__ if isinstance(error, CsbenchError) else error
        if isinstance(cause, sqlite3.Error) and not is_damage(cause):
            raise
        if isinstance(error, CsbenchError | OSError) and not is_damage(cause):
            raise
        db.rollback()
        reason = damage_to_frame(db, store)
        if not reason and any(unreadable_trials(db)):
            reason = "a trial is unreadable"
        if not reason and isinstance(error, msgspec.DecodeError):
            reason = str(error)
        if reason:
            raise _damaged(store, reason) from None
        raise


def _damaged(store: Path, reason: str) -> StorageError:
    fix = repair_command(results=store.parent)
    return StorageError(f"{store} is damaged ({reason}). {fix} mends it, and deletes nothing")


def _not_ours(path: Path) -> InputError:
    return InputError(f"{path} is not csbench's: choose another --output")


def _check_unclaimed(folder: Path) -> None:
    """A run's reports whose store is gone are no obstacle. A comparison's are."""
    for name, beginning in REPORTS.items():
        if is_users(folder / name, beginning):
            raise _not_ours(folder / name)
    with suppress(FileNotFoundError), (folder / "report.json").open("rb") as report:
        if b"null" in next((line for line in report if b'"audioSeconds":' in line), b""):
            raise InputError(f"{folder} holds a comparison's report: choose another --output")
