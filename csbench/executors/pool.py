"""An executor that outlives its processes, and finds the call that is to blame for a death."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from typing import Any, ParamSpec, TypeVar

from csbench.errors import CsbenchError
from csbench.executors.process import KILLS, Call, Died, Gone
from csbench.executors.site import Machine, Needs, Site, Worker
from csbench.executors.turns import Turns

log = logging.getLogger("csbench")
P = ParamSpec("P")
T = TypeVar("T")

_MOST_PROCESSES = 100_000


class Crash(CsbenchError):
    """A call took its process down each time that it was tried."""

    def __init__(self, how: str) -> None:
        super().__init__(how)
        self.how = how

    def __str__(self) -> str:
        return f"a worker process {self.how}"


class _Task:
    def __init__(self, function: Call, tries: int) -> None:
        self.function, self.tries = function, tries
        self.future = Future[Any]()
        self.deaths = 0


class _Crew:
    """A pool's processes on one machine."""

    def __init__(self, machine: Machine, gpus: int, needs: Needs) -> None:
        self.machine, self.gpus = machine, gpus
        self.size = min(gpus or machine.cores, needs.most or _MOST_PROCESSES)
        self.is_prepared = needs.prepare is None
        self.error: Exception | None = None
        self.workers: list[Worker] = []
        self.idle: list[Worker] = []
        self.turns = Turns()

    def take(self, needs: Needs) -> Worker | None:
        """The one that last worked, since it has the most loaded."""
        if self.idle:
            return self.idle.pop()
        if len(self.workers) >= (self.size if self.is_prepared else min(self.size, 1)):
            return None
        self.workers.append(self.machine.worker(needs, len(self.workers) if self.gpus else None))
        return self.workers[-1]

    def stop(self) -> None:
        for worker in self.workers:
            worker.stop()


class Pool(Executor):
    """A call whose process dies is made again. One that keeps killing it raises `Crash`."""

    def __init__(self, site: Site, needs: Needs, local: "Pool | None" = None) -> None:
        self.local = local or self
        """For work that has to stay on this machine."""
        self.is_cluster = site.is_cluster
        self._site, self._needs = site, needs
        self._lock = threading.RLock()
        self._queue = deque[_Task]()
        self._crews: dict[Machine, _Crew] = {}
        self._threads = ThreadPoolExecutor(_MOST_PROCESSES, "csbench-pool")
        self._closed = False
        site.watchers.add(self._review)
        self._review()

    @property
    def size(self) -> int:
        """How many calls it can make at once, as things stand. Never 0."""
        with self._lock:
            return sum(crew.size for crew in self._crews.values()) or 1

    def apart(self, needs: Needs | None = None) -> "Pool":
        """Other processes on the same machines, so that slow work holds up none of this pool's."""
        return Pool(self._site, needs or Needs(), self.local if self.is_cluster else None)

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._add(_Task(partial(fn, *args, **kwargs), KILLS))

    def try_once(self, function: Callable[[], T]) -> Future[T]:
        """For a caller who has something better to do after a death than to repeat the call."""
        return self._add(_Task(function, 1))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Whatever is unfinished is dropped."""
        self._site.watchers.discard(self._review)
        with self._lock:
            self._closed = True
            self._dispatch()
        for crew in self._crews.values():
            crew.stop()
        self._threads.shutdown(wait)

    def _add(self, task: _Task) -> Future[Any]:
        with self._lock:
            self._queue.append(task)
            self._dispatch()
        return task.future

    def _review(self) -> None:
        with self._lock:
            if self._closed:
                return
            before, self._crews = self._crews, {}
            for machine, gpus in self._site.machines(self._needs):
                known = before.pop(machine) if machine in before else None
                self._crews[machine] = known or _Crew(machine, gpus, self._needs)
            for crew in before.values():
                crew.stop()
            self._dispatch()

    def _dispatch(self) -> None:
        """With the lock held."""
        if error := self._hopeless():
            while task := self._next():
                task.future.set_exception(error)
            return
        for crew in self._crews.values():
            while self._queue and (worker := crew.take(self._needs)):
                if task := self._next():
                    self._threads.submit(self._serve, crew, worker, task)
                else:
                    crew.idle.append(worker)
        if self._queue and not self._crews:
            self._site.awaited(self._needs)

    def _hopeless(self) -> Exception | None:
        if self._closed:
            return CsbenchError("the worker processes have been stopped")
        crews = self._crews.values()
        unfit = next(iter(crews)).error if crews and all(crew.error for crew in crews) else None
        return self._site.failure or unfit

    def _next(self) -> _Task | None:
        while self._queue:
            future = (task := self._queue.popleft()).future
            if future.running() or future.set_running_or_notify_cancel():
                return task
        return None

    def _serve(self, crew: _Crew, worker: Worker, task: _Task) -> None:
        finish: Callable[[], None] | None = None
        try:
            if crew.is_prepared or self._prepare(crew, worker):
                # A suspect goes alone, so that no neighbour's crash or greed is laid at its door.
                with crew.turns.take(task if task.deaths else None):
                    share = max(crew.machine.cores // crew.size, 1)
                    finish = partial(task.future.set_result, worker.call(task.function, share))
        except Gone:
            pass
        except Died as death:
            task.deaths += 1
            is_ours = self._closed or self._site.failure
            if task.deaths >= min(task.tries, death.tries) and not is_ours:
                finish = partial(task.future.set_exception, Crash(death.how))
        except BaseException as error:
            finish = partial(task.future.set_exception, error)
        with self._lock:
            if not crew.error:
                crew.idle.append(worker)
            if not finish:
                self._queue.appendleft(task)
            self._dispatch()
        if finish:
            finish()

    def _prepare(self, crew: _Crew, worker: Worker) -> bool:
        """A machine that can't be prepared is left out. Work fails only if they all are."""
        assert self._needs.prepare
        try:
            most = worker.call(self._needs.prepare, max(crew.machine.cores // crew.size, 1))
        except Exception as error:
            if isinstance(error, Gone) or (isinstance(error, Died) and error.tries == KILLS):
                raise
            with self._lock:
                crew.error, crew.size = Crash(error.how) if isinstance(error, Died) else error, 0
                if not self._hopeless():
                    log.warning("%s is left out: %s", crew.machine.name, crew.error)
            return False
        with self._lock:
            crew.is_prepared = True
            crew.size = crew.size if crew.gpus else min(crew.size, most or crew.size)
            self._dispatch()
        return True


def process_pool(workers: int | None = None, *, yielding: bool = False) -> Pool:
    """A pool on this machine. Use it in a `with`."""
    return Pool(Site(), Needs(yielding, workers))
