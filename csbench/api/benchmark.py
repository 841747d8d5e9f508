"""Running a benchmark."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack, ExitStack
from typing import Any, Literal, Unpack, overload

from csbench.api import AnyPath
from csbench.api.results import apply_scoring, publish
from csbench.api.scoring_options import ScoringOptions, scoring_settings
from csbench.audio.quality.model import choose_model
from csbench.cluster import open_pool
from csbench.conditions.catalog import Catalog
from csbench.conditions.planner import Planner
from csbench.config import Config, load_config
from csbench.errors import DatasetError, InputError
from csbench.formats.dataset import read_dataset
from csbench.formats.limits import MOST_DRAWS
from csbench.providers.plugins import make_importable
from csbench.providers.registry import DEFAULT_PROVIDER, import_libraries, select_providers
from csbench.report.grouping import Grouping
from csbench.report.summary import Summary
from csbench.runner.budget import Budget, Confirm, Estimate, approve, estimate
from csbench.runner.check import check_audio, unchecked
from csbench.runner.dataset import adopt_dataset
from csbench.runner.plan import make_plan
from csbench.runner.progress import Display
from csbench.runner.quality import check_model, score_quality
from csbench.runner.render import Renderer
from csbench.runner.scenario import scenario_clips
from csbench.runner.schedule import run_plans, score_unscored
from csbench.runner.stimuli import Stimuli
from csbench.storage.cache import Cache
from csbench.storage.opening import open_store, reserved
from csbench.storage.results import Results

log = logging.getLogger("csbench")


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
    if unknown := options.keys() - ScoringOptions.__annotations__.keys():
        raise InputError(f"run has no argument {min(unknown)!r}")  # it may be a misspelt safeguard
    for name, number in {"concurrency": concurrency, "limit": limit, "draws": draws}.items():
        if number is not None and number < 1:
            raise InputError(f"{name} must be at least 1")
    if draws and draws > MOST_DRAWS:
        raise InputError(f"draws can be at most {MOST_DRAWS:,}")
    settings = load_config(config)
    budget = Budget(settings.run.max_cost if max_cost is None else max_cost)
    make_importable(settings.folder, settings.providers)
    output = settings.path(output, "output")
    manifest = settings.path(manifest, "manifest")
    ground_truth = settings.optional_path(ground_truth, "ground_truth")
    scoring = scoring_settings(options, settings)
    specs = _specs(providers, settings)
    checkpoint = settings.optional_path(quality_model, "quality_model")
    wants_quality = quality or quality_model or settings.run.quality or not specs
    model = choose_model(checkpoint) if wants_quality else None
    named_cache, cache = settings.optional_path(cache, "cache"), settings.path(cache, "cache")
    catalog = Catalog(settings.conditions, settings.folder, settings.enhancers, named_cache)
    named = [conditions] if isinstance(conditions, str) else conditions
    selection = catalog.select(named or settings.run.conditions)
    for notice in selection.notices():
        log.info("%s", notice)

    async with AsyncExitStack() as held:
        if not dry_run:
            held.enter_context(reserved(output))
        problems: list[str] = []
        clips = read_dataset(manifest, ground_truth, problems)
        sure_to_ask = [] if dry_run or problems or Cache.exists(cache) else specs
        pool = await held.enter_async_context(open_pool(settings.cluster(cluster), yielding=True))
        store = held.enter_context(Cache(cache, results=None if dry_run else output))
        audio, _ = await asyncio.gather(
            check_audio(clips, store, pool, problems),
            asyncio.to_thread(import_libraries, sure_to_ask, settings.providers),
        )
        if problems:
            raise DatasetError(problems)
        if scenario:
            clips = await scenario_clips(scenario, clips, audio, store, pool)
        Grouping(clips, scoring)  # a wrong field should cost nothing
        chosen = select_providers(specs, settings.providers)
        if model:
            await check_model(model, pool)
        with ExitStack() as stack:
            results = None
            if Results.exists(output):
                results = stack.enter_context(open_store(output))
            voices = results.setting("voicePool", list) if results else None
            planner = Planner(catalog, selection.conditions, clips, audio, voices)
            renderer = Renderer(store, pool)
            stimuli = Stimuli(clips[:limit], audio, selection.conditions, planner, renderer)
            await stimuli.render(draws or settings.run.draws)
            plans = [await make_plan(p, stimuli, results, store, refresh=refresh) for p in chosen]
            estimates = list(map(estimate, plans))
            if dry_run:
                return estimates
            approve(estimates, budget, confirm)

            results = results or stack.enter_context(open_store(output))
            with results.transaction():  # half a plan would pass for a complete run
                adopt_dataset(results, clips, audio, manifest, ground_truth)
                results.set_setting("scenario", scenario or "")
                scoring = apply_scoring(results, scoring)
                stimuli.record(results)
                for plan in plans:
                    plan.record(results)
            try:
                in_flight = concurrency or settings.run.concurrency
                await run_plans(
                    plans,
                    results,
                    store,
                    pool,
                    scoring,
                    in_flight,
                    budget,
                    display,
                    unchecked(audio),
                )
                await score_unscored(results, scoring, pool)
                if model:
                    await score_quality(stimuli, model, results, store, pool)
            finally:
                summary = publish(results, scoring, embed_audio=embed_audio)
    return summary


def _specs(providers: str | Sequence[str], settings: Config) -> list[str]:
    """`none` stands for no provider, where giving none would stand for the default."""
    named = [providers] if isinstance(providers, str) else providers
    specs = named or settings.run.providers or [DEFAULT_PROVIDER]
    return [spec for spec in specs if spec.lower() != "none" or spec in settings.providers]
