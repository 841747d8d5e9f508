"""Opening a results folder: making its store, checking its format, and locking it."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path

from csbench.errors import InputError, StorageError
from csbench.storage.files import storage_errors
from csbench.storage.results import REPORTS, STORE, Results

FORMAT_VERSION = 1


@contextmanager
def open_results(folder: Path, *, create: bool = False, write: bool = True) -> Iterator[Results]:
    """Open a results folder. Only one process at a time can have it open for writing."""
    store = folder / STORE
    with storage_errors(f"the results in {folder}"), ExitStack() as stack:
        if not store.exists():
            if not create:
                raise InputError(f"{folder} holds no results: run `csbench run` first")
            if own := [name for name in REPORTS if (folder / name).exists()]:
                raise InputError(f"{folder / own[0]} is not csbench's: choose another --output")
            folder.mkdir(parents=True, exist_ok=True)
        if write:
            stack.enter_context(_locked(folder))
        db = stack.enter_context(
            closing(sqlite3.connect(store, timeout=60, check_same_thread=False))
        )
        [version] = db.execute("PRAGMA user_version").fetchone()
        if version == 0:
            schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
            db.executescript(f"BEGIN; {schema} COMMIT;")
        elif version > FORMAT_VERSION:
            raise StorageError(f"{folder} was written by a newer csbench: upgrade")
        yield Results(folder.absolute(), db)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    import filelock

    try:
        held = filelock.FileLock(folder / ".lock", blocking=False).acquire()
    except filelock.Timeout:
        raise InputError(
            f"another csbench is writing to {folder}: wait for it, or choose another --output"
        ) from None
    with held:
        yield
