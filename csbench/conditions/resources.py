"""Files that a step depends on: finding them, hashing them, and noticing a change."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from csbench import usercode
from csbench.audio.identity import file_hash
from csbench.conditions.recipe import Resource
from csbench.errors import AudioError, InputError
from csbench.files import expanded
from csbench.records import AudioSource


class CodeResource(Resource, frozen=True):
    """The file that holds a user's function."""

    code: usercode.Code


def resource(path: str) -> Resource:
    """Hash a file, and return it as a resource."""
    try:
        return Resource(AudioSource(path), file_hash(path))
    except AudioError as error:
        raise AudioError(f"{path}: {error}") from None


def check_unchanged(resources: Iterable[Resource]) -> None:
    """Raise InputError if a file that another program reads has changed since it was hashed.

    Otherwise a new model's output could be kept as the old one's.
    """
    for each in resources:
        try:
            stat = os.stat(each.source.path)  # noqa: PTH116
            unchanged = _hash_at(each.source.path, stat.st_size, stat.st_mtime_ns) == each.hash
        except (OSError, AudioError):
            unchanged = False
        if not unchanged:
            raise InputError(f"{each.source.path} changed during the run")


@cache
def _hash_at(path: str, size: int, modified: int) -> str:
    return file_hash(path)


def find_code(written: str, folder: Path, where: str) -> tuple[str, Resource]:
    """Find and hash `file.py:function` or `module:function`, without importing it.

    Returns a name that holds no path, `:function` or `module:function`, and the file.
    """
    place, _, function = written.rpartition(":")
    if not place or not function.isidentifier():
        raise InputError(f"{where}: write file.py:function or module:function, not {written!r}")
    code = usercode.find_code(place, folder)
    if code is None:
        file = folder / expanded(place)
        what = f"file {file}" if usercode.is_script(place) else f"module {place!r}"
        raise InputError(f"{where}: there is no {what}")
    found = CodeResource(AudioSource(str(code.path)), code.hash, code)
    return f"{code.module or ''}:{function}", found
