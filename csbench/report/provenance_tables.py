"""Where a report's figures come from, and what each provider returned."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from csbench.analysis.summary import Summary, System
from csbench.errors import counted
from csbench.records import Price
from csbench.report.tables import MISSING, Block, Table

_CAPABILITIES = {
    "languageTags": "Language tags",
    "languageChangePoints": "Language changes",
    "timestamps": "Timestamps",
    "wordTimestamps": "Word times",
    "segmentTimestamps": "Segment times",
    "speakerLabels": "Speakers",
}


def capabilities(summary: Summary) -> Table:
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
    header = ["Provider", *_CAPABILITIES.values(), *(["Notes"] if any(notes.values()) else [])]
    return Table(header, [row[: len(header)] for row in rows], len(header))


def provenance(summary: Summary) -> list[Block]:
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
