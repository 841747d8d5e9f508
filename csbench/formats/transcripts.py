"""Transcripts that people already have, in any format, as a file or a folder."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import msgspec

from csbench.errors import InputError
from csbench.formats.document import Document, with_turns
from csbench.formats.files import first_problems, is_audio, read_text, visible_files

__all__ = ["Document", "read_transcripts"]

# The module that reads each extension. It is imported when a file needs it.
_FORMATS = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json_rows"),
    **dict.fromkeys([".csv", ".tsv"], "table"),
    **dict.fromkeys([".txt", ".text", ".ref", ".hyp"], "txt"),
    **dict.fromkeys([".srt", ".vtt"], "subtitles"),
    **{f".{name}": name for name in ("trn", "stm", "ctm", "rttm", "nlp")},
    ".cha": "chat",
    ".lab": "plain",
}
_PAPERWORK = re.compile(
    r"(?i:(readme|licen[cs]e|copying|changelog)(\.(txt|rst|html|pdf))?|.*\.(md|uem|scp|log|cff))"
    r"|(SPEAKERS|CHAPTERS|BOOKS)\.TXT|NOTICE(\.txt)?"  # LibriSpeech's
)
_TRIAL_FILES = {"transcript.json", "raw.json", "scores.json", "error.json"}


def read_transcripts(
    path: Path, problems: list[str], *, hypothesis: bool = False
) -> dict[str, Document]:
    """The transcripts in a file or folder, by id. Whatever is wrong is added to `problems`.

    Say `hypothesis` for a system's output: a row can hold both `text` and `pred_text`.
    """
    before = len(problems)
    try:
        files = transcript_files(path) if path.is_dir() else [path]
    except (InputError, OSError) as error:
        problems.append(str(error))
        return {}
    documents = read_files(files, path, problems, hypothesis=hypothesis)
    if not documents and len(problems) == before:
        problems.append(f"{path}: it holds no transcripts")
    return documents


def read_files(
    files: Iterable[Path], folder: Path, problems: list[str], *, hypothesis: bool = False
) -> dict[str, Document]:
    """The transcripts in some of a folder's files, by id."""
    documents: list[Document] = []
    alone: dict[int, Path] = {}
    for file in files:
        found: list[str] = []
        try:
            documents += (read := _read(file, found, hypothesis))
            if read and read[0].named_after_file:
                alone[len(documents) - 1] = file
        except InputError as error:
            found.append(str(error))
        problems += first_problems(found, file) if found else ()
    _tell_apart(documents, alone, folder)
    found = []
    by_id = _by_id(documents, found)
    problems += first_problems(found, folder)
    return by_id


def format_of(path: Path) -> str | None:
    if path.name == "text" or path.name.lower().endswith(".trans.txt"):
        return "kaldi"
    return _FORMATS.get(path.suffix.lower()) if path.suffix else "txt"


def transcript_files(folder: Path) -> list[Path]:
    if (folder / "results.sqlite").exists():
        raise InputError(f"{folder}: this holds a whole run; name one provider's folder in it")
    return among_transcripts(visible_files(folder))


def among_transcripts(every: Iterable[Path]) -> list[Path]:
    """The files, less those that are known to be something else."""
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for file in every:
        if not (is_audio(file.name) or _PAPERWORK.fullmatch(file.name)):
            by_folder[file.parent].append(file)
    kept = []
    for parent, files in by_folder.items():
        names = {file.name for file in files}
        if "text" in names:  # a Kaldi data folder, whose other files describe this one
            kept += [parent / "text", *(file for file in files if file.suffix == ".rttm")]
        elif names <= _TRIAL_FILES or {"transcript.json", "raw.json"} <= names:
            kept += [file for file in files if file.name == "transcript.json"]
        else:
            kept += files
    return kept


def _read(path: Path, problems: list[str], hypothesis: bool) -> list[Document]:
    name = format_of(path)
    if name is None and path.exists():
        raise InputError(
            f"{path}: this is no transcript format that csbench knows. It reads Kaldi's `text` "
            f"and {' '.join(_FORMATS)}"
        )
    text = read_text(path)
    if name == "txt":
        from csbench.formats.txt import format_in

        name = format_in(text, path)
    module = import_module(f"csbench.formats.{name}")
    if name not in ("json_rows", "table"):
        documents: list[Document] = module.read(text, path, problems)
        return documents
    from csbench.formats.row_documents import documents_in

    return documents_in(module.rows(text, path, problems), path, problems, hypothesis=hypothesis)


def _tell_apart(documents: list[Document], alone: dict[int, Path], folder: Path) -> None:
    """Where files in different folders share a name, their ids become paths, as in `day1/a`."""
    places = {(documents[index].id, file.parent) for index, file in alone.items()}
    uses = Counter(name for name, _ in places)
    for index, file in alone.items():
        if uses[name := documents[index].id] > 1:
            longer = (file.parent.relative_to(folder) / name).as_posix()
            documents[index] = msgspec.structs.replace(documents[index], id=longer)


def _by_id(documents: list[Document], problems: list[str]) -> dict[str, Document]:
    by_id: dict[str, Document] = {}
    for document in documents:
        if not document.id.isascii():
            name = unicodedata.normalize("NFC", document.id)
            document = msgspec.structs.replace(document, id=name)
        first = by_id.setdefault(document.id, document)
        if first is document:
            continue
        if merged := _merged(first, document) or _merged(document, first):
            by_id[document.id] = merged
        else:
            problems.append(
                f"{document.origin}: duplicate id {document.id!r}, first at {first.origin}"
            )
    return by_id


def _merged(words: Document, turns: Document) -> Document | None:
    """A text joined by the RTTM of the same id, if that is what these two are."""
    if words.transcript.turns or not turns.transcript.is_wordless:
        return None
    return msgspec.structs.replace(words, transcript=with_turns(words.transcript, turns.transcript))
