"""Paths and JSON as they are stored, and turning disk trouble into a message."""

import errno
import os
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from csbench.errors import StorageError

_CARRY_ON = "and the same command carries on from here"
_NO_ROOM = f"Make room on its disk, {_CARRY_ON}"
_READ_ONLY = "It is read-only: make it writable, or choose another folder"
_FIXES: dict[int | str | None, str] = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG, "SQLITE_FULL"), _NO_ROOM),
    **dict.fromkeys((errno.EROFS, "SQLITE_READONLY"), _READ_ONLY),
    errno.EACCES: "Change its permissions, or choose another folder",
    "SQLITE_CANTOPEN": "It may be read-only, or its disk may be full",
    "SQLITE_IOERR": f"Its disk may be full, or over a quota. Make room, {_CARRY_ON}",
}


def check_writable(*paths: Path) -> None:
    for path in paths:
        if path.exists() and not os.access(path, os.W_OK):
            raise StorageError(f"{path} is read-only: make it writable, or work on a copy")


def pretty_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def relative_path(path: str | Path, start: Path) -> str:
    """The way from one place to another, which survives moving both and names no home folder."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:  # on another Windows drive
        return str(Path(path).absolute())


@contextmanager
def storage_errors(place: str) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise StorageError(f"can't use {place}: {explained(error)}") from error


def explained(error: OSError | sqlite3.Error) -> str:
    """What went wrong, and the fix if there is a usual one."""
    fix = _FIXES.get(error.errno if isinstance(error, OSError) else sqlite_code(error))
    return f"{error}. {fix}" if fix else str(error)


def sqlite_code(error: BaseException | None) -> str:
    """Such as `SQLITE_IOERR`, without the detail that may follow it."""
    return "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])


def repair_command(**folders: Path) -> str:
    options = (f" --{name} {shlex.quote(str(folder))}" for name, folder in folders.items())
    return f"`csbench repair{''.join(options)}`"
