"""Describing clips as an audio folder that csbench and Hugging Face `datasets` both open."""

import re
from collections.abc import Sequence

import msgspec

from csbench.formats.columns import field_of
from csbench.formats.files import plain_name
from csbench.records import Clip, Json, Transcript

METADATA = "metadata.jsonl"
# Without this, `load_dataset(folder)` may take the references in ground-truth/ for the data.
CARD_HEADER = f"""---
configs:
- config_name: default
  data_files:
  - split: train
    path: ["audio/*/*.flac", "{METADATA}"]
---
"""
_SPLIT_WORD = re.compile(
    r"(?<![A-Za-z])(train(ing)?|val(id(ation)?)?|dev|test(ing)?|eval(uation)?)(?![A-Za-z])"
)
_HUB_FILES = ("file_name", "file_names")  # `datasets` opens any such column as audio
_OF_THE_OLD_FILE = ("segments", "voicelabels")


def unsplit(name: str) -> str:
    """Capitalise any word in a file's name that `datasets` would take for a split.

    It would read such files alone, and leave out the rest.

    >>> unsplit("night-train.flac")
    'night-Train.flac'
    """
    return _SPLIT_WORD.sub(lambda word: word[0].capitalize(), name)


def metadata_row(clip: Clip, clip_id: str, file: str, reference: Transcript | None) -> Json:
    """Return a clip's row, with its own fields except those that describe its old audio file."""
    row: Json = {"file_name": file, "id": clip_id}
    if reference and not reference.is_wordless:
        row["text"] = reference.text
    if clip.languages:
        row["languages"] = clip.languages
    fields = clip.fields.items()
    return row | {
        name: value
        for name, value in fields
        if name not in row
        and field_of(name) in (None, "hypothesis", "channel")  # a mono file's channel picks nothing
        and plain_name(name) not in _OF_THE_OLD_FILE
        and not name.endswith(_HUB_FILES)
    }


def metadata_lines(rows: Sequence[Json]) -> bytes:
    """Return the rows as JSON Lines, with every column in every row and one type in each column.

    Arrow reads no other table.
    """
    kinds: dict[str, set[type]] = {}
    for row in rows:
        for name, value in row.items():
            kinds.setdefault(name, set()).add(float if type(value) is int else type(value))
    mixed = {name for name, seen in kinds.items() if len(seen - {type(None)}) > 1}

    def cell(row: Json, name: str) -> object:
        value = row.get(name)
        if name in mixed and not isinstance(value, str | None):
            return msgspec.json.encode(value).decode()
        return value

    lines = (msgspec.json.encode({name: cell(row, name) for name in kinds}) for row in rows)
    return b"".join(line + b"\n" for line in lines)
