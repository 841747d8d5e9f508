"""The clips that the page lists, and those that it shows word by word. The worst come first."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import msgspec
from more_itertools import chunked, unique_everseen
from msgspec.structs import replace

from csbench.analysis.summary import Summary
from csbench.analysis.table import Table
from csbench.errors import InputError, counted
from csbench.records import CLEAN, Clip, Json
from csbench.report.html.alignments import align_trials, cut_to_opening
from csbench.report.html.audio import Players
from csbench.report.mistakes import Mistakes
from csbench.report.tables import MISSING, percent
from csbench.scoring.counts import ErrorRate
from csbench.scoring.scorer import Scorer
from csbench.storage.results import Results
from csbench.storage.trials import Trial, to_json
from csbench.text.registry import BUILT_IN

# With the chart library and the tables, these keep a page under 15 MB, and quick to write.
_MOST_DETAILED = 300
_DETAIL_BYTES = 4_000_000
_LIST_BYTES = 3_000_000
_PREVIEW_CHARACTERS = 200

Errors = tuple[int, int, str]
"""Errors, words, and the status if some trial was not answered."""


class ClipList:
    def __init__(
        self,
        summary: Summary,
        results: Results,
        table: Table,
        players: Players,
        details: int | None,
        *,
        trusted: bool,
    ) -> None:
        """`trusted` means that the user, and not the folder, named the normaliser."""
        self._summary, self._results, self._table, self._players = summary, results, table, players
        conditions = list(dict.fromkeys(system.condition for system in summary.systems))
        conditions.sort(key=lambda name: name != CLEAN)
        self.condition = next(iter(conditions), CLEAN)
        """The one whose mistakes are counted."""
        self.total = summary.tried_clips
        self.mistakes = Mistakes()
        self.notes: list[str] = []
        self._in_part: set[str] = set()
        self._cut: set[str] = set()
        self._places = {table.systems[s.key]: at for at, s in enumerate(summary.systems)}
        self._figures: dict[Errors | None, int] = {None: 0}
        """Each distinct figure, with its place in the page's table of them."""

        worst = self._worst_first(several=len(conditions) > 1)
        first = list(islice(worst, _MOST_DETAILED if details is None else details))
        room = _DETAIL_BYTES if details is None else math.inf
        detailed = self._details(list(map(results.clips.at, first)), self._scorer(trusted), room)
        listed, room = list[object](), _LIST_BYTES
        for clip_id, preview, cells in self._entries(chain(first, worst)):
            room -= len(f"{clip_id}{preview}".encode()) + 4 * len(cells) + 8
            if room < 0 and len(listed) >= len(detailed):
                break
            figures = [self._figures.setdefault(each, len(self._figures)) for each in cells]
            listed.append((clip_id, preview, figures))
        self.data: Json = {
            "systems": [system.key for system in summary.systems],
            "conditions": conditions,
            "figures": [each and (_shown(*each), *each) for each in self._figures],
            "clips": listed,
            "details": detailed,
        }
        self._explain(len(listed), len(detailed))

    def _worst_first(self, *, several: bool) -> Iterator[int]:
        """By their errors in the first condition, which the list opens on, and in all, by turns."""
        query = """
            SELECT position FROM (SELECT position, (
                SELECT sum(ifnull("wer.errors", 0) * (?1 IS NULL OR condition = ?1))
                FROM systems CROSS JOIN snapshot USING (system)
                WHERE (cluster, position) = (groups.cluster, groups.position)
            ) AS errors FROM groups ORDER BY errors DESC, position LIMIT ?2)"""
        orders = [self.condition, None] if several else [None]
        most = min(self.total, _LIST_BYTES)
        ranked = (self._table.rows(query, condition, most).fetchall() for condition in orders)
        return unique_everseen(at for (at,) in chain.from_iterable(zip(*ranked, strict=True)))

    def _entries(self, positions: Iterable[int]) -> Iterator[tuple[str, str, list[Errors | None]]]:
        """Yield each clip's id, its opening words, and each system's errors over all draws."""
        chosen = "(SELECT value AS position FROM json_each(?))"
        texts = f"""SELECT position, id, substr(json_extract(reference, '$.text'), 1, ?)
                    FROM {chosen} CROSS JOIN clips USING (position)"""
        errors = f"""
            SELECT position, system, ifnull(sum("wer.errors"), 0),
                   ifnull(sum("wer.reference_length"), 0),
                   ifnull(max(json_extract(problem, '$.status')), '')
            FROM {chosen} CROSS JOIN groups USING (position) CROSS JOIN systems
            CROSS JOIN snapshot USING (system, cluster, position) GROUP BY position, system"""
        for part in map(to_json, chunked(positions, 64)):
            cells = defaultdict[int, list[Errors | None]](lambda: [None] * len(self._places))
            for row in self._table.rows(errors, part):
                cells[row[0]][self._places[row[1]]] = row[2:]
            found = self._table.rows(texts, _PREVIEW_CHARACTERS, part)
            yield from [(clip_id, preview, cells[position]) for position, clip_id, preview in found]

    def _details(
        self, clips: Sequence[Clip], scorer: Scorer, room: float
    ) -> list[list[msgspec.Raw]]:
        """Align each clip under one condition, and then under its others while there is room."""
        queues = {clip.id: self._by_audio(clip) for clip in clips}
        firsts = (next(queue) for queue in queues.values())
        details = defaultdict[str, list[msgspec.Raw]](list)
        for trials in chain(firsts, *queues.values()):
            first = trials[0]
            shown, alignments = align_trials(trials, scorer, self._players)
            if first.clip_id not in details:
                shown["reference"] = first.clip.reference and first.clip.reference.text
            is_cut = room < math.inf and cut_to_opening(shown)
            encoded = msgspec.json.encode(shown)
            if (room := room - len(encoded)) < 0:
                break
            details[first.clip_id].append(msgspec.Raw(encoded))
            if is_cut:
                self._cut.add(first.clip_id)
            if (first.condition, first.draw) == (self.condition, 0) and alignments:
                self.mistakes.add(first.clip_id, alignments)
        self._in_part &= details.keys()
        return list(details.values())

    def _by_audio(self, clip: Clip) -> Iterator[list[Trial]]:
        """A clip's trials under each condition and draw. It is in part until all are shown."""
        query = """SELECT condition, draw, id FROM providers CROSS JOIN trials
                   ON (provider, clip_id) = (name, ?) ORDER BY providers.rowid, condition, draw"""
        ids = defaultdict(list)
        for condition, draw, trial_id in self._results.db.execute(query, [clip.id]):
            ids[condition, draw].append(trial_id)
        first, *others = (ids[key] for key in sorted(ids, key=lambda key: key[0] != self.condition))
        self._in_part.update([clip.id] if others else [])
        yield self._results.load(first)
        trials = self._results.trials(chain(*others))
        yield from (list(islice(trials, len(own))) for own in others)
        self._in_part.discard(clip.id)

    def _scorer(self, trusted: bool) -> Scorer:
        """A results folder may be a stranger's, and showing it must not run their code."""
        about = self._summary.provenance
        settings, scorer = about.scoring, None
        if trusted or settings.normalizers[0] in BUILT_IN:
            with suppress(InputError):  # its extra isn't installed here
                scorer = Scorer(replace(settings, normalizers=settings.normalizers[:1]))
        scorer = scorer or Scorer(replace(settings, normalizers=("basic",)))
        used = scorer.signed(about.languages).normalizer_signatures[0]
        if used != (scored := next(iter(settings.normalizer_signatures), used)):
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
        if is_partial:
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
