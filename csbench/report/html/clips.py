"""The clips that the page lists, and those that it shows word by word. The worst come first."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import accumulate, chain, groupby, takewhile
from operator import attrgetter

import msgspec

from csbench.errors import counted
from csbench.records import CLEAN, Json
from csbench.report.evidence import Evidence
from csbench.report.html.audio import Players
from csbench.report.html.excerpt import cut_to_opening
from csbench.report.html.takes import take
from csbench.report.mistakes import Mistakes
from csbench.report.summary import Summary, TrialResult
from csbench.report.tables import MISSING, percent
from csbench.scoring.counts import ErrorRate
from csbench.scoring.scorer import Scorer

# With the chart library and the tables, these keep a page under 15 MB, and quick to write.
_MOST_DETAILED = 300
_DETAIL_BYTES = 4_000_000
_MOST_TRIALS = 50_000  # more than those bytes can hold
_LIST_BYTES = 3_000_000
_PREVIEW_CHARACTERS = 200
_SYSTEM_AND_CLIP = attrgetter("trial.provider", "trial.clip_id", "trial.condition")

Errors = tuple[int, int, str]
"""Errors, words, and the status if some trial was not answered."""


class ClipList:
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
        self._in_part: set[str] = set()
        self._cut: set[str] = set()

        worst = self._worst_first(several=len(conditions) > 1)
        self.total = len(worst)
        candidates = worst[: _MOST_DETAILED if details is None else details]
        fit = self._room_for(worst)
        self._results: dict[str, list[TrialResult]] = {clip: [] for clip in candidates}
        self._figures: dict[Errors | None, int] = {None: 0}
        """Each distinct figure, with its place in the page's table of them."""
        self._cells = {c: [0] * len(self._systems) for c in worst[: max(fit, len(candidates))]}
        """For each clip and system, the place of its figure."""
        whole = max(_MOST_TRIALS * self.total // (len(summary.trials) or 1), 1)
        self._gather(set(candidates[:whole] if details is None else candidates))
        detailed = self._details(candidates, _DETAIL_BYTES if details is None else math.inf)
        listed = [(c, self._preview(c), self._cells[c]) for c in worst[: max(fit, len(detailed))]]
        figures = [each and (_shown(*each), *each) for each in self._figures]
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
        in_all, in_first = Counter[str](), Counter[str]()
        for result in self._summary.trials:
            trial, wer = result.trial, result.scores and result.scores.wer
            errors = wer.errors if wer else 0
            in_all[trial.clip_id] += errors
            in_first[trial.clip_id] += errors if trial.condition == self.condition else 0
        orders = [in_first, in_all] if several else [in_all]
        ranked = (sorted(errors, key=errors.__getitem__, reverse=True) for errors in orders)
        return list(dict.fromkeys(chain.from_iterable(zip(*ranked, strict=True))))

    def _room_for(self, clips: Sequence[str]) -> int:
        """How many of these the list can hold."""
        sizes = (len(f"{c}{self._preview(c)}".encode()) + 4 * len(self._systems) + 8 for c in clips)
        return sum(1 for _ in takewhile(_LIST_BYTES.__ge__, accumulate(sizes)))

    def _preview(self, clip: str) -> str | None:
        reference = self._evidence.reference(clip)[0]
        return reference.text[:_PREVIEW_CHARACTERS] if reference else None

    def _gather(self, whole: Collection[str]) -> None:
        """A system's draws of a clip follow each other, and are pooled."""
        shown = (result for result in self._summary.trials if result.trial.clip_id in self._cells)
        for (provider, clip, condition), draws in groupby(shown, _SYSTEM_AND_CLIP):
            errors, words, status = 0, 0, ""
            for result in draws:
                if clip in self._results:
                    self._keep(result, is_whole=clip in whole)
                if result.scores and (wer := result.scores.wer):
                    errors, words = errors + wer.errors, words + wer.reference_length
                status = status if result.status == "answered" else result.status
            place = self._figures.setdefault((errors, words, status), len(self._figures))
            self._cells[clip][self._systems[provider, condition]] = place

    def _keep(self, result: TrialResult, *, is_whole: bool) -> None:
        """Of a clip that there won't be room for whole, only a take to open on."""
        clip, hearing = result.trial.clip_id, result.trial.hearing
        kept = self._results[clip]
        if is_whole or not kept or hearing in (kept[0].trial.hearing, (clip, self.condition, 0)):
            kept.append(result)
        else:
            self._in_part.add(clip)

    def _details(self, clips: Sequence[str], room: float) -> list[list[msgspec.Raw]]:
        """The takes of the first clips: one for each, and then their others while there is room."""
        scorer = self._scorer()
        takes = {clip: self._takes(clip) for clip in clips}
        queue = [own[0] for own in takes.values()] + [t for own in takes.values() for t in own[1:]]
        details = defaultdict[str, list[msgspec.Raw]](list)
        for results in queue:
            trial = results[0].trial
            shown, alignments = take(results, self._evidence, scorer, self._players)
            if trial.clip_id not in details:
                reference = self._evidence.reference(trial.clip_id)[0]
                shown["reference"] = reference and reference.text
            is_cut = room < math.inf and cut_to_opening(shown)
            encoded = msgspec.json.encode(shown)
            if (room := room - len(encoded)) < 0:
                break
            details[trial.clip_id].append(msgspec.Raw(encoded))
            if is_cut:
                self._cut.add(trial.clip_id)
            if (trial.condition, trial.draw) == (self.condition, 0) and alignments:
                self.mistakes.add(trial.clip_id, alignments)
        short = {clip for clip, own in details.items() if len(own) < len(takes[clip])}
        self._in_part = (self._in_part | short) & details.keys()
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

    def _explain(self, listed: int, detailed: int) -> None:
        if detailed < self.total:
            self.notes.append(
                f"Details are included for the {counted(detailed, 'clip')} with the most errors, "
                f"and left out for the other {self.total - detailed:,}."
            )
        if self._in_part:
            self.notes.append(
                f"For want of room, conditions other than {self.condition} are left out of the "
                f"details of {counted(len(self._in_part), 'clip')}."
            )
        if self._cut:
            self.notes.append(
                f"The details of {counted(len(self._cut), 'long clip')} show only the opening."
            )
        is_partial = self._in_part or self._cut or detailed < self.total
        if self._summary.provenance.providers and is_partial:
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
