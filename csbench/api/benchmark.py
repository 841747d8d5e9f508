"""Running a benchmark."""

from collections.abc import Sequence
from typing import Unpack

from csbench.api import AnyPath
from csbench.api.results import publish
from csbench.config import ScoringOptions, load_config
from csbench.errors import DatasetError, InputError
from csbench.formats.dataset import read_dataset
from csbench.providers.registry import DEFAULT_PROVIDER, select_providers
from csbench.report.summary import Summary
from csbench.runner.check import check_audio
from csbench.runner.dataset import adopt_dataset
from csbench.runner.plan import make_plan
from csbench.runner.progress import Display
from csbench.runner.schedule import run_plans, score_unscored
from csbench.scoring.scorer import Scorer, ScoringSettings
from csbench.storage.cache import Cache
from csbench.storage.results import open_results
from csbench.workers import process_pool


async def run(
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
    display: Display | None = None,
    **options: Unpack[ScoringOptions],
) -> Summary:
    """Transcribe, score and report. The arguments and their defaults are those of `csbench run`.

    Cancelling it loses nothing: calling it again resumes.
    """
    for name, number in {"concurrency": concurrency, "limit": limit}.items():
        if number is not None and number < 1:
            raise InputError(f"{name} must be at least 1")
    settings = load_config(config)
    manifest = settings.path(manifest, "manifest")
    ground_truth = settings.optional_path(ground_truth, "ground_truth")
    scoring = settings.scoring_settings(options, ScoringSettings())
    Scorer(scoring)  # a wrong name should cost nothing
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
        with open_results(settings.path(output, "output"), create=True) as results:
            for provider in chosen:  # what follows may drop rows, and this may be the only copy
                store.keep(provider.name, (row[1:] for row in results.responses(provider.name)))
            adopt_dataset(results, clips, audio, manifest, ground_truth)
            results.set_scoring(scoring)
            plans = [
                make_plan(provider, clips[:limit], audio, results, store, refresh=refresh)
                for provider in chosen
            ]
            try:
                in_flight = concurrency or settings.run.concurrency
                await run_plans(plans, results, store, pool, scoring, in_flight, display)
                await score_unscored(results, scoring, pool)
            finally:
                summary = publish(results)
    return summary
