"""Following a cluster's workers as they come and go, and letting in those that are fit."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

from csbench.errors import counted
from csbench.executors import ClusterError, Needs, Pool
from csbench.executors.cluster import software
from csbench.executors.cluster.agent import LEASE_SECONDS
from csbench.executors.cluster.link import Link
from csbench.executors.cluster.machine import RemoteMachine
from csbench.executors.site import Machine, Site

log = logging.getLogger("csbench")

_LOOK_EVERY_SECONDS = 0.5
_SILENCE_SECONDS = 60
_GOODBYE_SECONDS = 3
_INSTALL = "Install this same csbench there, with its cluster extra, and restart the worker"


class Cluster(Site):
    """Its coroutines run on the link's thread."""

    is_cluster = True

    def __init__(self, address: str, loop: asyncio.AbstractEventLoop, local: Pool) -> None:
        super().__init__()
        self.link = Link(loop, self._lose)
        self._address, self._local = address, local
        self._machines: dict[str, RemoteMachine] = {}
        self._admitting: dict[str, asyncio.Task[None]] = {}
        self._following: asyncio.Task[None] | None = None
        self._unfit: dict[str, str] = {}
        self._said: set[str] = set()
        self._waits: set[str] = set()

    def machines(self, needs: Needs) -> Sequence[tuple[Machine, int]]:
        every = list(self._machines.values())
        with_gpus = [(each, each.gpus) for each in every if each.gpus]
        if needs.device == "cpu" or (needs.device == "auto" and not with_gpus):
            return [(each, 0) for each in every]
        return with_gpus

    def awaited(self, needs: Needs) -> None:
        what = "a worker" if needs.device in ("cpu", "auto") else "a worker with --resources GPU=1"
        if what not in self._waits:
            self._waits.add(what)
            log.warning("Waiting for %s to join %s.", what, self._address)

    async def open(self) -> None:
        try:
            await self.link.connect(self._address)
            workers = await self._workers()
        except Exception as error:
            reason = str(error).partition("\n")[0] or "it doesn't answer"
            raise ClusterError(
                f"there is no Dask scheduler at {self._address} ({reason}). Give --cluster the "
                "address that `dask scheduler` prints, such as tcp://127.0.0.1:8786"
            ) from None
        await asyncio.gather(*(self._admit(*each) for each in workers.items()))
        if self._unfit:
            raise ClusterError(next(iter(self._unfit.values())))
        if machines := self._machines.values():
            cores, gpus = sum(m.cores for m in machines), sum(m.gpus for m in machines)
            sizes = counted(len(machines), "worker"), counted(cores, "core"), counted(gpus, "GPU")
            log.info("The cluster has %s: %s, %s.", *sizes)
        self._following = asyncio.create_task(self._follow())

    async def close(self) -> None:
        for task in filter(None, [self._following, *self._admitting.values()]):
            task.cancel()
        if not self.failure:
            ends = (self.link.tell(worker, "end", self.link.run) for worker in self._machines)
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(*ends), _GOODBYE_SECONDS)
        with suppress(Exception):
            await asyncio.wait_for(self.link.client.close(), _GOODBYE_SECONDS)

    async def _workers(self) -> Mapping[str, Mapping[str, Any]]:
        client = self.link.client
        if client.status != "running":
            raise ConnectionError("the connection was closed")
        found = await asyncio.wait_for(client.scheduler.identity(n_workers=-1), _SILENCE_SECONDS)
        leaving = ("closing", "closing_gracefully", "closed", "init")
        return {at: info for at, info in found["workers"].items() if info["status"] not in leaving}

    async def _follow(self) -> None:
        renewed = time.monotonic()
        while not self.failure:
            await asyncio.sleep(_LOOK_EVERY_SECONDS)
            try:
                workers = await self._workers()
            except Exception:
                self._fail_for_the_scheduler()
                return
            self._lose(*self._machines.keys() - workers.keys())
            self._unfit = {at: why for at, why in self._unfit.items() if at in workers}
            for at in workers.keys() - {*self._machines, *self._unfit, *self._admitting}:
                self._admitting[at] = asyncio.create_task(self._admit_late(at, workers[at]))
            if time.monotonic() - renewed > LEASE_SECONDS / 6:
                renewed = time.monotonic()
                for worker in self._machines:
                    self.link.ask(worker, "renew", self.link.run)

    async def _admit_late(self, address: str, info: Mapping[str, Any]) -> None:
        """One bad latecomer is no reason to stop a run that has good workers."""
        await self._admit(address, info)
        del self._admitting[address]
        if (why := self._unfit.get(address)) and (self._machines or self._admitting):
            log.warning("Left out: %s.", why)
        elif self._unfit and not (self._machines or self._admitting):
            self._fail(next(iter(self._unfit.values())))

    async def _admit(self, address: str, info: Mapping[str, Any]) -> None:
        machine = RemoteMachine(self.link, address, info, self._local)
        try:
            build, libraries = await self.link.asked(address, "begin", self.link.run)
        except Exception as error:
            # One that is only out of reach is tried again, for as long as the scheduler lists it.
            if not isinstance(error, OSError) or error.filename:
                self._unfit[address] = f"{machine.name} can't run csbench ({error}). {_INSTALL}"
            return
        if build != software.build():
            self._unfit[address] = (
                f"{machine.name} has {build}, but this is {software.build()}. {_INSTALL}"
            )
            return
        ours = software.libraries()
        others = [f"{k} {v}, not {ours[k]}" for k, v in libraries.items() if ours.get(k, v) != v]
        if others and (said := "; ".join(others)) not in self._said:
            self._said.add(said)
            log.warning(
                "The numbers may differ from this machine's: %s has %s.", machine.name, said
            )
        self._machines = {**self._machines, address: machine}
        self._waits = {each for each in self._waits if "GPU" in each and not machine.gpus}
        self._changed()

    def _lose(self, *addresses: str) -> None:
        if self.link.client.status != "running":
            self._fail_for_the_scheduler()
        elif lost := [self._machines[at] for at in addresses if at in self._machines]:
            for machine in lost:
                log.warning("Lost %s. Whatever it was doing is done again.", machine.name)
            self._machines = {at: m for at, m in self._machines.items() if m not in lost}
            self._changed()

    def _fail_for_the_scheduler(self) -> None:
        self._fail(
            f"the connection to the scheduler at {self._address} was lost. What was finished is "
            "kept, and the same command carries on from here"
        )

    def _fail(self, message: str) -> None:
        self.failure = self.failure or ClusterError(message)
        self._machines = {}
        self._changed()

    def _changed(self) -> None:
        for watcher in list(self.watchers):
            watcher()


@asynccontextmanager
async def connected(address: str, local: Pool) -> AsyncIterator[Cluster]:
    with _loop_on_a_thread() as loop, _without_dasks_log():
        cluster = Cluster(address, loop, local)
        try:
            await asyncio.wrap_future(cluster.link.start(cluster.open()))
            yield cluster
        finally:
            asyncio.run_coroutine_threadsafe(cluster.close(), loop).result()


@contextmanager
def _loop_on_a_thread() -> Iterator[asyncio.AbstractEventLoop]:
    loop = asyncio.new_event_loop()
    over = loop.create_future()

    async def until_over() -> None:
        await over

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:  # it cancels whatever is left
            runner.run(until_over())

    thread = threading.Thread(target=run, name="csbench-cluster", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(over.set_result, None)
        thread.join(_GOODBYE_SECONDS)


@contextmanager
def _without_dasks_log() -> Iterator[None]:
    """It would print tracebacks of the very faults that are explained here."""
    theirs = [logging.getLogger(name) for name in ("distributed", "distributed.client")]
    levels = [each.level for each in theirs]
    for each in theirs:
        each.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for each, level in zip(theirs, levels, strict=True):
            each.setLevel(level)
