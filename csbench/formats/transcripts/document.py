"""What every transcript format is read into."""

from pathlib import Path

import msgspec

from csbench.formats.files import without_gz
from csbench.formats.folders import without_audio_extension
from csbench.records import Json, Record, Transcript


class Document(Record, frozen=True):
    """The transcript of one clip, as a user's file gives it."""

    id: str
    transcript: Transcript
    languages: tuple[str, ...] = ()
    fields: Json = msgspec.field(default_factory=dict)
    """Other columns, such as `speaker` or `recording`."""
    named_after_file: bool = False
    """True where the id is only the file's name."""
    origin: str = ""
    """The file and line, for messages."""


def whole_file(path: Path, transcript: Transcript, languages: tuple[str, ...] = ()) -> Document:
    """Return a transcript under its file's name: the id of `a.txt` or `a.wav.txt` is `a`."""
    name = without_audio_extension(without_gz(path).stem)
    return Document(name, transcript, languages, {}, True, str(path))


def with_turns(words: Transcript, turns: Transcript) -> Transcript:
    return msgspec.structs.replace(words, turns=turns.turns)
