"""Plain text: the whole file is one transcript. A `.txt` file may also be Kaldi text or TRN."""

from pathlib import Path

from csbench.errors import InputError
from csbench.formats import kaldi, trn
from csbench.formats.document import Document, whole_file
from csbench.formats.files import numbered_lines
from csbench.formats.ids import could_be_id, is_surely_id
from csbench.records import Transcript

_SAMPLE = 200  # lines


def read(text: str, path: Path, problems: list[str]) -> list[Document]:
    if path.suffix.lower() != ".lab":
        lines = list(numbered_lines(text))
        if lines and all(_ends_with_id(line, path) for _, line in lines[:_SAMPLE]):
            return trn.read(text, path, problems)
        if _is_kaldi(lines, path):
            return kaldi.read(text, path, problems)
    return [whole_file(path, Transcript(" ".join(text.split())))]


def _ends_with_id(line: str, path: Path) -> bool:
    found = trn.split(line)
    return found is not None and (
        found[0] == path.stem or (could_be_id(found[0]) and not found[0].isdigit())
    )


def _is_kaldi(lines: list[tuple[int, str]], path: Path) -> bool:
    """Whether each line starts with an id. A wrong guess changes the score, so doubt stops."""
    if len(lines) == 1:
        first, *words = lines[0][1].split(None, 1)
        is_own_name = first == path.stem and could_be_id(first) and not first.isdigit()
        return bool(words) and (is_own_name or is_surely_id(first))
    keyed = [line for _, line in lines[:_SAMPLE] if _starts_with_id(line)]
    ids = [line.split(None, 1)[0] for line in keyed]
    if len(keyed) < 2 or 2 * len(keyed) <= len(lines[:_SAMPLE]):
        if not any(map(is_surely_id, ids)):
            return False
    elif len(keyed) == len(lines[:_SAMPLE]):
        if _could_be_speech(ids):
            raise _doubt(path, lines[0][0], f"{ids[0]!r} could be an id or a spoken word")
        return is_surely_id(ids[0]) or any(len(line.split()) > 1 for line in keyed)
    number = next(number for number, line in lines if not _starts_with_id(line))
    raise _doubt(path, number, f"other lines start with an id, such as {ids[0]!r}, but not this")


def _starts_with_id(line: str) -> bool:
    first = line.split(None, 1)[0]
    return could_be_id(first) or (line.startswith(f"{first}\t") and first[-1].isalnum())


def _could_be_speech(ids: list[str]) -> bool:
    """Two lines can start with numbers by chance, but hardly with 1 and 2, or with 007 and 012."""
    is_counted = sorted(ids) == ["1", "2"] or any(name.startswith("0") for name in ids)
    return len(ids) == 2 and all(name.isdigit() for name in ids) and not is_counted


def _doubt(path: Path, line: int, reason: str) -> InputError:
    return InputError(
        f"{path}:{line}: {reason}. If each line is an id and its words, name the file "
        f"{path.stem}.trans.txt; if the file is one transcript, name it {path.stem}.lab"
    )
