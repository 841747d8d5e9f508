"""Tables with a row for a trial. Each stops at a length, and says how much it left out."""

from itertools import islice

from csbench.analysis.summary import Summary
from csbench.analysis.table import ratio_sql
from csbench.report.tables import (
    MISSING,
    Block,
    Table,
    as_percent,
    first_condition,
    milliseconds,
    under,
)
from csbench.scoring.scores import CER, METRICS, WER, Metric

_MOST_SPANS = 25
_MOST_TRIAL_ROWS = 20_000
_STATUS = """ifnull(json_extract(problem, '$.status'),
                    CASE WHEN blank IS NULL THEN 'no reference' ELSE 'answered' END)"""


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
    counts = ("reference_length", "substitutions", "deletions", "insertions")
    columns = [
        *("provider", "condition", "clip_id", _STATUS, *map(_rate_sql, (WER, CER))),
        *(f"""ifnull(CAST("wer.{name}" AS TEXT), '{MISSING}')""" for name in counts),
        *map(_rate_sql, extra),
        "latency_ms",
    ]
    rows = []
    for provider, condition, *cells in islice(summary.trials.select(columns), _MOST_TRIAL_ROWS):
        cells[2:4], cells[8:-1] = map(as_percent, cells[2:4]), map(as_percent, cells[8:-1])
        rows.append([provider + under(condition), *cells[:-1], milliseconds(cells[-1])])
    table = Table([*header, *(metric.label for metric in extra), "Latency"], rows, 3)
    return _part_of(table, len(summary.trials))


def _rate_sql(metric: Metric) -> str:
    return "1.0 * ({}) / ({})".format(*ratio_sql(metric, "snapshot"))


def _part_of(table: Table, total: int) -> list[Block]:
    more = total - len(table.rows)
    return [table, f"{more:,} more are in report.json."] if more else [table]
