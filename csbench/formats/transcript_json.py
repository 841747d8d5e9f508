"""csbench's own JSON for a reference or a transcript."""

from pathlib import Path

from csbench.formats.files import parse_json, read_text
from csbench.formats.row import Row
from csbench.records import Segment, Transcript, Word
from csbench.text.languages import language_code


def read_transcript_json(path: Path) -> tuple[str, Transcript]:
    """The clip's id, which is the file's name unless `audioId` gives it, and the transcript."""
    row = Row(parse_json(read_text(path), path), str(path))
    return row.label("audioId", "id") or path.stem, _transcript(row)


def _transcript(row: Row) -> Transcript:
    text, listed = row.text("text"), row.items("segments")
    if text is None and listed is None:
        raise row.error("it needs 'segments' or 'text'")
    segments = [
        _segment(Row(item, f"{row.where}: segment {number}"))
        for number, item in enumerate(listed or [], 1)
    ]
    if all(segment.start_ms is not None for segment in segments):
        segments.sort(key=lambda segment: segment.start_ms or 0)
    return Transcript.of(tuple(segments)) if text is None else Transcript(text, tuple(segments))


def _segment(row: Row) -> Segment:
    words = tuple(
        _word(Row(item, f"{row.where}, word {number}"))
        for number, item in enumerate(row.items("words") or [], 1)
    )
    whole = _word(row)
    return Segment(whole.text, whole.start_ms, whole.end_ms, whole.language, whole.speaker, words)


def _word(row: Row) -> Word:
    text = row.text("text", "word")
    if text is None:
        raise row.error("it has no 'text'")
    start, end = row.milliseconds("startMs"), row.milliseconds("endMs")
    if start is not None and end is not None and end < start:
        raise row.error(f"it ends ({end} ms) before it starts ({start} ms)")
    language = row.label("language", "lang")
    return Word(text, start, end, language and language_code(language), row.label("speaker"))
