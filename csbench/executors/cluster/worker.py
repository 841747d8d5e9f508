"""What runs in a Dask worker: `run_call`, which is the task, and the state that tasks share.

A call is made in a child process, so that a crash spares the worker, no model stalls its heartbeat,
and nothing that one run has loaded is left for the next.
"""

import asyncio
import os
import pickle
import shutil
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from queue import Empty, LifoQueue
from typing import Any
from uuid import uuid4

import distributed

from csbench.executors.cluster.files import Chunks, FileCache
from csbench.executors.cluster.packing import ROOT_VARIABLE, run_packed, unpack_result
from csbench.executors.pool import Crash, PoolClosed
from csbench.executors.process import GroupLock, Process, unwrap
from csbench.records import Record
from csbench.version import code_version

_IDLE_SECONDS = 120
_SCRATCH_GB = 20
_BEHIND_THE_NUMBERS = (
    "av babel ctranslate2 faster-whisper jiwer langcodes nemo_text_processing noisereduce numpy "
    "onnxruntime opencc pesq piper-tts pyrnnoise pystoi rapidfuzz regex scipy soxr speechmos torch "
    "transformers unicode-rbnf whisper-normalizer"
)
_installed = threading.Event()


def software() -> tuple[str, dict[str, str]]:
    """Return the csbench and Python here, and the versions of the libraries behind the numbers."""
    libraries = {}
    for name in _BEHIND_THE_NUMBERS.split():
        with suppress(PackageNotFoundError):
            libraries[name] = version(name).partition("+")[0]  # a GPU build is the same release
    python = "{}.{}".format(*sys.version_info)
    return f"csbench {code_version()} on Python {python}", libraries


class PoolSpec(Record, frozen=True):
    """A pool's `Needs`, from which any worker can set up its part of the pool."""

    name: str
    yielding: bool
    most: int | None
    timed: bool
    on_gpus: bool
    prepare: bytes | None


class Reply(Record, frozen=True):
    """A task's result. Errors go in it, since Dask logs one that is raised with its arguments."""

    address: str
    outcome: bytes | Exception = b""
    writes: bytes | None = None
    size: int | None = None
    """How many processes the pool has on this worker. With 0, `outcome` is why it has none."""
    missing: set[str] | None = None
    """The hashes of files that have to be sent before the call can be made."""


class Plugin(distributed.WorkerPlugin):
    """Holds the file cache and the pools, and stops idle pools: their coordinator may be dead."""

    def __init__(self, directory: str, cores: int, gpus: int) -> None:
        self.folder = Path(directory, "csbench").resolve()
        self.cores, self.gpus, self.build = cores, gpus, software()[0]
        limit = float(os.environ.get("CSBENCH_SCRATCH_GB") or _SCRATCH_GB) * 1e9
        self.files = FileCache(self.folder / "files", limit)
        self.pools: dict[PoolSpec, WorkerPool] = {}
        self.closed: set[str] = set()
        self.timing_lock, self.gpu_locks = GroupLock(), defaultdict[int, Any](threading.Lock)
        self.threads_for_long_calls = threading.Semaphore(cores - 1)
        threading.Thread(target=self._stop_idle_pools, daemon=True).start()

    def _stop_idle_pools(self) -> None:
        while True:
            time.sleep(_IDLE_SECONDS / 10)
            for pool in list(self.pools.values()):
                if not pool.busy and time.monotonic() > pool.used_at + _IDLE_SECONDS:
                    pool.stop()


