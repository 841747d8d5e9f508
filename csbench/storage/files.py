"""Writing files whole or not at all, and turning disk trouble into a message."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from csbench.errors import StorageError


def write_file(path: Path, data: bytes) -> None:
    """Replace the file in one step, unless it already holds this."""
    with suppress(FileNotFoundError):
        if path.read_bytes() == data:
            return
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write bit by bit, which takes the path's place only once it is whole."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        yield file
    partial.replace(path)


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
        raise StorageError(f"can't use {place}: {error}") from error
