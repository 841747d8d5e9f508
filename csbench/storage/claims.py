"""Claims on requests, so that runs which share a cache never pay for the same one together."""

import errno
import sys
import threading
from pathlib import Path
from weakref import WeakValueDictionary, finalize

_FILE = ".claims"
_open = WeakValueDictionary[Path, "Claims"]()
_lock = threading.Lock()


class Claims:
    """A claim is a lock on one byte of an empty file, so the system lifts it if its run is killed.

    Windows and some network file systems lack such locks. There a claim holds within one process.
    """

    def __init__(self, path: Path) -> None:
        self._file = path.open("ab")
        self._held: set[str] = set()
        finalize(self, self._file.close)

    @staticmethod
    def of(cache_folder: Path) -> "Claims":
        """A process has one for each cache, since closing any copy of a file lifts its locks."""
        path = cache_folder.resolve() / _FILE
        with _lock:
            return _open.get(path) or _open.setdefault(path, Claims(path))

    def take(self, request_key: str) -> bool:
        """Claim a request, without waiting. False if some run, or this one, already has."""
        with _lock:
            if request_key in self._held or not self._set_lock(request_key, locked=True):
                return False
            self._held.add(request_key)
            return True

    def release(self, request_key: str) -> None:
        with _lock:
            self._held.remove(request_key)
            self._set_lock(request_key, locked=False)

    def _set_lock(self, request_key: str, *, locked: bool) -> bool:
        if sys.platform != "win32":
            import fcntl

            action = fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN
            try:
                fcntl.lockf(self._file, action, 1, int(request_key[:15], 16))
            except OSError as error:
                return error.errno not in (errno.EACCES, errno.EAGAIN)
        return True
