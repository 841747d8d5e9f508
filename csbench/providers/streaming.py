"""The kind of adapter that is sent audio over a websocket as if it were being spoken."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar
from urllib.parse import urlencode

import msgspec

from csbench.providers.failure import Cause
from csbench.providers.remote import Remote, as_form
from csbench.providers.settings import Mode
from csbench.providers.stream_log import Change, StreamLog, figures
from csbench.records import Json, LatencyKind, Transcript

Outgoing = Json | str | bytes
"""An object goes as JSON text."""


class Streaming(Remote):
    """Audio goes as mono 16-bit PCM. Every message that comes back is a JSON object."""

    latency_kind: ClassVar[LatencyKind] = "stream"
    mode: ClassVar[Mode] = "streaming"
    sample_rate: ClassVar[int] = 16_000
    shortest_ms: ClassVar[int] = 50
    """Shorter audio is padded with silence."""
    linger_seconds: ClassVar[float] = 0
    """For a vendor that never says that it has finished: the quiet that must follow `is_over`."""

    @property
    def endpoint(self) -> str:
        return "ws" + self.socket_base().removeprefix("http") + self.path

    def socket_base(self) -> str:
        """What `path` is below, for a vendor whose sockets have a host of their own."""
        return self.base_url

    def query(self, request: Json) -> Json:
        return {}

    def url(self, request: Json) -> str:
        query = urlencode(as_form(self.query(request)), doseq=True)
        return f"{self.endpoint}?{query}" if query else self.endpoint

    def opening(self, request: Json) -> Sequence[Outgoing]:
        return ()

    def is_ready(self, messages: Sequence[Json]) -> bool:
        """Whether audio may be sent, after these messages."""
        return True

    def frame(self, pcm: bytes) -> Outgoing:
        return pcm

    @abstractmethod
    def closing(self, frames: int) -> Sequence[Outgoing]:
        """What says that the audio has ended."""

    @abstractmethod
    def is_over(self, before: Sequence[Json], after: Sequence[Json]) -> bool:
        """Whether all is final, given the messages from before and after the audio's end."""

    @abstractmethod
    def error(self, message: Json) -> Cause | None:
        """Why the stream has failed, if this message says that it has. `refusals` outrank it."""

    def close_cause(self, code: int) -> Cause:
        """What closing the socket too early with this code means. `refusals` outrank it."""
        return Cause.CONNECTION

    @staticmethod
    @abstractmethod
    def change(message: Json) -> Change | None:
        """What a message does to the text on a live caption."""

    @staticmethod
    @abstractmethod
    def transcript(messages: Sequence[Json], request: Json) -> Transcript:
        """The finals alone."""

    @classmethod
    def parse(cls, raw: bytes, request: Json) -> Transcript:
        log = msgspec.json.decode(raw, type=StreamLog)
        transcript = cls.transcript([each.message for each in log.messages], request)
        return msgspec.structs.replace(transcript, stream=figures(log, cls.change))
