"""Rendered audio on disk, beside the cache, under the hash of its bytes."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

LIMIT_BYTES = 4 << 30
"""For renderings that are cheap to make again. Those that are not are never removed."""


class RenderingFiles:
    def __init__(self, cache_folder: Path) -> None:
        self._home = cache_folder.absolute() / "audio"

    def path(self, audio_hash: str, *, keep: bool) -> str:
        return f"{self._home}/{'kept' if keep else 'spare'}/{audio_hash[:2]}/{audio_hash}.wav"

    def make_room(self, wanted_bytes: int) -> int:
        """Remove the oldest spare renderings until this much more fits, or half the limit does.

        Gives the room that there is then.
        """
        files = []
        for path in self._home.glob("spare/*/*"):
            with suppress(FileNotFoundError):
                files.append((path.stat(), path))
        room = LIMIT_BYTES - sum(stat.st_size for stat, _ in files)
        for stat, path in sorted(files, key=lambda file: file[0].st_mtime):
            if room >= min(wanted_bytes, LIMIT_BYTES // 2):
                break
            path.unlink(missing_ok=True)
            room += stat.st_size
        return room


def write_rendering(path: str, data: bytes, *, durably: bool) -> None:
    """Whole or not at all, even if several workers write the same one."""
    folder = Path(path).parent
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".partial", delete=False) as file:
        file.write(data)
        if durably:
            file.flush()
            os.fsync(file.fileno())
    Path(file.name).replace(path)
