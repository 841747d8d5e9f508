"""NIST's RTTM: who spoke when, with no words."""

from csbench.errors import InputError
from csbench.formats.files import TextFile
from csbench.formats.timed import in_time_order, seconds
from csbench.formats.transcripts.document import Document
from csbench.formats.transcripts.nist import by_recording
from csbench.records import Segment, Transcript

_OTHER_TYPES = frozenset(
    {"SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH", "FILLER", "EDIT"}
    | {"IP", "SU", "CB", "A/P", "SPKR-INFO"}
)


def read(file: TextFile, problems: list[str]) -> list[Document]:
    return [
        Document(name, Transcript("", turns=in_time_order(turns)), origin=where)
        for name, turns, where in by_recording(file, problems, _turn)
    ]


def _turn(line: str, where: str) -> tuple[str, Segment] | None:
    cells = line.split()
    if cells[0].upper() in _OTHER_TYPES:
        return None
    if cells[0].upper() != "SPEAKER" or not 8 <= len(cells) <= 10:
        raise InputError(
            f"{where}: an RTTM line is: "
            "SPEAKER recording channel start duration <NA> <NA> speaker <NA> <NA>"
        )
    start = seconds(cells[3], where)
    return cells[1], Segment("", start, start + seconds(cells[4], where), None, cells[7])
