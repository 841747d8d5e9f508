"""Who is heard when: Krisp's labelled `segments`, and the `voiceLabels` of `csbench perturb`."""

from contextlib import suppress
from typing import Any, get_args

import msgspec

from csbench.errors import InputError
from csbench.formats import json_rows
from csbench.formats.files import plain_name
from csbench.formats.row import Row
from csbench.formats.timed import span
from csbench.records import Heard, Label, Segment, Transcript

_KINDS: dict[str, Heard] = {kind: kind for kind in get_args(Heard)}
_SPEAKERS = {"primary": ("primary", "mix"), "secondary": ("secondary", "mix")}


def take_labels(row: Row) -> tuple[Label, ...]:
    """Take a row's labels, in time order. `segments` of any other kind stay an ordinary field."""
    for name in ("voiceLabels", "segments"):
        if (value := row.peek(name)) and any(map(_is_labelled, segments := _listed(value))):
            row.take(name)
            parts = (Row(each, f"{row.where}: segment {n}") for n, each in enumerate(segments, 1))
            return tuple(sorted(map(_label, parts), key=msgspec.structs.astuple))
    return ()


def labelled(words: Transcript | None, labels: tuple[Label, ...]) -> Transcript | None:
    """Return the reference that a row's text and labels make, if any.

    Labels with no text give turns: they still say who spoke when, and don't mean silence.
    """
    if words is not None:
        return msgspec.structs.replace(words, labels=labels) if labels else words
    turns = tuple(
        Segment("", each.start_ms, each.end_ms, speaker=speaker)
        for each in labels
        for speaker, kinds in _SPEAKERS.items()
        if each.label in kinds
    )
    return Transcript("", turns=turns, labels=labels) if turns else None


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str):  # a table's cell
        with suppress(InputError):
            value = json_rows.decode(value, "a cell")
    if isinstance(value, dict):  # Hugging Face turns a list of objects into an object of lists
        with suppress(TypeError, ValueError):
            rows = zip(*value.values(), strict=True)
            value = [dict(zip(value, cells, strict=True)) for cells in rows]
    return value if isinstance(value, list) else []


def _is_labelled(segment: object) -> bool:
    fields = segment.items() if isinstance(segment, dict) else ()
    return any(plain_name(k) == "label" and str(v).strip().lower() in _KINDS for k, v in fields)


def _label(row: Row) -> Label:
    written = row.label("label") or ""
    if written.lower() not in _KINDS:
        raise row.error(f"its label is {written!r}, and should be one of {', '.join(_KINDS)}")
    start, end = (_time(row, name) for name in ("start", "end"))
    return Label(*span(start, end, row.where), _KINDS[written.lower()])


def _time(row: Row, name: str) -> int:
    time = row.seconds(name, f"{name}_time")
    if time is None and (time := row.milliseconds(f"{name}Ms")) is None:
        raise row.error(f"it has no {name!r}, in seconds")
    return time
