"""Files that a step depends on: finding them, hashing them, and noticing a change."""

import os
from collections.abc import Iterable
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from csbench.audio.identity import file_hash
from csbench.conditions.recipe import Resource
from csbench.errors import AudioError, InputError
from csbench.records import AudioSource


def resource(path: str) -> Resource:
    try:
        return Resource(AudioSource(path), file_hash(path))
    except AudioError as error:
        raise AudioError(f"{path}: {error}") from None


def check_unchanged(resources: Iterable[Resource]) -> None:
    """For files that others read. Else a new model's output could be kept as the old one's."""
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
    """`:function` or `module:function`, and the file that holds it. Nothing is imported."""
    place, _, function = written.rpartition(":")
    if not place or not function.isidentifier():
        raise InputError(f"{where}: write file.py:function or module:function, not {written!r}")
    if place.lower().endswith(".py"):
        if not (path := folder / Path(place).expanduser()).is_file():
            raise InputError(f"{where}: there is no file {path}")
        return f":{function}", resource(str(path))
    if not (origin := _module_file(place, folder)):
        raise InputError(f"{where}: there is no module {place!r}")
    return written, resource(origin)


def _module_file(name: str, folder: Path) -> str | None:
    top, *inner = name.split(".")
    if not all(map(str.isidentifier, (top, *inner))):
        return None
    spec = find_spec(top) or PathFinder.find_spec(top, [str(folder)])
    for part in inner:
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    return spec.origin if spec and spec.has_location else None
