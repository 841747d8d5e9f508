"""Diarisation error rate, with overlap scored and every moment of the recording in scope."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

from csbench.records import Transcript
from csbench.scoring.assignment import best_mapping
from csbench.scoring.counts import Counts

Turn = tuple[str, int, int]

_LONGEST_PAUSE_MS = 500  # between the words of one turn


class DiarizationErrors(Counts, frozen=True):
    """In seconds. A second in which two people speak counts twice."""

    errors: float = 0
    reference_length: float = 0
    miss: float = 0
    false_alarm: float = 0
    confusion: float = 0

    @property
    def ratio(self) -> tuple[float, float]:
        return self.errors, self.reference_length


def speaker_turns(transcript: Transcript) -> list[Turn]:
    """Its own turns, else its segments, or the words of a segment that isn't one timed turn."""
    turns: list[Turn] = []
    for segment in transcript.turns or transcript.segments:
        speaker, start, end = segment.speaker, segment.start_ms, segment.end_ms
        one_voice = all(word.speaker in (None, speaker) for word in segment.words)
        if speaker is not None and start is not None and end is not None and one_voice:
            turns.append((speaker, start, end))
            continue
        for word in segment.words:
            speaker = segment.speaker if word.speaker is None else word.speaker
            start, end = word.start_ms, word.end_ms
            if speaker is not None and start is not None and end is not None:
                _extend(turns, speaker, start, end)
    return [turn for turn in turns if turn[2] > turn[1]]


def _extend(turns: list[Turn], speaker: str, start: int, end: int) -> None:
    """Add a word to the last turn if it carries that on, and else begin another."""
    if (
        turns
        and turns[-1][0] == speaker
        and turns[-1][1] <= start <= turns[-1][2] + _LONGEST_PAUSE_MS
    ):
        _, start, last_end = turns.pop()
        end = max(end, last_end)
    turns.append((speaker, start, end))


def diarization_errors(said: list[Turn], heard: list[Turn], collar: float) -> DiarizationErrors:
    """`collar` seconds on each side of every boundary of the reference go unscored."""
    speech = miss = false_alarm = both = 0.0
    together = Counter[tuple[str, str]]()
    for length, speaking, claimed in _stretches(said, heard, round(collar * 1000)):
        speech += length * len(speaking)
        miss += length * max(len(speaking) - len(claimed), 0)
        false_alarm += length * max(len(claimed) - len(speaking), 0)
        both += length * min(len(speaking), len(claimed))
        for pair in product(speaking, claimed):
            together[pair] += length
    confusion = both - sum(together[pair] for pair in best_mapping(together))
    parts = miss + false_alarm + confusion, speech, miss, false_alarm, confusion
    return DiarizationErrors(*(part / 1000 for part in parts))


def _stretches(
    said: list[Turn], heard: list[Turn], collar_ms: int
) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each scored stretch in which nothing changes: its length, and who speaks on either side."""
    collars = [("", edge - collar_ms, edge + collar_ms) for turn in said for edge in turn[1:]]
    events = sorted(
        (time, change, side, speaker)
        for side, turns in enumerate([said, heard, collars if collar_ms else []])
        for speaker, start, end in turns
        for time, change in ((start, 1), (end, -1))
    )
    active: list[dict[str, int]] = [{}, {}, {}]
    before = 0
    for time, change, side, speaker in events:
        if time > before and not active[2]:
            yield time - before, list(active[0]), list(active[1])
        before = time
        # Counted, because one speaker's turns may overlap each other.
        if depth := active[side].pop(speaker, 0) + change:
            active[side][speaker] = depth
