"""Kaldi's `text`, and LibriSpeech's `.trans.txt`: an id and its words on each line."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from csbench.formats.files import TextFile
from csbench.formats.transcripts.document import Document
from csbench.formats.transcripts.labels import without_labels
from csbench.records import Json

_LIBRISPEECH = re.compile(r"((\d+)-\d+)\.trans\.txt")


def read_kaldi(file: TextFile, problems: list[str]) -> list[Document]:
    known = utterance_fields(file.path.parent) if file.path.name == "text" else {}
    chapter = _LIBRISPEECH.fullmatch(file.path.name)
    common = {"speaker": chapter[2], "chapter": chapter[1]} if chapter else {}
    return [
        Document(key, without_labels(words), fields=known.get(key, common), origin=where)
        for where, key, words in entries(file)
    ]


def entries(file: TextFile) -> Iterator[tuple[str, str, str]]:
    """Yield each line's place, its key and the rest of it, which may be empty."""
    for number, line in file.numbered_lines():
        parts = line.split(None, 1)
        yield f"{file.name}:{number}", parts[0], parts[1].rstrip() if len(parts) == 2 else ""


def lookup(path: Path) -> dict[str, str]:
    """Return the first value of each key, in a file that a data folder may lack."""
    listed = entries(TextFile(path)) if path.exists() else ()
    return {key: rest.split(None, 1)[0] for _, key, rest in listed if rest}


def utterance_fields(folder: Path) -> dict[str, Json]:
    """Return what a data folder says of each utterance, besides its words."""
    fields: dict[str, Json] = defaultdict(dict)
    genders = lookup(folder / "spk2gender")
    for utterance, speaker in lookup(folder / "utt2spk").items():
        fields[utterance]["speaker"] = speaker
        if speaker in genders:
            fields[utterance]["gender"] = genders[speaker]
    for utterance, recording in lookup(folder / "segments").items():
        fields[utterance]["recording"] = recording
    return fields
