"""One worker process. It has one call at a time, so its death has one suspect."""

import multiprocessing
import os
import pickle
import re
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Call = Callable[[], Any]
Dumps = Callable[[object], bytes]

KILLS = 3
"""The tries for a call whose process is killed, which may have been meant for another."""

_ENVIRONMENT = {
    # The workers already fill the cores.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # torch would keep a compiled kernel for every length of clip: 35 MB each, and no gain.
    "LRU_CACHE_CAPACITY": "1",
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "0",
    # glibc would hand a model's buffers back after every layer: a quarter of its time.
    "MALLOC_MMAP_THRESHOLD_": str(256 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}
_OUT_OF_MEMORY = 112
_NO_MEMORY = "out of memory|can't allocate memory|bad_alloc"
_SIGKILL = 9
_threads = ContextVar("threads", default=1)


class Died(Exception):
    """The process ended during a call. The less sure the call's guilt, the more `tries` it gets."""

    def __init__(self, how: str, tries: int) -> None:
        super().__init__(how, tries)
        self.how, self.tries = how, tries


class Gone(Exception):
    """The call never began, because its process has been stopped or its machine has left."""


@cache
def cores() -> int:
    """The cores that this process may use, within any container's quota."""
    import loky

    return int(loky.cpu_count())


def threads() -> int:
    """In a worker: its share of its machine's cores."""
    return _threads.get()


class Process:
    """It starts on first use, starts again after a death, and never outlives this process.

    It is loky's because that neither forks a threaded process nor imports the user's script again.
    A `yielding` one gives way to whatever is being timed: the event loop, or a model.
    """

    def __init__(self, *, yielding: bool, environment: Mapping[str, str] | None = None) -> None:
        self._yielding = yielding
        self._environment = {**_ENVIRONMENT, **(environment or {})}
        self._lock = threading.Lock()
        self._child: Any = None
        self._pipe: Connection | None = None
        self._stopped = False

    def call(self, function: Call, threads: int) -> Any:
        from loky.backend.reduction import dumps

        return unwrapped(pickle.loads(self._exchange(dumps((function, threads)))))

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._end()

    def _exchange(self, request: bytes) -> bytes:
        child, pipe = self._started()
        with suppress(EOFError, OSError):
            pipe.send_bytes(request)
            # The pipe alone won't tell: whatever the call has forked holds it open.
            while not pipe.poll(0.5):
                with self._lock:
                    if not child.is_alive():
                        raise EOFError
            return pipe.recv_bytes()
        with self._lock:
            child.join(1)
            self._end()
            pipe.close()
        raise _death(child.exitcode)

    def _started(self) -> tuple[Any, "Connection"]:
        from loky.backend import get_context

        with self._lock:
            if self._stopped:
                raise Gone
            if not (self._pipe and self._child.is_alive()):
                self._pipe, theirs = multiprocessing.Pipe()
                with theirs:
                    child = get_context("loky").Process(
                        target=_serve,
                        args=(theirs, os.getpid(), self._yielding),
                        env=self._environment,
                    )
                    try:
                        child.start()
                    except BaseException:
                        self._pipe = None
                        raise
                self._child = child
            return self._child, self._pipe

    def _end(self) -> None:
        from loky.backend.utils import kill_process_tree

        if self._child and self._child.is_alive():
            kill_process_tree(self._child)


def _death(status: int | None) -> Died:
    """An earlier call may have used up the memory, or damaged it."""
    if status == _OUT_OF_MEMORY:
        return Died("ran out of memory", 2)
    if status is None or -status in (_SIGKILL, signal.SIGTERM):
        return Died("was killed, perhaps for want of memory", KILLS)
    if status < 0:
        return Died(f"crashed ({signal.strsignal(-status)})", 2)
    return Died(f"crashed (exit status {status})", 1)


def is_out_of_memory(error: Exception) -> bool:
    """torch and CTranslate2 say so only in words."""
    said = str(error) if isinstance(error, RuntimeError) else ""
    return isinstance(error, MemoryError) or bool(re.search(_NO_MEMORY, said))


def outcome_of(function: Call, dumps: Dumps) -> bytes:
    """What it gives or raises, pickled for `unwrapped`."""
    try:
        return dumps((function(), None, ""))
    except Exception as error:
        if is_out_of_memory(error):
            raise MemoryError from None
        story = traceback.format_exc()
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:  # its class needs arguments that it doesn't keep
            return dumps((None, RuntimeError(repr(error)), story))
        return dumps((None, error, story))


def unwrapped(outcome: tuple[Any, Exception | None, str]) -> Any:
    value, error, story = outcome
    if error:
        raise error from Exception(f"in a worker:\n{story}")
    return value


def _serve(pipe: "Connection", parent_id: int, yielding: bool) -> None:
    from loky.backend.reduction import dumps

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    if yielding and sys.platform != "win32":
        os.nice(10)
    threading.Thread(target=_exit_with_parent, args=(parent_id,), daemon=True).start()

    def answer() -> object:
        function, share = pickle.loads(request)
        _threads.set(share)
        return function()

    try:
        while request := pipe.recv_bytes():
            pipe.send_bytes(outcome_of(answer, dumps))
    except MemoryError:  # a new process has all its memory back
        os._exit(_OUT_OF_MEMORY)
    finally:
        os._exit(1)


def _exit_with_parent(parent_id: int) -> None:
    if sys.platform == "win32":
        multiprocessing.parent_process().join()
    else:
        while os.getppid() == parent_id:
            time.sleep(0.2)
    os._exit(1)
