"""Running plain functions in worker processes, where a crash costs only the call that caused it.

`pool` has the interface. `local` implements it on this machine, and `cluster` on Dask. Both make
their calls in a `process`.
"""

from csbench.executors.local import cores, process_pool
from csbench.executors.pool import (
    ClusterError,
    Crash,
    Needs,
    Pool,
    each_in_pool,
    in_batch,
    in_pool,
    map_in_pool,
    ready,
)
from csbench.executors.process import is_out_of_memory, on_coordinator, threads

__all__ = [
    "ClusterError",
    "Crash",
    "Needs",
    "Pool",
    "cores",
    "each_in_pool",
    "in_batch",
    "in_pool",
    "is_out_of_memory",
    "map_in_pool",
    "on_coordinator",
    "process_pool",
    "ready",
    "threads",
]
