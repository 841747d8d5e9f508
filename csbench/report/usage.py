"""What a system's answers took: time and money."""

from array import array
from collections.abc import Iterable, Sequence

from csbench.records import LatencyKind, StreamFigures
from csbench.report.summary import Latency, Streaming, TrialResult


class Usage:
    def __init__(self) -> None:
        self._times = array("d")
        self._streams: list[StreamFigures] = []
        self._usd: float | None = 0

    def add(self, answers: Sequence[TrialResult]) -> None:
        self._times.extend(each.latency_ms for each in answers if each.latency_ms is not None)
        self._streams += (each.stream for each in answers if each.stream)
        known = [each.cost_usd for each in answers if each.cost_usd is not None]
        is_known = len(known) == len(answers)
        self._usd = sum(known, self._usd) if is_known and self._usd is not None else None

    def latency(self, kind: LatencyKind) -> Latency | None:
        return latency(self._times, kind)

    def streaming(self) -> Streaming:
        streams = self._streams
        return Streaming(
            latency((stream.first_partial_ms for stream in streams), "stream"),
            latency((stream.final_ms for stream in streams), "stream"),
            sum(stream.revised_words for stream in streams),
            sum(stream.partial_words for stream in streams),
        )

    def cost_usd(self) -> float | None:
        return None if self._usd is None else round(self._usd, 9)


def latency(times: Iterable[float | None], kind: LatencyKind) -> Latency | None:
    """The median and the 95th percentile, interpolated as numpy does."""
    ordered = sorted(time for time in times if time is not None)

    def at(share: float) -> float:
        below, part = divmod(share * (len(ordered) - 1), 1)
        low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
        return round(low + (high - low) * part, 2)

    return Latency(at(0.5), at(0.95), kind) if ordered else None
