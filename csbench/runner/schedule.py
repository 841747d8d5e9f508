"""Running every provider's plan at once."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import anyio

from csbench.executors import Pool
from csbench.providers.base import Local
from csbench.providers.polled import Polled
from csbench.providers.remote import Direct
from csbench.providers.streaming import Streaming
from csbench.runner.budget import Budget
from csbench.runner.lane import Lane, Shared
from csbench.runner.plan import Plan
from csbench.runner.progress import Display
from csbench.runner.recorder import Recorder
from csbench.runner.transport.backend import Backend
from csbench.runner.transport.local import LocalBackend
from csbench.runner.transport.polled import PolledBackend
from csbench.runner.transport.remote import DirectBackend
from csbench.runner.transport.streaming import StreamingBackend
from csbench.scoring.settings import ScoringSettings
from csbench.storage.cache import Cache
from csbench.storage.results import Results


async def run_plans(
    plans: Sequence[Plan],
    results: Results,
    cache: Cache,
    pool: Pool,
    scoring: ScoringSettings,
    concurrency: int,
    budget: Budget,
    display: Display | None,
) -> None:
    if not plans:
        return
    tallies = {plan.provider.name: plan.tally for plan in plans}
    recorder = Recorder(results, scoring, pool, tallies)
    local_turn = anyio.Lock()

    def backend(plan: Plan) -> Backend:
        provider = plan.provider
        limit = min(
            concurrency, provider.settings.concurrency or concurrency, len(plan.to_ask) or 1
        )
        if isinstance(provider, Local):
            return LocalBackend(provider, limit, pool, local_turn)
        if isinstance(provider, Polled):
            return PolledBackend(provider, limit, pool.local, budget, plan, shared)
        if isinstance(provider, Streaming):
            return StreamingBackend(provider, limit, pool.local, budget)
        assert isinstance(provider, Direct)
        return DirectBackend(provider, limit, pool.local, budget)

    with ThreadPoolExecutor(1, "csbench-cache") as cache_thread:
        shared = Shared(cache, cache_thread, pool, recorder)
        lanes = [Lane(plan, backend(plan), shared) for plan in plans]
        for lane in lanes:
            await lane.warm_up()
        for tally in tallies.values():
            tally.started = time.monotonic()
        with display(list(tallies.values())) if display else nullcontext():
            async with recorder.running():
                await shared.grace.run_all([lane.run for lane in lanes])

    for plan in plans:
        plan.finish(results)


async def score_unscored(results: Results, scoring: ScoringSettings, pool: Pool) -> None:
    """Score whatever a new reference or setting has left without scores."""
    if unscored := results.unscored():
        recorder = Recorder(results, scoring, pool, {})
        async with recorder.running():
            await recorder.add_stored(unscored)
