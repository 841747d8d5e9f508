"""Working with a results folder: no audio, cache or network is needed."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict, Unpack

from msgspec.structs import replace

from csbench.api import AnyPath
from csbench.api.config import load_config
from csbench.api.scoring_options import ScoringOptions, scoring_settings, side_by_side
from csbench.errors import InputError
from csbench.report.analysis import Analysis
from csbench.report.evidence import stored_evidence
from csbench.report.grouping import Grouping
from csbench.report.html.page import PageOptions
from csbench.report.load import dataset_languages, load_analysis, stored_scoring, summarize
from csbench.report.summary import Summary
from csbench.report.write import write_reports
from csbench.scoring.scorer import Scorer
from csbench.scoring.settings import ScoringSettings
from csbench.storage.opening import open_results
from csbench.storage.results import Results


class ReportOptions(TypedDict, total=False):
    by: str | Sequence[str]
    cluster_by: str | None
    include: Sequence[AnyPath]
    """Results folders of runs with a `scenario`, to set against this one's clean audio."""


def load_results(
    results: AnyPath | None = None,
    *,
    config: AnyPath | None = None,
    **options: Unpack[ReportOptions],
) -> Summary:
    """Summarise a results folder, changing nothing in it."""
    with open_results(load_config(config).path(results, "output"), write=False) as opened:
        return _summary(opened, options)


def write_report(
    results: AnyPath | None = None,
    *,
    embed_audio: bool = False,
    details: int | None = None,
    config: AnyPath | None = None,
    **options: Unpack[ReportOptions],
) -> Summary:
    """Write a results folder's reports again. `details` is how many clips the page aligns."""
    page = PageOptions(embed_audio, details)
    with open_results(load_config(config).path(results, "output")) as opened:
        summary = _summary(opened, options)
        evidence = stored_evidence(opened, summary.provenance.scoring, trusted=False)
        write_reports(summary, evidence, opened.folder, page)
        return summary


def export_srb(
    results: AnyPath | None = None,
    output: AnyPath | None = None,
    *,
    dataset: str | None = None,
    config: AnyPath | None = None,
) -> Path:
    """Write Speech Robust Bench's CSV files and per-utterance tables, and give their folder."""
    from csbench.report import srb_export

    with open_results(load_config(config).path(results, "output"), write=False) as opened:
        stored = stored_scoring(opened)
        scorer = Scorer(
            scoring_settings({}, None, replace(stored, normalizers=stored.normalizers[:1]))
        )
        analysis = load_analysis(opened, stored)
        name = dataset or analysis.provenance.dataset.partition("/")[0]
        folder = Path(output) if output else opened.folder / "srb-export"
        srb_export.export_srb(opened, analysis.rows.values(), scorer, name, folder)
        return folder


async def rescore(
    results: AnyPath | None = None,
    *,
    ground_truth: AnyPath | None = None,
    embed_audio: bool = False,
    cluster: str | None = None,
    config: AnyPath | None = None,
    **options: Unpack[ScoringOptions],
) -> Summary:
    """Score a results folder again, with the current references, and refresh its reports."""
    from csbench.executors.cluster import open_pool
    from csbench.runner.dataset import update_references
    from csbench.runner.schedule import score_unscored
    from csbench.runner.settle import take_up_again

    settings = load_config(config)
    with open_results(settings.path(results, "output")) as opened:
        scoring = scoring_settings(options, settings, stored_scoring(opened))
        async with open_pool(settings.cluster(cluster)) as pool:
            update_references(opened, Path(ground_truth) if ground_truth else None)
            scoring = apply_scoring(opened, scoring)
            opened.forget_scores()
            take_up_again(opened)
            await score_unscored(opened, scoring, pool)
        return publish(opened, scoring, embed_audio=embed_audio)


def apply_scoring(results: Results, settings: ScoringSettings) -> ScoringSettings:
    """Check the settings against the folder's dataset, complete them, and record them there."""
    Grouping(results.clips.values(), settings)
    settings = Scorer(side_by_side(settings)).signed(dataset_languages(results))
    results.set_scoring(settings)
    return settings


def publish(results: Results, settings: ScoringSettings, *, embed_audio: bool = False) -> Summary:
    """Write the reports of results that have just been scored with these settings."""
    summary = summarize(results, settings)
    evidence = stored_evidence(results, settings, trusted=True)
    page = PageOptions(embed_audio)
    write_reports(summary, evidence, results.folder, page, reuse=not embed_audio)
    return summary


def _summary(results: Results, options: ReportOptions) -> Summary:
    stored = stored_scoring(results)
    asked = scoring_settings({"by": options.get("by"), "cluster_by": options.get("cluster_by")})
    settings = replace(
        stored, by=asked.by or stored.by, cluster_by=asked.cluster_by or stored.cluster_by
    )
    others = dict(_scenario(Path(each), settings) for each in options.get("include", ()))
    return summarize(results, settings, others)


def _scenario(folder: Path, settings: ScoringSettings) -> tuple[str, Analysis]:
    with open_results(folder, write=False) as other:
        own, name = stored_scoring(other), other.setting("scenario", str)
        if not name:
            raise InputError(f"{folder} was not run with --scenario")
        if (own.normalizers[0], own.text) != (settings.normalizers[0], settings.text):
            raise InputError(f"{folder} is normalised differently: score both the same way first")
        return name, load_analysis(other, own)
