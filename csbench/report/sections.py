"""The body of a report. A section appears only if the run has something to put in it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

import msgspec

from csbench.errors import counted
from csbench.records import CLEAN, Price
from csbench.report import overview
from csbench.report.enhancement_tables import enhancement_blocks, quality_blocks
from csbench.report.robustness_tables import robustness_blocks
from csbench.report.summary import Comparison, Latency, Summary, System
from csbench.report.tables import (
    MISSING,
    Block,
    Table,
    difference,
    label,
    milliseconds,
    percent,
    with_interval,
)
from csbench.scoring.counts import Share
from csbench.scoring.scores import METRICS

_MOST_COLUMNS = 6
_MOST_ROWS = 50
_MOST_TRIAL_ROWS = 20_000
_CAPABILITIES = {
    "languageTags": "Language tags",
    "languageChangePoints": "Language changes",
    "timestamps": "Timestamps",
    "wordTimestamps": "Word times",
    "segmentTimestamps": "Segment times",
    "speakerLabels": "Speakers",
}


def sections(summary: Summary) -> Iterator[tuple[str, list[Block]]]:
    found: dict[str, list[Block]] = {
        "Failed and pending trials": [overview.problems(summary)],
        "Enhancers": [*enhancement_blocks(summary.enhancers)],
        "Perceptual quality": [*quality_blocks(summary.quality)] if summary.quality else [],
        "Robustness": [*robustness_blocks(summary.robustness)] if summary.robustness else [],
        "Normalisers": [figures(summary, ["normalizers"])],
        "Code-switching": [figures(summary, ["languages"]), *_code_switching(summary)],
        "Speakers and times": [
            figures(summary, ["speakers", "voices"]),
            _der_parts(summary.systems),
        ],
        "Numbers, key terms and silence": [figures(summary, ["content"]), _missed(summary.systems)],
        "Streaming": [streaming(summary.systems)],
        "Not scored": [*not_scored(summary)],
        "Paired differences": _differences(summary),
        "Slices": [*slices(summary)],
        "What each provider returned": [_capabilities(summary)],
        "Provenance": _provenance(summary),
        "Metrics per provider and clip": _per_clip(summary),
    }
    for title, blocks in found.items():
        if shown := [block for block in blocks if isinstance(block, str) or block.rows]:
            yield title, shown


def figures(summary: Summary, topics: Collection[str]) -> Table:
    """A row for each metric, and a column for each provider, on clean audio if there is any."""
    systems = [s for s in summary.systems if s.condition == CLEAN] or summary.systems[
        :_MOST_COLUMNS
    ]
    order = [metric.field for metric in METRICS]
    held = {name: each.metric for system in systems for name, each in system.figures.items()}
    metrics = sorted(held.values(), key=lambda metric: order.index(metric.field))
    rows = [
        [metric.label, *(with_interval(system.figures.get(metric.name)) for system in systems)]
        for metric in metrics
        if metric.topic in topics
    ]
    return Table(["", *map(label, systems)], [row for row in rows if set(row[1:]) != {MISSING}])


def not_scored(summary: Summary) -> list[str]:
    """One line for each reason that a metric has no figure for any provider."""
    held = {each.metric.field for system in summary.systems for each in system.figures.values()}
    missing = defaultdict(list)
    for metric in METRICS:
        if held and metric.needs and metric.field not in held:
            missing[metric.needs].append(metric.label.replace("in {}", "by language"))
    return [f"{', '.join(labels)}: {reason}." for reason, labels in missing.items()]


def slices(summary: Summary) -> list[Table]:
    """WER on clean audio by each field, the user's first. The last row pools every file."""
    names = [system.provider for system in summary.systems if system.condition == CLEAN]

    def row(value: str, systems: Sequence[System], comparisons: Sequence[Comparison]) -> list[str]:
        own = {system.provider: system for system in systems if system.condition == CLEAN}
        rates = [
            with_interval(own[name].figures.get("wer") if name in own else None) for name in names
        ]
        real = [
            f"{label(c.first)} {'<' if c.difference < 0 else '>'} {label(c.second)}"
            for c in comparisons
            if c.metric.name == "wer" and c.first[1] == CLEAN and c.verdict.endswith("better")
        ]
        clips = f"{max((system.clips for system in own.values()), default=0):,}"
        return [value, clips, *rates, *([", ".join(real) or MISSING] if len(names) > 1 else [])]

    tables = []
    for field, parts in groupby(summary.slices if names else [], lambda each: each.field):
        rows = [row(each.value, each.systems, each.comparisons) for each in parts]
        rows.append(row("all", summary.systems, summary.comparisons))
        last = ["Beyond chance"] if len(names) > 1 else []
        tables.append(Table([f"WER by {field}", "Clips", *names, *last], rows))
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


