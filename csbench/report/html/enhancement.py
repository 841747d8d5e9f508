"""What enhancers did, in sentences and charts."""

from collections.abc import Iterable, Iterator, Sequence

from csbench.analysis.summary import Contrast, Side, Study, Summary
from csbench.report.enhancement_tables import enhancement_blocks
from csbench.report.html.charts import WER_AXIS, Chart, Part, Point, worth_drawing
from csbench.report.tables import Block, Table, percent, where

_MOST_STUDIES = 3
_MOST_SOUNDS = 6


def sentences(summary: Summary) -> Iterator[str]:
    for study in summary.enhancers[:_MOST_STUDIES]:
        if pooled := _pooled(study):
            effects = [
                f"{percent(side.wer)} with {_name(study, side)} ({_verdict(side)})"
                for side in pooled.enhanced
            ]
            raw = percent(pooled.raw.wer)
            yield f"Pooled WER {where(study.raw)} goes from {raw} to {' and '.join(effects)}."
    if summary.quality and not summary.systems:
        pooled_sounds = [each for each in summary.quality.conditions if not each.scenario]
        for each in pooled_sounds[:_MOST_SOUNDS]:
            if each.mos:
                change = f", {each.change.value:+.2f} from the enhancer" if each.change else ""
                yield f"MOS {where(each.condition)} is {each.mos.value:.2f} of 5{change}."


def parts(summary: Summary, blocks: Sequence[Block]) -> Iterator[Part]:
    """The sentences among the report's `blocks`, then each study's charts and tables."""
    yield "", [block for block in blocks if isinstance(block, str)]
    for study in summary.enhancers:
        tables = [block for block in enhancement_blocks([study]) if isinstance(block, Table)]
        place = where(study.raw)
        yield place[0].upper() + place[1:], [*worth_drawing(*_before_and_after(study)), *tables]


def _before_and_after(study: Study) -> Iterator[Chart]:
    def chart(kind: str, rows: Iterable[tuple[str, Contrast]]) -> Chart:
        points = [
            Point(_name(study, side), name, 100 * side.wer.rate)
            for name, contrast in rows
            for side in (contrast.raw, *contrast.enhanced)
            if side.wer.rate is not None
        ]
        return Chart("changes", f"Before and after {where(study.raw)}, by {kind}", WER_AXIS, points)

    every = study.contrasts
    yield chart("provider", ((c.provider, c) for c in every if c.provider and not c.scenario))
    yield chart("scenario", ((c.scenario, c) for c in every if c.scenario and not c.mode))


def sound_against_errors(summary: Summary) -> list[Chart]:
    sounds = summary.quality.conditions if summary.quality else []
    scores = {each.condition: each.mos.value for each in sounds if each.mos and not each.scenario}
    points = [
        Point(study.raw, _name(study, side), 100 * side.wer.rate, x=scores[side.condition])
        for study in summary.enhancers
        if (pooled := _pooled(study))
        for side in (pooled.raw, *pooled.enhanced)
        if side.condition in scores and side.wer.rate is not None
    ]
    across = f"MOS by {summary.quality and summary.quality.model}; higher sounds better"
    title = "How it sounds, against how it is transcribed"
    return worth_drawing(Chart("paths", title, WER_AXIS, points, across))


def _pooled(study: Study) -> Contrast | None:
    return next((c for c in study.contrasts if not (c.scenario or c.mode or c.provider)), None)


def _verdict(side: Side) -> str:
    if not (ends := side.change.interval if side.change else None):
        return "no interval"
    return "worse" if ends[0] > 0 else "better" if ends[1] < 0 else "may be chance"


def _name(study: Study, side: Side) -> str:
    return "raw" if side.condition == study.raw else side.condition.removeprefix(f"{study.raw}+")
