"""The top of every report: the headline table, what it does and doesn't show, and its caveats."""

from collections.abc import Sequence

from csbench.analysis.statistics import MIN_CLUSTERS
from csbench.analysis.summary import Comparison, Summary, System
from csbench.errors import counted, dollars, first_few
from csbench.records import CLEAN
from csbench.report.tables import (
    MISSING,
    Table,
    are_rivals,
    coverage,
    difference,
    first_condition,
    label,
    milliseconds,
    name_columns,
    pair,
    percent,
    where,
    with_interval,
)

_MOST_SENTENCES = 6
_MOST_SYSTEMS = 24


def leading(summary: Summary) -> list[System]:
    """Every system, or with many conditions only those of the first."""
    few, first = len(summary.systems) <= _MOST_SYSTEMS, first_condition(summary.systems)
    return [system for system in summary.systems if few or system.condition == first]


def headline(summary: Summary) -> Table:
    systems = leading(summary)
    columns = name_columns((system.provider, system.condition) for system in systems)
    text_columns = len(columns)
    only_turns = not any(s.wer for s in systems) and any("der" in s.figures for s in systems)
    name = "der" if only_turns else "wer"
    columns[name.upper()] = [with_interval(system.figures.get(name)) for system in systems]
    if not only_turns:
        columns["CER"] = [percent(system.cer) for system in systems]
    columns["Answered"] = [f"{s.answered:,}/{s.clips + s.untried:,}" for s in systems]
    if any(map(coverage, systems)):
        columns["Covers"] = [coverage(system) or "all" for system in systems]
    if any(system.failed for system in systems):
        columns["Failed"] = [f"{system.failed:,}" for system in systems]
    if any(system.pending for system in summary.systems):
        columns["Pending"] = [f"{system.pending:,}" for system in systems]
    if _coverage_differs(systems):
        columns["Common WER"] = [percent(system.common_wer) for system in systems]
    if summary.provenance.providers and any(system.cost_usd != 0 for system in systems):
        columns["Cost"] = [dollars(system.cost_usd) for system in systems]
    latencies = [system.latency_ms for system in systems]
    if any(latencies):
        columns["Latency p50"] = [milliseconds(each.p50 if each else None) for each in latencies]
        columns["p95"] = [milliseconds(each.p95 if each else None) for each in latencies]
        columns["Timed as"] = [each.kind if each else MISSING for each in latencies]
    return Table.of(columns, text_columns)


def findings(summary: Summary) -> list[str]:
    """Which differences in WER are real, and whether the normaliser decides an order."""
    comparisons = [each for each in summary.comparisons if each.metric.name == "wer"]
    sentences = [_sentence(each, summary.cluster_unit) for each in comparisons]
    if len(sentences) > _MOST_SENTENCES:
        first = first_condition(summary.systems)
        rivals = [c for c in comparisons if are_rivals(c, first)]
        few = rivals if len(rivals) <= _MOST_SENTENCES else []
        sentences = [_sentence(each, summary.cluster_unit) for each in few]
        sentences.append(tally(summary))
    return sentences + [
        f"The order depends on the normaliser: {label(a.first)} leads {label(a.second)} under "
        f"{a.metric.part}, and trails it under {b.metric.part}."
        for a, b in summary.order_changes()[:_MOST_SENTENCES]
    ]


def tally(summary: Summary) -> str:
    verdicts = [each.verdict for each in summary.comparisons if each.metric.name == "wer"]
    real = sum(each.endswith("better") for each in verdicts)
    are = "is" if real == 1 else "are"
    return f"Of {counted(len(verdicts), 'difference')} in WER, {real:,} {are} beyond chance."


def verdict(comparison: Comparison, unit: str) -> str:
    winner = comparison.first if comparison.verdict == "first is better" else comparison.second
    name = winner[0]
    if comparison.first[0] == comparison.second[0]:
        name = "clean audio" if winner[1] == CLEAN else winner[1]
    return {
        "too close to call": "too close to call on this data",
        "too few clusters": f"too few {unit}s to tell",
    }.get(comparison.verdict, f"{name} is better")


def caveats(summary: Summary) -> list[str]:
    """What a reader must know before trusting the headline."""
    systems, notes = summary.systems, []
    if pending := sum(system.pending for system in systems):
        notes.append(
            f"Incomplete: {counted(pending, 'trial')} pending, and in no WER. "
            "Run the same command again to finish."
        )
    notes += partial(summary)
    if len(leading(summary)) < len(systems):
        notes.append(f"The first table has only the results {where(first_condition(systems))}.")
    clusters = counted(summary.clusters, summary.cluster_unit)
    if summary.clusters >= MIN_CLUSTERS:
        notes.append(f"Brackets are 95% intervals, from {clusters}.")
    elif summary.clusters:
        notes.append(f"No intervals: {clusters}, and they need at least {MIN_CLUSTERS}.")
    if any(system.failed and system.wer for system in systems):
        notes.append("A failed trial counts as if every word had been deleted.")
    if _coverage_differs(systems):
        notes.append("Common WER is on the clips that every provider with a WER answered.")
    if unreferenced := max((system.unreferenced for system in systems), default=0):
        notes.append(f"Not scored, for want of a reference: {counted(unreferenced, 'clip')}.")
    if synthetic := summary.provenance.synthetic_clips:
        notes.append(
            f"Synthetic audio ({counted(synthetic, 'clip')}) says little about real speech."
        )
    return notes


def partial(summary: Summary) -> list[str]:
    """Name the systems whose figures are about a part of the dataset."""
    notes = []
    if untried := [f"{label(s)} ({coverage(s)})" for s in summary.systems if s.untried]:
        notes.append(
            f"Partial: only some clips have been run for {first_few(untried)}. "
            "Run with no --limit to cover the rest."
        )
    if left_out := {s.condition: s.left_out for s in summary.systems if s.left_out}:
        names = first_few(f"{name} ({count:,})" for name, count in left_out.items())
        notes.append(f"Some clips are left out of conditions that can't take them: {names}.")
    return notes


def problems(summary: Summary) -> Table:
    rows = [
        (provider, f"{count:,} {status}", cause, message)
        for (provider, status, cause, message), count in summary.problems().items()
    ]
    return Table(["Provider", "Trials", "Cause", "First message"], rows, text_columns=4)


def _sentence(comparison: Comparison, unit: str) -> str:
    sides = pair(comparison, "against")
    return f"WER of {sides}: {difference(comparison)}; {verdict(comparison, unit)}."


def _coverage_differs(systems: Sequence[System]) -> bool:
    return any(system.wer and system.wer != system.common_wer for system in systems)
