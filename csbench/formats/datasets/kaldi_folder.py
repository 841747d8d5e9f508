"""A Kaldi data folder: `wav.scp`, with `text`, `segments` and `utt2spk` where it has them."""

import re
from pathlib import Path

from csbench.errors import InputError
from csbench.formats.datasets.ground_truth import paired, with_reference
from csbench.formats.datasets.manifest import locate_audio
from csbench.formats.files import TextFile
from csbench.formats.ids import duplicate_id
from csbench.formats.options import current_reading
from csbench.formats.timed import seconds, span
from csbench.formats.transcripts.kaldi import entries, lookup, utterance_fields
from csbench.formats.transcripts.read import read_files
from csbench.records import AudioSource, Clip
from csbench.text.languages import language_codes

Recordings = dict[str, str | None]
"""Each recording's audio file, or None if its line has been reported."""


def read_kaldi_folder(folder: Path, problems: list[str]) -> list[Clip]:
    before = len(problems)
    recordings, places = _recordings(folder / "wav.scp", problems)
    if (folder / "segments").exists():
        sources = _segments(folder / "segments", recordings, problems)
    else:
        sources = [
            (key, AudioSource(path), places[key]) for key, path in recordings.items() if path
        ]
    for field, name in (
        ("audio", "wav.scp"),
        ("text", "text"),
        ("start", "segments"),
        ("end", "segments"),
    ):
        if (folder / name).exists():
            current_reading().used[field] = {name: None}
    fields, languages = utterance_fields(folder), lookup(folder / "utt2lang")
    clips = [
        Clip(key, source, language_codes(languages.get(key, "")), None, fields.get(key, {}), where)
        for key, source, where in sources
    ]
    if (folder / "text").exists() and len(problems) == before:  # or each would be reported twice
        texts = read_files([folder / "text"], folder, problems)
        found = paired([clip.id for clip in clips], texts, problems)
        return [
            with_reference(clip, found[clip.id]) if clip.id in found else clip for clip in clips
        ]
    return clips


def _recordings(path: Path, problems: list[str]) -> tuple[Recordings, dict[str, str]]:
    folder = path.parent.resolve()
    # Kaldi's own paths start from the recipe, which holds data/NAME.
    bases = [str(base) for base in (folder, Path.cwd(), folder.parent.parent)]
    recordings: Recordings = {}
    places: dict[str, str] = {}
    for where, key, written in entries(TextFile(path)):
        audio = None
        if key in places:
            problems.append(str(duplicate_id(key, where, places[key])))
        elif written.endswith("|") or re.search(r"\.ark:\d+$", written):
            problems.append(
                f"{where}: {key!r} comes from a command or an archive, and csbench runs nothing in "
                "wav.scp. Give the audio file's own path: it reads FLAC, MP3 and SPHERE as they are"
            )
        elif not written:
            problems.append(f"{where}: {key!r} names no audio file")
        else:
            audio = locate_audio(written.replace("\\", "/"), bases)
        recordings.setdefault(key, audio)
        places.setdefault(key, where)
    return recordings, places


def _segments(
    path: Path, recordings: Recordings, problems: list[str]
) -> list[tuple[str, AudioSource, str]]:
    sources = []
    for where, key, rest in entries(TextFile(path)):
        try:
            if source := _source(rest.split(), recordings, where):
                sources.append((key, source, where))
        except InputError as error:
            problems.append(str(error))
    return sources


def _source(cells: list[str], recordings: Recordings, where: str) -> AudioSource | None:
    if len(cells) != 3:
        raise InputError(f"{where}: a line of segments is: utterance recording start end")
    recording, start, end = cells
    if recording not in recordings:
        raise InputError(f"{where}: the recording {recording!r} is not in wav.scp")
    if (audio := recordings[recording]) is None:
        return None
    if re.fullmatch(r"-1(\.0*)?", end):  # to the end of the recording
        return AudioSource(audio, seconds(start, where))
    return AudioSource(audio, *span(seconds(start, where), seconds(end, where), where))
