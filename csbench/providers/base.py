"""What a provider is: a remote adapter, or a local engine."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

import msgspec

from csbench.providers.failure import Cause, cause_of_status
from csbench.providers.settings import ProviderSettings
from csbench.records import Clip, Json, LatencyKind, ProviderInfo, Record, Transcript
from csbench.text.languages import language_codes

if TYPE_CHECKING:
    import httpx

    from csbench.audio.samples import Samples

Parser = Callable[[bytes, Json], Transcript]
Engine = Callable[["Samples", Json], bytes]


class Hints(Record, frozen=True):
    """All that a provider may know about a clip. Nothing here comes from the reference."""

    languages: tuple[str, ...] = ()

    @property
    def only_language(self) -> str | None:
        """None for a mixed clip: told one of its languages, an engine translates the other."""
        return self.languages[0] if len(self.languages) == 1 else None


class Upload(Record, frozen=True):
    data: bytes
    extension: str

    @property
    def filename(self) -> str:
        """The user's own file name is none of the vendor's business."""
        return f"audio.{self.extension}"


class Provider(ABC):
    type: ClassVar[str]
    latency_kind: ClassVar[LatencyKind]
    default_model: ClassVar[str]

    def __init__(self, name: str, settings: ProviderSettings) -> None:
        self.name = name
        self.settings = settings
        self.model = settings.model or self.default_model

    @abstractmethod
    def request(self, hints: Hints) -> Json:
        """All that decides the answer, besides the audio. It is the cache key, and is published.

        So it holds the endpoint, model and options, and never a secret, a path or a limit.
        """

    @staticmethod
    @abstractmethod
    def parse(raw: bytes, request: Json) -> Transcript:
        """Read a response. This runs in a worker process, after the response is safely cached."""

    def notes(self) -> str:
        """What a reader of the report should know about this provider's output."""
        return ""

    def hints(self, clip: Clip) -> Hints:
        forced = self.settings.language
        if forced is None:
            return Hints(clip.languages)
        return Hints(() if forced.lower() == "auto" else language_codes(forced))

    def info(self) -> ProviderInfo:
        settings = self.request(Hints())
        if self.settings.language:
            settings = {**settings, "language": self.settings.language}
        return ProviderInfo(self.name, self.type, settings, self.latency_kind, self.notes())


class Remote(Provider):
    """A service that answers one HTTP request with a transcript."""

    latency_kind: ClassVar[LatencyKind] = "request"
    default_base_url: ClassVar[str]
    default_key_env: ClassVar[str]
    extensions: ClassVar[frozenset[str]]
    """The kinds of audio file that it takes. Any other is sent as FLAC."""
    max_upload_mb: ClassVar[float]

    def __init__(self, name: str, settings: ProviderSettings) -> None:
        super().__init__(name, settings)
        self.base_url = (settings.base_url or self.default_base_url).rstrip("/")
        # A server that the config names gets no key but the one that its own entry names.
        self.key_env = settings.api_key_env or (None if settings.base_url else self.default_key_env)

    @property
    def key(self) -> str:
        return os.environ.get(self.key_env, "").strip() if self.key_env else ""

    @property
    def lacks_key(self) -> bool:
        return self.key_env is not None and not self.key

    def connect(self, http: "httpx.AsyncClient") -> None:
        """Get ready to send through this client. Called once, in a thread, and only if needed."""
        self.http = http

    @abstractmethod
    async def send(self, request: Json, upload: Upload) -> "httpx.Response":
        """Make one attempt, and return the reply whatever its status."""

    @abstractmethod
    def is_answer(self, reply: "httpx.Response", request: Json) -> bool:
        """Whether a reply with a successful status is whole, and a transcript: fit to cache."""

    def classify(self, reply: "httpx.Response") -> Cause:
        """Why a reply is no answer."""
        return Cause.GARBAGE if reply.is_success else cause_of_status(reply.status_code)


class Local(Provider):
    """A model that runs in worker processes."""

    latency_kind: ClassVar[LatencyKind] = "local"
    sample_rate: ClassVar[int] = 16_000

    def prepare(self) -> None:
        """Do what the workers shouldn't each do, such as converting a model. Only if needed."""

    @abstractmethod
    def load(self, threads: int) -> Engine:
        """Load the model, once in each worker. The engine takes mono samples and a request."""


def json_object(raw: bytes) -> Json:
    """The JSON object in a body, or an empty one if it holds anything else."""
    try:
        return msgspec.json.decode(raw, type=dict)
    except (ValueError, RecursionError):
        return {}


def to_ms(seconds: float | str | None) -> int | None:
    return None if seconds is None else round(float(seconds) * 1000)
