"""Perceptual quality by condition and scenario, and what each enhancer does to it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from statistics import fmean

from csbench.records import ConditionInfo, Hearing, Quality
from csbench.report.analysis import Analysis
from csbench.report.enhancement_summary import PerceptualQuality, Sound, Unheard
from csbench.report.rows import Ratios
from csbench.scoring.statistics import Estimate, estimate

Clips = Mapping[tuple[str, int], Quality]
"""By clip id and draw."""


def perceptual_quality(
    model: str,
    qualities: Callable[[str], Mapping[Hearing, Quality]],
    analysis: Analysis,
    conditions: Mapping[str, ConditionInfo],
) -> PerceptualQuality:
    """`qualities` gives one condition's at a time."""
    scenarios, sounds, unscored = analysis.scenarios, [], []
    for name, info in conditions.items():
        every = qualities(name)
        unscored += [Unheard(*heard, each.problem) for heard, each in every.items() if each.problem]
        own, twin = _scored(every), _scored(qualities(info.twin)) if info.twin else {}
        held = sorted({scenarios[clip] for clip, _ in own}) if scenarios else []
        for scenario in (*held, None) if own else ():
            part = {k: each for k, each in own.items() if scenario in (None, scenarios.get(k[0]))}
            sounds.append(_sound(name, scenario, part, twin, analysis))
    return PerceptualQuality(model, sounds, unscored)


def _scored(qualities: Mapping[Hearing, Quality]) -> Clips:
    return {(clip, draw): each for (clip, _, draw), each in qualities.items() if not each.problem}


def _sound(name: str, scenario: str | None, clips: Clips, twin: Clips, analysis: Analysis) -> Sound:
    scores = {key: each.mos for key, each in clips.items()}
    gains = {
        key: [after - before for after, before in zip(mos, twin[key].mos, strict=True)]
        for key, mos in scores.items()
        if key in twin and len(mos) == len(twin[key].mos)
    }
    return Sound(
        name,
        scenario,
        len(clips),
        sum(map(len, scores.values())),
        _mean_of_scenarios(scores, analysis),
        _mean_of_scenarios(gains, analysis),
        _mean(each.stoi for each in clips.values()),
        _mean(each.si_sdr for each in clips.values()),
    )


def _mean_of_scenarios(
    segments: Mapping[tuple[str, int], Iterable[float]], analysis: Analysis
) -> Estimate | None:
    """The mean over each scenario's segments, and then over scenarios, as in Krisp's study."""
    parts = defaultdict[str | None, list[tuple[str, float]]](list)
    for (clip, _), scores in segments.items():
        for score in scores:
            parts[analysis.scenarios.get(clip)].append((clip, score))
    totals = defaultdict[Hashable, list[float]](lambda: [0, 0])
    for part in parts.values():
        for clip, score in part:
            own = totals[analysis.cluster_of(clip)]
            own[0] += score / len(part)
            own[1] += 1 / len(part)
    weighted: Ratios = totals
    return estimate([weighted], sum) if totals else None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
