"""The metrics beyond the headline, their slices and their paired differences, as tables."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from csbench.analysis.summary import Comparison, Latency, Summary, System
from csbench.errors import counted
from csbench.records import CLEAN
from csbench.report import overview
from csbench.report.tables import (
    MISSING,
    Block,
    Table,
    are_rivals,
    difference,
    first_condition,
    label,
    marked,
    milliseconds,
    name_columns,
    pair,
    percent,
    under,
    with_interval,
)
from csbench.scoring.counts import Share
from csbench.scoring.scores import METRICS

_MOST_COLUMNS = 4


def figures(summary: Summary, topics: Collection[str]) -> Table:
    """On clean audio if there is any. A column for each provider, or a row if they are many."""
    systems = [s for s in summary.systems if s.condition == CLEAN] or overview.leading(summary)
    order = [metric.field for metric in METRICS]
    held = {name: each.metric for system in systems for name, each in system.figures.items()}
    every = {
        metric.label: [with_interval(system.figures.get(metric.name)) for system in systems]
        for metric in sorted(held.values(), key=lambda metric: order.index(metric.field))
        if metric.topic in topics
    }
    shown = {name: cells for name, cells in every.items() if set(cells) != {MISSING}}
    names = name_columns((marked(system), system.condition) for system in systems)
    if shown and (len(names) > 1 or len(systems) > max(_MOST_COLUMNS, len(shown))):
        return Table.of(names | shown, len(names))
    header = [under(first_condition(systems)).strip(), *map(marked, systems)]
    return Table(header, [[name, *cells] for name, cells in shown.items()])


def not_scored(summary: Summary) -> list[str]:
    """One line for each reason that a metric has no figure for any provider."""
    held = {each.metric.field for system in summary.systems for each in system.figures.values()}
    missing = defaultdict(list)
    for metric in METRICS:
        if held and metric.needs and metric.field not in held:
            missing[metric.needs].append(metric.label.replace("in {}", "by language"))
    return [f"{', '.join(labels)}: {reason}." for reason, labels in missing.items()]


def slices(summary: Summary) -> list[Table]:
    """WER in the first condition by each field, the user's first. The last row pools every file."""
    first = first_condition(summary.systems)
    names = [system.provider for system in summary.systems if system.condition == first]
    heads = [marked(system) for system in summary.systems if system.condition == first]

    def row(value: str, systems: Sequence[System], comparisons: Sequence[Comparison]) -> list[str]:
        own = {system.provider: system for system in systems if system.condition == first}
        rates = [
            with_interval(own[name].figures.get("wer") if name in own else None) for name in names
        ]
        real = [
            f"{c.first[0]} {'<' if c.difference < 0 else '>'} {c.second[0]}"
            for c in comparisons
            if c.metric.name == "wer" and are_rivals(c, first) and c.verdict.endswith("better")
        ]
        clips = f"{max((system.clips for system in own.values()), default=0):,}"
        return [value, clips, *rates, *([", ".join(real) or MISSING] if len(names) > 1 else [])]

    tables = []
    for field, parts in groupby(summary.slices if names else [], lambda each: each.field):
        rows = [row(each.value, each.systems, each.comparisons) for each in parts]
        rows.append(row("all", summary.systems, summary.comparisons))
        last = ["Beyond chance"] if len(names) > 1 else []
        tables.append(Table([f"WER by {field}{under(first)}", "Clips", *heads, *last], rows))
    return tables


def streaming(systems: Sequence[System]) -> Table:
    def times(latency: Latency | None) -> list[str]:
        return [milliseconds(latency.p50), milliseconds(latency.p95)] if latency else [MISSING] * 2

    rows = [
        [
            label(system),
            *times(stream.first_partial_ms),
            *times(stream.final_ms),
            percent(Share(stream.revised_words, stream.partial_words)),
        ]
        for system in systems
        if (stream := system.streaming)
    ]
    header = ["Provider", "First partial p50", "p95", "End to last final p50", "p95", "Revised"]
    return Table(header, rows)


def switching(summary: Summary) -> Iterator[Block]:
    if profile := summary.profile:
        words = ", ".join(f"{count:,} {code}" for code, count in sorted(profile.words.items()))
        yield (
            f"The references' words are {words} and {profile.neutral_words:,} neutral, with "
            f"{counted(profile.switch_points, 'switch point')}. CMI {profile.cmi or 0:.1f}, "
            f"M-index {profile.m_index:.2f}, I-index {profile.i_index or 0:.2f}."
        )
    first = first_condition(summary.systems)
    for system in summary.systems:
        scores = system.scores if system.condition == first else None
        if scores and (spans := scores.lost_spans):
            yield (
                f"Of {counted(spans.spans, 'embedded stretch', 'embedded stretches')}, "
                f"{label(system)} dropped {spans.dropped:,} and replaced {spans.replaced:,}."
            )
        if scores and (tags := scores.language_id) and tags.confusion:
            tolerance = counted(summary.provenance.scoring.switch_tolerance, "word")
            yield f"{system.provider} has {tags.level} tags. A switch may be off by {tolerance}."
            claimed = sorted({code for row in tags.confusion.values() for code in row})
            rows = [
                [code, *(f"{row.get(c, 0):,}" for c in claimed)]
                for code, row in tags.confusion.items()
            ]
            yield Table(["Reference", *(f"tagged {code}" for code in claimed)], rows)


def der_parts(systems: Sequence[System]) -> Table:
    rows = [
        [
            label(system),
            *(
                f"{s:,.1f} s"
                for s in (der.reference_length, der.miss, der.false_alarm, der.confusion)
            ),
        ]
        for system in systems
        if system.scores and (der := system.scores.der)
    ]
    return Table(["Provider", "Speech", "Missed", "False alarm", "Confused"], rows)


def missed_terms(systems: Sequence[System]) -> Table:
    rows = []
    for system in systems:
        if system.scores and system.scores.terms and (missed := system.scores.terms.missed):
            worst = sorted(missed, key=missed.__getitem__, reverse=True)[:10]
            rows.append([label(system), ", ".join(f"{term} ({missed[term]:,})" for term in worst)])
    return Table(["Provider", "Terms missed most"], rows, 2)


def differences(summary: Summary) -> list[Block]:
    first = first_condition(summary.systems)
    units = {name: each.counts.figure for s in summary.systems for name, each in s.figures.items()}

    def weight(each: Comparison) -> tuple[bool, ...]:
        """A long table must not bury what a reader came for."""
        return each.metric.name == "wer", are_rivals(each, first), each.verdict.endswith("better")

    shown = [
        each
        for each in sorted(summary.comparisons, key=weight, reverse=True)
        if each.metric.name == "wer"
        or (are_rivals(each, first) and each.metric.topic != "normalizers")
    ]
    rows = [
        [
            each.metric.label,
            pair(each),
            overview.verdict(each, summary.cluster_unit),
            difference(each, units[each.metric.name]),
            f"{each.trials:,}",
        ]
        for each in shown
    ]
    note = (
        "Each is on the trials that both sides completed. Verdicts on WER are corrected for their "
        "number (Holm), so an interval may just exclude zero and still be too close to call. "
        "Those on other metrics are not."
    )
    header = ["Metric", "Pair", "Verdict", "Difference", "Trials"]
    return [note, Table(header, rows, 3)] if rows else []
