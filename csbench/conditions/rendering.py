"""Rendered audio, and keeping a reference in step with it."""

from typing import TYPE_CHECKING, Self, TypeVar

from msgspec.structs import replace

from csbench.records import Label, Record, Rendered, Segment, Transcript, Word

if TYPE_CHECKING:
    from csbench.audio.samples import Samples


class Rendering(Record, frozen=True):
    samples: "Samples"
    """One channel. What `render` gives is stored in 16 bits without loss."""
    rate: int
    time_scale: float | None = 1.0
    """What the source's times are multiplied by. None if they say nothing about this audio."""
    labels: tuple[Label, ...] = ()

    def sounding(self, samples: "Samples") -> Self:
        """Other samples, in which everything happens when it did."""
        return replace(self, samples=samples)

    def stretched(self, samples: "Samples", scale: float) -> Self:
        """Other samples, in which everything takes `scale` times as long."""
        labels = tuple(_moved(label, scale) for label in self.labels)
        time_scale = self.time_scale and self.time_scale * scale
        return replace(self, samples=samples, time_scale=time_scale, labels=labels)


def retime(reference: Transcript, time_scale: float | None) -> Transcript:
    """The reference as it fits a rendering. With no scale, it loses all that has a time."""
    if time_scale == 1:
        return reference
    segments = tuple(
        replace(_moved(s, time_scale), words=tuple(_moved(word, time_scale) for word in s.words))
        for s in reference.segments
    )
    stretches = {
        name: tuple(_moved(each, time_scale) for each in getattr(reference, name) if time_scale)
        for name in ("turns", "labels", "ignored", "evaluated")
    }
    return replace(reference, segments=segments, **stretches)


def as_heard(reference: Transcript | None, rendered: Rendered | None) -> Transcript | None:
    """The reference for a trial: its times are the rendering's, and so are any labels."""
    if reference is None or rendered is None:
        return reference
    reference = retime(reference, rendered.time_scale)
    return replace(reference, labels=rendered.labels) if rendered.labels else reference


Timed = TypeVar("Timed", Label, Segment, Word)


def _moved(part: Timed, scale: float | None) -> Timed:
    start, end = (
        None if time is None or scale is None else round(time * scale)
        for time in (part.start_ms, part.end_ms)
    )
    return replace(part, start_ms=start, end_ms=end)
