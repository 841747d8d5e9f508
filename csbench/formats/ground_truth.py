"""Pairing references with clips, by id."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import msgspec

from csbench.formats.document import Document, with_turns
from csbench.formats.files import first_problems, without_audio_extension
from csbench.formats.transcripts import read_transcripts
from csbench.records import Clip, Transcript


def read_ground_truth(path: Path, problems: list[str]) -> dict[str, Document]:
    if not path.exists():
        problems.append(f"{path}: there is no such file or folder of references")
        return {}
    return read_transcripts(path, problems)


def paired(
    clip_ids: Collection[str], documents: Mapping[str, Document], problems: list[str]
) -> dict[str, Document]:
    """The documents by clip id. `a` and `a.wav` name the same clip, unless there are both."""
    by_name = {unicodedata.normalize("NFC", clip_id): clip_id for clip_id in clip_ids}
    by_stem: dict[str, list[str]] = {}
    for name, clip_id in by_name.items():
        by_stem.setdefault(without_audio_extension(name), []).append(clip_id)
    references: dict[str, Document] = {}
    found = []
    for name, document in documents.items():
        matches = [by_name[name]] if name in by_name else by_stem.get(without_audio_extension(name))
        if not matches:
            found.append(f"{document.origin}: the id {name!r} matches no clip in the dataset")
        for clip_id in matches or ():
            if (first := references.setdefault(clip_id, document)) is not document:
                found.append(f"{document.origin}: {clip_id!r} has a reference in {first.origin}")
    problems += first_problems(found, "the references")
    return references


def add_references(
    clips: Sequence[Clip], documents: Mapping[str, Document], problems: list[str]
) -> list[Clip]:
    references = paired([clip.id for clip in clips], documents, problems)
    return [
        with_reference(clip, references[clip.id]) if clip.id in references else clip
        for clip in clips
    ]


def with_reference(clip: Clip, document: Document) -> Clip:
    reference = updated(clip.reference, document.transcript)
    return msgspec.structs.replace(clip, reference=reference, fields=document.fields | clip.fields)


def updated(old: Transcript | None, new: Transcript) -> Transcript:
    """A new reference replaces the old one, but turns alone only add to its words.

    Labels describe the audio, so they outlast the words.
    """
    if old is None:
        return new
    words = with_turns(old, new) if new.is_wordless else new
    return msgspec.structs.replace(words, labels=new.labels or old.labels)
