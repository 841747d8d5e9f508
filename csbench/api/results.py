"""Working with a results folder: no audio, cache or network is needed."""

from pathlib import Path
from typing import Unpack

from csbench.api import AnyPath
from csbench.config import ScoringOptions, load_config
from csbench.report.load import summarize
from csbench.report.summary import Summary
from csbench.report.write import write_reports
from csbench.scoring.scorer import Scorer, ScoringSettings
from csbench.storage.results import Results, open_results


def load_results(results: AnyPath | None = None, *, config: AnyPath | None = None) -> Summary:
    """Summarise a results folder, changing nothing in it."""
    with open_results(load_config(config).path(results, "output"), write=False) as opened:
        return summarize(opened)


def write_report(results: AnyPath | None = None, *, config: AnyPath | None = None) -> Summary:
    """Write a results folder's reports again."""
    with open_results(load_config(config).path(results, "output")) as opened:
        return publish(opened)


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
        before = opened.setting("scoring", ScoringSettings) or ScoringSettings()
        scoring = settings.scoring_settings(options, before)
        Scorer(scoring)  # a wrong name should change nothing
        update_references(opened, Path(ground_truth) if ground_truth else None)
        opened.forget_scores()
        opened.set_scoring(scoring)
        await score_unscored(opened, scoring, pool)
        return publish(opened)


def publish(results: Results) -> Summary:
    summary = summarize(results)
    write_reports(summary, results.folder)
    return summary
