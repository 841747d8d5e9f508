"""One object or table row from a user's file, read leniently by name and strictly by value."""

import math
import re
from functools import lru_cache
from typing import Any

from csbench.errors import InputError
from csbench.formats.files import plain_name
from csbench.records import Json
from csbench.text.languages import language_codes

# What each field can be called, best first.
ID = ("id", "audioId", "utt_id", "utterance_id", "clip_id", "segment_id", "uttid", "utt", "key")
AUDIO = (
    *("audioPath", "audio_filepath", "file_name", "audio", "path", "file"),
    *("audio_file", "file_path", "wav", "wav_path", "wav_filename"),
)
REFERENCE = ("reference", "ref", "ground_truth")
TEXT = (
    *("text", "transcription", "transcript", "sentence"),
    *(*REFERENCE, "full_transcript", "raw_text", "normalized_text"),
)
PREDICTION = ("pred_text", "hypothesis", "hyp", "prediction", "pred")
LANGUAGES = ("languagePair", "languages", "language", "lang", "locale")

SILENCE = "[silence]"
"""The text of a clip in which nothing is said. A blank cell is only not filled in."""

_DECIMAL_COMMA = re.compile(r"(?![1-9]\d{0,2},\d{3}$)\d+,\d+")


class Cells(dict[str, Any]):
    """A table's row with blank cells. They are None, which unlike JSON's null is no mistake."""


class Row:
    """A row's fields, found by name whatever their case or separators.

    Each getter takes a field's possible names, best first, and marks the field as used.

    >>> row = Row({"Utt ID": 7, "start": "1,5", "accent": "Irish"}, "a.csv:2")
    >>> row.label(*ID), row.seconds("start"), row.unused()
    ('7', 1500, {'accent': 'Irish'})
    """

    def __init__(self, data: object, where: str) -> None:
        if not isinstance(data, dict):
            raise InputError(f"{where}: expected an object with named fields, not {data!r:.40}")
        self.where = where
        self.has_blanks = type(data) is Cells
        self._data: Json = dict(data)
        self._columns = columns(tuple(data))

    def error(self, message: str) -> InputError:
        return InputError(f"{self.where}: {message}")

    def take(self, *names: str) -> Any:
        for name in self._columns[names]:
            if self._data.get(name) is not None:
                return self._data.pop(name)
        return None

    def peek(self, name: str) -> Any:
        """Return a field's value without marking it as used."""
        return next(map(self._data.get, self._columns[name,]), None)

    def text(self, *names: str) -> str | None:
        """Take a text, or a whole number as text, since ids and speakers are often saved so."""
        value = self.take(*names)
        if value is None or isinstance(value, str):
            return value
        if type(value) is not int:
            raise self.error(f"{names[0]!r} should be text, not {value!r:.40}")
        return str(value)

    def label(self, *names: str) -> str | None:
        """Take a text without its surrounding space, or None for a blank one."""
        return (self.text(*names) or "").strip() or None

    def items(self, *names: str) -> list[Any] | None:
        value = self.take(*names)
        if value is None or isinstance(value, list):
            return value
        raise self.error(f"{names[0]!r} should be a list, not {value!r:.40}")

    def audio(self, names: tuple[str, ...] = AUDIO) -> str | None:
        """Take the audio's path. Hugging Face exports it as `{"path": ...}`."""
        value = self.take(*names)
        if isinstance(value, dict):
            value = value.get("path")
        if value is not None and (not isinstance(value, str) or "\0" in value):
            raise self.error(f"the audio should be the path of a file, not {value!r:.40}")
        return (value or "").strip().replace("\\", "/") or None

    def languages(self, names: tuple[str, ...] = LANGUAGES) -> tuple[str, ...]:
        value = self.take(*names)
        if isinstance(value, str):
            return language_codes(value)
        tags = value or []
        if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
            raise self.error(f'the languages should look like ["en", "es"], not {value!r:.40}')
        return language_codes(tags)

    def seconds(self, *names: str) -> int | None:
        """Take a time written in seconds, as milliseconds."""
        return self._time(names, "seconds")

    def milliseconds(self, *names: str) -> int | None:
        return self._time(names, "milliseconds")

    def unused(self) -> Json:
        return {name: value for name, value in self._data.items() if value is not None}

    def _time(self, names: tuple[str, ...], unit: str) -> int | None:
        value = self.take(*names)
        if value is None or value == "":
            return None
        if (time := to_milliseconds(value, 1000 if unit == "seconds" else 1)) is None:
            raise self.error(
                f"{names[0]!r} should be a time from 0 up, as a plain number of {unit}, "
                f"not {value!r:.40}"
            )
        return time


class Columns(dict[tuple[str, ...], list[str]]):
    """For a field's possible names, those that rows of one shape have, as they write them."""

    def __init__(self, written: tuple[str, ...]) -> None:
        self._exact = frozenset(written)
        self._written = {plain_name(name): name for name in written}

    def __missing__(self, names: tuple[str, ...]) -> list[str]:
        present = filter(self._written.__contains__, map(plain_name, names))
        is_exact = self._exact.issuperset(names)  # `Text` may stand beside `text`
        found = list(names) if is_exact else [self._written[name] for name in present]
        return self.setdefault(names, found)


columns = lru_cache(maxsize=256)(Columns)


def to_milliseconds(value: Any, unit_ms: int = 1000) -> int | None:
    """Convert a time from 0 up to milliseconds, or return None for anything else.

    A comma is decimal, unless it could mark thousands.

    >>> [to_milliseconds(value) for value in ("1.5", "1,5", "1,500", -1)]
    [1500, 1500, None, None]
    """
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        is_decimal = isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value)
        number = float(value.replace(",", ".")) if is_decimal else math.nan
    return round(number * unit_ms) if 0 <= number < 1e12 else None
