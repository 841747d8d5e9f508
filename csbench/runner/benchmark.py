"""One run, step by step: check the dataset, plan, record the plan, and carry it out."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from csbench.audio.quality.model import Model
from csbench.conditions.catalog import Catalog
from csbench.conditions.condition import Condition
from csbench.conditions.planner import Planner
from csbench.errors import DatasetError
from csbench.executors import Pool
from csbench.formats.datasets.read import read_dataset
from csbench.providers.registry import import_libraries, select_providers
from csbench.providers.settings import ProviderSettings
from csbench.records import AudioInfo
from csbench.runner.budget import Budget, Estimate, estimate
from csbench.runner.check import check_audio
from csbench.runner.dataset import adopt_dataset
from csbench.runner.plan import Plan, make_plan
from csbench.runner.progress import Display
from csbench.runner.quality import check_model, score_quality
from csbench.runner.render import Renderer
from csbench.runner.scenario import scenario_clips
from csbench.runner.schedule import run_plans, score_unscored
from csbench.runner.stimuli import Stimuli
from csbench.scoring.settings import ScoringSettings
from csbench.storage.cache import Cache
from csbench.storage.results import Results


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """What to run, once arguments, the config and defaults have had their say."""

    manifest: Path
    ground_truth: Path | None
    scenario: str | None
    limit: int | None
    providers: Sequence[str]
    entries: Mapping[str, ProviderSettings]
    catalog: Catalog
    conditions: Sequence[Condition]
    draws: int
    quality_model: Model | None
    concurrency: int
    refresh: bool


class Benchmark:
    """Call its steps in order. Nothing is spent, and no results change, before it records."""

    def __init__(self, setup: Setup, pool: Pool) -> None:
        self._setup, self._pool = setup, pool
        self._problems: list[str] = []
        self.clips = read_dataset(setup.manifest, setup.ground_truth, self._problems)
        self._audio: dict[str, AudioInfo] = {}
        self._plans: list[Plan] = []

    async def check(self, cache: Cache, *, will_ask: bool) -> None:
        """With `will_ask`, the providers' libraries are imported while the workers are busy."""
        setup = self._setup
        specs = setup.providers if will_ask and not self._problems else ()
        self._audio, _ = await asyncio.gather(
            check_audio(self.clips, cache, self._pool, self._problems),
            asyncio.to_thread(import_libraries, specs, setup.entries),
        )
        if self._problems:
            raise DatasetError(self._problems)
        if name := setup.scenario:
            self.clips = await scenario_clips(name, self.clips, self._audio, cache, self._pool)
        if setup.quality_model:
            await check_model(setup.quality_model, self._pool)

    async def plan(self, results: Results | None, cache: Cache) -> list[Estimate]:
        setup, clips, audio = self._setup, self.clips, self._audio
        providers = select_providers(setup.providers, setup.entries)
        voices = results.setting("voicePool", list) if results else None
        planner = Planner(setup.catalog, setup.conditions, clips, audio, voices)
        renderer = Renderer(cache, self._pool)
        self._stimuli = Stimuli(clips[: setup.limit], audio, setup.conditions, planner, renderer)
        await self._stimuli.render(setup.draws)
        self._plans = [
            await make_plan(provider, self._stimuli, results, cache, refresh=setup.refresh)
            for provider in providers
        ]
        return list(map(estimate, self._plans))

    def record_dataset(self, results: Results) -> None:
        setup = self._setup
        adopt_dataset(results, self.clips, self._audio, setup.manifest, setup.ground_truth)
        results.set_setting("scenario", setup.scenario or "")

    def record_trials(self, results: Results) -> None:
        self._stimuli.record(results)
        for plan in self._plans:
            plan.record(results)

    async def carry_out(
        self,
        results: Results,
        cache: Cache,
        scoring: ScoringSettings,
        budget: Budget,
        display: Display | None,
    ) -> None:
        setup, pool = self._setup, self._pool
        limits = setup.concurrency, budget
        await run_plans(self._plans, results, cache, pool, scoring, *limits, display)
        await score_unscored(results, scoring, pool)
        if setup.quality_model:
            await score_quality(self._stimuli, setup.quality_model, results, cache, pool)
