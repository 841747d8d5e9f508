"""Manifests with a row per clip: JSON, JSON Lines, CSV or TSV."""

import os
from collections.abc import Iterable
from itertools import compress, count
from pathlib import Path

from msgspec.structs import replace

from csbench.errors import InputError
from csbench.formats import json_rows, table
from csbench.formats.datasets.shared_fields import SharedFields
from csbench.formats.datasets.voice_labels import labelled, take_labels
from csbench.formats.files import TextFile
from csbench.formats.ids import ids_after_audio, with_offset
from csbench.formats.limits import LARGEST_ROWS
from csbench.formats.row import AUDIO, ID, TEXT, Row
from csbench.formats.timed import span
from csbench.formats.transcripts.read import format_of
from csbench.records import AudioSource, Clip

_START = ("start", "start_time", "begin_time")
_END = ("end", "end_time")


def read_manifest(path: Path, problems: list[str]) -> list[Clip]:
    """The clips that can be read. What is wrong with the others is added to `problems`."""
    file, kind = TextFile(path, LARGEST_ROWS), format_of(path)
    is_json = kind == "json_rows" or (kind != "table" and file.start().startswith(("[", "{")))
    reader = json_rows if is_json else table
    return clips_from_rows(reader.rows(file, problems), path.parent, problems)


def clips_from_rows(
    rows: Iterable[tuple[str, object]], folder: Path, problems: list[str]
) -> list[Clip]:
    """Clips from rows and their places, with audio paths relative to `folder`."""
    bases = [str(folder.absolute()), str(Path.cwd())]
    if (folder / "clips").is_dir():  # where Common Voice keeps its audio
        bases.insert(1, str(folder.absolute() / "clips"))
    shared = SharedFields()
    clips: list[Clip] = []
    nameless = bytearray()  # for each clip, whether its id is still its audio's path
    for where, data in rows:
        try:
            row = Row(data, where)
            name = row.label(*ID)
            clips.append(_clip(row, name, bases, shared))
            nameless.append(name is None)
        except InputError as error:
            problems.append(str(error))
    # With a file for each row, such times only say where it was cut from.
    if len({clip.source.path for clip in clips}) < len(clips):
        _cut(clips, shared, problems)
    names = ids_after_audio([clip.id for clip in compress(clips, nameless)])
    for at, name in zip(compress(count(), nameless), names, strict=True):
        clips[at] = replace(clips[at], id=with_offset(name, clips[at].source.start_ms))
    return clips


def locate_audio(written: str, bases: list[str]) -> str:
    """The file under the first folder that has it, or else where it should have been."""
    # os.path, because pathlib takes a second for every 50,000 clips.
    path = os.path.expanduser(written)  # noqa: PTH111
    places = (os.path.join(base, path) for base in bases)  # noqa: PTH118
    return next(filter(os.path.exists, places), None) or os.path.join(bases[0], path)  # noqa: PTH118


def _clip(row: Row, name: str | None, bases: list[str], shared: SharedFields) -> Clip:
    written = row.audio()
    if written is None:
        raise row.error(f"it names no audio: give each clip one of {', '.join(AUDIO[:3])}")
    start, end = row.seconds("offset"), None
    # Without an offset, `duration` only describes the file, and is often rounded.
    if start is not None and (duration := row.seconds("duration")):
        end = start + duration
    text = row.text(*TEXT)
    if text and text.endswith((".txt", ".json")) and _names_a_file(text, bases):
        raise row.error(f"its text is a file's name, {text!r}: give such files as --ground-truth")
    source = AudioSource(locate_audio(written, bases), start or 0, end)
    reference, languages = labelled(text, take_labels(row)), row.languages()
    return Clip(name or written, source, languages, reference, shared(row.unused()), row.where)


def _names_a_file(text: str, bases: list[str]) -> bool:
    return "\0" not in text and os.path.isfile(locate_audio(text, bases))  # noqa: PTH113


def _cut(clips: list[Clip], shared: SharedFields, problems: list[str]) -> None:
    """Limit each clip to its `start` and `end`, or to a `duration` that can't be the file's."""
    last_offsets: dict[str, int] = {}
    for source in (clip.source for clip in clips if clip.source.start_ms):
        last_offsets[source.path] = max(source.start_ms, last_offsets.get(source.path, 0))
    for at, clip in enumerate(clips):
        row, path = Row(clip.fields, clip.origin), clip.source.path
        try:
            start, end = row.seconds(*_START) or 0, row.seconds(*_END)
            length = row.seconds("duration")
            if end is None and length and (start or length <= last_offsets.get(path, 0)):
                end = start + length
            if clip.source.is_whole and end is not None:
                source = AudioSource(path, *span(start, end, clip.origin))
                clips[at] = replace(clip, source=source, fields=shared(row.unused()))
        except InputError as error:
            problems.append(str(error))
