"""One Dask worker, as the coordinator uses it. Pools' threads call this, and wait."""

import logging
import threading
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from csbench.audio.identity import Stamp, file_hash, stamp
from csbench.errors import AudioError
from csbench.executors import ClusterError, Needs, Pool
from csbench.executors.cluster.agent import Order, Reply, Seat
from csbench.executors.cluster.link import Link
from csbench.executors.cluster.parcel import at_home, pack, write_all
from csbench.executors.cluster.scratch import Piece
from csbench.executors.process import KILLS, Call, Died, Gone, unwrapped

log = logging.getLogger("csbench")

_PIECE_BYTES = 8 << 20
_hashing = threading.Lock()


class RemoteMachine:
    def __init__(self, link: Link, address: str, info: Mapping[str, Any], local: Pool) -> None:
        self.name = f"the worker at {address}"
        self.address, self.link, self.local = address, link, local
        self.cores = int(info["nthreads"])
        declared = {name.upper(): name for name in info["resources"]}
        self.gpu_resource = declared.get("GPU")
        self.gpus = int(info["resources"].get(self.gpu_resource, 0))
        self.was_crowded = False
        self._sending: set[str] = set()
        self._sent = threading.Condition()

    def worker(self, needs: Needs, gpu: int | None) -> "_RemoteWorker":
        seat = Seat(self.link.run, uuid.uuid4().hex, needs.yielding, needs.timed, gpu)
        return _RemoteWorker(self, seat)

    @contextmanager
    def sending(self, hashes: set[str]) -> Iterator[None]:
        """Two calls that need one file must not both send it."""
        with self._sent:
            self._sent.wait_for(lambda: self._sending.isdisjoint(hashes))
            self._sending |= hashes
        try:
            yield
        finally:
            with self._sent:
                self._sending -= hashes
                self._sent.notify_all()


class _RemoteWorker:
    def __init__(self, machine: RemoteMachine, seat: Seat) -> None:
        self._machine, self._seat = machine, seat
        self._held: set[str] = set()
        self._stopped = False
        self._pending: Future[Any] | None = None

    def call(self, function: Call, threads: int) -> Any:
        machine, seat = self._machine, self._seat
        parcel, paths = pack(function)
        order = Order(seat, parcel, self._supplied(_hashes(paths)), threads)
        resource = None if seat.gpu is None else machine.gpu_resource
        if self._stopped:
            raise Gone
        try:
            reply: Reply = self._result(machine.link.work(machine.address, order, resource))
        except Gone:
            raise Died("was lost with its Dask worker", KILLS) from None
        if reply.crowded and seat.timed and not machine.was_crowded:
            machine.was_crowded = True
            notice = "%s is sharing %s with other tasks, so its latencies may be too high."
            log.warning(notice, seat.timed, machine.name)
        if reply.writes:  # not in this process, whose event loop is timing requests
            machine.local.submit(write_all, reply.writes).result()
        try:
            return unwrapped(at_home(reply.outcome))
        except ImportError as error:
            fix = "Install there the extras and packages that this run uses"
            raise ClusterError(f"{machine.name} lacks a package ({error}). {fix}") from None

    def stop(self) -> None:
        self._stopped = True
        if self._pending:
            self._pending.cancel()
        link = self._machine.link
        link.start(link.tell(self._machine.address, "stop", self._seat))

    def _supplied(self, files: dict[str, str]) -> dict[str, str]:
        """Send those that the machine lacks. Any that has changed meanwhile is left out."""
        wanted, wrong = set(files.values()), set[str]()
        if new := wanted - self._held:
            with self._machine.sending(new):
                paths = {content: path for path, content in files.items()}
                missing = {each: paths[each] for each in self._ask("hold", self._seat, [*wanted])}
                for pieces in _loads(missing):
                    wrong.update(self._ask("add", self._seat.run, pieces))
        self._held = wanted - wrong
        return {path: content for path, content in files.items() if content not in wrong}

    def _ask(self, method: str, *args: object) -> Any:
        return self._result(self._machine.link.ask(self._machine.address, method, *args))

    def _result(self, pending: Future[Any]) -> Any:
        self._pending = pending
        if self._stopped:
            pending.cancel()
        try:
            answer = pending.result()
        except CancelledError:
            raise Gone from None
        if isinstance(answer, OSError):
            raise ClusterError(f"{self._machine.name} can't go on: {answer}")
        if isinstance(answer, Exception):
            raise answer
        return answer


def _hashes(paths: list[str]) -> dict[str, str]:
    """A file that can't be read is left out: the call will say so, in its own way."""
    found = {}
    for path in paths:
        with suppress(AudioError):
            stamped = stamp(path)
            # Or every thread that wants a model would read it at once.
            with _hashing if stamped.size > _PIECE_BYTES else nullcontext():
                found[path] = _hash_at(stamped)
    return found


@lru_cache(maxsize=1 << 16)
def _hash_at(stamped: Stamp) -> str:
    return file_hash(stamped.path)


def _loads(paths: Mapping[str, str]) -> Iterator[list[Piece]]:
    """Small files go together, and a large one in several loads."""
    load, size = list[Piece](), 0
    for content, path in paths.items():
        for piece in _pieces(content, path):
            load.append(piece)
            if (size := size + len(piece.data)) >= _PIECE_BYTES:
                yield load
                load, size = [], 0
    if load:
        yield load


def _pieces(content: str, path: str) -> Iterator[Piece]:
    offset = 0
    with suppress(OSError), Path(path).open("rb") as file:
        while data := file.read(_PIECE_BYTES):
            yield Piece(content, offset, data, is_last=False)
            offset += len(data)
    yield Piece(content, offset, b"", is_last=True)
