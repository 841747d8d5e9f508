"""A folder of audio with its transcripts, such as `a.wav` and `a.txt`, or a LibriSpeech tree."""

from collections import defaultdict
from pathlib import Path

import msgspec

from csbench.formats.datasets.ground_truth import paired, with_reference
from csbench.formats.files import without_gz
from csbench.formats.folders import is_audio, without_audio_extension
from csbench.formats.ids import ids_after_audio
from csbench.formats.options import current_reading
from csbench.formats.transcripts.document import Document
from csbench.formats.transcripts.read import among_transcripts, format_of, read_files
from csbench.records import AudioSource, Clip


def read_audio_folder(folder: Path, files: list[Path], problems: list[str]) -> list[Clip]:
    """Return a clip for each audio file among `files`, with whatever the others say of it."""
    audio = [file for file in files if is_audio(file.name)]
    if not audio:
        return []
    current_reading().remarks["Each audio file is a clip."] = None
    names = ids_after_audio([file.relative_to(folder).as_posix() for file in audio])
    namesakes: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for file in files:
        if not is_audio(file.name):
            namesakes[file.parent, without_audio_extension(without_gz(file).stem)].append(file)

    references: dict[str, Document] = {}
    used: set[Path] = set()
    for name, file in zip(names, audio, strict=True):
        beside = namesakes.get((file.parent, file.stem), [])
        readable = [other for other in beside if format_of(other)]
        found: list[str] = []
        documents = read_files(readable, folder, found)
        if len(documents) == 1 or found:  # a file of several transcripts is paired by their ids
            references.update((name, document) for document in documents.values())
            used.update(readable)
            problems += found
    others = [file for file in among_transcripts(files) if format_of(file) and file not in used]
    elsewhere = paired(names, read_files(others, folder, problems), problems)

    clips = []
    for name, file in zip(names, audio, strict=True):
        clip = Clip(name, AudioSource(str(file.absolute())), origin=str(folder))
        for document in _words_then_turns(references.get(name), elsewhere.get(name), problems):
            languages = clip.languages or document.languages
            clip = msgspec.structs.replace(with_reference(clip, document), languages=languages)
        if clip.reference is None:  # its transcript may be there, in a format that can't be read
            beside = namesakes.get((file.parent, file.stem), [])
            read_files([other for other in beside if not format_of(other)], folder, problems)
        clips.append(clip)
    return clips


def _words_then_turns(
    beside: Document | None, elsewhere: Document | None, problems: list[str]
) -> list[Document]:
    """Return a clip's document of words and then that of turns. Two of one kind are a problem."""
    if beside and elsewhere and beside.transcript.is_wordless == elsewhere.transcript.is_wordless:
        problems.append(f"{elsewhere.origin}: {elsewhere.id!r} has a reference in {beside.origin}")
    return sorted(filter(None, [beside, elsewhere]), key=lambda found: found.transcript.is_wordless)
