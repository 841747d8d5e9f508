"""Kaldi's `text`, and LibriSpeech's `.trans.txt`: an id and its words on each line."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from csbench.formats.document import Document
from csbench.formats.files import numbered_lines, read_text
from csbench.records import Json, Transcript

_LIBRISPEECH = re.compile(r"((\d+)-\d+)\.trans\.txt")


def read(text: str, path: Path, problems: list[str]) -> list[Document]:
    file = str(path)
    documents = [
        Document(key, Transcript(words), origin=f"{file}:{number}")
        for number, key, words in entries(text)
    ]
    if path.name == "text":
        known = utterance_fields(path.parent)
        for document in documents:
            document.fields.update(known.get(document.id, ()))
    elif chapter := _LIBRISPEECH.fullmatch(path.name):
        for document in documents:
            document.fields.update(speaker=chapter[2], chapter=chapter[1])
    return documents


def entries(text: str) -> Iterator[tuple[int, str, str]]:
    """Each line's number, its key and the rest of it, which may be empty."""
    for number, line in numbered_lines(text):
        parts = line.split(None, 1)
        yield number, parts[0], parts[1].rstrip() if len(parts) == 2 else ""


def lookup(path: Path) -> dict[str, str]:
    """The first value of each key, in a file that a data folder may lack."""
    text = read_text(path) if path.exists() else ""
    return {key: rest.split(None, 1)[0] for _, key, rest in entries(text) if rest}


def utterance_fields(folder: Path) -> dict[str, Json]:
    """What a data folder says of each utterance, besides its words."""
    fields: dict[str, Json] = defaultdict(dict)
    genders = lookup(folder / "spk2gender")
    for utterance, speaker in lookup(folder / "utt2spk").items():
        fields[utterance]["speaker"] = speaker
        if speaker in genders:
            fields[utterance]["gender"] = genders[speaker]
    for utterance, recording in lookup(folder / "segments").items():
        fields[utterance]["recording"] = recording
    return fields
