"""The files that a Dask worker has been sent, kept by content, within a limit."""

import os
import shutil
import threading
from collections import OrderedDict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from csbench.audio.identity import file_hash
from csbench.records import Record


class Piece(Record, frozen=True):
    hash: str
    offset: int
    data: bytes
    is_last: bool


class Scratch:
    """The least recently used go first. Those that calls hold stay, even beyond the limit."""

    def __init__(self, folder: Path, limit_bytes: float) -> None:
        self._folder, self._room = folder, limit_bytes
        self._lock = threading.Lock()
        self._sizes = OrderedDict[str, int]()
        self._links: dict[str, dict[str, set[str]]] = {}
        """By run and hash, the paths at which a file appears."""
        self._held: dict[str, set[str]] = {}
        (folder / "files").mkdir(parents=True, exist_ok=True)

    def mirror(self, run: str) -> str:
        return f"{self._folder}/{run}/root"

    def hold(self, holder: str, hashes: Collection[str]) -> list[str]:
        """Keep these in place of the holder's last. Gives those that have yet to come."""
        with self._lock:
            self._held[holder] = set(hashes)
            for held in filter(self._sizes.__contains__, hashes):
                self._sizes.move_to_end(held)
            return [each for each in self._held[holder] if each not in self._sizes]

    def release(self, holder: str) -> None:
        with self._lock:
            self._held.pop(holder, None)
            self._evict()

    def add(self, run: str, pieces: Iterable[Piece]) -> list[str]:
        """Gives the hashes of any files that turned out to hold something else."""
        (self._folder / run).mkdir(exist_ok=True)
        wrong = []
        for piece in pieces:
            partial = self._folder / run / piece.hash
            with partial.open("ab" if piece.offset else "wb") as file:
                file.write(piece.data)
            if piece.is_last and file_hash(str(partial)) == piece.hash:
                self._keep(partial, piece.offset + len(piece.data))
            elif piece.is_last:
                partial.unlink()
                wrong.append(piece.hash)
        return wrong

    def show(self, run: str, files: Mapping[str, str]) -> None:
        """Make held files, given as hashes by path, appear in the run's mirror."""
        with self._lock:
            for path, content in files.items():
                links = self._links.setdefault(run, {}).setdefault(content, set())
                link, file = Path(self.mirror(run) + path), self._folder / "files" / content
                if not (link.exists() and link.samefile(file)):
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.unlink(missing_ok=True)
                    link.hardlink_to(file)
                    links.add(str(link))

    def forget(self, run: str) -> None:
        """Its files stay, for the next run."""
        with self._lock:
            self._links.pop(run, None)
        shutil.rmtree(self._folder / run, ignore_errors=True)

    def _keep(self, file: Path, size: int) -> None:
        file.chmod(0o500)  # whatever one run's code wrote to it, the next would take for the file
        with self._lock:
            file.replace(self._folder / "files" / file.name)
            self._room -= size - self._sizes.get(file.name, 0)
            self._sizes[file.name] = size
            self._evict()

    def _evict(self) -> None:
        held = set[str]().union(*self._held.values()) if self._room < 0 else set()
        while self._room < 0:
            oldest = next((each for each in self._sizes if each not in held), None)
            if oldest is None:
                return
            self._room += self._sizes.pop(oldest)
            file = self._folder / "files" / oldest
            for link in (link for run in self._links.values() for link in run.pop(oldest, ())):
                if os.path.exists(link) and file.samefile(link):  # noqa: PTH110
                    Path(link).unlink()
            file.unlink(missing_ok=True)
