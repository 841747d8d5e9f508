"""Running plain functions in worker processes, where a crash costs only the call that caused it."""

from csbench.workers.pool import Crash, Pool, process_pool
from csbench.workers.process import cores, is_out_of_memory, threads
from csbench.workers.site import ClusterError, Needs
from csbench.workers.waiting import each_in_pool, in_batch, in_pool, map_in_pool, ready
from csbench.workers.writes import on_coordinator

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