def _code_switching(summary: Summary) -> Iterator[Block]:
    if profile := summary.profile:
        words = ", ".join(f"{count:,} {code}" for code, count in sorted(profile.words.items()))
        yield (
            f"The references' words are {words} and {profile.neutral_words:,} neutral, with "
            f"{counted(profile.switch_points, 'switch point')}. CMI {profile.cmi or 0:.1f}, "
            f"M-index {profile.m_index:.2f}, I-index {profile.i_index or 0:.2f}."
        )
    for system in summary.systems:
        scores = system.scores if system.condition == CLEAN else None
        if scores and (spans := scores.lost_spans):
            yield (
                f"Of {counted(spans.spans, 'embedded stretch', 'embedded stretches')}, "
                f"{system.provider} dropped {spans.dropped:,} and replaced {spans.replaced:,}."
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
    lost = [
        [
            result.trial.provider,
            result.trial.clip_id,
            span.kind,
            span.language,
            span.said,
            span.heard,
        ]
        for result in summary.trials
        if result.scores and result.status == "answered" and result.trial.condition == CLEAN
        for span in result.scores.lost
    ]
    yield from _first(Table(["Provider", "Clip", "Lost", "Language", "Said", "Heard"], lost, 6))


def _der_parts(systems: Sequence[System]) -> Table:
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


def _missed(systems: Sequence[System]) -> Table:
    rows = []
    for system in systems:
        if system.scores and system.scores.terms and (missed := system.scores.terms.missed):
            worst = sorted(missed, key=missed.__getitem__, reverse=True)[:10]
            rows.append([label(system), ", ".join(f"{term} ({missed[term]:,})" for term in worst)])
    return Table(["Provider", "Terms missed most"], rows, 2)


def _differences(summary: Summary) -> list[Block]:
    units = {name: each.counts.figure for s in summary.systems for name, each in s.figures.items()}
    rows = [
        [
            each.metric.label,
            f"{label(each.first)} less {label(each.second)}",
            overview.verdict(each, summary.cluster_unit),
            difference(each, units[each.metric.name]),
            f"{each.trials:,}",
        ]
        for each in summary.comparisons
        if each.metric.name == "wer"
        or (each.first[1] == CLEAN and each.metric.topic != "normalizers")
    ]
    note = (
        "Each is on the trials that both sides completed. Verdicts on WER are corrected for their "
        "number (Holm), so an interval may just exclude zero and still be too close to call."
    )
    header = ["Metric", "Pair", "Verdict", "Difference", "Trials"]
    return [note, Table(header, sorted(rows, key=lambda row: row[0] != "WER"), 3)] if rows else []


def _capabilities(summary: Summary) -> Table:
    def share(systems: Sequence[System], name: str) -> str:
        count = sum(system.capabilities.get(name, 0) for system in systems)
        answered = sum(system.answered for system in systems)
        shown = {0: "no", answered: "yes"}.get(count, f"{count:,} of {answered:,}")
        return shown if answered else MISSING

    notes = {record.info.name: record.info.notes for record in summary.provenance.providers}
    providers = defaultdict(list)
    for system in summary.systems:
        providers[system.provider].append(system)
    rows = [
        [provider, *(share(own, name) for name in _CAPABILITIES), notes.get(provider, "")]
        for provider, own in providers.items()
    ]
    return Table(["Provider", *_CAPABILITIES.values(), "Notes"], rows, text_columns=8)


def _provenance(summary: Summary) -> list[Block]:
    about = summary.provenance
    length = f", {about.audio_seconds / 60:,.1f} minutes" if about.audio_seconds else ""
    facts = [
        ["Report", f"{about.generated_at}, by csbench {about.csbench}"],
        ["Dataset", f"{about.dataset} ({counted(about.clips, 'clip')}{length})"],
        ["Languages", ", ".join(about.languages) or "not given"],
        ["Signature", summary.signature],
        ["Normalisers", ", ".join(about.scoring.normalizer_signatures)],
    ]
    settings = [
        [
            record.info.name,
            ", ".join(record.model_versions) or "not reported",
            " to ".join(dict.fromkeys(filter(None, [record.first_response, record.last_response]))),
            _price(record.info.price),
            msgspec.json.format(msgspec.json.encode(record.info.settings), indent=0).decode(),
        ]
        for record in about.providers
    ]
    return [
        Table(["", ""], facts, 2),
        Table(["Provider", "Model version", "Answered at", "Price", "Settings"], settings, 5),
    ]


def _price(price: Price | None) -> str:
    if price is None:
        return "unknown"
    return (
        f"${price.usd_per_hour:g} an hour ({', '.join(filter(None, [price.source, price.date]))})"
    )


def _per_clip(summary: Summary) -> list[Block]:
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
    return _first(table, _MOST_TRIAL_ROWS, len(summary.trials))


def _first(table: Table, most: int = _MOST_ROWS, total: int = 0) -> list[Block]:
    more = (total or len(table.rows)) - most
    rest = [f"{more:,} more are in report.json."] if more > 0 else []
    return [msgspec.structs.replace(table, rows=table.rows[:most]), *rest]
