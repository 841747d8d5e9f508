"""Pairing references with clips, by id."""

import os
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec

from csbench.formats.folders import is_audio, without_audio_extension
from csbench.formats.problems import collecting
from csbench.formats.transcripts.document import Document, with_turns
from csbench.formats.transcripts.read import read_transcripts
from csbench.records import Clip, Transcript


def read_ground_truth(path: Path, problems: list[str]) -> dict[str, Document]:
    if not os.path.exists(path):  # noqa: PTH110 (pathlib's raises on a name that is too long)
        problems.append(f"{path}: there is no such file or folder of references")
        return {}
    return read_transcripts(path, problems)


def paired(
    clip_ids: Collection[str], documents: Mapping[str, Document], problems: list[str]
) -> dict[str, Document]:
    """The documents by clip id. `a` and `a.wav` name the same clip, unless there are both."""
    by_name = {unicodedata.normalize("NFC", clip_id): clip_id for clip_id in clip_ids}
    by_stem: dict[str, list[str]] = {}
    for name in filter(is_audio, by_name):
        by_stem.setdefault(without_audio_extension(name), []).append(name)
    references: dict[str, Document] = {}
    with collecting(problems, "the references") as found:
        for name, document in documents.items():
            stem, where = without_audio_extension(name), document.origin
            names = [name] if name in by_name else [stem, *by_stem.get(stem, ())]
            if not (matches := [by_name[each] for each in names if each in by_name]):
                found.append(f"{where}: the id {name!r} matches no clip in the dataset")
            for clip_id in matches:
                if (first := references.setdefault(clip_id, document)) is not document:
                    found.append(f"{where}: {clip_id!r} has a reference in {first.origin}")
    return references


def add_references(
    clips: list[Clip], documents: Mapping[str, Document], problems: list[str]
) -> None:
    references = paired([clip.id for clip in clips], documents, problems)
    for at, clip in enumerate(clips):
        if clip.id in references:
            clips[at] = with_reference(clip, references[clip.id])


def with_reference(clip: Clip, document: Document) -> Clip:
    reference = updated(clip.reference, document.transcript)
    fields = document.fields | clip.fields if document.fields else clip.fields
    return msgspec.structs.replace(clip, reference=reference, fields=fields)


def updated(old: Transcript | None, new: Transcript) -> Transcript:
    """A new reference replaces the old one, but turns alone only add to its words.

    Labels describe the audio, so they outlast the words.
    """
    if old is None:
        return new
    words = with_turns(old, new) if new.is_wordless else new
    return msgspec.structs.replace(words, labels=new.labels or old.labels)
