"""Folder names for ids: safe on every system, and never the same for two ids."""

import hashlib
import unicodedata
from collections.abc import Iterable

import regex

_UNSAFE = regex.compile(r"[^\p{L}\p{M}\p{N}_.+=,@ -]|^[ .-]|[ .]$")
_WINDOWS_DEVICE = regex.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")
_MAX_BYTES = 100


class FolderNames:
    """Hands out names. One keeps its id's spelling as far as that is safe and still free."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(map(_as_any_system_sees, taken))

    def claim(self, identifier: str) -> str:
        name = _UNSAFE.sub("_", identifier.replace(":", "-")) or "_"
        if _WINDOWS_DEVICE.match(name):
            name = f"_{name}"
        while len(name.encode()) > _MAX_BYTES or _as_any_system_sees(name) in self._taken:
            identifier = hashlib.sha256(identifier.encode()).hexdigest()
            name = f"{name.encode()[:80].decode(errors='ignore')}~{identifier[:8]}"
        self._taken.add(_as_any_system_sees(name))
        return name


def _as_any_system_sees(name: str) -> str:
    """macOS and Windows ignore case, and macOS ignores the Unicode form."""
    return unicodedata.normalize("NFD", name).upper().casefold()
