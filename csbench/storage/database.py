"""The cache's file: diskcache that never evicts, never unpickles, and syncs and checks entries."""

import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import diskcache
from diskcache.core import DBNAME, MODE_RAW

from csbench.files import Damaged, sqlite_code

FILE: str = DBNAME
DRAFT = f".{FILE}.draft"


def sealed(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4) + data


def unsealed(value: object, name: str = "", tag: object = None) -> bytes:
    """Empty if it is damaged. The tag, which older entries lack, ties a value to its name."""
    if not isinstance(value, bytes) or tag not in (None, _tag(name)):
        return b""
    return value[4:] if zlib.crc32(value[4:]).to_bytes(4) == value[:4] else b""


def _tag(name: str) -> int:
    return zlib.crc32(name.encode())


class Database(diskcache.Cache):  # type: ignore[misc]
    def __init__(self, folder: Path) -> None:
        """A draft is synced only when it is closed."""
        try:
            super().__init__(
                str(folder.absolute()),
                disk=_BytesOnly,
                eviction_policy="none",
                sqlite_synchronous=1 if folder.name == DRAFT else 2,  # NORMAL or FULL
            )
        except Exception as error:
            self.close()
            if isinstance(error, OSError | sqlite3.Error):
                raise
            raise Damaged("its settings are unreadable") from error

    def load(self, name: str) -> bytes | None:
        """None if it is missing, and empty if it is damaged."""
        value, tag = self.get(name, tag=True)
        return None if value is None else unsealed(value, name, tag)

    def save(self, name: str, data: bytes) -> None:
        self.set(name, sealed(data), tag=_tag(name))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Open a transaction, waiting for other runs. diskcache would retry any error for ever."""
        cause = None
        try:
            with ExitStack() as stack:
                while not self._begin(stack):
                    pass
                try:
                    yield
                except sqlite3.Error as error:
                    cause = error
                    raise
        except sqlite3.Error as error:
            # Where SQLite has rolled back by itself, diskcache's rollback fails and hides why.
            raise cause or error from None

    def _begin(self, stack: ExitStack) -> bool:
        try:
            stack.enter_context(self.transact())
        except diskcache.Timeout as timeout:
            if sqlite_code(timeout.__context__) != "SQLITE_BUSY":
                raise timeout.__context__ from None
            return False
        return True


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """A folder to build a database in, so that the real one is never seen empty or half made."""
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / DRAFT
    with filelock.FileLock(folder / f".{FILE}.lock"):
        shutil.rmtree(draft, ignore_errors=True)
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def install(draft: Path) -> None:
    """Put a closed draft in the place of its folder's database."""
    if (draft / f"{FILE}-wal").exists():  # closing says nothing of a full disk
        with closing(sqlite3.connect(draft / FILE)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    for ending in ("-wal", "-shm"):
        (draft.parent / f"{FILE}{ending}").unlink(missing_ok=True)
    (draft / FILE).replace(draft.parent / FILE)


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """Text keys and byte values, all inside SQLite.

    diskcache's own Disk unpickles any row that asks for it (CVE-2025-69872), and puts large
    values in side files, which it neither syncs nor checks.
    """

    def put(self, key: str) -> tuple[str, bool]:
        return key, True

    def get(self, key: Any, raw: bool) -> str:
        return key if raw and isinstance(key, str) else ""

    def store(self, value: bytes, read: bool, key: Any = None) -> tuple[int, int, None, bytes]:
        return 0, MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> bytes:
        return value if mode == MODE_RAW and isinstance(value, bytes) else b""

    def remove(self, file_path: str) -> None:
        """There are no side files, so a row that names one must not get it deleted."""
