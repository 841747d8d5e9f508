"""Working with a results folder: no audio, cache or network is needed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from csbench.api import AnyPath
from csbench.api.scoring_options import ScoringOptions, scoring_settings, side_by_side
from csbench.config import load_config
from csbench.report.grouping import Grouping
from csbench.report.load import dataset_languages, stored_scoring, summarize
from csbench.report.summary import Summary
from csbench.report.write import write_reports
from csbench.scoring.scorer import Scorer
from csbench.scoring.settings import ScoringSettings
from csbench.storage.results import Results, open_results


def load_results(
    results: AnyPath | None = None,
    *,
    by: str | Sequence[str] = (),
    cluster_by: str | None = None,
    config: AnyPath | None = None,
) -> Summary:
    """Summarise a results folder, changing nothing in it."""
    with open_results(load_config(config).path(results, "output"), write=False) as opened:
        return summarize(opened, _regrouped(opened, by, cluster_by))


def write_report(
    results: AnyPath | None = None,
    *,
    by: str | Sequence[str] = (),
    cluster_by: str | None = None,
    config: AnyPath | None = None,
) -> Summary:
    """Write a results folder's reports again."""
    with open_results(load_config(config).path(results, "output")) as opened:
        return publish(opened, _regrouped(opened, by, cluster_by))


async def rescore(
    results: AnyPath | None = None,
    *,
    ground_truth: AnyPath | None = None,
    config: AnyPath | None = None,
    **options: Unpack[ScoringOptions],
) -> Summary:
    """Score a results folder again, with the current references, and refresh its reports."""
    from csbench.runner.dataset import update_references
    from csbench.runner.schedule import score_unscored
    from csbench.workers import process_pool

    settings = load_config(config)
    with open_results(settings.path(results, "output")) as opened, process_pool() as pool:
        scoring = scoring_settings(options, settings, stored_scoring(opened))
        update_references(opened, Path(ground_truth) if ground_truth else None)
        scoring = apply_scoring(opened, scoring)
        opened.forget_scores()
        await score_unscored(opened, scoring, pool)
        return publish(opened, scoring)


def apply_scoring(results: Results, settings: ScoringSettings) -> ScoringSettings:
    """Check the settings against the folder's dataset, complete them, and record them there."""
    Grouping(results.clips.values(), settings)
    settings = Scorer(side_by_side(settings)).signed(dataset_languages(results))
    results.set_scoring(settings)
    return settings


def publish(results: Results, settings: ScoringSettings) -> Summary:
    summary = summarize(results, settings)
    write_reports(summary, results.folder)
    return summary


def _regrouped(
    results: Results, by: str | Sequence[str], cluster_by: str | None
) -> ScoringSettings:
    stored, asked = stored_scoring(results), scoring_settings({"by": by, "cluster_by": cluster_by})
    return replace(stored, by=asked.by or stored.by, cluster_by=cluster_by or stored.cluster_by)
