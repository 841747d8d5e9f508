"""trials.csv: a row for each trial."""

from pathlib import Path

from csbench.report.evidence import Evidence
from csbench.report.spreadsheet import Line, delimited
from csbench.report.summary import Summary, TrialResult
from csbench.storage.packed import in_parts

_COLUMNS = (
    *("provider", "clip_id", "condition", "draw", "status"),
    *("wer", "errors", "reference_length", "substitutions", "deletions", "insertions"),
    *("cer", "character_errors", "reference_characters"),
    *("latency_ms", "cost_usd", "cause", "message", "reference", "hypothesis"),
)
_UNSCORED = (None,) * 9


def write_trials(summary: Summary, evidence: Evidence, path: Path) -> None:
    """With a byte order mark, without which Excel garbles all text but ASCII."""
    with delimited(path, "utf-8-sig") as add:
        add([_COLUMNS])
        for part in in_parts(summary.trials):
            texts = evidence.texts([result.trial for result in part])
            add(_line(result, text, evidence) for result, text in zip(part, texts, strict=True))


def _line(result: TrialResult, heard: str | None, evidence: Evidence) -> Line:
    trial, scores = result.trial, result.scores
    counts: Line = _UNSCORED
    if scores and (wer := scores.wer) and (cer := scores.cer):
        kinds = wer.substitutions, wer.deletions, wer.insertions
        counts = wer.rate, *wer.ratio, *kinds, cer.rate, *cer.ratio
    reference = evidence.reference(trial.clip_id)[0]
    return (
        *(trial.provider, *trial.hearing, result.status),
        *counts,
        *(result.latency_ms, result.cost_usd, result.cause, result.message),
        *(reference and reference.text, heard),
    )
