"""The cache keeps what was paid for. It never evicts, never unpickles, and syncs every write."""

import hashlib
import logging
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

import diskcache
import msgspec
from diskcache.core import DBNAME, MODE_RAW

from csbench.errors import StorageError
from csbench.records import AudioInfo, Json, Quality, Record, Rendered, Response, Ticket
from csbench.storage.files import storage_errors

log = logging.getLogger("csbench")
T = TypeVar("T")

FORMAT_VERSION = 1


def request_key(audio_hash: str, provider_type: str, request: Json) -> str:
    """The same audio and the same request give the same key, whatever anything is called."""
    content = msgspec.json.encode([audio_hash, provider_type, request], order="sorted")
    return hashlib.sha256(content).hexdigest()


class Held(Record, frozen=True):
    provider: str
    response: Response


class Holding(msgspec.Struct):
    """What the cache holds for one provider."""

    responses: int = 0
    superseded: int = 0
    size: int = 0
    newest: float = 0


class Cache:
    """`response:KEY` is the newest answer to a request, `earlier:KEY:TIME` one that it superseded,
    `ticket:KEY:TIME` a job that is still at its vendor, and `audio:HASH` what checking that audio
    found. A value is a CRC-32, then MessagePack.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._place = f"the cache in {folder}"
        with storage_errors(self._place):
            self._disk = diskcache.Cache(
                str(folder.absolute()),
                disk=_BytesOnly,
                eviction_policy="none",
                sqlite_synchronous=2,  # FULL
            )
            version = self._get("format", int)
            if version is None:
                self._set("format", FORMAT_VERSION)
            elif version > FORMAT_VERSION:
                raise StorageError(f"{self._place} was written by a newer csbench: upgrade")

    @staticmethod
    def exists(folder: Path) -> bool:
        return Path(folder, DBNAME).exists()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._disk.close()

    def response(self, key: str, not_before: float = 0) -> Response | None:
        with storage_errors(self._place):
            held = self._get(f"response:{key}", Held)
        return held.response if held and held.response.fetched_at >= not_before else None

    def keep(self, provider: str, responses: Iterable[tuple[str, Response]]) -> None:
        """Store responses by key, in one durable step. None ever overwrites another."""
        with self._transaction():
            for key, response in responses:
                new, old = Held(provider, response), self._get(f"response:{key}", Held)
                if old and _same_answer(old.response, response):
                    continue
                if old:
                    old, new = sorted([old, new], key=lambda held: held.response.fetched_at)
                    self._set(f"earlier:{key}:{old.response.fetched_at!r}", old)
                self._set(f"response:{key}", new)

    def tickets(self, account: str) -> list[Ticket]:
        """Oldest first."""
        with storage_errors(self._place):
            found = (self._get(name, Ticket) for name in self._disk if name.startswith("ticket:"))
            own = [ticket for ticket in found if ticket and ticket.account == account]
        return sorted(own, key=lambda ticket: ticket.started_at)

    def keep_ticket(self, ticket: Ticket) -> None:
        with storage_errors(self._place):
            self._set(_ticket_name(ticket), ticket)

    def drop_ticket(self, ticket: Ticket) -> None:
        with storage_errors(self._place):
            self._disk.delete(_ticket_name(ticket), retry=True)

    def audio_infos(self, hashes: Iterable[str]) -> dict[str, AudioInfo]:
        with storage_errors(self._place):
            found = (self._get(f"audio:{audio_hash}", AudioInfo) for audio_hash in hashes)
            return {info.hash: info for info in found if info}

    def keep_audio_infos(self, infos: Iterable[AudioInfo]) -> None:
        with self._transaction():
            for info in infos:
                self._set(f"audio:{info.hash}", info)

    def renderings(self, recipe_hashes: Iterable[str]) -> dict[str, Rendered]:
        with storage_errors(self._place):
            found = ((each, self._get(f"recipe:{each}", Rendered)) for each in recipe_hashes)
            return {recipe_hash: rendered for recipe_hash, rendered in found if rendered}

    def keep_renderings(self, renderings: Mapping[str, Rendered]) -> None:
        with self._transaction():
            for recipe_hash, rendered in renderings.items():
                self._set(f"recipe:{recipe_hash}", rendered)

    def qualities(self, keys: Iterable[str]) -> dict[str, Quality]:
        with storage_errors(self._place):
            found = ((key, self._get(f"quality:{key}", Quality)) for key in keys)
            return {key: quality for key, quality in found if quality}

    def keep_quality(self, key: str, quality: Quality) -> None:
        with storage_errors(self._place):
            self._set(f"quality:{key}", quality)

    def forget_rendering(self, recipe_hash: str) -> None:
        with self._transaction():
            self._disk.delete(f"recipe:{recipe_hash}")

    def every_response(self) -> Iterator[tuple[str, bool, Held]]:
        """Each response with its request's key, and whether a newer one has superseded it."""
        for name, held in self._named_responses():
            yield name.split(":")[1], name.startswith("earlier:"), held

    def holdings(self) -> Mapping[str, Holding]:
        holdings: dict[str, Holding] = {}
        for _, superseded, held in self.every_response():
            holding = holdings.setdefault(held.provider, Holding())
            holding.responses += not superseded
            holding.superseded += superseded
            holding.size += len(held.response.raw)
            holding.newest = max(holding.newest, held.response.fetched_at)
        return dict(sorted(holdings.items()))

    def clear(self, provider: str) -> None:
        with self._transaction():
            for name in [n for n, held in self._named_responses() if held.provider == provider]:
                del self._disk[name]

    def _named_responses(self) -> Iterator[tuple[str, Held]]:
        with storage_errors(self._place):
            for name in self._disk:
                if name.startswith(("response:", "earlier:")) and (held := self._get(name, Held)):
                    yield name, held

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with storage_errors(self._place), self._disk.transact(retry=True):
            yield

    def _set(self, key: str, value: object) -> None:
        packed = msgspec.msgpack.encode(value)
        self._disk.set(key, zlib.crc32(packed).to_bytes(4) + packed, retry=True)

    def _get(self, key: str, kind: type[T]) -> T | None:
        value = self._disk.get(key, retry=True)
        if value is None:
            return None
        if len(value) <= 4 or zlib.crc32(value[4:]).to_bytes(4) != value[:4]:
            log.warning("An entry of %s is damaged, and counts as missing.", self._place)
            return None
        return msgspec.msgpack.decode(value[4:], type=kind)


def _same_answer(one: Response, other: Response) -> bool:
    """A results folder's copy may have been priced again."""
    return one.fetched_at == other.fetched_at and one.raw == other.raw


def _ticket_name(ticket: Ticket) -> str:
    return f"ticket:{ticket.key}:{ticket.started_at!r}"


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """Text keys and byte values, all inside SQLite.

    diskcache's own Disk unpickles any row that asks for it (CVE-2025-69872), and puts large
    values in side files, which it neither syncs nor checks.
    """

    def put(self, key: str) -> tuple[str, bool]:
        return key, True

    def get(self, key: Any, raw: bool) -> str:
        return key if raw and isinstance(key, str) else ""

    def store(self, value: bytes, read: bool, key: Any = None) -> tuple[int, int, None, bytes]:
        return 0, MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> bytes:
        return value if mode == MODE_RAW and isinstance(value, bytes) else b""

    def remove(self, file_path: str) -> None:
        """There are no side files, so a row that names one must not get it deleted."""
