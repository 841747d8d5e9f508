"""Finding noise, music, speech and room responses in folders laid out as the corpora unpack."""

import os
from collections.abc import Sequence
from pathlib import Path

from csbench.errors import InputError
from csbench.records import Record

_EXTENSIONS = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aif", ".aiff", ".webm")


class Corpus(Record, frozen=True):
    name: str
    address: str
    layout: str
    """Where the benchmark's part of it lies once it is unpacked."""

    def within(self, root: Path) -> Path | None:
        """Find it in a folder of corpora, under its name or with the `-master` that GitHub adds."""
        top, _, rest = self.layout.partition("/")
        places = (root / top / rest, root / f"{top}-master" / rest)
        return next((place for place in places if place.is_dir()), None)

    def at(self, folder: Path) -> Path:
        """Find the part to use, whether the folder is that part, the corpus, or what holds it."""
        part = folder / self.layout.partition("/")[2]
        return self.within(folder) or (part if part.is_dir() else folder)


_MUSAN, _RIRS = (
    ("MUSAN", "https://www.openslr.org/17"),
    ("RIRS_NOISES", "https://www.openslr.org/28"),
)
CORPORA = {
    "env_noise": Corpus("MS-SNSD", "https://github.com/microsoft/MS-SNSD", "MS-SNSD/noise_test"),
    "env_noise_esc50": Corpus("ESC-50", "https://github.com/karolpiczak/ESC-50", "ESC-50/audio"),
    "env_noise_musan": Corpus(*_MUSAN, "musan/noise"),
    "env_noise_wham": Corpus("WHAM!", "http://wham.whisper.ai", "wham_noise/tt"),
    "music": Corpus(*_MUSAN, "musan/music"),
    "crosstalk": Corpus(*_MUSAN, "musan/speech"),
    "rir": Corpus(*_RIRS, "RIRS_NOISES/simulated_rirs"),
    "real_rir": Corpus(*_RIRS, "RIRS_NOISES/real_rirs_isotropic_noises"),
}


def audio_files(place: Path) -> list[str]:
    """List the audio in and below a folder, in one order on every system. A file lists itself."""
    if place.is_file():
        return [str(place)]
    found = []
    for folder, folders, names in os.walk(place, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        found += [
            f"{folder}{os.sep}{name}"
            for name in sorted(names)
            if name.lower().endswith(_EXTENSIONS) and not name.startswith(".")
        ]
    return found


def without_noises(files: Sequence[str]) -> list[str]:
    """Leave out the recordings of noise that RIRS_NOISES keeps among its measured responses."""
    return [file for file in files if "_type1_noise_" not in Path(file).name]


def rooms_by_rt60(place: Path) -> dict[Path, float]:
    """Return Sabine's RT60 for each room folder that a `room_info` of RIRS_NOISES describes."""
    rooms = {}
    for info in sorted([*place.glob("room_info"), *place.glob("*/room_info")]):
        lines = info.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        for number, fields in enumerate(map(str.split, lines), 1):
            if not fields:
                continue
            try:
                length, width, height, _, _, _, absorption = map(float, fields[1:])
                surface = 2 * (length * width + length * height + width * height)
                seconds = 0.161 * length * width * height / (surface * absorption)
            except (ValueError, ZeroDivisionError):
                raise InputError(
                    f"{info}:{number}: expected a room's name, size, receiver and absorption"
                ) from None
            if (folder := info.parent / fields[0].rpartition("-")[2]).is_dir():
                rooms[folder] = seconds
    return rooms


def in_bin(values: Sequence[float], severity: int) -> list[int]:
    """Return the positions of the values in a severity's quarter of their range.

    If that quarter is empty, the nearest value stands for it.

    >>> in_bin([0.0, 0.1, 0.9, 1.0], 1), in_bin([0.0, 0.1, 0.9, 1.0], 3)
    ([0, 1], [2])
    """
    least, width = min(values), (max(values) - min(values)) / 4 or 1
    places = [(value - least) / width for value in values]
    inside = [at for at, place in enumerate(places) if min(int(place), 3) == severity - 1]
    return inside or [min(range(len(places)), key=lambda at: abs(places[at] - severity + 0.5))]
