"""Writing files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def write_file(path: Path, data: bytes) -> None:
    """Replace the file in one step, unless it already holds this."""
    with suppress(FileNotFoundError):
        if path.read_bytes() == data:
            return
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: Path, *, durably: bool = False, shared: bool = False) -> Iterator[BinaryIO]:
    """A file to write bit by bit, which takes the path's place only once it is whole.

    What a killed writer leaves is replaced by the next. But each writer of a `shared` path has a
    `.partial` file of its own, and the caller has to sweep those up.
    """
    partial = partial_of(path.with_suffix(f".{os.urandom(6).hex()}") if shared else path)
    try:
        with _created(partial) as file:
            yield file
            if durably:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


def partial_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def _created(path: Path) -> BinaryIO:
    """Always a new file, so that nothing is written through a link."""
    try:
        return path.open("xb")
    except FileExistsError:
        path.unlink()
        return path.open("xb")
