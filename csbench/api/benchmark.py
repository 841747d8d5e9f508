"""Running a benchmark."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Literal, Unpack, overload

from csbench.api import AnyPath
from csbench.api.results import apply_scoring, publish
from csbench.api.scoring_options import ScoringOptions, scoring_settings
from csbench.config import load_config
from csbench.errors import DatasetError, InputError
from csbench.formats.dataset import read_dataset
from csbench.providers.plugins import make_importable
from csbench.providers.registry import DEFAULT_PROVIDER, select_providers
from csbench.report.summary import Summary
from csbench.runner.budget import Budget, Confirm, Estimate, approve, estimate
from csbench.runner.check import check_audio
from csbench.runner.dataset import adopt_dataset
from csbench.runner.plan import make_plan, record_plan
from csbench.runner.progress import Display
from csbench.runner.schedule import run_plans, score_unscored
from csbench.storage.cache import Cache
from csbench.storage.results import Results, open_results
from csbench.workers import process_pool


@overload
async def run(*arguments: Any, dry_run: Literal[True], **options: Any) -> list[Estimate]: ...
@overload
async def run(*arguments: Any, dry_run: Literal[False] = False, **options: Any) -> Summary: ...
async def run(  # type: ignore[misc]
    manifest: AnyPath | None = None,
    providers: str | Sequence[str] = (),
    *,
    ground_truth: AnyPath | None = None,
    concurrency: int | None = None,
    output: AnyPath | None = None,
    cache: AnyPath | None = None,
    config: AnyPath | None = None,
    limit: int | None = None,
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
    for name, number in {"concurrency": concurrency, "limit": limit}.items():
        if number is not None and number < 1:
            raise InputError(f"{name} must be at least 1")
    settings = load_config(config)
    budget = Budget(settings.run.max_cost if max_cost is None else max_cost)
    make_importable(settings.folder, settings.providers)
    output = settings.path(output, "output")
    manifest = settings.path(manifest, "manifest")
    ground_truth = settings.optional_path(ground_truth, "ground_truth")
    scoring = scoring_settings(options, settings)
    specs = [providers] if isinstance(providers, str) else providers

    problems: list[str] = []
    clips = read_dataset(manifest, ground_truth, problems)
    with process_pool() as pool, Cache(settings.path(cache, "cache")) as store:
        audio = await check_audio(clips, store, pool, problems)
        if problems:
            raise DatasetError(problems)
        chosen = select_providers(
            specs or settings.run.providers or [DEFAULT_PROVIDER], settings.providers
        )
        with ExitStack() as stack:
            results = None
            if Results.exists(output):
                results = stack.enter_context(open_results(output, write=not dry_run))
            plans = [
                make_plan(provider, clips[:limit], audio, results, store, refresh=refresh)
                for provider in chosen
            ]
            estimates = list(map(estimate, plans))
            if dry_run:
                return estimates
            approve(estimates, budget, confirm)

            results = results or stack.enter_context(open_results(output, create=True))
            adopt_dataset(results, clips, audio, manifest, ground_truth)
            scoring = apply_scoring(results, scoring)
            for plan in plans:
                record_plan(plan, results)
            try:
                in_flight = concurrency or settings.run.concurrency
                await run_plans(plans, results, store, pool, scoring, in_flight, budget, display)
                await score_unscored(results, scoring, pool)
            finally:
                summary = publish(results, scoring)
    return summary
