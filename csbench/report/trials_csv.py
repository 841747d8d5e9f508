"""trials.csv: a row for each trial."""

from collections.abc import Iterator

from csbench.report.evidence import Evidence
from csbench.report.spreadsheet import Line, delimited
from csbench.report.summary import Summary

_COLUMNS = (
    *("provider", "clip_id", "condition", "draw", "status"),
    *("wer", "errors", "reference_length", "substitutions", "deletions", "insertions"),
    *("cer", "character_errors", "reference_characters"),
    *("latency_ms", "cost_usd", "cause", "message", "reference", "hypothesis"),
)
_UNSCORED = (None,) * 9


def trials_csv(summary: Summary, evidence: Evidence) -> bytes:
    """With a byte order mark, without which Excel garbles all text but ASCII."""
    return delimited(_lines(summary, evidence)).encode("utf-8-sig")


def _lines(summary: Summary, evidence: Evidence) -> Iterator[Line]:
    yield _COLUMNS
    for result in summary.trials:
        trial, scores = result.trial, result.scores
        counts: Line = _UNSCORED
        if scores and (wer := scores.wer) and (cer := scores.cer):
            kinds = wer.substitutions, wer.deletions, wer.insertions
            counts = wer.rate, *wer.ratio, *kinds, cer.rate, *cer.ratio
        reference = evidence.references[trial.clip_id][0]
        key = trial.provider, trial.clip_id, trial.condition, trial.draw
        yield (
            *(*key, result.status),
            *counts,
            *(result.latency_ms, result.cost_usd, result.cause, result.message),
            *(reference and reference.text, evidence.texts.get(key)),
        )
