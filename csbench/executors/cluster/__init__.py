"""A Dask cluster as a place for a pool's processes.

The coordinator has a `site` of `machine`s. Each is a Dask worker, whose `agent` makes calls in
processes like those of a local pool. A call travels as a `parcel`, and its files go to `scratch`.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec

from csbench.errors import missing_extra
from csbench.executors import Needs, Pool, process_pool


@asynccontextmanager
async def open_pool(address: str | None, *, yielding: bool = False) -> AsyncIterator[Pool]:
    """The pool for short work: on the workers of the scheduler at `address`, or else here."""
    with process_pool(yielding=yielding) as local:
        if not address:
            yield local
            return
        if not find_spec("distributed"):
            raise missing_extra("--cluster", "cluster")
        from csbench.executors.cluster.site import connected

        async with connected(address, local) as site:
            with Pool(site, Needs(yielding=True), local) as pool:
                yield pool
