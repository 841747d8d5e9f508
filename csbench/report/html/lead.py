"""The page's first sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from csbench.analysis.summary import Summary, System
from csbench.errors import counted, first_few
from csbench.records import CLEAN
from csbench.report import overview
from csbench.report.html import enhancement
from csbench.report.tables import first_condition, percent, where, with_interval

_MOST_WEAKNESSES = 4
_MOST_SENTENCES = 3


def tested(summary: Summary) -> str:
    about = summary.provenance
    providers = dict.fromkeys(system.provider for system in summary.systems)
    conditions = dict.fromkeys(system.condition for system in summary.systems)
    sentence = f"{counted(len(providers), 'provider')} on " if providers else ""
    heard = [each.clips for each in summary.quality.conditions] if summary.quality else []
    tried = summary.tried_clips or max(heard or [about.clips])
    sentence += f"{tried:,} of " if tried < about.clips else ""
    sentence += counted(about.clips, "clip")
    if seconds := about.audio_seconds:
        size, unit = (3600, "hours") if seconds >= 7200 else (60, "minutes")
        length = f"{seconds / size:,.1f} {unit}" if seconds >= 60 else f"{seconds:.0f} s"
        sentence += f" ({length} in all)" if tried < about.clips else f" ({length})"
    if len(conditions) > 1:
        sentence += f", under {len(conditions):,} conditions"
    elif conditions and CLEAN not in conditions:
        sentence += f", under {next(iter(conditions))}"
    spoken = "Language" if len(about.languages) == 1 else "Languages"
    return (
        f"{sentence}. {spoken}: {first_few(about.languages)}."
        if about.languages
        else f"{sentence}."
    )


def findings(summary: Summary) -> tuple[list[str], list[str]]:
    """The sentences that are shown, and those that are folded away when there are many."""
    every = overview.findings(summary)
    shown = [] if summary.complete else ["These results are incomplete, and may still change."]
    shown += overview.partial(summary)
    shown += [*_standing(summary), *enhancement.sentences(summary)]
    if len(every) <= _MOST_SENTENCES:
        return shown + every, []
    shown.append(overview.tally(summary))
    if changes := len(summary.order_changes()):
        shown.append(f"The normaliser decides the order of {counted(changes, 'pair')}.")
    return shown, [sentence for sentence in every if sentence not in shown]


def _standing(summary: Summary) -> Iterator[str]:
    """The lowest WER, and where each provider does worst."""
    rated = [system for system in summary.systems if system.wer and system.wer.rate is not None]
    if not rated:
        return
    first = first_condition(rated)
    rivals = sorted((system for system in rated if system.condition == first), key=_rate)
    place = "on this dataset" if len(rivals) == len(rated) and first == CLEAN else where(first)
    best = [system for system in rivals if _rate(system) == _rate(rivals[0])]
    if len(rivals) == 1:
        yield f"{best[0].provider} has a word error rate (WER) of {_wer(best[0])} {place}."
    elif len({s.covered for s in rivals}) == 1 and not any(s.pending for s in rivals):
        # Otherwise they heard different clips.
        names = first_few(system.provider for system in best)
        has = "has" if len(best) == 1 else "share"
        yield f"{names} {has} the lowest word error rate (WER) {place}: {_wer(best[0])}." + (
            _certainty(summary, best[0]) if len(best) == 1 else ""
        )
    yield from islice(_weaknesses(rivals, rated), _MOST_WEAKNESSES)


def _weaknesses(rivals: Sequence[System], rated: Sequence[System]) -> Iterator[str]:
    """A sentence for each condition that is some provider's worst."""
    sufferers = defaultdict(list)
    for rival in rivals:
        own = [s for s in rated if s.provider == rival.provider and s.untried == rival.untried]
        own = [system for system in own if not system.pending]
        if len(own) > 1 and (worst := max(own, key=_rate)).condition != rival.condition:
            sufferers[worst.condition].append(worst)
    for condition, found in sufferers.items():
        found.sort(key=_rate)
        if len(found) == 1:
            yield f"{found[0].provider} does worst under {condition}: {_wer(found[0])}."
        else:
            names = f"Each of {first_few(system.provider for system in found)}"
            who = "Every provider" if len(found) == len(rivals) else names
            span = f"from {percent(found[0].wer)} to {percent(found[-1].wer)}"
            yield f"{who} does worst under {condition}, {span}."


def _certainty(summary: Summary, best: System) -> str:
    """The lowest figure is no win until the paired tests say so."""
    key, doubts, wins = (best.provider, best.condition), [], 0
    for each in summary.comparisons:
        pair = each.first, each.second
        if each.metric.name == "wer" and key in pair and each.first[1] == each.second[1]:
            place, other = ("first", each.second) if key == each.first else ("second", each.first)
            if each.verdict == f"{place} is better":
                wins += 1
            else:
                doubts.append(other[0])
    if len(doubts) > 2 and not wins:
        return " Its lead over each of the others may be chance."
    if doubts:
        return f" Its lead over {first_few(doubts)} may be chance."
    return " Its lead is beyond chance." if wins else ""


def _rate(system: System) -> float:
    return (system.wer and system.wer.rate) or 0


def _wer(system: System) -> str:
    return with_interval(system.figures["wer"])
