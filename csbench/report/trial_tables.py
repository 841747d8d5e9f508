"""Tables with a row for a trial. Each stops at a length, and says how much it left out."""

from collections import Counter

from csbench.report.summary import Summary
from csbench.report.tables import (
    MISSING,
    Block,
    Table,
    first_condition,
    label,
    milliseconds,
    percent,
    under,
)
from csbench.scoring.scores import METRICS

_MOST_SPANS = 25
_MOST_TRIAL_ROWS = 20_000


def lost_spans(summary: Summary) -> list[Block]:
    """The first few of each provider."""
    if not any(system.scores and system.scores.lost_spans for system in summary.systems):
        return []
    condition = first_condition(summary.systems)
    rows, counts = [], Counter[str]()
    for result in summary.trials:
        trial = result.trial
        if result.scores and result.status == "answered" and trial.condition == condition:
            for span in result.scores.lost:
                counts[trial.provider] += 1
                if counts[trial.provider] <= _MOST_SPANS:
                    lost = span.kind, span.language, span.said, span.heard
                    rows.append([trial.provider, trial.clip_id, *lost])
    header = [f"Provider{under(condition)}", "Clip", "Lost", "Language", "Said", "Heard"]
    return _part_of(Table(header, rows, len(header)), counts.total())


def per_clip(summary: Summary) -> list[Block]:
    extra = [
        metric
        for metric in METRICS
        if metric.field in ("pier", "language_id", "switch_detection", "der")
        and any(metric.name in system.figures for system in summary.systems)
    ]
    header = ["Provider", "Clip", "Status", "WER", "CER", "Words", "Sub", "Del", "Ins"]
    rows = []
    for result in summary.trials[:_MOST_TRIAL_ROWS]:
        trial, scores, shown = result.trial, result.scores, [MISSING] * 6
        if scores and (wer := scores.wer):
            counts = wer.reference_length, wer.substitutions, wer.deletions, wer.insertions
            shown = [percent(wer), percent(scores.cer), *map(str, counts)]
        shown += [percent(getattr(scores, metric.field, None)) for metric in extra]
        status = "no reference" if result.status == "answered" and not scores else result.status
        name = label((trial.provider, trial.condition))
        rows.append([name, trial.clip_id, status, *shown, milliseconds(result.latency_ms)])
    table = Table([*header, *(metric.label for metric in extra), "Latency"], rows, 3)
    return _part_of(table, len(summary.trials))


def _part_of(table: Table, total: int) -> list[Block]:
    more = total - len(table.rows)
    return [table, f"{more:,} more are in report.json."] if more else [table]
