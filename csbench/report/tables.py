"""The summary as tables and sentences of plain text, for the terminal and for Markdown alike."""

from collections.abc import Sequence

import msgspec

from csbench.errors import counted
from csbench.records import Record
from csbench.report.summary import Summary, System
from csbench.scoring.counts import Counts

MISSING = "–"
_CAPABILITIES = {
    "languageTags": "Language tags",
    "languageChangePoints": "Language changes",
    "timestamps": "Timestamps",
    "wordTimestamps": "Word times",
    "segmentTimestamps": "Segment times",
    "speakerLabels": "Speakers",
}


class Table(Record, frozen=True):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """How many columns, from the left, hold text. The rest hold figures."""


def percent(counts: Counts | None) -> str:
    return MISSING if counts is None or counts.rate is None else f"{counts.rate:.1%}"


def milliseconds(value: float | None) -> str:
    return MISSING if value is None else f"{value:,.0f} ms"


def headline(summary: Summary) -> Table:
    systems = summary.systems
    columns = {
        "Provider": [system.provider for system in systems],
        "WER": [percent(system.wer) for system in systems],
        "CER": [percent(system.cer) for system in systems],
        "Answered": [f"{system.answered:,}/{system.clips:,}" for system in systems],
    }
    if any(system.failed for system in systems):
        columns["Failed"] = [f"{system.failed:,}" for system in systems]
    if not summary.complete:
        columns["Pending"] = [f"{system.pending:,}" for system in systems]
    if _coverage_differs(systems):
        columns["Common WER"] = [percent(system.common_wer) for system in systems]
    latencies = [system.latency_ms for system in systems]
    if any(latencies):
        columns["Latency p50"] = [milliseconds(each.p50 if each else None) for each in latencies]
        columns["p95"] = [milliseconds(each.p95 if each else None) for each in latencies]
        columns["Timed as"] = [each.kind if each else MISSING for each in latencies]
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def caveats(summary: Summary) -> list[str]:
    """What a reader must know before trusting the headline."""
    systems, notes = summary.systems, []
    if pending := sum(system.pending for system in systems):
        notes.append(
            f"Incomplete: {counted(pending, 'trial')} pending, and in no WER. "
            "Run the same command again to finish."
        )
    if any(system.failed and system.wer for system in systems):
        notes.append("A failed trial counts as if every word had been deleted.")
    if _coverage_differs(systems):
        common = counted(max(system.common_clips for system in systems), "clip")
        notes.append(f"Common WER is on the {common} that every provider with a WER answered.")
    if unreferenced := max((system.unreferenced for system in systems), default=0):
        notes.append(f"Not scored, for want of a reference: {counted(unreferenced, 'clip')}.")
    if synthetic := summary.provenance.synthetic_clips:
        notes.append(
            f"Synthetic audio ({counted(synthetic, 'clip')}) says little about real speech."
        )
    return notes


def problems(summary: Summary) -> Table:
    rows = [
        (provider, f"{count:,} {status}", cause, message)
        for (provider, status, cause, message), count in summary.problems().items()
    ]
    return Table(["Provider", "Trials", "Cause", "First message"], rows, text_columns=4)


def per_clip(summary: Summary) -> Table:
    header = ["Provider", "Clip", "Status", "WER", "CER", "Words", "Sub", "Del", "Ins", "Latency"]
    rows = []
    for result in summary.trials:
        figures = [MISSING] * 6
        if scores := result.scores:
            wer = scores.wer
            counts = wer.reference_length, wer.substitutions, wer.deletions, wer.insertions
            figures = [percent(wer), percent(scores.cer), *map(str, counts)]
        status = "no reference" if result.status == "answered" and not scores else result.status
        latency = milliseconds(result.latency_ms)
        rows.append([result.trial.provider, result.trial.clip_id, status, *figures, latency])
    return Table(header, rows, text_columns=3)


def capabilities(summary: Summary) -> Table:
    def share(system: System, name: str) -> str:
        count = system.capabilities.get(name, 0)
        if not system.answered:
            return MISSING
        return {0: "no", system.answered: "yes"}.get(count, f"{count:,} of {system.answered:,}")

    notes = {record.info.name: record.info.notes for record in summary.provenance.providers}
    rows = [
        [system.provider, *(share(system, name) for name in _CAPABILITIES), notes[system.provider]]
        for system in summary.systems
    ]
    return Table(["Provider", *_CAPABILITIES.values(), "Notes"], rows, text_columns=8)


def settings(summary: Summary) -> Table:
    rows = [
        [
            record.info.name,
            ", ".join(record.model_versions) or "not reported",
            " to ".join(
                dict.fromkeys([record.first_response or MISSING, record.last_response or MISSING])
            ),
            msgspec.json.format(msgspec.json.encode(record.info.settings), indent=0).decode(),
        ]
        for record in summary.provenance.providers
    ]
    return Table(["Provider", "Model version", "Answered at", "Settings"], rows, text_columns=4)


def _coverage_differs(systems: Sequence[System]) -> bool:
    return any(system.wer and system.wer != system.common_wer for system in systems)
