"""Keeping what was paid for when the cache can't: in small files, which it takes in later."""

import errno
import logging
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec

from csbench.errors import counted
from csbench.files import replacing, storage_errors
from csbench.storage.database import sealed, unsealed

log = logging.getLogger("csbench")

RESERVE_BYTES = 8 << 20
_BLOCK_BYTES = 4096


class Rescue:
    def __init__(self, cache: Path, results: Path | None) -> None:
        self._folders = [cache, results] if results else [cache]
        self._results = results
        self._results_had_room = False
        self._reserve: IO[bytes] | None = None
        self._is_saved: dict[str, bool] = {}

    def prepare(self) -> None:
        """For a run, hold room for what is in flight when the disk fills, in a nameless file."""
        if self._results:
            home = self._folders[0]
            with suppress(OSError):
                self._results_had_room = shutil.disk_usage(self._results).free > 0
                self._reserve = tempfile.TemporaryFile(dir=home, buffering=0)  # noqa: SIM115
                self._reserve.write(bytes(min(RESERVE_BYTES, shutil.disk_usage(home).free // 4)))

    def check_room(self) -> None:
        """Results are written behind the requests, so their own error would come late."""
        if self._results and self._results_had_room:  # some file systems always say 0
            with storage_errors(f"the results in {self._results}"):
                if not shutil.disk_usage(self._results).free:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def save(self, entries: Mapping[str, bytes]) -> None:
        if new := {name: data for name, data in entries.items() if not self._is_saved.get(name)}:
            data = sealed(msgspec.msgpack.encode(new))
            saved = any(self._write(folder, data) for folder in self._folders)
            while not saved and self._give_up(len(data) + 2 * _BLOCK_BYTES):
                saved = self._write(self._folders[0], data)
            self._is_saved |= dict.fromkeys(new, saved)

    def left_over(self) -> Iterator[Iterable[tuple[str, bytes]]]:
        """The entries of each file. It is deleted once the caller comes back for more."""
        for folder in self._folders:
            for path in folder.glob("unsaved-????????????.csbench"):
                with suppress(FileNotFoundError, msgspec.DecodeError):  # another run was first
                    packed = unsealed(path.read_bytes())
                    yield msgspec.msgpack.decode(packed, type=dict[str, bytes]).items()
                    path.unlink()

    def close(self) -> None:
        if self._reserve:
            self._reserve.close()
        if saved := sum(self._is_saved.values()):
            log.warning("%s set aside, and the next run takes that in.", _paid(saved))
        if lost := len(self._is_saved) - saved:
            log.warning("%s lost, as there was nowhere to write.", _paid(lost))

    def _write(self, folder: Path, data: bytes) -> bool:
        path = folder / f"unsaved-{os.urandom(6).hex()}.csbench"
        with suppress(OSError):
            with replacing(path, durably=True) as file:
                file.write(data)
            return True
        return False

    def _give_up(self, size: int) -> bool:
        """No more of the reserve than is needed, or other writers would take the rest."""
        with suppress(OSError):
            if self._reserve and (held := self._reserve.seek(0, os.SEEK_END)):
                self._reserve.truncate(max(held - size, 0))
                return True
        return False


def _paid(count: int) -> str:
    return f"What came of {counted(count, 'request')} in flight is"
