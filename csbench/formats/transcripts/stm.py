"""NIST's STM: `recording channel speaker start end [<labels>] words` on each line."""

import logging
import re

from csbench.errors import InputError
from csbench.formats.files import TextFile
from csbench.formats.timed import in_time_order, seconds, span
from csbench.formats.transcripts.document import Document
from csbench.formats.transcripts.nist import by_recording, first_alternatives
from csbench.records import Segment, Transcript

log = logging.getLogger("csbench")

_LABELS = re.compile(r"<[^\s>]*>(\s+|$)")
_IGNORED = "ignore_time_segment_in_scoring"


def read(file: TextFile, problems: list[str]) -> list[Document]:
    if any(_IGNORED in line.lower() for line in file.lines(keep=True)):
        log.warning(
            "%s marks stretches to leave unscored. csbench scores whole recordings, so words "
            "heard in them count as insertions.",
            file.name,
        )
    return [
        Document(name, Transcript.of(in_time_order(s for s in segments if s.text)), origin=where)
        for name, segments, where in by_recording(file, problems, _segment)
    ]


def _segment(line: str, where: str) -> tuple[str, Segment]:
    cells = line.split(None, 5)
    if len(cells) < 5:
        raise InputError(f"{where}: an STM line is: recording channel speaker start end words")
    start, end = span(seconds(cells[3], where), seconds(cells[4], where), where)
    words = "".join(cells[5:]).strip()
    if labels := _LABELS.match(words):
        words = words[labels.end() :]
    words = "" if words.lower() == _IGNORED else first_alternatives(words)
    return cells[0], Segment(words, start, end, None, cells[2])
