"""Transcripts in JSON objects or table rows."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from csbench.errors import InputError
from csbench.formats.document import Document, whole_file
from csbench.formats.files import plain_name
from csbench.formats.ids import ids_after_audio
from csbench.formats.row import AUDIO, ID, LANGUAGES, PREDICTION, TEXT, Row
from csbench.formats.transcript_json import transcript_in
from csbench.records import Transcript
from csbench.text.languages import language_codes

_STRUCTURE = ("segments", "turns")
_NAMES = frozenset(map(plain_name, (*ID, *AUDIO, *TEXT, *PREDICTION, *LANGUAGES, *_STRUCTURE)))


def documents_in(
    rows: Iterable[tuple[str, Any]], path: Path, problems: list[str], *, hypothesis: bool
) -> list[Document]:
    """A document for each row. One with no id is named after its audio, as in a manifest."""
    text_names = (*PREDICTION, *TEXT) if hypothesis else (*TEXT, *PREDICTION)
    documents: list[Document] = []
    unnamed: dict[int, tuple[str, int]] = {}
    layouts: dict[tuple[str, ...], tuple[str, str, str] | None] = {}
    for where, data in rows:
        # A Row is ten times too slow for 100,000 plain rows, so their names are matched once.
        if type(data) is dict:
            if (names := tuple(data)) not in layouts:
                layouts[names] = _layout(names, text_names)
            if (layout := layouts[names]) and (document := _plain(data, layout, where)):
                documents.append(document)
                continue
            if _is_mapping(data):
                documents += (Document(k, Transcript(v), origin=where) for k, v in data.items())
                continue
        try:
            row = Row(data, where)
            name = row.label(*ID)
            audio = None if name else row.audio()
            offset = row.milliseconds("offset", unit_ms=1000) if audio else None
            documents.append(_document(row, name or "", text_names))
            if audio:
                unnamed[len(documents) - 1] = audio, offset or 0
        except InputError as error:
            problems.append(str(error))
    for index, name in zip(unnamed, ids_after_audio(unnamed.values()), strict=True):
        documents[index] = msgspec.structs.replace(documents[index], id=name)
    if len(documents) == 1 and not documents[0].id:
        name = whole_file(path, documents[0].transcript).id
        return [msgspec.structs.replace(documents[0], id=name, named_after_file=True)]
    problems += (
        f"{document.origin}: it has no 'id', and rows are never paired by position"
        for document in documents
        if not document.id
    )
    return [document for document in documents if document.id]


def _layout(names: tuple[str, ...], text_names: tuple[str, ...]) -> tuple[str, str, str] | None:
    """What rows with these fields call the id, the text and the languages, if they are plain."""
    written = {plain_name(name): name for name in names}
    id_name, text_name, language_name = (
        next((written[name] for name in map(plain_name, choices) if name in written), "\0")
        for choices in (ID, text_names, LANGUAGES)
    )
    return None if written.keys() & _STRUCTURE else (id_name, text_name, language_name)


def _plain(data: dict[str, Any], layout: tuple[str, str, str], where: str) -> Document | None:
    id_name, text_name, language_name = layout
    name, text, tags = data.get(id_name), data.get(text_name), data.get(language_name, "")
    if type(name) is int:
        name = str(name)
    if type(name) is not str or type(text) is not str or type(tags) is not str or not name.strip():
        return None
    if len(data) == 2:
        return Document(name.strip(), Transcript(text), (), {}, False, where)
    fields = {key: value for key, value in data.items() if key not in layout and value is not None}
    return Document(name.strip(), Transcript(text), language_codes(tags), fields, False, where)


def _is_mapping(data: dict[str, Any]) -> bool:
    """`{"utt1": "hello", "utt2": "world"}`."""
    return bool(data) and all(
        type(text) is str and plain_name(name) not in _NAMES for name, text in data.items()
    )


def _document(row: Row, name: str, text_names: tuple[str, ...]) -> Document:
    transcript, languages = transcript_in(row, text_names), row.languages()
    if row.take("rawResponsePath"):  # from a results folder, so the languages are a provider's tags
        version, fields = row.label("modelVersion"), {"condition": row.label("condition")}
        tagged = msgspec.structs.replace(transcript, languages=languages, model_version=version)
        return Document(name, tagged, fields=fields, origin=row.where)
    return Document(name, transcript, languages, row.unused(), origin=row.where)
