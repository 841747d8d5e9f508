"""csbench's part in a Dask worker.

Calls are made in child processes, so that a crash spares the worker, no model stalls its heartbeat,
and nothing that one run has loaded is left for the next.
"""

import asyncio
import logging
import multiprocessing
import os
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import distributed

from csbench.executors.cluster import software
from csbench.executors.cluster.parcel import MIRROR, Parcel, carry_out
from csbench.executors.cluster.scratch import Piece, Scratch
from csbench.executors.process import Died, Gone, Process
from csbench.executors.turns import Turns
from csbench.records import Record

NAME = "csbench"
LEASE_SECONDS = 120
"""A run that says nothing for this long is over, and its processes are ended."""
_SCRATCH_GB = 20


class Seat(Record, frozen=True):
    """One of a run's processes."""

    run: str
    id: str
    yielding: bool
    timed: str | None
    gpu: int | None


class Order(Record, frozen=True):
    seat: Seat
    parcel: Parcel
    files: dict[str, str]
    """Hashes, by path."""
    threads: int


class Reply(Record, frozen=True):
    outcome: bytes
    writes: bytes | None
    crowded: bool
    """True if the worker was running someone else's tasks too."""


class _Run:
    def __init__(self) -> None:
        self.heard_at = time.monotonic()
        self.processes: dict[str, Process] = {}


class Agent(distributed.WorkerPlugin):
    """A method raises `Gone` if it doesn't know the run."""

    def __init__(self, worker: Any) -> None:
        limit = float(os.environ.get("CSBENCH_SCRATCH_GB") or _SCRATCH_GB) * 1e9
        self._scratch = Scratch(Path(worker.local_directory, NAME).resolve(), limit)
        self._worker = worker
        self._runs: dict[str, _Run] = {}
        self._turns = Turns()
        self._gpus = defaultdict[int, Lock](Lock)

    def setup(self, worker: Any) -> None:
        # Under its nanny a worker is a daemon, which may have no children. Ours end with it.
        multiprocessing.current_process().daemon = False
        # Dask would log a line for each file that comes.
        logging.getLogger("distributed.worker").addFilter(
            lambda record: record.args != (ask_csbench.__name__,)
        )
        self._watch = asyncio.create_task(self._end_silent_runs())

    def teardown(self, worker: Any) -> None:
        self._watch.cancel()
        for run in list(self._runs):
            self.end(run)

    def begin(self, run: str) -> tuple[str, dict[str, str]]:
        self._runs.setdefault(run, _Run())
        return software.build(), software.libraries()

    def renew(self, run: str) -> None:
        self._known(run).heard_at = time.monotonic()

    def end(self, run: str) -> None:
        if ended := self._runs.pop(run, None):
            for seat, process in list(ended.processes.items()):
                process.stop()
                self._scratch.release(seat)
            self._scratch.forget(run)

    def stop(self, seat: Seat) -> None:
        self._process(seat).stop()
        self._scratch.release(seat.id)

    def hold(self, seat: Seat, hashes: Sequence[str]) -> list[str]:
        self._process(seat)  # so that the run's end releases them
        return self._scratch.hold(seat.id, hashes)

    def add(self, run: str, pieces: Sequence[Piece]) -> list[str]:
        self._known(run)
        return self._scratch.add(run, pieces)

    def work(self, order: Order) -> Reply:
        seat = order.seat
        if self.hold(seat, list(order.files.values())):
            raise Gone
        self._scratch.show(seat.run, order.files)
        with ExitStack() as turn:
            if not seat.yielding:
                distributed.secede()  # gives up Dask's thread, so that scoring needn't wait for it
                turn.enter_context(self._turns.take(seat.timed and (seat.run, seat.timed)))
            if seat.gpu is not None:
                turn.enter_context(self._gpus[seat.gpu])
            crowded = self._is_crowded()
            made = self._process(seat).call(partial(carry_out, order.parcel), order.threads)
            return Reply(made[0], made[1], crowded or self._is_crowded())

    def _is_crowded(self) -> bool:
        tasks = [*self._worker.state.executing, *self._worker.state.long_running]
        return not all(str(task.key).startswith(NAME) for task in tasks)

    def _known(self, run: str) -> _Run:
        if known := self._runs.get(run):
            return known
        raise Gone

    def _process(self, seat: Seat) -> Process:
        processes = self._known(seat.run).processes
        if seat.id not in processes:
            environment = {MIRROR: self._scratch.mirror(seat.run)}
            if seat.gpu is not None:
                visible = os.environ.get("CUDA_VISIBLE_DEVICES")
                ids = visible.split(",") if visible else range(seat.gpu + 1)
                environment["CUDA_VISIBLE_DEVICES"] = str(ids[seat.gpu % len(ids)])
            processes.setdefault(seat.id, Process(yielding=seat.yielding, environment=environment))
        return processes[seat.id]

    async def _end_silent_runs(self) -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 10)
            for name, run in list(self._runs.items()):
                if time.monotonic() - run.heard_at > LEASE_SECONDS:
                    await asyncio.to_thread(self.end, name)


async def ask_csbench(method: str, *args: object, dask_worker: Any) -> object:
    """For `Client.run`, which needs no free thread of Dask's."""
    if NAME not in dask_worker.plugins:
        await dask_worker.plugin_add(Agent(dask_worker), name=NAME, catch_errors=False)
    return await asyncio.to_thread(_answer, dask_worker, method, *args)


def work(order: Order) -> object:
    """The task."""
    return _answer(distributed.get_worker(), "work", order)


def _answer(worker: Any, method: str, *args: object) -> object:
    """Errors are given back, since Dask would log each one that is raised, with its arguments."""
    try:
        return getattr(worker.plugins[NAME], method)(*args) if NAME in worker.plugins else Gone()
    except (Died, Gone, OSError) as error:
        return error
