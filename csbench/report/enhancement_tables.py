"""The enhancers' effect and perceptual quality, as tables."""

from collections.abc import Callable, Iterator, Sequence

from csbench.analysis.statistics import Estimate
from csbench.analysis.summary import (
    Contrast,
    FileEffect,
    PerceptualQuality,
    Side,
    Study,
)
from csbench.errors import counted
from csbench.report.tables import MISSING, Block, Table, percent, under

_MOST_FILES = 5
_EXPLANATION = (
    "WER is pooled over words, on the trials that the raw audio and every enhancer in the row "
    "completed. In brackets is its change as a share of the raw WER, with a paired 95% interval. "
    "Below zero, the enhancer helped."
)
_NO_LEAK = (
    "Leaked words are not scored: that needs word times from the provider, and labels for where "
    "another voice speaks alone."
)


def enhancement_blocks(studies: Sequence[Study]) -> Iterator[Block]:
    if studies:
        yield _EXPLANATION
    for study in studies:
        if not study.contrasts:
            yield f"No trial was completed both raw and with every enhancer under {study.raw}."
        yield from (_by_scenario(study), _by_provider(study), _spreads(study), _leaks(study))
        yield from (_tally(study), _files(study, "helped", -1), _files(study, "hurt", 1))
    if studies and not any(_leaks(study).rows for study in studies):
        yield _NO_LEAK


def in_brief(study: Study) -> list[Table]:
    return [_by_scenario(study), _by_provider(study), _leaks(study), _tally(study)]


def _by_scenario(study: Study) -> Table:
    pooled = [each for each in study.contrasts if each.mode is None]
    shown = pooled if any(each.scenario for each in pooled) else []
    return _wers(study, ["Scenario"], shown, lambda each: [each.scenario or "all"])


def _by_provider(study: Study) -> Table:
    return _wers(study, ["Provider", "Mode"], _providers(study), _who)


def _leaks(study: Study) -> Table:
    def rate(side: Side) -> str:
        return (
            f"{side.leak.rate:,.1f} ({counted(side.leak.words, 'word')})" if side.leak else MISSING
        )

    rows = [
        [*_who(each), f"{leak.ratio[1]:,.2f}", rate(each.raw), *_cells(study, each, rate)]
        for each in _providers(study)
        if (leak := each.raw.leak)
    ]
    title = f"Leaked words a minute{under(study.raw)}"
    return Table([title, "Mode", "Minutes", "Raw", *_names(study)], rows, 2)


def _tally(study: Study) -> Table:
    rows = []
    for name in study.conditions:
        if own := [each.difference for each in study.files if each.condition == name]:
            counts = sum(x < 0 for x in own), sum(x > 0 for x in own), own.count(0)
            rows.append([_short(study, name), *(f"{count:,}" for count in counts)])
    return Table([f"Files{under(study.raw)}", "Helped", "Hurt", "Unchanged"], rows)


def quality_blocks(quality: PerceptualQuality) -> Iterator[Block]:
    yield (
        f"The mean opinion score (MOS) is from {quality.model}: 1 to 5, and higher is better. It "
        "is the mean over segments in which the main speaker talks, and then over scenarios. Its "
        "change is against the same audio with no enhancer. STOI and SI-SDR compare with the clip "
        "before any condition. Audio that sounds better may still be transcribed worse."
    )
    yield sounds(quality)


def sounds(quality: PerceptualQuality) -> Table:
    found = quality.conditions
    columns = {f"Quality by {quality.model}": [each.condition for each in found]}
    if any(each.scenario for each in found):
        columns["Scenario"] = [each.scenario or "all" for each in found]
    text_columns = len(columns)
    columns["Clips"] = [f"{each.clips:,}" for each in found]
    columns["Segments"] = [f"{each.segments:,}" for each in found]
    columns["MOS"] = [_estimate(each.mos, ".2f") for each in found]
    optional = {
        "Change": [_estimate(each.change, "+.2f") for each in found],
        "STOI": [MISSING if each.stoi is None else f"{each.stoi:.3f}" for each in found],
        "SI-SDR": [MISSING if each.si_sdr is None else f"{each.si_sdr:.1f} dB" for each in found],
    }
    shown = {name: cells for name, cells in optional.items() if set(cells) - {MISSING}}
    return Table.of(columns | shown, text_columns)


def _wers(
    study: Study,
    heads: list[str],
    contrasts: Sequence[Contrast],
    describe: Callable[[Contrast], list[str]],
) -> Table:
    def wer(side: Side) -> str:
        change = side.change
        ends = change and change.interval
        span = f", {ends[0]:+.0%} to {ends[1]:+.0%}" if ends else ""
        return percent(side.wer) + (f" ({change.value:+.0%}{span})" if change else "")

    def best(each: Contrast) -> str:
        helps = each.best.wer.errors < each.raw.wer.errors
        return _short(study, each.best.condition) if helps else "none helps"

    rows = [
        [*describe(c), f"{c.trials:,}", percent(c.raw.wer), *_cells(study, c, wer), best(c)]
        for c in contrasts
    ]
    title = f"WER by {heads[0].lower()}{under(study.raw)}"
    return Table([title, *heads[1:], "Trials", "Raw", *_names(study), "Best"], rows, len(heads))


def _spreads(study: Study) -> Table:
    rows = [
        [
            _short(study, each.condition),
            f"{each.lowest:.1%}",
            f"{each.highest:.1%}",
            f"{100 * (each.highest - each.lowest):.1f} points",
        ]
        for each in study.spreads
    ]
    return Table([f"Spread between providers{under(study.raw)}", "Lowest", "Highest", "Gap"], rows)


def _files(study: Study, verb: str, sign: int) -> Table:
    def most(name: str) -> list[FileEffect]:
        own = [f for f in study.files if f.condition == name and sign * f.difference > 0]
        return sorted(own, key=lambda each: -abs(each.difference))[:_MOST_FILES]

    rows = [
        [
            each.audio_id,
            _short(study, name),
            f"{each.raw:.1%}",
            f"{each.enhanced:.1%}",
            f"{100 * each.difference:+.1f} points",
        ]
        for name in study.conditions
        for each in most(name)
    ]
    header = [f"Files {verb} most{under(study.raw)}", "Enhancer", "Raw", "Enhanced", "Difference"]
    return Table(header, rows, 2)


def _providers(study: Study) -> list[Contrast]:
    """Over all scenarios. Pooling one provider would only repeat it."""
    every = [each for each in study.contrasts if each.scenario is None]

    def pools_several(pool: Contrast) -> bool:
        return sum(bool(c.provider) and pool.mode in (None, c.mode) for c in every) > 1

    return [each for each in every if each.provider or pools_several(each)]


def _who(contrast: Contrast) -> list[str]:
    return [contrast.provider or "all", contrast.mode or ""]


def _cells(study: Study, contrast: Contrast, show: Callable[[Side], str]) -> list[str]:
    shown = {side.condition: show(side) for side in contrast.enhanced}
    return [shown.get(name, MISSING) for name in study.conditions]


def _names(study: Study) -> list[str]:
    return [_short(study, name) for name in study.conditions]


def _short(study: Study, condition: str) -> str:
    return "raw" if condition == study.raw else condition.removeprefix(f"{study.raw}+")


def _estimate(estimate: Estimate | None, form: str) -> str:
    if estimate is None:
        return MISSING
    ends = estimate.interval
    return f"{estimate.value:{form}}" + (f" ({ends[0]:{form}} to {ends[1]:{form}})" if ends else "")
