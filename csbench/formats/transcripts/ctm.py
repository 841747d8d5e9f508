"""NIST's CTM: `recording channel start duration word [confidence [type speaker]]` on each line."""

import msgspec

from csbench.errors import InputError
from csbench.formats.files import TextFile
from csbench.formats.row import to_milliseconds
from csbench.formats.timed import from_words, seconds
from csbench.formats.transcripts.document import Document
from csbench.formats.transcripts.nist import by_recording
from csbench.records import Word

_ABSENT = ("NA", "<NA>", "null", "unknown")
_NO_WORD = ("<eps>", "@")


def read(file: TextFile, problems: list[str]) -> list[Document]:
    documents = []
    for name, lines, where in by_recording(file, problems, _word):
        words = [word for _, word in lines]
        if len({channel for channel, _ in lines}) > 1:  # a call, with a side on each channel
            words = [msgspec.structs.replace(w, speaker=w.speaker or side) for side, w in lines]
        words.sort(key=lambda word: word.start_ms or 0)
        spoken = (word for word in words if word.text not in _NO_WORD)
        documents.append(Document(name, from_words(spoken), origin=where))
    return documents


def _word(line: str, where: str) -> tuple[str, tuple[str, Word]]:
    cells = line.split()
    if len(cells) < 5 or (len(cells) > 5 and not _is_confidence(cells[5])):
        raise InputError(
            f"{where}: a CTM line is: recording channel start duration word [confidence]"
        )
    start = seconds(cells[2], where)
    speaker = cells[7] if len(cells) > 7 and cells[7] not in _ABSENT else None
    word = Word(cells[4], start, start + seconds(cells[3], where), None, speaker)
    return cells[0], (cells[1], word)


def _is_confidence(cell: str) -> bool:
    """Anything else there is a second word, which would be lost."""
    return cell in _ABSENT or to_milliseconds(cell.removeprefix("-")) is not None
