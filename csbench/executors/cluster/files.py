"""Moving files by content: an `Uploader` makes them Dask data, and a `FileCache` keeps them."""

import asyncio
import hashlib
import threading
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

from csbench.audio.identity import file_hash, stamp
from csbench.errors import AudioError

Chunks = dict[str, list[bytes]]
"""The content of files, by hash."""

CHUNK_BYTES = 8 << 20
_INLINE_BYTES = 1 << 20
_PAUSED_WORKER_SECONDS = 600

_hash_of = lru_cache(maxsize=1 << 16)(lambda stamped: file_hash(stamped.path))


class Uploader:
    """The coordinator's side."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._seen: set[str] = set()
        self._uploads = WeakValueDictionary[str, asyncio.Task[list[Any]]]()
        self._hashing, self._reading = threading.Lock(), asyncio.Semaphore(4)

    def survey(self, paths: Iterable[str]) -> tuple[dict[str, str], Chunks]:
        """Return the files' hashes by path, and by hash the content to put in the task itself.

        That is the small files which are new to this run: it saves a worker asking for each clip.
        A file that can't be read is left out, so that the call reports it as it would locally.
        """
        hashes, inline, room = {}, {}, _INLINE_BYTES
        for path in paths:
            with suppress(AudioError, OSError):
                stamped = stamp(path)
                # Without the lock, every call that wants a model would hash it at once.
                with self._hashing if stamped.size > CHUNK_BYTES else nullcontext():
                    content = hashes[path] = _hash_of(stamped)
                if stamped.size <= room and content not in self._seen:
                    self._seen.add(content)
                    inline[content], room = [Path(path).read_bytes()], room - stamped.size
        return hashes, inline

    def scatter(self, path: str, content: str, worker: str) -> asyncio.Task[list[Any]]:
        """Return a task that gives the futures of a file's chunks. They last while it is held.

        Calls share an upload, which Dask copies between workers. One that was lost is made again.
        """
        upload = self._uploads.get(content)
        if not upload or (upload.done() and _is_lost(upload)):
            upload = self._uploads[content] = asyncio.create_task(self._send(path, content, worker))
        return upload

    async def _send(self, path: str, content: str, worker: str) -> list[Any]:
        chunks: list[Any] = []
        async with self._reading:
            while data := await asyncio.to_thread(_read_chunk, path, len(chunks)):
                # A key is never reused, since Dask may still be releasing its last use.
                named = {f"csbench-file-{content}-{uuid4().hex}": data}
                sent = await self._client.scatter(named, [worker], timeout=_PAUSED_WORKER_SECONDS)
                chunks += sent.values()
        return chunks


def _is_lost(upload: asyncio.Task[list[Any]]) -> bool:
    if upload.cancelled() or upload.exception():
        return True
    return any(chunk.status != "finished" for chunk in upload.result())


def _read_chunk(path: str, number: int) -> bytes:
    with suppress(OSError), Path(path).open("rb") as file:
        file.seek(number * CHUNK_BYTES)
        return file.read(CHUNK_BYTES)
    return b""


class FileCache:
    """A worker's side. Over the limit, the least recently used files go, except those in use."""

    def __init__(self, folder: Path, limit_bytes: float) -> None:
        self._folder, self._room = folder, limit_bytes
        self._lock = threading.Lock()
        self._links = OrderedDict[str, set[Path]]()
        """By hash, least recently used first: the paths at which each file has been provided."""
        self._in_use: dict[object, set[str]] = {}
        folder.mkdir(parents=True, exist_ok=True)

    def provide(self, user: object, files: Mapping[str, str], sent: Chunks) -> set[str]:
        """Make each of `files`, given as hashes by path, appear at its path.

        Return the hashes that are neither cached nor among the chunks `sent`. The files count as in
        use until `user` asks for others or is released.
        """
        with self._lock:
            wanted = self._in_use[user] = set(files.values())
            for content in sent.keys() - self._links.keys():
                self._store(content, sent[content])
            for path, content in files.items():
                if content in self._links:
                    self._link(Path(path), content)
            self._evict()
            return {each for each in wanted if each not in self._links and each not in sent}

    def release(self, user: object) -> None:
        with self._lock:
            self._in_use.pop(user, None)
            self._evict()

    def _store(self, content: str, chunks: Sequence[bytes]) -> None:
        """Keep a file, unless it changed after it was hashed. Its call then finds it missing."""
        digest, file = hashlib.sha256(), self._folder / content
        for chunk in chunks:
            digest.update(chunk)
        if digest.hexdigest() == content:
            with file.open("wb") as opened:
                opened.writelines(chunks)
            file.chmod(0o500)  # or what one run's code wrote to it would reach the next run
            self._room -= file.stat().st_size
            self._links[content] = set()

    def _link(self, link: Path, content: str) -> None:
        self._links.move_to_end(content)
        if not (link.exists() and link.samefile(self._folder / content)):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.hardlink_to(self._folder / content)
            self._links[content].add(link)

    def _evict(self) -> None:
        in_use = set(chain(*self._in_use.values())) if self._room < 0 else set()
        while self._room < 0 and (old := next((h for h in self._links if h not in in_use), None)):
            file = self._folder / old
            for link in self._links.pop(old):
                with suppress(FileNotFoundError):  # its pool has closed
                    if link.samefile(file):
                        link.unlink()
            self._room += file.stat().st_size
            file.unlink()
