"""Opening a results folder: locking it, making or migrating its store, and checking that."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

from csbench.errors import InputError, StorageError
from csbench.files import check_writable, replacing, storage_errors
from csbench.storage.damage import check_quickly, diagnosing
from csbench.storage.ownership import REPORTS, is_users
from csbench.storage.results import STORE, Results

FORMAT_VERSION = 2
_CACHE_SIZE = "cache_size = -100000"  # in kB


class _Connection(sqlite3.Connection):
    """It is left open, since a summary keeps its trials in the temporary tables."""

    def __del__(self) -> None:
        self.close()


@contextmanager
def open_results(folder: Path, *, write: bool = True) -> Iterator[Results]:
    """Open a folder that has results. Only one process at a time can have it open for writing."""
    if not Results.exists(folder):
        raise InputError(f"{folder} holds no results: run `csbench run` first")
    with reserved(folder) if write else nullcontext(), open_store(folder, write=write) as results:
        yield results


@contextmanager
def reserved(folder: Path) -> Iterator[None]:
    """Become a folder's one writer. If no store comes of that, no trace of it is left."""
    import filelock

    lock = folder / f".{STORE}.lock"
    with storage_errors(f"the results in {folder}"):
        made = [each for each in (folder, *folder.parents) if not each.exists()]
        for name, beginning in () if Results.exists(folder) else REPORTS.items():
            if is_users(folder / name, beginning):
                raise _not_ours(folder / name)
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
def open_store(folder: Path, *, write: bool) -> Iterator[Results]:
    """Open a folder's store. A writer must have `reserved` the folder.

    For a writer, a missing store is made and an old one migrated, each in one step. A reader
    changes nothing, and gets a migrated copy of an old one.
    """
    store = folder / STORE
    with storage_errors(f"the results in {folder}"), diagnosing(store):
        is_new = not store.exists()
        if is_new or _format(store) < FORMAT_VERSION:
            copy = _copied(folder)
            if not write:
                yield copy
                return
            save_store(copy)
            copy.db.close()
        db = _connect()
        db.execute("ATTACH ? AS store", [str(store)])
        db.execute(f"PRAGMA store.{_CACHE_SIZE}")
        results = Results(folder.absolute(), db)
        try:
            yield results
        except BaseException:
            is_new = is_new and not results.value("SELECT 1 FROM meta")
            db.close()
            if is_new:  # the run never began
                store.unlink()
            raise
        db.execute("DETACH store")


def scratch_store(folder: Path) -> Results:
    """Return an empty store that is in no file, until `save_store` puts it in its folder."""
    db = _connect()
    db.executescript(Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
    return Results(folder.absolute(), db)


@contextmanager
def scratch_copy(folder: Path) -> Iterator[Results]:
    """Give a scratch store that holds what the folder's does, if it has one."""
    with storage_errors(f"the results in {folder}"), diagnosing(folder / STORE):
        yield _copied(folder)


def holds_comparison(folder: Path) -> bool:
    """Whether `compare` wrote the folder. In format 1 that left reports, and no store."""
    if Results.exists(folder):
        with (
            storage_errors(f"the results in {folder}"),
            diagnosing(folder / STORE),
            closing(sqlite3.connect(folder / STORE, timeout=60)) as db,
        ):
            check_format(db, folder / STORE)
            return Results(folder, db).is_comparison
    with suppress(FileNotFoundError), (folder / "report.json").open("rb") as report:
        return b"null" in next((line for line in report if b'"audioSeconds":' in line), b"")
    return False


def save_store(results: Results) -> None:
    """Write a scratch store to its folder. The file appears whole, or not at all."""
    with (
        replacing(results.folder / STORE, durably=True) as file,
        closing(sqlite3.connect(file.name)) as db,
    ):
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        results.db.backup(db)


def check_format(db: sqlite3.Connection, store: Path) -> int:
    """Return the store's format, or raise if it is a later one's or another program's."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if FORMAT_VERSION < version < 256:  # any higher is a garbled header
        raise StorageError(f"{store.parent} was written by a newer csbench: upgrade")
    names = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    if not version and names and "trial_scores" not in names:
        raise _not_ours(store)
    return FORMAT_VERSION if "plan" in names or version == FORMAT_VERSION else 1


def _copied(folder: Path) -> Results:
    store, copy = folder / STORE, scratch_store(folder)
    if store.exists():
        with closing(sqlite3.connect(store, timeout=60)) as db:
            if _format(store) == FORMAT_VERSION:
                db.backup(copy.db)
            else:
                from csbench.storage.migration import migrate_format_1

                migrate_format_1(db, copy)
    return copy


def _format(store: Path) -> int:
    with closing(sqlite3.connect(store, timeout=60)) as db:
        version = check_format(db, store)
        check_quickly(db, store, version)
        return version


def _connect() -> sqlite3.Connection:
    db = sqlite3.connect(
        "", timeout=60, isolation_level=None, check_same_thread=False, factory=_Connection
    )
    db.executescript(f"PRAGMA main.{_CACHE_SIZE}; PRAGMA temp.{_CACHE_SIZE}")
    return db


def _not_ours(path: Path) -> InputError:
    return InputError(
        f"{path.parent} already holds {path.name}, which is not csbench's: choose another --output"
    )
