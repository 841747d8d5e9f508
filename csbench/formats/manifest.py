"""Manifests with a row per clip: JSON, JSON Lines, CSV or TSV."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from csbench.errors import InputError
from csbench.formats import json_rows, table
from csbench.formats.files import read_text
from csbench.formats.ids import ids_after_audio
from csbench.formats.row import AUDIO, ID, TEXT, Row
from csbench.formats.timed import span
from csbench.formats.transcripts import format_of
from csbench.formats.voice_labels import labelled, take_labels
from csbench.records import AudioSource, Clip

_START = ("start", "start_time", "begin_time")
_END = ("end", "end_time")


def read_manifest(path: Path, problems: list[str]) -> list[Clip]:
    """The clips that can be read. What is wrong with the others is added to `problems`."""
    text = read_text(path)
    is_table = format_of(path) == "table" or not text.lstrip().startswith(("[", "{"))
    reader = table if is_table and format_of(path) != "json_rows" else json_rows
    return clips_from_rows(reader.rows(text, path, problems), path.parent, problems)


def clips_from_rows(
    rows: Iterable[tuple[str, object]], folder: Path, problems: list[str]
) -> list[Clip]:
    """Clips from rows and their places, with audio paths relative to `folder`."""
    bases = [str(folder.absolute()), str(Path.cwd())]
    if (folder / "clips").is_dir():  # where Common Voice keeps its audio
        bases.insert(1, str(folder.absolute() / "clips"))
    found = []
    for where, data in rows:
        try:
            found.append(_clip(Row(data, where), bases))
        except InputError as error:
            problems.append(str(error))
    # With a file for each row, such times only say where it was cut from.
    if len({written for _, written in found}) < len(found):
        found = _cut(found, problems)
    names = iter(ids_after_audio((w, clip.source.start_ms) for clip, w in found if not clip.id))
    return [c if c.id else msgspec.structs.replace(c, id=next(names)) for c, _ in found]


def locate_audio(written: str, bases: list[str]) -> str:
    """The file under the first folder that has it, or else where it should have been."""
    # os.path, because pathlib takes a second for every 50,000 clips.
    places = [os.path.join(base, os.path.expanduser(written)) for base in bases]  # noqa: PTH111, PTH118
    return next(filter(os.path.exists, places), places[0])


def _clip(row: Row, bases: list[str]) -> tuple[Clip, str]:
    """The clip, whose id may still be empty, and its audio path as written."""
    written = row.audio()
    if written is None:
        raise row.error(f"it names no audio: give each clip one of {', '.join(AUDIO[:3])}")
    start, end = row.milliseconds("offset", unit_ms=1000), None
    # Without an offset, `duration` only describes the file, and is often rounded.
    if start is not None and (duration := row.milliseconds("duration", unit_ms=1000)):
        end = start + duration
    clip_id, text = row.label(*ID) or "", row.text(*TEXT)
    if text and text.endswith((".txt", ".json")) and Path(locate_audio(text, bases)).is_file():
        raise row.error(f"its text is a file's name, {text!r}: give such files as --ground-truth")
    source = AudioSource(locate_audio(written, bases), start or 0, end)
    reference = labelled(text, take_labels(row))
    return Clip(clip_id, source, row.languages(), reference, row.unused(), row.where), written


def _cut(found: list[tuple[Clip, str]], problems: list[str]) -> list[tuple[Clip, str]]:
    """Limit each clip to its `start` and `end`, or to a `duration` that can't be the file's."""
    last_offsets = dict(sorted((written, clip.source.start_ms) for clip, written in found))
    cut = []
    for clip, written in found:
        row = Row(clip.fields, clip.origin)
        try:
            start = row.milliseconds(*_START, unit_ms=1000) or 0
            end = row.milliseconds(*_END, unit_ms=1000)
            length = row.milliseconds("duration", unit_ms=1000)
            if end is None and length and (start or length <= last_offsets[written]):
                end = start + length
            if clip.source.is_whole and end is not None:
                source = AudioSource(clip.source.path, *span(start, end, clip.origin))
                clip = msgspec.structs.replace(clip, source=source, fields=row.unused())
            cut.append((clip, written))
        except InputError as error:
            problems.append(str(error))
    return cut
