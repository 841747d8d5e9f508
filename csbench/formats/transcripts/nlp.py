"""Rev's `.nlp`: a header, then `token|speaker|ts|endTs|punctuation|...` for each word."""

from operator import itemgetter

from csbench.errors import InputError
from csbench.formats.files import TextFile, plain_name
from csbench.formats.timed import from_words, seconds
from csbench.formats.transcripts.document import Document, whole_file
from csbench.records import Word

_COLUMNS = ("token", "speaker", "ts", "endts", "prepunctuation", "punctuation")
_NO_TIME = ("", ".")  # Earnings-21 has a stray full stop there
_UNKNOWN_SPEAKERS = ("", "UU")


def read_nlp(file: TextFile, problems: list[str]) -> list[Document]:
    lines = file.numbered_lines()
    number, header = next(lines, (1, "token"))
    names = [plain_name(name) for name in header.split("|")]
    if "token" not in names:
        raise InputError(f"{file.name}:{number}: expected a header such as token|speaker|ts|endTs")
    # A column that the file lacks is read from an empty cell, added after the others.
    pick = itemgetter(*(names.index(name) if name in names else -1 for name in _COLUMNS))
    words = []
    for number, line in lines:
        where, cells = f"{file.name}:{number}", f"{line}|".split("|")
        try:
            if len(cells) != len(names) + 1:
                raise InputError(
                    f"{where}: expected {len(names)} columns, as in the header, "
                    f"not {len(cells) - 1}"
                )
            token, speaker, start, end, before, after = map(str.strip, pick(cells))
            start_ms = seconds(start, where) if start not in _NO_TIME else None
            end_ms = seconds(end, where) if end not in _NO_TIME else None
        except InputError as error:
            problems.append(str(error))
            continue
        if (written := before + token + after) and line != header:
            known = None if speaker in _UNKNOWN_SPEAKERS else speaker
            words.append(Word(written, start_ms, end_ms, None, known))
    return [whole_file(file.path, from_words(words))]
