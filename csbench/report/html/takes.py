"""One clip under one condition: every provider's alignment, as the page's script reads it."""

from collections.abc import Sequence

from csbench.errors import counted
from csbench.records import Json, Transcript
from csbench.report.evidence import Evidence
from csbench.report.html.audio import Players
from csbench.report.summary import TrialResult
from csbench.report.tables import percent
from csbench.scoring.annotations import Annotations
from csbench.scoring.scorer import Scorer
from csbench.text.alignment import Alignment

Mark = tuple[int, str, str]
"""A place in the reference; `replace`, `delete`, `insert` or `respell`; and what was heard."""


def take(
    results: Sequence[TrialResult], evidence: Evidence, scorer: Scorer, players: Players
) -> tuple[Json, dict[str, Alignment]]:
    """The take, and the alignment of each provider that answered."""
    first = results[0].trial
    reference, languages = evidence.reference(first.clip_id)
    audio, scale = players.player(first)
    audible = audio is not None and "missing" not in audio
    shown: Json = {"condition": first.condition, "draw": first.draw, "audio": audio, "rows": []}
    shown["rates"] = " · ".join(map(_rate, results))
    alignments = {}
    transcripts = evidence.transcripts([result.trial for result in results])
    for result, heard in zip(results, transcripts, strict=True):
        row: Json = {"provider": result.trial.provider, "outcome": _outcome(result)}
        shown["rows"].append(row)
        row["text"] = heard and heard.text
        if not (reference and result.scores and result.scores.wer):
            continue
        view, said_annotations, heard_annotations = scorer.align(
            reference, heard or Transcript(""), languages
        )
        if "said" not in shown:
            shown["said"] = view.alignment.said
            shown["languages"], shown["switches"] = view.tagged, [at for _, at in view.switches]
            shown["times"] = _times(said_annotations, scale) if scale else None
        row["marks"] = _marks(view.alignment, shown["said"])
        row["times"] = _times(heard_annotations, 1) if audible else None
        if heard:
            alignments[result.trial.provider] = view.alignment
    return shown, alignments


def _marks(alignment: Alignment, shown: list[str]) -> list[Mark]:
    """Where a hypothesis departs from the reference as it is shown.

    A normaliser may spell the reference differently for each provider, in as many tokens.
    """
    marks = [
        (at, kind, "" if kind == "delete" else alignment.heard[heard_at])
        for kind, at, heard_at in alignment.edits
    ]
    if alignment.said != shown:
        wrong = {at for at, kind, _ in marks if kind != "insert"}
        marks += [
            (at, "respell", token)
            for at, (token, other) in enumerate(zip(alignment.said, shown, strict=False))
            if token != other and at not in wrong
        ]
    return marks


def _times(annotations: Annotations, scale: float) -> list[int | None] | None:
    """When each token starts, in milliseconds: by its word, or else by its segment."""
    if not annotations.transcript.segments:
        return None
    starts = (
        next((part.start_ms for part in parts if part and part.start_ms is not None), None)
        for parts in zip(annotations.words, annotations.segments, strict=True)
    )
    times = [None if start is None else round(start * scale) for start in starts]
    return times if any(times) else None


def _rate(result: TrialResult) -> str:
    wer = result.scores.wer if result.scores else None
    return percent(wer) if result.status == "answered" else result.status


def _outcome(result: TrialResult) -> str:
    parts = []
    if result.status != "answered":
        parts.append(f"{result.status} ({result.cause}: {result.message})")
    if result.scores and (wer := result.scores.wer):
        parts.append(
            f"WER {percent(wer)}: {wer.substitutions:,} substituted, {wer.deletions:,} deleted and "
            f"{wer.insertions:,} inserted, in {counted(wer.reference_length, 'word')}"
        )
    return " · ".join(parts)
