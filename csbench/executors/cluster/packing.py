"""Pickling a call for a machine that has none of this one's files.

The arguments say which files are needed: an `AudioSource`, a record with a `folder` and
`files_to_send`, or a class or function of the user's. On the worker each file has its own path
below a root folder, so that it keeps its neighbours. Paths are rewritten on the way there and back.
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

from csbench.executors.pool import Call
from csbench.executors.process import capture, deferred_writes
from csbench.records import AudioSource
from csbench.usercode import Code, code_at, holds_keys, is_users, load

ROOT_VARIABLE = "CSBENCH_FILES_ROOT"
"""The variable that gives a worker process its root folder."""

_load_once = cache(load)


def pack(call: Call) -> tuple[bytes, list[str]]:
    """Return the call as `run_packed` takes it, and the files that it needs. Never a `.env`."""
    pickler = _CallPickler(buffer := io.BytesIO())
    pickler.dump(call)
    pickled = buffer.getvalue()
    pickler.clear_memo()
    pickler.dump(list(pickler.modules))
    packed = pickle.dumps((str(Path.cwd()), buffer.getvalue()[len(pickled) :], pickled))
    return packed, [path for path in pickler.files if not holds_keys(path)]


def run_packed(packed: bytes) -> tuple[bytes, bytes | None]:
    """Make a call in a worker process. Return its outcome and `on_coordinator` writes, pickled."""
    folder, modules, pickled = pickle.loads(packed)

    def call() -> object:
        Path(_below_root(folder)).mkdir(parents=True, exist_ok=True)
        os.chdir(_below_root(folder))
        for code in pickle.loads(modules):  # the call can't be unpickled without them
            _load_once(code)
        return pickle.loads(pickled)()

    deferred_writes.set(writes := list[Call]())
    outcome = capture(call, _pack_result)
    return outcome, _pack_result(writes) if writes else None


def unpack_result(data: bytes | Exception) -> Any:
    """Unpickle either part of what `run_packed` returned, or raise the error that came instead."""
    if isinstance(data, Exception):
        raise data
    return _ResultUnpickler(io.BytesIO(data)).load()


def apply_writes(writes: bytes) -> None:
    for write in unpack_result(writes):
        write()


class _CallPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Collects the files and the user's modules that a value refers to, and redirects its paths."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.files: dict[str, None] = {}
        self.modules: dict[Code, None] = {}

    def reducer_override(self, value: Any) -> Any:
        if type(value) is AudioSource:
            self.files[path := _absolute(value.path)] = None
            return _relocated, (AudioSource, asdict(value), "path", str, path)
        if isinstance(value, type | FunctionType):
            file = getattr(sys.modules.get(name := value.__module__), "__file__", None)
            if file and name != "__main__" and (code := _users_module(file, name)):
                self.modules[code] = None
        elif hasattr(type(value), "files_to_send"):
            self.files.update(dict.fromkeys(map(_absolute, value.files_to_send())))
            return _relocated, (type(value), asdict(value), "folder", Path, _absolute(value.folder))
        return super().reducer_override(value)


def _absolute(path: str | Path) -> str:
    """Return an absolute path with no `..` in it. Links after the last `..` keep their names."""
    whole = Path(path).absolute()
    if ".." in whole.parts:
        last = len(whole.parts) - whole.parts[::-1].index("..")
        whole = Path(*whole.parts[:last]).resolve().joinpath(*whole.parts[last:])
    return str(whole)


@cache
def _users_module(file: str, name: str) -> Code | None:
    return code_at(Path(file).absolute(), name, shadows=True) if is_users(Path(file)) else None


def _below_root(path: str) -> str:
    return os.environ[ROOT_VARIABLE] + path


def _relocated(
    record: Callable[..., object], fields: dict[str, Any], name: str, kind: type, path: str
) -> object:
    return record(**fields | {name: kind(_below_root(path))})


def _pack_result(value: object) -> bytes:
    """Pickle with the root taken out of every string, so that messages name the user's paths."""
    root = _below_root("")

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> str | None:
            return value.replace(root, "") if type(value) is str and root in value else None

    Pickler(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


class _ResultUnpickler(pickle.Unpickler):
    def persistent_load(self, text: str) -> str:
        return text
