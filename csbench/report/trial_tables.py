"""Tables with a row for a trial. Each stops at a length, and says how much it left out."""

from itertools import islice

from csbench.analysis.summary import Summary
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
from csbench.scoring.scores import CER, METRICS, WER
from csbench.storage.counts import metric_columns

_MOST_SPANS = 25
_MOST_TRIAL_ROWS = 20_000


def lost_spans(summary: Summary) -> list[Block]:
    """The first few of each provider."""
    condition, rows, total = first_condition(summary.systems), [], 0
    for system in summary.systems:
        if system.condition == condition and system.scores and system.scores.lost_spans:
            count, spans = summary.trials.lost_spans(system.key, _MOST_SPANS)
            rows += [[system.provider, c, s.kind, s.language, s.said, s.heard] for c, s in spans]
            total += count
    header = [f"Provider{under(condition)}", "Clip", "Lost", "Language", "Said", "Heard"]
    return _part_of(Table(header, rows, len(header)), total)


def per_clip(summary: Summary) -> list[Block]:
    extra = [
        metric
        for metric in METRICS
        if metric.field in ("pier", "language_id", "switch_detection", "der")
        and any(metric.name in system.figures for system in summary.systems)
    ]
    header = ["Provider", "Clip", "Status", "WER", "CER", "Words", "Sub", "Del", "Ins"]
    rows = []
    columns = (name for metric in (WER, CER, *extra) for name in metric_columns(metric))
    for trial in islice(summary.trials.with_only(columns), _MOST_TRIAL_ROWS):
        scores, shown = trial.scores, [MISSING] * 6
        if scores and (wer := scores.wer):
            counts = wer.reference_length, wer.substitutions, wer.deletions, wer.insertions
            shown = [percent(wer), percent(scores.cer), *map(str, counts)]
        shown += [percent(getattr(scores, metric.field, None)) for metric in extra]
        status = "no reference" if trial.status == "answered" and not scores else trial.status
        name = label((trial.provider, trial.condition))
        rows.append([name, trial.clip_id, status, *shown, milliseconds(trial.latency_ms)])
    table = Table([*header, *(metric.label for metric in extra), "Latency"], rows, 3)
    return _part_of(table, len(summary.trials))


def _part_of(table: Table, total: int) -> list[Block]:
    more = total - len(table.rows)
    return [table, f"{more:,} more are in report.json."] if more else [table]
