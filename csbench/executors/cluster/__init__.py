"""A pool whose processes run on the workers of a Dask cluster.

`client` submits the tasks, and `worker` has the functions that they run. `packing` pickles a call
for a machine that has none of this one's files, and `files` moves those there.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec

from csbench.errors import missing_extra
from csbench.executors.local import process_pool
from csbench.executors.pool import Pool


@asynccontextmanager
async def open_pool(address: str | None, *, yielding: bool = False) -> AsyncIterator[Pool]:
    """Open the pool for short work: on the workers of the scheduler at `address`, or else here."""
    with process_pool(yielding=yielding) as local:
        if not address:
            yield local
            return
        if not find_spec("distributed"):
            raise missing_extra("--cluster", "cluster")
        from csbench.executors.cluster.client import connect

        async with connect(address, local) as pool:
            yield pool
