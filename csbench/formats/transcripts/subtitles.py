"""SubRip (SRT) and WebVTT: a segment for each cue, or for each voice in it."""

import html
import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from csbench.errors import InputError
from csbench.formats.files import TextFile
from csbench.formats.timed import in_time_order, span
from csbench.formats.transcripts.document import Document, whole_file
from csbench.formats.transcripts.labels import split_turns
from csbench.records import Segment, Transcript

_TIME = r"(?:(\d{1,4}):)?(\d{1,3}):(\d{1,2})(?:[.,](\d{1,9}))?"
_TIMING = re.compile(rf"\[?{_TIME}\s*-->\s*{_TIME}([\s\]].*)?")
_LIKE_TIMING = re.compile(r"-->|^\d+:\d+:[\d,.]{1,20}\W++\d+:\d+")
_NOT_A_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s++([^<>]*+)>")
_HIGHLIGHT_END = re.compile(r"(?i)</(?:u|b|i|c|font)>|\{\\[ubi]0\}")
_MARKUP = re.compile(r"<rt>[^<]*|</?[A-Za-z][^<>]*>|<\d[\d:.]*>|\{\\[^{}]*\}")
_BREAK = re.compile(r"(?i)<br\s*/?>|\\N")
_NO_CHARACTER = re.compile(r"&#[0-9]{20,}")
_LONGEST_GAP_MS = 1000  # between cues that show one line
_ROLLING = re.compile(r"<\d[\d:.]*><c>")


def read_subtitles(file: TextFile, problems: list[str]) -> list[Document]:
    """Read the cues' words, each once, without markup or speakers' names."""
    voices = []
    for cue in _once_each(_marked_cues(file, problems)):
        first, *rest = _VOICE.split(cue.text)
        for tag, said in [("", first), *zip(rest[::2], rest[1::2], strict=True)]:
            if lines := "\n".join(filter(None, map(_spoken, _BREAK.sub("\n", said).split("\n")))):
                voices.append(replace(cue, text=lines, speaker=_unescaped(tag).strip() or None))
    segments = (
        replace(voice, text=words, speaker=name or voice.speaker)
        for voice, turns in zip(voices, split_turns([v.text for v in voices]), strict=True)
        for name, words in turns
        if words
    )
    return [whole_file(file.path, Transcript.of(in_time_order(segments)))]


def _once_each(cues: Iterable[Segment]) -> list[Segment]:
    """Join the cues that show one line again and again, with a highlight that moves along it.

    A line that was really said twice has no highlight, or one that starts afresh.
    """
    joined: list[Segment] = []
    shown, reached = "", 0
    for cue in cues:
        words, (*marked, rest) = _spoken(cue.text), _HIGHLIGHT_END.split(cue.text)
        reach = len(words) - len(_spoken(rest)) if marked else 0
        is_partial = 0 < (reached or reach) < len(words)
        is_near = bool(joined) and (cue.start_ms or 0) - (joined[-1].end_ms or 0) <= _LONGEST_GAP_MS
        if (
            joined
            and words == shown
            and is_partial
            and (reach > reached or (is_near and not reach))
        ):
            joined[-1], reached = replace(joined[-1], end_ms=cue.end_ms), max(reach, reached)
        else:
            joined.append(cue)
            shown, reached = words, reach
    return joined


def _marked_cues(file: TextFile, problems: list[str]) -> Iterator[Segment]:
    is_rolling, shown = any(map(_ROLLING.search, file.lines(keep=True))), ""
    for where, timing, lines in _cues(file, problems):
        if is_rolling and lines:  # YouTube's captions show the last line again above each new one
            is_repeat = _spoken(lines[0]) == shown and not _ROLLING.search(lines[0])
            lines, shown = lines[is_repeat:], _spoken(lines[-1])
        try:
            start, end = _times(timing, where)
        except InputError as error:
            problems.append(str(error))
            continue
        yield Segment("\n".join(lines), start, end)


def _cues(file: TextFile, problems: list[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each cue's place, its line of times and its lines of text."""
    path = file.path
    lines = ["", *map(str.strip, file.lines()), ""]  # so that an index is a line number
    is_vtt = next(filter(None, lines), "").startswith("WEBVTT") or path.suffix.lower() == ".vtt"
    timings = [number for number, line in enumerate(lines) if _LIKE_TIMING.search(line)]
    is_numbered = bool(timings) and lines[timings[0] - 1].isdigit()
    for start, end in zip([0, *timings], [*timings, len(lines)], strict=True):
        body = lines[start + 1 : end]
        # The next cue's number, or in WebVTT its name, stands just above its times.
        is_apart = body[-2:-1] == [""]
        if body and ((body[-1].isdigit() and (is_numbered or is_apart)) or (is_vtt and is_apart)):
            body.pop()
        blocks = "\n".join(body).split("\n\n")
        kept = [
            line
            for index, block in enumerate(blocks)
            if not (is_vtt and (index or not start) and _NOT_A_CUE.match(block.lstrip()))
            for line in block.split("\n")
            if line
        ]
        if lines[start].startswith("["):  # as Whisper prints them: [00:00.000 --> 00:02.000] Hi.
            kept.insert(0, lines[start].partition("]")[2].strip())
        if start:
            yield f"{path}:{start}", lines[start], kept
        elif kept and not timings:
            problems.append(f"{path}:1: it has no cue, with times such as 00:01.000 --> 00:02.500")
        elif kept:
            problems.append(f"{path}:{lines.index(kept[0])}: this text belongs to no cue")


def _times(timing: str, where: str) -> tuple[int, int]:
    if not (found := _TIMING.fullmatch(timing)):
        raise InputError(f"{where}: a cue's times should look like 00:00:01,000 --> 00:00:02,500")
    start, end = (
        ((int(hours) * 60 + int(minutes)) * 60 + int(whole)) * 1000 + int(part.ljust(3, "0")[:3])
        for hours, minutes, whole, part in (found.groups("0")[:4], found.groups("0")[4:8])
    )
    return span(start, end, where)


def _spoken(marked: str) -> str:
    return " ".join(_unescaped(_MARKUP.sub("", _BREAK.sub(" ", marked))).split())


def _unescaped(text: str) -> str:
    """Decode HTML entities, even numbers of thousands of digits, which fail `html.unescape`."""
    return html.unescape(_NO_CHARACTER.sub("&#0", text))
