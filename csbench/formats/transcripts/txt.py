"""Plain text, and telling which format a `.txt` file is in."""

import re
from itertools import pairwise, takewhile
from pathlib import Path

from msgspec.structs import replace

from csbench.errors import InputError
from csbench.formats import table
from csbench.formats.files import TextFile
from csbench.formats.ids import could_be_id, is_surely_id
from csbench.formats.limits import check_length
from csbench.formats.transcripts.document import Document, whole_file
from csbench.formats.transcripts.labels import starts_with_label, without_labels
from csbench.formats.transcripts.nist import is_trn_comment, split_trn
from csbench.formats.transcripts.tools import segment_header

_SAMPLE = 200  # lines
_CUE = re.compile(r"\[?\d+:[\d:.,]+\s*-->")
_NUMBER = r"\d{1,12}(?:\.\d+)?"
_OFFSETS = re.compile(rf"\s*({_NUMBER})\s+({_NUMBER})(?:\s+|$)")
_TIMIT_NAME = re.compile(r"(?i)(.*[_-])?s[aix]\d+")
_NIST_LINES = {
    "rttm": re.compile(rf"(SPEAKER|SPKR-INFO)\s+\S+\s+\S+\s+({_NUMBER}|<NA>)\s.*<NA>"),
    "ctm": re.compile(r"\S+\s+[\dA-B]\s+\d+\.\d+\s+\d+\.\d+\s+\S+(\s+[-\d.]+)?$"),
    "stm": re.compile(rf"\S+\s+[\dA-B]\s+\S+\s+{_NUMBER}\s+\d+\.\d+(\s|$)"),
}


def read_plain(file: TextFile, problems: list[str]) -> list[Document]:
    """Read the whole file as one transcript, less its labels, time stamps and offsets."""
    lines, length = [], 0
    for _, line in file.numbered_lines():
        check_length(length := length + len(line), file.name)
        lines.append(line)
    if _has_offsets(lines, file.path):
        lines = [_OFFSETS.sub("", line, count=1) for line in lines]
    transcript = without_labels("\n".join(lines))
    return [whole_file(file.path, replace(transcript, text=" ".join(transcript.text.split())))]


def _has_offsets(lines: list[str], path: Path) -> bool:
    """Tell whether each line starts with where it starts and ends, as TIMIT's and Audacity's do."""
    found = list(takewhile(bool, map(_OFFSETS.match, lines)))
    spans = [(float(each[1]), float(each[2])) for each in found if each]
    if not spans or len(spans) < len(lines) or any(start > end for start, end in spans):
        return False
    if len(spans) == 1:
        is_timit = spans[0][0] == 0 or _TIMIT_NAME.fullmatch(path.name.partition(".")[0])
        return bool(is_timit and spans[0][1] >= 1000)
    if all(start == end for start, end in spans):  # two columns of ids
        return False
    return all(start + end < 2 * following for (start, end), (following, _) in pairwise(spans))


def format_in(file: TextFile) -> str:
    """Return the name of the format that a `.txt` file's first lines are in.

    A wrong guess would change the score, so doubt raises InputError.
    """
    if re.match(r'(\[\s*)?\{\s*"', file.start()):
        return "json_rows"
    path, numbered = file.path, dict(file.first_lines(_SAMPLE))
    lines = [line.strip() for line in numbered.values()]
    if not lines:
        return "plain"
    if any(map(_CUE.match, lines[:10])):
        return "subtitles"
    if any(table.is_header(line) or segment_header(line) for line in lines[:5]):
        return "table"
    if lines[0].startswith('File type = "ooTextFile'):
        return "textgrid"
    entries = {
        number: line.strip() for number, line in numbered.items() if not is_trn_comment(line)
    }
    for name, pattern in _NIST_LINES.items():
        if entries and all(map(pattern.match, entries.values())):
            return name
    without_id = [number for number, line in entries.items() if not _ends_with_id(line, path)]
    if entries and not without_id:
        return "trn"
    if 2 * len(without_id) < len(entries):
        raise InputError(
            f"{path}:{without_id[0]}: other lines end with an id in brackets, as in TRN, but this "
            f"one doesn't. Give it one; if the file is one transcript, name it {path.stem}.lab"
        )
    if starts_with_label(lines[0]) or _has_offsets(list(numbered.values()), path):
        return "plain"
    if all(map(_is_table_row, lines)):
        raise InputError(
            f"{path}:{min(numbered)}: this looks like a table. Name its columns on the first line, "
            "as in id,text"
        )
    return "kaldi" if _is_kaldi(numbered, path) else "plain"


def _ends_with_id(line: str, path: Path) -> bool:
    name, _ = split_trn(line) or ("", "")
    return name == path.stem or (
        could_be_id(name) and not re.fullmatch(r"[\d:]+|\d+:[\d:.,]+", name)
    )


def _is_table_row(line: str) -> bool:
    first = re.match(r"([^\s,;:|]+)[,;:|]", line)
    return line.count("\t") > 1 or (first is not None and is_surely_id(first[1]))


def _is_kaldi(lines: dict[int, str], path: Path) -> bool:
    keyed = {number: line.split(None, 1) for number, line in lines.items() if _starts_with_id(line)}
    ids = [parts[0] for parts in keyed.values()]
    has_words = any(len(parts) == 2 for parts in keyed.values())
    is_sure = any(is_surely_id(name) or (name == path.stem and not name.isdigit()) for name in ids)
    if not is_sure and (len(keyed) < 2 or 2 * len(keyed) <= len(lines) or not has_words):
        return False
    if unkeyed := lines.keys() - keyed.keys():
        reason = f"other lines start with an id, such as {ids[0]!r}, but this one doesn't"
        raise _doubt(path, min(unkeyed), reason)
    if _could_be_speech(ids):
        raise _doubt(path, min(lines), f"{ids[0]!r} could be an id or a spoken word")
    return True


def _starts_with_id(line: str) -> bool:
    first = line.split(None, 1)[0]
    return could_be_id(first) or (line.startswith(f"{first}\t") and first[-1].isalnum())


def _could_be_speech(ids: list[str]) -> bool:
    """Tell whether the ids could be spoken numbers that start two lines by chance.

    That hardly happens with 1 and 2, or with 007 and 012.
    """
    is_counted = sorted(ids) == ["1", "2"] or any(name.startswith("0") for name in ids)
    return len(ids) == 2 and all(name.isdigit() for name in ids) and not is_counted


def _doubt(path: Path, line: int, reason: str) -> InputError:
    return InputError(
        f"{path}:{line}: {reason}. If each line is an id and its words, name the file "
        f"{path.stem}.trans.txt; if the file is one transcript, name it {path.stem}.lab"
    )