class WorkerPool:
    """A pool's processes on this worker. Only the first is available until it has been prepared."""

    def __init__(self, spec: PoolSpec, plugin: Plugin, address: str) -> None:
        self._spec, self._plugin, self._reply = spec, plugin, partial(Reply, address)
        self._root = plugin.folder / uuid4().hex
        units = plugin.gpus if spec.on_gpus else plugin.cores
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        gpu_ids = visible.split(",") if visible else [str(number) for number in range(units)]
        self._processes, lock = list[Process](), GroupLock()
        for number in range(min(units, spec.most or units)):
            gpu = {"CUDA_VISIBLE_DEVICES": gpu_ids[number % len(gpu_ids)]} if spec.on_gpus else {}
            environment = {ROOT_VARIABLE: str(self._root), **gpu}
            self._processes.append(Process(lock, yielding=spec.yielding, environment=environment))
        self._idle = LifoQueue[int]()  # the last to work has the most loaded
        self._idle.put(0)
        self._is_prepared = False
        self._refusal: Reply | None = None
        self.busy, self.used_at = set[int](), time.monotonic()

    def call(self, packed: bytes, retry: bool, files: dict[str, str], sent: Chunks) -> Reply:
        """Make a call in an idle process. If there is none, have Dask reschedule the task."""
        try:
            with self._borrowed() as number:
                paths = {f"{self._root}{path}": content for path, content in files.items()}
                if missing := self._plugin.files.provide(self._processes[number], paths, sent):
                    return self._reply(missing=missing)
                with self._turn(number):
                    if not (self._is_prepared or self._refusal):
                        self._prepare()
                    return self._refusal or self._run(number, packed, retry)
        except (Empty, PoolClosed):
            raise distributed.Reschedule from None
        except OSError as error:
            return self._reply(error)

    def stop(self) -> None:
        self._plugin.pools.pop(self._spec, None)
        for process in self._processes:
            process.stop()
            self._plugin.files.release(process)
        shutil.rmtree(self._root, ignore_errors=True)

    @contextmanager
    def _borrowed(self) -> Iterator[int]:
        self.busy.add(number := self._idle.get(timeout=0.1))
        try:
            yield number
        finally:
            self.used_at = time.monotonic()
            self.busy.discard(number)
            self._idle.put(number)

    @contextmanager
    def _turn(self, number: int) -> Iterator[None]:
        """Wait until a long call would disturb no model that is being timed, and has its GPU."""
        plugin, spec = self._plugin, self._spec
        with ExitStack() as held:
            if not spec.yielding:
                # Leave one of Dask's threads for scoring. Always seceding would hide our load.
                if plugin.threads_for_long_calls.acquire(blocking=False):
                    held.callback(plugin.threads_for_long_calls.release)
                else:
                    distributed.secede()
                held.enter_context(plugin.timing_lock.held_by(spec.name if spec.timed else None))
            if spec.on_gpus:  # Dask's resource counts the GPUs in use, but doesn't say which
                held.enter_context(plugin.gpu_locks[number])
            yield

    def _prepare(self) -> None:
        if self._spec.prepare:
            reply = self._run(0, self._spec.prepare, retry=True)
            try:
                most = unwrap(unpack_result(reply.outcome))
            except Exception:
                self._refusal = self._reply(reply.outcome, size=0)
                return
            if most and not self._spec.on_gpus:
                del self._processes[most:]
        self._is_prepared = True
        for number in range(len(self._processes) - 1, 0, -1):
            self._idle.put(number)

    def _run(self, number: int, packed: bytes, retry: bool) -> Reply:
        call, size = partial(run_packed, packed), len(self._processes)
        threads = max(self._plugin.cores // size, 1)
        try:
            outcome, writes = self._processes[number].call(call, threads, retry=retry)
        except Crash as crash:
            return self._reply(crash)
        return self._reply(outcome, writes, size)


async def install(cores: int, gpus: int, dask_worker: Any) -> tuple[str, dict[str, str]]:
    """Add the plugin, unless an earlier run has, and return `software()`. For `Client.run`."""
    if "csbench" not in dask_worker.plugins:
        plugin = Plugin(dask_worker.local_directory, cores, gpus)
        await dask_worker.plugin_add(plugin, "csbench", catch_errors=False)
        _installed.set()
    return await asyncio.to_thread(software)


async def close_pool(name: str, dask_worker: Any) -> None:
    """Stop a pool's processes, and refuse its tasks that are still queued. For `Client.run`."""
    (plugin := dask_worker.plugins["csbench"]).closed.add(name)
    for spec, pool in list(plugin.pools.items()):
        if spec.name == name:
            await asyncio.to_thread(pool.stop)


def run_call(build: str, request: bytes, sent: Chunks) -> Reply:
    """Make a call for a coordinator that has this `build`. This is the function of every task."""
    worker = distributed.get_worker()
    _installed.wait(5)  # a worker that has just joined may be given a task first
    if not isinstance(plugin := worker.plugins.get("csbench"), Plugin) or plugin.build != build:
        raise ImportError(f"this worker can't run {build}")
    spec, packed, retry, files = pickle.loads(request)
    if spec.name in plugin.closed:
        return Reply(worker.address, PoolClosed())
    if not (pool := plugin.pools.get(spec)):
        pool = plugin.pools.setdefault(spec, WorkerPool(spec, plugin, worker.address))
    return pool.call(packed, retry, files, sent)
