"""Running plain functions in worker processes, where a crash costs only the call that caused it."""

from csbench.executors.pool import Crash, Pool, process_pool
from csbench.executors.process import cores, is_out_of_memory, threads
from csbench.executors.site import ClusterError, Needs
from csbench.executors.waiting import each_in_pool, in_batch, in_pool, map_in_pool, ready
from csbench.executors.writes import on_coordinator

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
