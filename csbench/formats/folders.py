"""The files in a folder, and which of them are audio."""

import os
import re
from pathlib import Path

from csbench.formats.files import reading
from csbench.formats.limits import DEEPEST, too_deep

_AUDIO_EXTENSIONS = frozenset(
    {"3gp", "aac", "aif", "aiff", "amr", "au", "avi", "caf", "flac", "m4a", "m4b", "mka", "mkv"}
    | {"mov", "mp2", "mp3", "mp4", "mpeg", "mpga", "oga", "ogg", "opus", "sph", "wav", "webm"}
    | {"wma"}
)
_LITTER = re.compile(r"\.|~\$|__MACOSX$|__pycache__$|Thumbs\.db$|desktop\.ini$|.*~$")


def is_audio(name: str) -> bool:
    stem, _, extension = name.rpartition(".")
    return bool(stem) and extension.lower() in _AUDIO_EXTENSIONS


def without_audio_extension(name: str) -> str:
    return name.rpartition(".")[0] if is_audio(name) else name


def visible_files(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """Return the files in and below a folder, without those that systems and editors leave."""
    if (real := folder.resolve()) in above:  # a link back up the tree
        return []
    if len(above) > DEEPEST:
        raise too_deep(folder)
    with reading(folder):
        entries = sorted((entry.name, entry.is_dir()) for entry in os.scandir(folder))
    found = []
    for name, is_folder in entries:
        if not _LITTER.match(name):
            found += visible_files(folder / name, (*above, real)) if is_folder else [folder / name]
    return found
