"""One clip under one condition: every provider's alignment, as the page's script reads it."""

from collections.abc import Sequence

from csbench.errors import counted
from csbench.records import Json, Transcript
from csbench.report.html.audio import Players
from csbench.report.tables import percent
from csbench.scoring.annotations import Annotations
from csbench.scoring.scorer import Scorer
from csbench.storage.trials import Trial
from csbench.text.alignment import Alignment

_MOST_WORDS = 60_000  # shared by the reference and the providers: about 2 MB of the page
_CHARACTERS_A_WORD = 8

Mark = tuple[int, str, str]
"""A place in the reference; `replace`, `delete`, `insert` or `respell`; and what was heard."""


def align_trials(
    trials: Sequence[Trial], scorer: Scorer, players: Players
) -> tuple[Json, dict[str, Alignment]]:
    """Align the trials that heard one audio. Return what is shown, and each answer's alignment."""
    first = trials[0]
    reference, languages = first.clip.reference, first.clip.languages
    audio, scale = players.player(first)
    audible = audio is not None and "missing" not in audio
    shown: Json = {"condition": first.condition, "draw": first.draw, "audio": audio, "rows": []}
    shown["rates"] = " · ".join(map(_rate, trials))
    alignments = {}
    for trial in trials:
        heard = trial.transcript
        row: Json = {"provider": trial.provider, "outcome": _outcome(trial)}
        shown["rows"].append(row)
        row["text"] = heard and heard.text
        if not (reference and trial.scores and trial.scores.wer):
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
            alignments[trial.provider] = view.alignment
    return shown, alignments


def cut_to_opening(shown: Json) -> bool:
    """Cut an alignment that is too long for the page, and add a note. Return whether it was."""
    rows, said = shown["rows"], shown.get("said", ())
    most = _MOST_WORDS // (len(rows) + 1)
    notes = []
    if len(said) > most:
        notes.append(f"Only the first {most:,} of {len(said):,} words are aligned here.")
        shown["said"], shown["times"] = said[:most], shown["times"] and shown["times"][:most]
        shown["languages"] = {at: tag for at, tag in shown["languages"].items() if at < most}
        shown["switches"] = [at for at in shown["switches"] if at < most]
        for row in (row for row in rows if "marks" in row):
            row["marks"] = [mark for mark in row["marks"] if mark[0] < most]
            row["times"] = row["times"] and row["times"][: most + len(row["marks"])]
    texts = [(shown, "reference"), *((row, "text") for row in rows)]
    length = most * _CHARACTERS_A_WORD
    if long := [(holder, name) for holder, name in texts if len(holder.get(name) or "") > length]:
        notes.append(f"The original texts stop after {length:,} characters.")
        for holder, name in long:
            holder[name] = f"{holder[name][:length]} …"
    if notes:
        shown["note"] = " ".join(
            [*notes, "The rates count every word, and trials.csv has them all."]
        )
    return bool(notes)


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


def _rate(trial: Trial) -> str:
    wer = trial.scores.wer if trial.scores else None
    return percent(wer) if trial.status == "answered" else trial.status


def _outcome(trial: Trial) -> str:
    parts = []
    if problem := trial.problem:
        parts.append(f"{problem.status} ({problem.cause}: {problem.message})")
    if trial.scores and (wer := trial.scores.wer):
        parts.append(
            f"WER {percent(wer)}: {wer.substitutions:,} substituted, {wer.deletions:,} deleted and "
            f"{wer.insertions:,} inserted, in {counted(wer.reference_length, 'word')}"
        )
    return " · ".join(parts)
