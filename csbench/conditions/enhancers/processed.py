"""Pairing the files in a folder of processed audio with the clips that they were made from."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from csbench.audio.identity import source_hash
from csbench.conditions import corpora
from csbench.conditions.recipe import Resource
from csbench.conditions.resources import resource
from csbench.errors import InputError, first_few
from csbench.records import Clip


class ProcessedFiles:
    """A processed file has its original's name, with any extension.

    Where names repeat, as they may across scenarios, the folders' names decide.
    """

    def __init__(self, place: Path, name: str, variant: str | None, clips: Sequence[Clip]) -> None:
        self._place, self._resource = place, cache(resource)
        originals = {clip.source.path: Path(os.path.normpath(clip.source.path)) for clip in clips}
        raw = {path.resolve() for path in originals.values()}
        files = [
            path for path in map(Path, corpora.audio_files(place)) if path.resolve() not in raw
        ]
        files = _of_variant(files, place, name, variant)
        namesakes = defaultdict(list)
        for file in files:
            namesakes[_plain(file.stem)].append(file)
        top = _top(originals.values())

        def likeness(original: Path, file: Path) -> int:
            return (_folders(original, top) & _folders(file, place)).total()

        ranked = {
            written: [(likeness(original, file), file) for file in namesakes[_plain(original.stem)]]
            for written, original in originals.items()
        }
        # If its neighbours are in a folder like its own, a namesake elsewhere is another recording.
        best, claims = defaultdict[Path, int](int), defaultdict[Path, list[int]](list)
        for written, candidates in ranked.items():
            home = originals[written].parent
            for shared, file in candidates:
                best[home] = max(best[home], shared)
                claims[file].append(shared)
        self._found = {
            written: [
                file
                for shared, file in candidates
                if shared == best[originals[written].parent]
                and sum(other >= shared for other in claims[file]) == 1
            ]
            for written, candidates in ranked.items()
        }
        if not any(self._found.values()):
            raise InputError(
                f"the enhancer {name} finds no processed file in {place}: each needs its "
                f"original's name, such as {Path(clips[0].source.path).name}, "
                "and a folder like its original's where names repeat"
            )
        if twice := next((found for found in self._found.values() if len(found) > 1), None):
            listed = first_few(file.relative_to(place).as_posix() for file in twice)
            raise InputError(
                f"the enhancer {name} finds several files for one clip in {place}: {listed}. "
                "Name one folder as its `variant`"
            )

    def of(self, clip: Clip) -> Resource:
        """The clip's processed audio: the same stretch, if the clip is cut from a longer file."""
        if not (found := self._found[clip.source.path]):
            raise InputError(f"{self._place} has no file for {clip.source.path}")
        whole = self._resource(str(found[0]))
        source = replace(clip.source, path=whole.source.path)
        return Resource(source, source_hash(source, whole.hash))


def _of_variant(files: list[Path], place: Path, name: str, variant: str | None) -> list[Path]:
    """Those in a folder that has the variant's name or, if any do, the enhancer's."""
    wanted = set(map(_plain, Path(variant or name).parts))
    own = [file for file in files if wanted <= set(map(_plain, file.relative_to(place).parts[:-1]))]
    if variant and not own:
        held = first_few(sorted({file.parent.name for file in files})) or "no audio"
        raise InputError(f"{place} has no audio in a folder named {variant!r}. It has {held}")
    return own or files


def _folders(file: Path, top: Path) -> Counter[str]:
    """The names from `top` down. One above it may be a scenario's too, by chance."""
    return Counter(map(_plain, file.parent.parts[max(len(top.parts) - 1, 0) :]))


def _top(files: Iterable[Path]) -> Path:
    try:
        return Path(os.path.commonpath(list({file.parent for file in files})))
    except ValueError:  # on several Windows drives
        return Path()


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
