"""The body of a report. A section appears only if the run has something to put in it."""

from collections.abc import Iterator

from csbench.analysis.summary import Summary
from csbench.report import metric_tables, overview, provenance_tables, trial_tables
from csbench.report.enhancement_tables import enhancement_blocks, quality_blocks
from csbench.report.metric_tables import figures
from csbench.report.robustness_tables import robustness_blocks
from csbench.report.tables import Block


def sections(summary: Summary) -> Iterator[tuple[str, list[Block]]]:
    found: dict[str, list[Block]] = {
        "Failed and pending trials": [overview.problems(summary)],
        "Enhancers": [*enhancement_blocks(summary.enhancers)],
        "Perceptual quality": [*quality_blocks(summary.quality)] if summary.quality else [],
        "Robustness": [*robustness_blocks(summary.robustness)] if summary.robustness else [],
        "Normalisers": [figures(summary, ["normalizers"])],
        "Code-switching": [figures(summary, ["languages"]), *metric_tables.switching(summary)],
        "Lost spans": trial_tables.lost_spans(summary),
        "Speakers and times": [
            figures(summary, ["speakers", "voices"]),
            metric_tables.der_parts(summary.systems),
        ],
        "Numbers, key terms and silence": [
            figures(summary, ["content"]),
            metric_tables.missed_terms(summary.systems),
        ],
        "Streaming": [metric_tables.streaming(summary.systems)],
        "Not scored": [*metric_tables.not_scored(summary)],
        "Paired differences": metric_tables.differences(summary),
        "Slices": [*metric_tables.slices(summary)],
        "What each provider returned": [provenance_tables.capabilities(summary)],
        "Provenance": provenance_tables.provenance(summary),
        "Metrics per provider and clip": trial_tables.per_clip(summary),
    }
    for title, blocks in found.items():
        if shown := [block for block in blocks if isinstance(block, str) or block.rows]:
            yield title, shown
