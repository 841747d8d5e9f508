"""Manifests with a row per clip: JSON, JSON Lines, CSV or TSV."""

import os
from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path

from msgspec.structs import replace

from csbench.errors import InputError
from csbench.formats import json_rows, table
from csbench.formats.datasets.voice_labels import labelled, take_labels
from csbench.formats.files import TextFile
from csbench.formats.ids import id_after_audio, shared_stems, with_offset
from csbench.formats.limits import LARGEST_ROWS
from csbench.formats.row import AUDIO, ID, TEXT, Row
from csbench.formats.spool import Spool
from csbench.formats.timed import span
from csbench.formats.transcripts.read import format_of
from csbench.records import AudioSource, Clip

_START = ("start", "start_time", "begin_time")
_END = ("end", "end_time")


def read_manifest(path: Path, problems: list[str]) -> Iterable[Clip]:
    """Return the clips that can be read, and add what is wrong with the others to `problems`."""
    file, kind = TextFile(path, LARGEST_ROWS), format_of(path)
    is_json = kind == "json_rows" or (kind != "table" and file.start().startswith(("[", "{")))
    reader = json_rows if is_json else table
    return clips_from_rows(reader.rows(file, problems), path.parent, problems)


def clips_from_rows(
    rows: Iterable[tuple[str, object]], folder: Path, problems: list[str]
) -> Iterable[Clip]:
    """Make clips from rows and their places, with audio paths relative to `folder`.

    A clip's cut and its id can depend on the other rows, so all are read and spooled first. The
    result can be iterated only once.
    """
    bases = [str(folder.absolute()), str(Path.cwd())]
    if (folder / "clips").is_dir():  # where Common Voice keeps its audio
        bases.insert(1, str(folder.absolute() / "clips"))
    nameless = bytearray()  # for each clip, whether its id is still its audio's path
    paths: set[str] = set()

    def as_written() -> Iterator[Clip]:
        for where, data in rows:
            try:
                row = Row(data, where)
                clip = _clip(row, name := row.label(*ID), bases)
            except InputError as error:
                problems.append(str(error))
                continue
            nameless.append(name is None)
            paths.add(clip.source.path)
            yield clip

    clips = Spool(Clip, as_written())
    # With a file for each row, `start` and `end` only say where it was cut from.
    if len(paths) < len(nameless):
        clips = Spool(Clip, _cut(clips, problems))
    return _named(clips, nameless) if any(nameless) else clips


def locate_audio(written: str, bases: list[str]) -> str:
    """Return the file under the first folder that has it, or else where it should have been."""
    # os.path, because pathlib takes a second for every 50,000 clips.
    path = os.path.expanduser(written) if written.startswith("~") else written  # noqa: PTH111
    expected = os.path.join(bases[0], path)  # noqa: PTH118
    try:
        if not os.access(expected, os.F_OK):  # os.path.exists is slow to say no
            for base in bases[1:]:
                if os.access(place := os.path.join(base, path), os.F_OK):  # noqa: PTH118
                    return place
    except ValueError:  # the locale can't spell it
        pass
    return expected


def _clip(row: Row, name: str | None, bases: list[str]) -> Clip:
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
    return Clip(name or written, source, languages, reference, row.unused(), row.where)


def _names_a_file(text: str, bases: list[str]) -> bool:
    return "\0" not in text and os.path.isfile(locate_audio(text, bases))  # noqa: PTH113


def _cut(clips: Spool[Clip], problems: list[str]) -> Iterator[Clip]:
    """Limit each clip to its `start` and `end`, or to a `duration` that can't be the file's."""
    last_offsets: dict[str, int] = {}
    for source in (clip.source for clip in clips if clip.source.start_ms):
        last_offsets[source.path] = max(source.start_ms, last_offsets.get(source.path, 0))
    for clip in clips:
        row, path = Row(clip.fields, clip.origin), clip.source.path
        try:
            start, end = row.seconds(*_START) or 0, row.seconds(*_END)
            length = row.seconds("duration")
            if end is None and length and (start or length <= last_offsets.get(path, 0)):
                end = start + length
            if clip.source.is_whole and end is not None:
                source = AudioSource(path, *span(start, end, clip.origin))
                clip = replace(clip, source=source, fields=row.unused())
        except InputError as error:
            problems.append(str(error))
        yield clip


def _named(clips: Spool[Clip], nameless: bytearray) -> Iterator[Clip]:
    """Give each clip whose row has no id one from its audio's name."""
    shared = shared_stems(clip.id for clip in compress(clips, nameless))
    for clip, is_nameless in zip(clips, nameless, strict=True):
        if is_nameless:
            name = with_offset(id_after_audio(clip.id, shared), clip.source.start_ms)
            clip = replace(clip, id=name)
        yield clip
