"""Turning a vendor's words into segments and text."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import regex
from more_itertools import map_reduce, split_when
from msgspec.structs import replace

from csbench.providers.base import to_ms
from csbench.records import Json, Segment, Transcript, Word
from csbench.text.languages import language_code

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー、。，？！"
"""The inside of a character class: what is written with no spaces between words."""
_ALL_UNSPACED = regex.compile(f"[{UNSPACED}]+")
_PAUSE_MS = 500


def is_unspaced(text: str) -> bool:
    return bool(_ALL_UNSPACED.fullmatch(text))


def joined(texts: Iterable[str]) -> str:
    """Join texts with spaces, except between characters of a script that has none.

    >>> joined(["我", "要", "coffee"])
    '我要 coffee'
    """
    parts: list[str] = []
    for text in filter(None, map(str.strip, texts)):
        parts.append(text if not parts or is_unspaced(parts[-1][-1] + text[0]) else f" {text}")
    return "".join(parts)


def segments_of(words: Iterable[Word]) -> tuple[Segment, ...]:
    """Group words into segments, each of which ends at a pause or at a change of speaker."""
    runs: list[list[Word]] = []
    for word in words:
        if not runs or _breaks(runs[-1][-1], word):
            runs.append([])
        runs[-1].append(word)
    return tuple(map(_segment, runs))


def timed_segments(channels: Mapping[str, Sequence[Word]]) -> dict[str, list[Segment]]:
    """Group each channel's words into segments, which also end where another channel cuts in."""
    segments: dict[str, list[Segment]] = {}
    for channel, words in channels.items():
        others = sorted(
            (word.start_ms + (word.end_ms or word.start_ms)) / 2
            for name, own in channels.items()
            for word in own
            if name != channel and word.start_ms is not None
        )
        segments[channel] = [
            segment
            for run in split_when(words, partial(_is_answered_between, others))
            for segment in segments_of(run)
        ]
    return segments


def _is_answered_between(others: Sequence[float], last: Word, word: Word) -> bool:
    return bisect_left(others, last.end_ms or 0) < bisect_left(others, word.start_ms or 0)


def in_order_of_time(
    whole: Transcript,
    channels: Mapping[str, Sequence[Segment]],
    texts: Mapping[str, str] | None = None,
) -> Transcript:
    """Return a reply with its channels' segments in order of time, and channels as speakers.

    Args:
        whole: The reply as if it had one channel. If it has, this is returned.
        channels: Each channel's segments. Where one has several speakers, they become `0:1`.
        texts: Each channel's text, which is kept if that channel has no segments.

    >>> sides = {"0": [Segment("yes", 900, 1000)], "1": [Segment("ready?", 0, 500)]}
    >>> [(s.speaker, s.text) for s in in_order_of_time(Transcript(""), sides).segments]
    [('1', 'ready?'), ('0', 'yes')]
    """
    untimed = {name: [Segment(text)] if text else [] for name, text in (texts or {}).items()}
    if len(names := dict.fromkeys([*untimed, *channels])) < 2:
        return whole
    segments: list[Segment] = []
    for name in names:
        own = channels.get(name) or untimed.get(name, [])
        is_shared = len({segment.speaker for segment in own} - {None}) > 1
        for segment in own:
            speaker = f"{name}:{segment.speaker}" if is_shared and segment.speaker else name
            words = tuple(replace(word, speaker=speaker) for word in segment.words)
            segments.append(replace(segment, speaker=speaker, words=words, channel=name))
    segments.sort(key=lambda segment: (segment.start_ms is None, segment.start_ms or 0))
    return replace(whole, text=joined(each.text for each in segments), segments=tuple(segments))


def by_channel(items: Iterable[Json], field: str = "channel") -> dict[str, list[Json]]:
    """Group a reply's words or phrases by the field that names their channel."""
    return dict(map_reduce(items, lambda item: str(item.get(field) or 0)))


def _breaks(last: Word, word: Word) -> bool:
    if last.speaker != word.speaker:
        return True
    return last.end_ms is not None and (word.start_ms or 0) - last.end_ms >= _PAUSE_MS


def _segment(words: Sequence[Word]) -> Segment:
    first, text = words[0], joined(word.text for word in words)
    return Segment(text, first.start_ms, words[-1].end_ms, None, first.speaker, tuple(words))


def span_ms(item: Json, unit_ms: int = 1000) -> tuple[int | None, int | None]:
    """Return an item's `start` and `end` in milliseconds. By default they are given in seconds.

    >>> span_ms({"start": 0.5, "end": 1.25})
    (500, 1250)
    """
    return to_ms(item.get("start"), unit_ms), to_ms(item.get("end"), unit_ms)


def language_tag(language: str | None) -> str | None:
    """Return csbench's code for a vendor's name of a language, or None if it gave none."""
    if not language:
        return None
    return "yue" if language.lower() == "zh-hk" else language_code(language)  # as vendors use it


def speaker_label(speaker: object) -> str | None:
    return None if speaker is None else str(speaker)
