"""The coordinator's side of a cluster: each call becomes a Dask task, which the scheduler places.

The coroutines run on the Dask client's own event loop, away from the one that is timing requests.
"""

import asyncio
import logging
import operator
import pickle
import pkgutil
import time
import warnings
from collections.abc import AsyncIterator, Coroutine, Iterator
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import Any
from uuid import uuid4

import distributed
from dask.task_spec import Task

from csbench.errors import counted
from csbench.executors.cluster import worker
from csbench.executors.cluster.files import Uploader
from csbench.executors.cluster.packing import apply_writes, pack, unpack_result
from csbench.executors.pool import Call, ClusterError, Crash, Needs, Pool, PoolClosed, in_pool
from csbench.executors.process import unwrap

log = logging.getLogger("csbench")

CONNECT_SECONDS = 5
_SILENCE_SECONDS = 60
_GOODBYE_SECONDS = 3
_ATTEMPTS = 3
"""How often a call is submitted after losses that Dask can't repair, such as of a file's data."""
_INSTALL = "Install this same csbench there, with its cluster extra, and restart the worker"
_RUN_CALL = Task(None, pkgutil.resolve_name, f"{worker.__name__}:run_call")
"""The task's function goes by name, so that the scheduler needs no csbench to unpickle it."""


@asynccontextmanager
async def connect(address: str, local: Pool) -> AsyncIterator[Pool]:
    """Connect to a scheduler, check its workers, and yield the pool for short work."""
    options = {"set_as_default": False, "direct_to_workers": False, "timeout": CONNECT_SECONDS}
    with _dask_silenced():
        try:
            client = await asyncio.to_thread(partial(distributed.Client, address, **options))
        except Exception as error:
            reason = str(error).partition("\n")[0] or "it doesn't answer"
            raise ClusterError(
                f"there is no Dask scheduler at {address} ({reason}). Give --cluster the "
                "address that `dask scheduler` prints, such as tcp://127.0.0.1:8786"
            ) from None
        cluster = Cluster(address, client, local)
        try:
            await asyncio.wrap_future(cluster.start(cluster.open()))
            with ClusterPool(cluster, Needs(yielding=True)) as pool:
                yield pool
        finally:
            wait(cluster.closing_pools, _GOODBYE_SECONDS)
            with suppress(Exception):
                client.unsubscribe_topic("all")
            with suppress(Exception):
                client.close(_GOODBYE_SECONDS)


