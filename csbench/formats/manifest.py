"""Manifests with a row per clip: a JSON array, or JSON Lines."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import msgspec

from csbench.errors import InputError
from csbench.formats.files import numbered_lines, parse_json, read_text
from csbench.formats.row import Row
from csbench.records import AudioSource, Clip, Transcript
from csbench.text.languages import language_codes

_AUDIO = ("audioPath", "audio_filepath", "file_name", "audio", "path", "file")
_TEXT = ("text", "transcription", "transcript", "sentence", "reference")
_LANGUAGES = ("languagePair", "languages", "language", "lang", "locale")


def read_manifest(path: Path, problems: list[str]) -> list[Clip]:
    """The clips that can be read. What is wrong with the others is added to `problems`."""
    return clips_from_rows(_rows(path, problems), path.parent, problems)


def clips_from_rows(
    rows: Iterable[tuple[str, object]], folder: Path, problems: list[str]
) -> list[Clip]:
    """Clips from rows and their places, with audio paths relative to `folder`."""
    base = str(folder.absolute())
    found = []
    for where, data in rows:
        try:
            found.append(_clip(Row(data, where), base))
        except InputError as error:
            problems.append(str(error))
    return _named(found)


def _rows(path: Path, problems: list[str]) -> Iterator[tuple[str, object]]:
    text = read_text(path)
    if text.lstrip().startswith("["):  # NeMo calls its JSON Lines `.json`, so the name can't tell
        for number, data in enumerate(parse_json(text, path), 1):
            yield f"{path}: entry {number}", data
        return
    if text.lstrip().startswith("{\n"):
        raise InputError(
            f"{path}: a manifest is a JSON list of clips, or has one clip on each line"
        )
    for number, line in numbered_lines(text):
        try:
            yield f"{path}:{number}", parse_json(line, path, number)
        except InputError as error:
            problems.append(str(error))


def _clip(row: Row, base: str) -> tuple[Clip, str]:
    """The clip, whose id may still be empty, and its audio path as written."""
    written = row.label(*_AUDIO)
    if written is None:
        raise row.error(f"it names no audio: give one of {', '.join(_AUDIO[:3])}")
    written = written.replace("\\", "/")
    start, end = row.milliseconds("offset", unit_ms=1000), None
    # Without an offset, `duration` only describes the file, and is often rounded.
    if start is not None and (duration := row.milliseconds("duration", unit_ms=1000)):
        end = start + duration
    clip_id, text = row.label("id", "audioId") or "", row.text(*_TEXT)
    source = AudioSource(_locate(written, base), start or 0, end)
    reference = None if text is None else Transcript(text)
    return Clip(clip_id, source, _languages(row), reference, row.unused(), row.where), written


def _languages(row: Row) -> tuple[str, ...]:
    value = row.take(*_LANGUAGES)
    tags = [value] if isinstance(value, str) else value or []
    if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
        raise row.error(f'the languages should look like ["en", "es"], not {value!r:.40}')
    return language_codes(tags)


def _locate(written: str, base: str) -> str:
    """A path is relative to the manifest, or else to the working folder."""
    # os.path, because pathlib takes a second for every 50,000 clips.
    beside = os.path.join(base, os.path.expanduser(written))  # noqa: PTH111, PTH118
    if os.path.exists(beside) or not os.path.exists(written):  # noqa: PTH110
        return beside
    return str(Path(written).absolute())


def _named(found: list[tuple[Clip, str]]) -> list[Clip]:
    """Name each clip that has no id after its file: by its path, where files share a name."""
    paths = {written: PurePosixPath(written) for clip, written in found if not clip.id}
    stems = Counter(path.stem for path in set(paths.values()))
    clips = []
    for clip, written in found:
        if not clip.id:
            path = paths[written]
            name = path.stem if stems[path.stem] == 1 else str(path)
            offset = f"_{clip.source.start_ms}ms" if clip.source.start_ms else ""
            clip = msgspec.structs.replace(clip, id=name + offset)
        clips.append(clip)
    return clips
