"""Turning a vendor's words into segments and text."""

from collections.abc import Iterable, Sequence

import regex

from csbench.providers.base import to_ms
from csbench.records import Json, Segment, Word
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
