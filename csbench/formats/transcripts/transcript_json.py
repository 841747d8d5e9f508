"""csbench's own JSON for a reference or a transcript."""

from csbench.formats.row import Row
from csbench.formats.timed import in_time_order, span
from csbench.records import Segment, Transcript, Word
from csbench.text.languages import language_code


def transcript_in(row: Row, text_names: tuple[str, ...]) -> Transcript:
    text, listed, turns = row.text(*text_names), row.items("segments"), row.items("turns")
    if text is None and listed is None and not turns:
        raise row.error(f"it needs {text_names[0]!r} or 'segments'")
    segments = in_time_order(
        _segment(Row(item, f"{row.where}: segment {number}"))
        for number, item in enumerate(listed or [], 1)
    )
    return Transcript(
        Transcript.of(segments).text if text is None else text,
        segments,
        turns=in_time_order(
            _turn(Row(item, f"{row.where}: turn {number}"))
            for number, item in enumerate(turns or [], 1)
        ),
    )


def _turn(row: Row) -> Segment:
    return Segment("", *_times(row), speaker=row.label("speaker"))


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
    language = row.label("language", "lang")
    return Word(text, *_times(row), language and language_code(language), row.label("speaker"))


def _times(row: Row) -> tuple[int | None, int | None]:
    start, end = row.milliseconds("startMs"), row.milliseconds("endMs")
    if start is None and end is None:  # as Whisper writes them
        start, end = row.seconds("start"), row.seconds("end")
    return (start, end) if start is None or end is None else span(start, end, row.where)
