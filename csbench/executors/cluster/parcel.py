"""A call, packed for a machine that has none of this one's files.

Its arguments say which it needs: an `AudioSource`, a record with a `folder` and `files_to_send`,
or a class or function of the user's. There they lie at the same paths, below a folder of the run's
own, so that each keeps its neighbours. Paths are moved there and back on the way.
"""

import io
import os
import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
from msgspec.structs import asdict

from csbench.executors.process import Call, outcome_of
from csbench.executors.writes import holding_writes
from csbench.records import AudioSource, Record
from csbench.usercode import Code, code_at, holds_keys, is_users, load

MIRROR = "CSBENCH_MIRROR"
"""The variable that gives a worker process that folder."""


class Parcel(Record, frozen=True):
    modules: bytes
    """The user's, which have to be loaded before `call` can be read."""
    call: bytes
    working_folder: str


def pack(function: Call) -> tuple[Parcel, list[str]]:
    """The parcel, and the files that have to be there before it is opened."""
    packer = _Packer()
    call = packer.packed(function)
    parcel = Parcel(packer.packed(list(packer.modules)), call, str(Path.cwd()))
    return parcel, [path for path in packer.files if not holds_keys(path)]


def carry_out(parcel: Parcel) -> tuple[bytes, bytes | None]:
    """In a worker process. Gives the outcome, and what is to be written on the coordinator."""

    def call() -> object:
        (folder := Path(_here(parcel.working_folder))).mkdir(parents=True, exist_ok=True)
        os.chdir(folder)
        for code in pickle.loads(parcel.modules):
            _load_once(code)
        return pickle.loads(parcel.call)()

    with holding_writes() as writes:
        outcome = outcome_of(call, _for_home)
    return outcome, _for_home(writes) if writes else None


def at_home(data: bytes) -> Any:
    """Read what `carry_out` gave."""
    return _HomeReader(io.BytesIO(data)).load()


def write_all(writes: bytes) -> None:
    for write in at_home(writes):
        write()


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self) -> None:
        self._buffer = io.BytesIO()
        super().__init__(self._buffer)
        self.files: dict[str, None] = {}
        self.modules: dict[Code, None] = {}

    def packed(self, value: object) -> bytes:
        start = self._buffer.tell()
        self.clear_memo()
        self.dump(value)
        return self._buffer.getvalue()[start:]

    def reducer_override(self, value: Any) -> Any:
        if type(value) is AudioSource:
            self.files[path := _plain(value.path)] = None
            return _moved, (AudioSource, asdict(value), "path", str, path)
        if isinstance(value, type | FunctionType):
            if code := _users_module(value.__module__):
                self.modules[code] = None
        elif hasattr(type(value), "files_to_send"):
            self.files.update(dict.fromkeys(map(_plain, value.files_to_send())))
            return _moved, (type(value), asdict(value), "folder", Path, _plain(value.folder))
        return super().reducer_override(value)


def _plain(path: str | Path) -> str:
    whole = Path(path).absolute()
    if ".." in whole.parts:
        last = len(whole.parts) - whole.parts[::-1].index("..")
        whole = Path(*whole.parts[:last]).resolve().joinpath(*whole.parts[last:])
    return str(whole)


def _users_module(name: str) -> Code | None:
    file = getattr(sys.modules.get(name), "__file__", None)
    return _module_at(file, name) if file and name != "__main__" else None


@cache
def _module_at(file: str, name: str) -> Code | None:
    return code_at(Path(file).absolute(), name, shadows=True) if is_users(Path(file)) else None


_load_once = cache(load)


def _here(path: str) -> str:
    return os.environ[MIRROR] + path


def _moved(
    record: Callable[..., object], fields: dict[str, Any], name: str, kind: type, path: str
) -> object:
    return record(**fields | {name: kind(_here(path))})


class _HomeWriter(cloudpickle.Pickler):  # type: ignore[misc]
    """Messages are to name files as the user knows them."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._mirror = _here("")

    def persistent_id(self, value: object) -> str | None:
        if type(value) is str and self._mirror in value:
            return value.replace(self._mirror, "")
        return None


class _HomeReader(pickle.Unpickler):
    def persistent_load(self, text: str) -> str:
        return text


def _for_home(value: object) -> bytes:
    _HomeWriter(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()