class Cluster:
    """A connection to a scheduler, which checks each worker's software as it joins."""

    def __init__(self, address: str, client: Any, local: Pool) -> None:
        self.address, self.client, self.local = address, client, local
        self.uploader, self.closing_pools = Uploader(client), list[Future[None]]()
        self.build, self._libraries = worker.software()
        self.workers: dict[str, tuple[int, int]] = {}
        """The cores and GPUs of those that passed the check, by address."""
        self.unfit: set[str] = set()
        self.gpu_resource = "GPU"
        self.error: ClusterError | None = None
        self.changed: asyncio.Future[None] = client.loop.asyncio_loop.create_future()
        self._checks: dict[str, asyncio.Task[None]] = {}
        self._warned, self._is_open = set[str](), False

    def start(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        return asyncio.run_coroutine_threadsafe(work, self.client.loop.asyncio_loop)

    async def open(self) -> None:
        self._watchdog = asyncio.create_task(self._watch_scheduler())
        self.client.subscribe_topic("all", self._on_event)
        await self._check_listed_workers()
        await asyncio.gather(*self._checks.values(), return_exceptions=True)
        if self.error:
            raise self.error
        self._is_open = True
        if self.workers:
            cores, gpus = map(sum, zip(*self.workers.values(), strict=True))
            sizes = counted(len(self.workers), "worker"), counted(cores, "core")
            log.info("The cluster has %s: %s, %s.", *sizes, counted(gpus, "GPU"))

    def notify(self) -> None:
        """Wake the calls that await `changed`."""
        self.changed.set_result(None)
        self.changed = asyncio.Future()

    def warn_once(self, subject: str, message: str) -> None:
        if subject not in self._warned:
            self._warned.add(subject)
            log.warning("%s", message)

    async def _check_listed_workers(self) -> None:
        for address in await self.client.nthreads():
            self._on_event((0, {"action": "add-worker", "worker": address}))

    def _on_event(self, event: tuple[float, dict[str, Any]]) -> None:
        action, address = event[1].get("action"), event[1].get("worker", "")
        if action == "add-worker" and address not in self._checks:
            self._checks[address] = asyncio.create_task(self._check(address))
        elif action == "remove-worker" and address in self._checks:
            self._checks.pop(address).cancel()
            self.unfit.discard(address)
            if self.workers.pop(address, None):
                log.warning("Lost the worker at %s. Whatever it was doing is done again.", address)
            self.notify()

    async def _check(self, address: str) -> None:
        """Add a worker to `workers` or `unfit`. An unfit latecomer is fatal only if it is alone."""
        problem = None
        while not (problem or address in self.workers or self.error):
            try:
                problem = await self._admit(address)
            except Exception as error:
                if isinstance(error, KeyError | OSError) and not getattr(error, "filename", None):
                    await asyncio.sleep(0.5)  # out of reach: if it has gone, this is cancelled
                else:
                    problem = f"can't run csbench ({error})"
        if problem:
            self.unfit.add(address)
            message = f"the worker at {address} {problem}. {_INSTALL}"
            if self._is_open and self._checks.keys() - self.unfit:
                log.warning("Left out: %s.", message)
            else:
                self.error = self.error or ClusterError(message)
        self.notify()

    async def _admit(self, address: str) -> str | None:
        """Install the plugin on a worker and add it to `workers`, or return what is wrong."""
        listed = await asyncio.to_thread(self.client.scheduler_info, n_workers=-1)
        if not (info := listed["workers"].get(address)):
            self._on_event((0, {"action": "remove-worker", "worker": address}))
            raise KeyError(address)
        resource = next((each for each in info["resources"] if each.upper() == "GPU"), None)
        size = info["nthreads"], int(info["resources"].get(resource, 0))
        answers = await self.client.run(worker.install, *size, workers=[address])
        (build, theirs), ours = answers[address], self._libraries
        if build != self.build:
            return f"has {build}, but this is {self.build}"
        others = [f"{k} {v}, not {ours[k]}" for k, v in theirs.items() if ours.get(k, v) != v]
        if differences := "; ".join(others):
            notice = f"The numbers may differ from this machine's: the worker at {address} has"
            self.warn_once(differences, f"{notice} {differences}.")
        self.workers[address], self.gpu_resource = size, resource or self.gpu_resource
        return None

    async def _watch_scheduler(self) -> None:
        """Wait for an event that is never set. The wait fails when the scheduler is lost."""
        never = distributed.Event(client=self.client)
        with suppress(Exception):
            await never.wait(0.5)
            await self._check_listed_workers()  # any that joined before the subscription took hold
            while True:
                await asyncio.wait_for(never.wait(_SILENCE_SECONDS / 2), _SILENCE_SECONDS)
        self.error = ClusterError(
            f"the connection to the scheduler at {self.address} was lost. What was finished is "
            "kept, and the same command carries on from here"
        )
        self.notify()


class ClusterPool(Pool):
    """A pool on the cluster. Each worker sets up its part when it gets the first of its tasks."""

    is_cluster = True

    def __init__(self, cluster: Cluster, needs: Needs) -> None:
        self.local, self._cluster, self._needs = cluster.local, cluster, needs
        self._name, self._is_closed = uuid4().hex, False
        self._prepare: tuple[bytes | None, list[str]] = None, []
        self._sizes: dict[str, int] = {}
        """How many processes each worker turned out to allow."""
        self._prepare_error: Exception | None = None
        self._gate, self._call_ended = asyncio.Lock(), asyncio.Event()
        self._in_flight, self._last_worker = 0, ""
        self._load_checked_at: dict[str, float] = {}

    @property
    def size(self) -> int:
        sizes = [size for size in self._candidates()[0].values() if size]
        # The scheduler can't see a seceded call, so it may queue another behind it: allow for that.
        return max(sum(sizes) + (0 if self._needs.yielding else len(sizes) - 1), 1)

    def apart(self, needs: Needs | None = None) -> Pool:
        return ClusterPool(self._cluster, needs or Needs())

    def submit_call(self, call: Call, *, retry: bool) -> Future[Any]:
        return self._cluster.start(self._call(call, retry))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        async def close() -> None:
            cluster.notify()
            if (workers := list(cluster.workers)) and not cluster.error:
                await cluster.client.run(
                    worker.close_pool, self._name, workers=workers, on_error="ignore"
                )

        self._is_closed, cluster = True, self._cluster
        cluster.closing_pools.append(cluster.start(close()))

    def _candidates(self) -> tuple[dict[str, int], bool]:
        """Return the pool's size on each worker that has its device, and whether that is a GPU."""
        workers, device, most = dict(self._cluster.workers), self._needs.device, self._needs.most
        on_gpus = any(n for _, n in workers.values()) if device == "auto" else device != "cpu"
        units = {at: gpus if on_gpus else cores for at, (cores, gpus) in workers.items()}
        return {at: self._sizes.get(at, min(n, most or n)) for at, n in units.items() if n}, on_gpus

    async def _usable_workers(self) -> list[str]:
        """Wait until some worker can take this pool's calls. Raise if none ever will."""
        cluster = self._cluster
        while not (self._is_closed or cluster.error):
            sizes, on_gpus = self._candidates()
            if usable := [address for address, size in sizes.items() if size]:
                return usable
            if sizes and self._prepare_error:
                raise self._prepare_error
            what = "a worker with --resources GPU=1" if on_gpus else "a worker"
            cluster.warn_once(what, f"Waiting for {what} to join {cluster.address}.")
            await asyncio.wait([cluster.changed])
        raise cluster.error or PoolClosed()

    async def _call(self, call: Call, retry: bool) -> Any:
        """Make a call on the cluster, and return its result.

        Dask retries a task whose worker dies, but in the end blames all that were on that worker.
        So each gets a last attempt, alone and on one worker.
        """
        packed, paths = await asyncio.to_thread(pack, call)
        if self._needs.prepare and not self._prepare[0]:
            self._prepare = pack(self._needs.prepare)
        paths, losses = paths + self._prepare[1], 0
        while losses < _ATTEMPTS:
            is_last = losses == _ATTEMPTS - 1
            async with self._attempt(alone=is_last):
                usable = await self._usable_workers()
                try:
                    reply = await self._run(packed, paths, retry, usable, pin=is_last)
                except distributed.KilledWorker:
                    losses = _ATTEMPTS - 1 if retry and not is_last else _ATTEMPTS
                    continue
                except (ClusterError, PoolClosed):
                    raise
                except Exception as error:  # Dask has many ways to say that something has gone
                    log.debug("A task was lost.", exc_info=True)
                    if not isinstance(error, ImportError):  # an unfit worker had it
                        losses += 1
                    await asyncio.sleep(0.1)
                    continue
            try:
                return await self._result(reply)
            except Exception as error:
                if reply.size != 0:
                    raise
                self._prepare_error = error
                self._cluster.notify()
                if any(self._candidates()[0].values()):
                    notice = f"The worker at {reply.address} is left out: {error}"
                    self._cluster.warn_once(self._name + reply.address, notice)
        raise self._cluster.error or Crash("was lost with its Dask worker")

    @asynccontextmanager
    async def _attempt(self, *, alone: bool) -> AsyncIterator[None]:
        """Count a call as in flight. With `alone`, wait for the others and let no more start."""
        async with AsyncExitStack() as held:
            await held.enter_async_context(self._gate)
            while alone and self._in_flight:
                self._call_ended.clear()
                await self._call_ended.wait()
            if not alone:
                await held.aclose()
            self._in_flight += 1
            try:
                yield
            finally:
                self._in_flight -= 1
                self._call_ended.set()

    async def _run(
        self, packed: bytes, paths: list[str], retry: bool, usable: list[str], *, pin: bool
    ) -> worker.Reply:
        """Submit a task. If its worker lacks files, submit it again with them as dependencies.

        They aren't dependencies at first, or Dask would send every task to the one worker that has
        the model. Dask chooses among all workers, unless some can't be used or `pin` is set.
        """
        cluster, needs, on_gpus = self._cluster, self._needs, self._candidates()[1]
        spec = worker.PoolSpec(
            self._name, needs.yielding, needs.most, bool(needs.timed), on_gpus, self._prepare[0]
        )
        files, sent = await asyncio.to_thread(cluster.uploader.survey, paths)
        request, uploads = pickle.dumps((spec, packed, retry, files)), dict[str, Any]()
        # Calls that come one by one keep to a worker, so that only one loads their model.
        preferred = self._last_worker if needs.prepare and self._in_flight == 1 else ""
        while True:
            is_restricted = pin or bool(cluster.unfit) or 0 in self._sizes.values()
            allowed = (usable[:1] if pin else usable) if is_restricted else None
            allowed = [preferred] if preferred in usable else allowed
            task = cluster.client.submit(
                *(operator.call, _RUN_CALL, cluster.build, request, sent),
                key=f"csbench-{'short' if needs.yielding else 'long'}-{uuid4().hex}",
                resources={cluster.gpu_resource: 1} if on_gpus else None,
                priority=int(needs.yielding),
                workers=allowed,
                allow_other_workers=bool(allowed) and not is_restricted,
            )
            try:
                reply = await self._await_task(task, allowed, on_gpus)
            except Exception:
                uploads.clear()  # or the error's traceback would keep the files on the worker
                sent.clear()
                raise
            if not reply.missing:
                return reply
            preferred, usable = reply.address, [reply.address, *usable]
            missing = {content: path for path, content in files.items() if content in reply.missing}
            uploads |= {h: cluster.uploader.scatter(p, h, preferred) for h, p in missing.items()}
            sent = {content: await asyncio.shield(each) for content, each in uploads.items()}

    async def _await_task(
        self, task: Any, allowed: list[str] | None, on_gpus: bool
    ) -> worker.Reply:
        """Return a task's result, or give it up once the workers that it asks for have all gone.

        Dask would keep it waiting for them, even with `allow_other_workers` if they were the last.
        """
        # It is never cancelled, since that would cancel a gather which Dask shares between tasks.
        result = asyncio.ensure_future(task)
        result.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            while not result.done():
                usable = await self._usable_workers()
                if set(usable).isdisjoint(allowed or usable) or (
                    on_gpus and not self._candidates()[1]
                ):
                    raise ConnectionError("its workers have gone")
                await asyncio.wait([result, self._cluster.changed], return_when="FIRST_COMPLETED")
            reply: worker.Reply = result.result()
            return reply
        finally:
            task.release()

    async def _result(self, reply: worker.Reply) -> Any:
        """Carry out a call's writes, and return its value or raise its error."""
        name = f"the worker at {reply.address}"
        if reply.size is not None:
            self._sizes[reply.address], self._last_worker = reply.size, reply.address
        if isinstance(reply.outcome, OSError):
            raise ClusterError(f"{name} can't go on: {reply.outcome}")
        if reply.writes:  # not in this process, whose event loop is timing requests
            await in_pool(self.local, apply_writes, reply.writes)
        if self._needs.timed and await self._is_shared(reply.address):
            notice = f"{self._needs.timed} is sharing {name} with other tasks"
            self._cluster.warn_once(name, f"{notice}, so its latencies may be too high.")
        try:
            return unwrap(unpack_result(reply.outcome))
        except ImportError as error:
            fix = "Install there the extras and packages that this run uses"
            raise ClusterError(f"{name} lacks a package ({error}). {fix}") from None

    async def _is_shared(self, address: str) -> bool:
        """Tell whether a worker has tasks that aren't csbench's. It looks at most once a second."""
        if time.monotonic() > self._load_checked_at.get(address, 0) + 1:
            self._load_checked_at[address] = time.monotonic()
            with suppress(Exception):  # the call has its result, whatever has gone since
                keys = (await self._cluster.client.processing([address]))[address]
                return not all(str(key).startswith("csbench") for key in keys)
        return False


@contextmanager
def _dask_silenced() -> Iterator[None]:
    """Silence Dask's log, which would print tracebacks of the faults that are explained here."""
    warnings.filterwarnings("ignore", "Sending large graph", module="distributed")
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client")]
    levels = [each.level for each in loggers]
    for each in loggers:
        each.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for each, level in zip(loggers, levels, strict=True):
            each.setLevel(level)
