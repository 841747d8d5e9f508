"""What a system's answers took: time and money."""

from collections.abc import Iterable, Sequence

from csbench.records import LatencyKind
from csbench.report.summary import Latency, Streaming, TrialResult


def latency(times: Iterable[float | None], kind: LatencyKind) -> Latency | None:
    """The median and the 95th percentile, interpolated as numpy does."""
    ordered = sorted(time for time in times if time is not None)

    def at(share: float) -> float:
        below, part = divmod(share * (len(ordered) - 1), 1)
        low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
        return round(low + (high - low) * part, 2)

    return Latency(at(0.5), at(0.95), kind) if ordered else None


def streaming(answers: Sequence[TrialResult]) -> Streaming:
    streams = [answer.stream for answer in answers if answer.stream]
    return Streaming(
        latency((stream.first_partial_ms for stream in streams), "stream"),
        latency((stream.final_ms for stream in streams), "stream"),
        sum(stream.revised_words for stream in streams),
        sum(stream.partial_words for stream in streams),
    )


def cost(answers: Sequence[TrialResult]) -> float | None:
    known = [answer.cost_usd for answer in answers if answer.cost_usd is not None]
    return round(sum(known), 9) if len(known) == len(answers) else None
