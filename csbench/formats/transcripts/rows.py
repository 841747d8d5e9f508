"""Transcripts in table rows or JSON objects, which include csbench's own JSON."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from csbench.errors import InputError
from csbench.formats.files import plain_name
from csbench.formats.ids import ids_after_audio, with_offset
from csbench.formats.row import AUDIO, ID, LANGUAGES, PREDICTION, REFERENCE, TEXT, Row, columns
from csbench.formats.timed import in_time_order, span
from csbench.formats.transcripts.document import Document, whole_file
from csbench.records import Json, Segment, Transcript, Word
from csbench.text.languages import language_code, language_codes

_EITHER = tuple(name for name in TEXT if name not in REFERENCE)
_STRUCTURE = ("segments", "turns")
_NAMES = frozenset(map(plain_name, (*ID, *AUDIO, *TEXT, *PREDICTION, *LANGUAGES, *_STRUCTURE)))

Layout = tuple[str, str, str, bool]
"""What rows call their id, text and languages, and whether that id is the audio's path."""


def read_rows(
    rows: Iterable[tuple[str, Any]], path: Path, problems: list[str], *, hypothesis: bool
) -> list[Document]:
    """Return a document for each row. One with no id takes its audio's name, as in a manifest."""
    choices = (PREDICTION, _EITHER) if hypothesis else (REFERENCE, _EITHER, PREDICTION)
    documents: list[Document] = []
    offsets: dict[int, int] = {}  # of the documents whose id is still their audio's path
    shapes: dict[tuple[str, ...], tuple[tuple[str, ...], Layout | None]] = {}
    first_uses: dict[tuple[str, ...], str] = {}
    for where, data in rows:
        # A Row is ten times too slow for 100,000 plain rows, so their names are matched once.
        names = tuple(data) if type(data) is dict else ()
        if (shape := shapes.get(names)) is None:
            if chosen := next(filter(columns(names).__getitem__, choices), None):
                first_uses.setdefault(chosen, where)
            shape = shapes[names] = chosen or _EITHER, _layout(chosen or _EITHER, names)
        text_names, layout = shape
        if layout and (document := _plain(data, layout, where)):
            if layout[3]:
                offsets[len(documents)] = 0
            documents.append(document)
        elif _is_mapping(data):
            documents += (Document(k, Transcript(v), origin=where) for k, v in data.items())
        else:
            try:
                document, offset = _document(Row(data, where), text_names)
            except InputError as error:
                problems.append(str(error))
                continue
            if offset is not None:
                offsets[len(documents)] = offset
            documents.append(document)
    # Otherwise a row with no prediction would pass off its reference as one.
    best, *others = [choice for choice in choices if choice in first_uses] or [_EITHER]
    problems += (
        f"{first_uses[other]}: it has no {best[0]!r}, though other rows have" for other in others
    )
    ids = ids_after_audio([documents[index].id.replace("\\", "/") for index in offsets])
    for (index, offset), name in zip(offsets.items(), ids, strict=True):
        documents[index] = msgspec.structs.replace(documents[index], id=with_offset(name, offset))
    return _identified(documents, path, problems)


def _identified(documents: list[Document], path: Path, problems: list[str]) -> list[Document]:
    """Give a lone row with no id its file's name, and report any other row that has none."""
    if len(documents) == 1 and not documents[0].id:
        name = whole_file(path, documents[0].transcript).id
        return [msgspec.structs.replace(documents[0], id=name, named_after_file=True)]
    if nameless := [document.origin for document in documents if not document.id]:
        problems += (
            f"{at}: it has no 'id', and rows are never paired by position" for at in nameless
        )
    return [document for document in documents if document.id] if nameless else documents


def _layout(text_names: tuple[str, ...], names: tuple[str, ...]) -> Layout | None:
    """Return the layout of rows with these fields, or None if they need a full `Row`."""
    held = columns(names)
    own, audio, text, languages = (
        next(iter(held[choices]), None) for choices in (ID, AUDIO, text_names, LANGUAGES)
    )
    key = own or (None if held["offset",] else audio)
    if not (key and text) or held[*_STRUCTURE, "rawResponsePath"]:
        return None
    return key, text, languages or "language", not own


def _plain(data: Json, layout: Layout, where: str) -> Document | None:
    id_name, text_name, language_name, _ = layout
    name, text = data[id_name], data[text_name]
    if type(name) is int:
        name = str(name)
    if type(name) is not str or type(text) is not str or not (name := name.strip()):
        return None
    if len(data) == 2:
        return Document(name, Transcript(text), (), {}, False, where)
    tags = data.get(language_name, "")
    if type(tags) is not str and (type(tags) is not list or set(map(type, tags)) != {str}):
        return None
    fields = {key: value for key, value in data.items() if key not in layout and value is not None}
    return Document(name, Transcript(text), language_codes(tags), fields, False, where)


def _is_mapping(data: object) -> bool:
    """Tell whether it maps ids to texts, as `{"utt1": "hello", "utt2": "world"}` does."""
    return (
        isinstance(data, dict)
        and bool(data)
        and all(type(text) is str and plain_name(name) not in _NAMES for name, text in data.items())
    )


def _document(row: Row, text_names: tuple[str, ...]) -> tuple[Document, int | None]:
    """Return the document, and its offset into the audio if its id is only that audio's path."""
    name, offset = row.label(*ID), None
    if name is None and (name := row.audio()):
        offset = row.seconds("offset") or 0
    transcript, languages = _transcript(row, text_names), row.languages()
    if row.take("rawResponsePath"):  # from a results folder, so the languages are a provider's tags
        version = row.label("modelVersion")
        tagged = msgspec.structs.replace(transcript, languages=languages, model_version=version)
        return Document(name or "", tagged, origin=row.where), offset
    return Document(name or "", transcript, languages, row.unused(), origin=row.where), offset


def _transcript(row: Row, text_names: tuple[str, ...]) -> Transcript:
    text, listed, turns = row.text(*text_names), row.items("segments"), row.items("turns")
    if text is None and listed is None and not turns:
        raise row.error(f"it needs {text_names[0]!r} or 'segments'")
    segments = in_time_order(
        _segment(Row(item, f"{row.where}: segment {number}"))
        for number, item in enumerate(listed or [], 1)
    )
    return Transcript(
        Transcript.of(segments).text if text is None else text,
        segments,
        turns=in_time_order(
            _turn(Row(item, f"{row.where}: turn {number}"))
            for number, item in enumerate(turns or [], 1)
        ),
    )


def _turn(row: Row) -> Segment:
    return Segment("", *_times(row), speaker=row.label("speaker"))


def _segment(row: Row) -> Segment:
    words = tuple(
        _word(Row(item, f"{row.where}, word {number}"))
        for number, item in enumerate(row.items("words") or [], 1)
    )
    whole = _word(row)
    return Segment(whole.text, whole.start_ms, whole.end_ms, whole.language, whole.speaker, words)


def _word(row: Row) -> Word:
    text = row.text("text", "word")
    if text is None:
        raise row.error("it has no 'text'")
    language = row.label("language", "lang")
    return Word(text, *_times(row), language and language_code(language), row.label("speaker"))


def _times(row: Row) -> tuple[int | None, int | None]:
    start, end = row.milliseconds("startMs"), row.milliseconds("endMs")
    if start is None and end is None:  # as Whisper writes them
        start, end = row.seconds("start"), row.seconds("end")
    return (start, end) if start is None or end is None else span(start, end, row.where)
