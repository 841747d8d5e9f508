"""Where each player gets its sound: from a link to the file, or from a copy in the page."""

import logging
import re
from base64 import b64encode
from pathlib import Path, PureWindowsPath
from urllib.parse import quote

from msgspec.structs import replace

from csbench.errors import AudioError, counted
from csbench.records import Json, Trial
from csbench.report.evidence import Evidence, Recording

log = logging.getLogger("csbench")

_MOST_EMBEDDED_BYTES = 100_000_000
_COMPRESSED = {"flac": "flac", "mp3": "mpeg", "ogg": "ogg", "m4a": "mp4", "webm": "webm"}


class Players:
    def __init__(self, evidence: Evidence, folder: Path, *, embed: bool) -> None:
        self.embedded: dict[str, str] = {}
        """Data URLs, by the audio's hash."""
        self._find = evidence.recording
        self._folder = folder
        self._embed = embed
        self._room = _MOST_EMBEDDED_BYTES
        self._left_out = 0

    def player(self, trial: Trial) -> tuple[Json | None, float | None]:
        """What to play, or why there is nothing, and what the reference's times are scaled by."""
        if self._find is None:
            return None, None
        recording = self._find(trial)
        try:
            if recording is None:
                raise AudioError("it has not been made")
            if not self._is_there(recording):
                raise AudioError("its file was gone when this page was written")
            return (self._copy if self._embed else _link)(recording), recording.time_scale
        except AudioError as error:
            self._left_out += 1
            return {"missing": f"No audio: {error}."}, None

    def note(self) -> str:
        if self._find is None:
            return ""
        if not self._embed:
            return (
                "The audio is linked, not included, so it plays only where the files are. "
                "For one file to send, run csbench report --embed-audio."
            )
        note = f"This page includes {counted(len(self.embedded), 'recording')}."
        if self._left_out:
            note += f" {self._left_out:,} could not be included, and each says why."
        log.info("%s", note.replace("This page", "report.html"))
        return note

    def _is_there(self, recording: Recording) -> bool:
        # Asking after a path on another machine would already be a request to it.
        path = recording.source.path
        try:
            return not re.match(r"[/\\]{2}", path) and (self._folder / path).is_file()
        except OSError:
            return False

    def _copy(self, recording: Recording) -> Json:
        if recording.hash not in self.embedded:
            url = self._data_url(recording) if self._room > 0 else ""
            self._room -= len(url)
            if self._room < 0 or not url:
                raise _full()
            self.embedded[recording.hash] = url
        return {"embedded": recording.hash}

    def _data_url(self, recording: Recording) -> str:
        """Of a stretch, only that stretch: the rest of the recording isn't the reader's to hear."""
        from csbench.audio.container import opened
        from csbench.audio.encode import source_as_flac
        from csbench.audio.identity import open_unchanged

        source = replace(recording.source, path=str(self._folder / recording.source.path))
        most = _MOST_EMBEDDED_BYTES * 3 // 4  # in base 64
        try:
            file = open_unchanged(source, recording.hash)
        except AudioError:
            raise AudioError("its file is not the one that the providers heard") from None
        with file, opened(source, recording.hash) as container:
            kind = _COMPRESSED.get(container.extension or "") if source.is_whole else None
            data = file.read(most + 1) if kind else b""
        data = data or source_as_flac(source, recording.hash, most)
        if len(data) > most:  # which leaves the room to shorter ones
            raise _full()
        return f"data:audio/{kind or 'flac'};base64,{b64encode(data).decode()}"


def _full() -> AudioError:
    return AudioError(f"a page holds at most {_MOST_EMBEDDED_BYTES // 10**6} MB of it")


def _link(recording: Recording) -> Json:
    """Quoted, so that no path can name a scheme or a host."""
    source = recording.source
    drive = re.match(r"[A-Za-z]:\\", source.path)
    url = PureWindowsPath(source.path).as_uri() if drive else f"./{quote(source.path)}"
    return {"url": url, "startMs": source.start_ms, "endMs": source.end_ms}
