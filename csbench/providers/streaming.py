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
    """A service that is sent mono 16-bit PCM on a websocket, and sends back JSON objects.

    An adapter writes `closing`, `is_over`, `error`, `change` and `transcript`.

    >>> from csbench.providers.settings import ProviderSettings
    >>> class Acme(Streaming):
    ...     type, path = "acme", "/listen"
    ...
    ...     def closing(self, frames):
    ...         return [{"type": "end"}]
    ...
    ...     def is_over(self, before, after):
    ...         return "done" in after[-1]
    ...
    ...     def error(self, message):
    ...         return Cause.SERVER if "error" in message else None
    ...
    ...     @staticmethod
    ...     def change(message):
    ...         return Change(message.get("final", ""), message.get("partial"))
    ...
    ...     @staticmethod
    ...     def transcript(messages, request):
    ...         return Transcript("".join(each.get("final", "") for each in messages))
    >>> Acme("acme", ProviderSettings(base_url="http://localhost")).url({})
    'ws://localhost/listen'
    >>> Acme.transcript([{"partial": "hell"}, {"final": "hello"}, {"done": True}], {}).text
    'hello'
    """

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
        """Return the URL that `path` is below. Override it if sockets have a host of their own."""
        return self.base_url

    def query(self, request: Json) -> Json:
        """Return the URL's query parameters, given what `request` returned."""
        return {}

    def url(self, request: Json) -> str:
        query = urlencode(as_form(self.query(request)), doseq=True)
        return f"{self.endpoint}?{query}" if query else self.endpoint

    def opening(self, request: Json) -> Sequence[Outgoing]:
        """Return the messages to send before any audio, given what `request` returned."""
        return ()

    def is_ready(self, messages: Sequence[Json]) -> bool:
        """Whether audio may be sent, given the messages that have come so far."""
        return True

    def frame(self, pcm: bytes) -> Outgoing:
        """Return the message that carries one frame of PCM, which lasts about 100 ms."""
        return pcm

    @abstractmethod
    def closing(self, frames: int) -> Sequence[Outgoing]:
        """Return the messages that say that the audio has ended.

        Args:
            frames: How many frames of audio were sent.
        """

    @abstractmethod
    def is_over(self, before: Sequence[Json], after: Sequence[Json]) -> bool:
        """Whether the vendor has sent its last final. It is asked once `after` has a message.

        Args:
            before: The messages that came while the audio was being sent.
            after: Those that have come since, the newest last.
        """

    @abstractmethod
    def error(self, message: Json) -> Cause | None:
        """Return why the stream has failed, if a message says so, or else None.

        Args:
            message: One from the vendor. A match in `refusals` outranks the cause returned.
        """

    def close_cause(self, code: int) -> Cause:
        """Return why the vendor closed the socket before it had finished.

        Args:
            code: The websocket's close code. A match of its reason in `refusals` outranks it.
        """
        return Cause.CONNECTION

    @staticmethod
    @abstractmethod
    def change(message: Json) -> Change | None:
        """Return what a message does to the text on a live caption, or None if it does nothing.

        Args:
            message: One from the vendor.
        """

    @staticmethod
    @abstractmethod
    def transcript(messages: Sequence[Json], request: Json) -> Transcript:
        """Return the transcript that the finals make. Partials are left out.

        Args:
            messages: All that the vendor sent, in order.
            request: What `request` returned for this trial.
        """

    @classmethod
    def parse(cls, raw: bytes, request: Json) -> Transcript:
        log = msgspec.json.decode(raw, type=StreamLog)
        transcript = cls.transcript([each.message for each in log.messages], request)
        return msgspec.structs.replace(transcript, stream=figures(log, cls.change))
