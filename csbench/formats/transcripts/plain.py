"""Plain text: the whole file is one transcript."""

from csbench.formats.files import TextFile
from csbench.formats.limits import check_length
from csbench.formats.transcripts.document import Document, whole_file
from csbench.records import Transcript


def read(file: TextFile, problems: list[str]) -> list[Document]:
    words, length = [], 0
    for _, line in file.numbered_lines():
        check_length(length := length + len(line), file.name)
        words += line.split()
    return [whole_file(file.path, Transcript(" ".join(words)))]
