"""Running a benchmark."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Any, Literal, Unpack, overload

from csbench.api import AnyPath
from csbench.api.arguments import as_list, check_counts, choose_conditions
from csbench.api.config import Config, load_config
from csbench.api.results import apply_scoring, publish
from csbench.api.scoring_options import ScoringOptions, scoring_settings
from csbench.audio.quality.model import choose_model
from csbench.errors import InputError
from csbench.executors.cluster import open_pool
from csbench.formats.limits import MOST_DRAWS
from csbench.providers.plugins import make_importable
from csbench.providers.registry import DEFAULT_PROVIDER
from csbench.report.grouping import Grouping
from csbench.report.summary import Summary
from csbench.runner.benchmark import Benchmark, Setup
from csbench.runner.budget import Budget, Confirm, Estimate, approve
from csbench.runner.progress import Display
from csbench.storage.cache import Cache
from csbench.storage.opening import open_store, reserved
from csbench.storage.results import Results


@overload
async def run(*arguments: Any, dry_run: Literal[True], **options: Any) -> list[Estimate]: ...
@overload
async def run(*arguments: Any, dry_run: Literal[False] = False, **options: Any) -> Summary: ...
async def run(  # type: ignore[misc]
    manifest: AnyPath | None = None,
    providers: str | Sequence[str] = (),
    *,
    conditions: str | Sequence[str] = (),
    draws: int | None = None,
    scenario: str | None = None,
    quality: bool = False,
    quality_model: AnyPath | None = None,
    ground_truth: AnyPath | None = None,
    concurrency: int | None = None,
    output: AnyPath | None = None,
    cache: AnyPath | None = None,
    cluster: str | None = None,
    config: AnyPath | None = None,
    limit: int | None = None,
    embed_audio: bool = False,
    refresh: bool = False,
    dry_run: bool = False,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    display: Display | None = None,
    **options: Unpack[ScoringOptions],
) -> Summary | list[Estimate]:
    """Transcribe, score and report. The arguments and their defaults are those of `csbench run`.

    Cancelling it loses nothing: calling it again resumes. A dry run gives each provider's estimate.
    A costly run with no `max_cost` is refused, unless `confirm` agrees to those estimates.
    """
    _check_arguments(options, concurrency=concurrency, limit=limit, draws=draws)
    settings = load_config(config)
    make_importable(settings.folder, settings.providers)
    budget = Budget(settings.run.max_cost if max_cost is None else max_cost)
    scoring = scoring_settings(options, settings)
    specs = _specs(providers, settings)
    wants_quality = quality or quality_model or settings.run.quality or not specs
    checkpoint = settings.optional_path(quality_model, "quality_model")
    catalog, chosen = choose_conditions(conditions or settings.run.conditions, settings, cache)
    setup = Setup(
        manifest=settings.path(manifest, "manifest"),
        ground_truth=settings.optional_path(ground_truth, "ground_truth"),
        scenario=scenario,
        limit=limit,
        providers=specs,
        entries=settings.providers,
        catalog=catalog,
        conditions=chosen,
        draws=draws or settings.run.draws,
        quality_model=choose_model(checkpoint) if wants_quality else None,
        concurrency=concurrency or settings.run.concurrency,
        refresh=refresh,
    )
    output, cache = settings.path(output, "output"), settings.path(cache, "cache")

    async with AsyncExitStack() as held:
        if not dry_run:
            held.enter_context(reserved(output))
        pool = await held.enter_async_context(open_pool(settings.cluster(cluster), yielding=True))
        benchmark = Benchmark(setup, pool)
        will_ask = not (dry_run or Cache.exists(cache))
        kept = held.enter_context(Cache(cache, results=None if dry_run else output))
        await benchmark.check(kept, will_ask=will_ask)
        Grouping(benchmark.clips, scoring)  # a wrong field should cost nothing
        results = held.enter_context(open_store(output)) if Results.exists(output) else None
        estimates = await benchmark.plan(results, kept)
        if dry_run:
            return estimates
        approve(estimates, budget, confirm)

        results = results or held.enter_context(open_store(output))
        with results.transaction():  # half a plan would pass for a complete run
            benchmark.record_dataset(results)
            scoring = apply_scoring(results, scoring)
            benchmark.record_trials(results)
        try:
            await benchmark.carry_out(results, kept, scoring, budget, display)
        finally:
            del benchmark  # the reports can use its memory
            summary = publish(results, scoring, embed_audio=embed_audio)
    return summary


def _check_arguments(options: ScoringOptions, **counts: int | None) -> None:
    if unknown := options.keys() - ScoringOptions.__annotations__.keys():
        raise InputError(f"run has no argument {min(unknown)!r}")  # it may be a misspelt safeguard
    check_counts(**counts)
    if (counts["draws"] or 0) > MOST_DRAWS:
        raise InputError(f"draws can be at most {MOST_DRAWS:,}")


def _specs(providers: str | Sequence[str], settings: Config) -> list[str]:
    """`none` stands for no provider, where giving none would stand for the default."""
    specs = as_list(providers) or settings.run.providers or [DEFAULT_PROVIDER]
    return [spec for spec in specs if spec.lower() != "none" or spec in settings.providers]
