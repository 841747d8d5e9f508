"""Speech Robust Bench's difficulty of a condition, on the scale of its published table."""

from collections.abc import Sequence
from statistics import fmean

from csbench.records import Quality

# For each measure: its mean and deviation over the benchmark's scenarios, and where that mean lies.
_SCALES = {"p808": (3.2050, 0.3982, 50), "pesq": (2.0590, 1.0657, 62.5)}


def difficulty(clips: Sequence[Quality]) -> float | None:
    """The mean of what DNSMOS P.808 and PESQ say, or of whichever there is."""
    parts = []
    for name, (mean, deviation, middle) in _SCALES.items():
        if scores := [score for clip in clips if (score := getattr(clip, name)) is not None]:
            parts.append(middle + 25 * (mean - fmean(scores)) / deviation)
    return round(fmean(parts), 2) if parts else None
