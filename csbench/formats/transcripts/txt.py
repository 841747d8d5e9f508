"""Plain text, and telling which format a `.txt` file is in."""

import re
from pathlib import Path

from csbench.errors import InputError
from csbench.formats import table
from csbench.formats.files import TextFile
from csbench.formats.ids import could_be_id, is_surely_id
from csbench.formats.limits import check_length
from csbench.formats.transcripts.document import Document, whole_file
from csbench.formats.transcripts.nist import split_trn
from csbench.records import Transcript

_SAMPLE = 200  # lines
_CUE = re.compile(r"\[?\d+:[\d:.,]+\s*-->")


def read_plain(file: TextFile, problems: list[str]) -> list[Document]:
    """Read the whole file as one transcript."""
    words, length = [], 0
    for _, line in file.numbered_lines():
        check_length(length := length + len(line), file.name)
        words += line.split()
    return [whole_file(file.path, Transcript(" ".join(words)))]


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
    if any(map(table.is_header, lines[:5])):
        return "table"
    if all(_ends_with_id(line, path) for line in lines):
        return "trn"
    if all(map(_is_table_row, lines)):
        raise InputError(
            f"{path}:{min(numbered)}: this looks like a table. Name its columns on the first line, "
            "as in id,text"
        )
    return "kaldi" if _is_kaldi(numbered, path) else "plain"


def _ends_with_id(line: str, path: Path) -> bool:
    name, _ = split_trn(line) or ("", "")
    return name == path.stem or (could_be_id(name) and not name.isdigit())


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
