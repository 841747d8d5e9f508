"""The clips that the page lists, and those that it shows word by word. The worst come first."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import msgspec

from csbench.errors import counted
from csbench.records import CLEAN, Json
from csbench.report.evidence import Evidence
from csbench.report.html.audio import Players
from csbench.report.html.takes import take
from csbench.report.mistakes import Mistakes
from csbench.report.summary import Summary, TrialResult
from csbench.report.tables import MISSING, percent
from csbench.scoring.counts import ErrorRate
from csbench.scoring.scorer import Scorer

# With the chart library and the tables, these keep a page under 15 MB, and quick to write.
_MOST_DETAILED = 300
_DETAIL_BYTES = 4_000_000
_LIST_BYTES = 3_000_000
_PREVIEW_CHARACTERS = 200

Tally = tuple[int, int, str]
"""Errors, words, and the status if some trial was not answered."""


class Catalogue:
    def __init__(
        self, summary: Summary, evidence: Evidence, players: Players, details: int | None
    ) -> None:
        self._summary = summary
        self._evidence = evidence
        self._players = players
        self._systems = {(s.provider, s.condition): at for at, s in enumerate(summary.systems)}
        conditions = list(dict.fromkeys(condition for _, condition in self._systems))
        conditions.sort(key=lambda name: name != CLEAN)
        self.condition = next(iter(conditions), CLEAN)
        """The one whose mistakes are counted."""
        self.mistakes = Mistakes()
        self.notes: list[str] = []
        self._in_part = 0

        self._results = defaultdict[str, list[TrialResult]](list)
        for result in summary.trials:
            self._results[result.trial.clip_id].append(result)
        worst = self._worst_first(several=len(conditions) > 1)
        self.total = len(worst)
        detailed = self._details(worst, details)
        listed, figures = self._list(worst, len(detailed))
        self.data: Json = {
            "systems": list(self._systems),
            "conditions": conditions,
            "figures": figures,
            "clips": listed,
            "details": detailed,
        }
        self._explain(len(listed), len(detailed))

    def _worst_first(self, *, several: bool) -> list[str]:
        """By their errors in the first condition, which the list opens on, and in all, by turns."""

        def ranked(condition: str | None) -> list[str]:
            errors = dict.fromkeys(self._results, 0)
            for result in self._summary.trials:
                wer = result.scores.wer if result.scores else None
                if wer and condition in (None, result.trial.condition):
                    errors[result.trial.clip_id] += wer.errors
            return sorted(errors, key=errors.__getitem__, reverse=True)

        if not several:
            return ranked(None)
        return list(dict.fromkeys(chain(*zip(ranked(self.condition), ranked(None), strict=True))))

    def _details(self, clips: Sequence[str], most: int | None) -> list[list[msgspec.Raw]]:
        """The takes of the first clips: one for each, and then their others while there is room."""
        scorer = self._scorer()
        room = _DETAIL_BYTES if most is None else float("inf")
        takes = {
            clip: self._takes(clip) for clip in clips[: _MOST_DETAILED if most is None else most]
        }
        queue = [own[0] for own in takes.values()] + [t for own in takes.values() for t in own[1:]]
        details = defaultdict[str, list[msgspec.Raw]](list)
        for results in queue:
            trial = results[0].trial
            shown, alignments = take(results, self._evidence, scorer, self._players)
            if trial.clip_id not in details:
                reference = self._evidence.references[trial.clip_id][0]
                shown["reference"] = reference and reference.text
            encoded = msgspec.json.encode(shown)
            if (room := room - len(encoded)) < 0:
                break
            details[trial.clip_id].append(msgspec.Raw(encoded))
            if (trial.condition, trial.draw) == (self.condition, 0) and alignments:
                self.mistakes.add(trial.clip_id, alignments)
        self._in_part = sum(len(own) < len(takes[clip]) for clip, own in details.items())
        return list(details.values())

    def _takes(self, clip: str) -> list[list[TrialResult]]:
        takes = defaultdict(list)
        for result in self._results[clip]:
            takes[result.trial.condition, result.trial.draw].append(result)
        return [takes[key] for key in sorted(takes, key=lambda key: key[0] != self.condition)]

    def _scorer(self) -> Scorer:
        scorer, about = self._evidence.scorer(), self._summary.provenance
        used = scorer.signed(about.languages).normalizer_signatures[0]
        if used != (scored := next(iter(about.scoring.normalizer_signatures), used)):
            self.notes.append(
                f"The words are aligned with the normaliser {used}, but were scored with {scored}, "
                "which this page did not load. The marked errors may differ from the counts."
            )
        return scorer

    def _list(self, clips: Sequence[str], least: int) -> tuple[list[object], list[object]]:
        """Each clip's id, first words, and figure for each system, as its place in a table."""
        places: dict[Tally | None, int] = {None: 0}
        listed: list[object] = []
        room = _LIST_BYTES
        for clip in clips:
            reference = self._evidence.references[clip][0]
            text = reference.text[:_PREVIEW_CHARACTERS] if reference else None
            room -= len(f"{clip}{text}".encode()) + 4 * len(self._systems) + 8
            if room < 0 and len(listed) >= least:
                break
            cells = [places.setdefault(each, len(places)) for each in self._tallies(clip)]
            listed.append((clip, text, cells))
        return listed, [each and (_shown(*each), *each) for each in places]

    def _tallies(self, clip: str) -> list[Tally | None]:
        """For each system, pooled over draws."""
        tallies: list[Tally | None] = [None] * len(self._systems)
        for result in self._results[clip]:
            at = self._systems[result.trial.provider, result.trial.condition]
            errors, words, status = tallies[at] or (0, 0, "")
            if result.scores and (wer := result.scores.wer):
                errors, words = errors + wer.errors, words + wer.reference_length
            tallies[at] = errors, words, status if result.status == "answered" else result.status
        return tallies

    def _explain(self, listed: int, detailed: int) -> None:
        if detailed < self.total:
            self.notes.append(
                f"Details are included for the {counted(detailed, 'clip')} with the most errors, "
                f"and left out for the other {self.total - detailed:,}."
            )
        if self._in_part:
            self.notes.append(
                f"For want of room, conditions other than {self.condition} are left out of the "
                f"details of {counted(self._in_part, 'clip')}."
            )
        if self._summary.provenance.providers and (self._in_part or detailed < self.total):
            self.notes.append("For more, run csbench report --details N.")
        if listed < self.total:
            self.notes.append(
                f"The list stops after {listed:,} clips. The {self.total - listed:,} with the "
                "fewest errors are only in trials.csv."
            )
        self.notes += filter(None, [self._players.note()])


def _shown(errors: int, words: int, status: str) -> str:
    if status or words:
        return status or percent(ErrorRate(errors, words))
    return counted(errors, "word") if errors else MISSING
