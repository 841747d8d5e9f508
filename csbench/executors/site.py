"""Where a pool's processes run: on this machine, or on the machines of a cluster."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from csbench.errors import CsbenchError
from csbench.executors.process import Call, Process, cores
from csbench.records import Record


class ClusterError(CsbenchError):
    """The cluster can't be used, through no fault of the work in hand."""


class Needs(Record, frozen=True):
    """What a pool's work asks of each machine."""

    yielding: bool = False
    """True for short work, which gives way to whatever is being timed."""
    most: int | None = None
    """Processes on one machine. They share its cores. Else it is one a core, or one a GPU."""
    device: str = "cpu"
    """Any other name needs a GPU, except `auto`, which takes one where there is one."""
    prepare: Callable[[], int | None] | None = None
    """Called once on each machine, before any other call there. It may give a lower `most`."""
    timed: str | None = None
    """The name of what is being timed, if anything is."""


class Worker(Protocol):
    def call(self, function: Call, threads: int) -> Any:
        """Raises what the function raises, or else `Died` or `Gone`."""

    def stop(self) -> None: ...


class Machine(Protocol):
    name: str
    cores: int

    def worker(self, needs: Needs, gpu: int | None) -> Worker: ...


class Site:
    """This machine alone. A cluster's machines come and go, and it tells its `watchers`."""

    is_cluster = False

    def __init__(self) -> None:
        self.failure: ClusterError | None = None
        """Once set, no call can ever be made."""
        self.watchers: set[Callable[[], None]] = set()
        self._here = _ThisMachine()

    def machines(self, needs: Needs) -> Sequence[tuple[Machine, int]]:
        """Those that suit, each with how many GPUs it gives. With none, work has its cores."""
        return [(self._here, 0)]

    def awaited(self, needs: Needs) -> None:
        """Say that work is waiting for a machine that suits it."""


class _ThisMachine:
    name = "this machine"

    def __init__(self) -> None:
        self.cores = cores()

    def worker(self, needs: Needs, gpu: int | None) -> Worker:
        return Process(yielding=needs.yielding)
