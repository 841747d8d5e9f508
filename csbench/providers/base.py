"""What every provider is, and what a local engine adds. Remote ones are in remote.py."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import msgspec

from csbench.providers.hints import Hints
from csbench.providers.settings import Mode, ProviderSettings
from csbench.records import Json, LatencyKind, Price, ProviderInfo, Transcript
from csbench.text.languages import language_codes

if TYPE_CHECKING:
    from csbench.audio.samples import Samples

Parser = Callable[[bytes, Json], Transcript]
Engine = Callable[["Samples", Json], bytes]


class Provider(ABC):
    type: ClassVar[str]
    latency_kind: ClassVar[LatencyKind]
    mode: ClassVar[Mode] = "batch"
    default_model: ClassVar[str] = "default"
    libraries: ClassVar[tuple[str, ...]] = ()
    """Those that are slow to import, and that the main process needs only in order to ask it."""
    gives: ClassVar[str] = ""
    """What its default model can give besides text, for `csbench providers`."""
    only_by_name: ClassVar[bool] = False
    """True if `all` leaves it out, unless the config sets it up."""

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

    def list_price(self, request: Json) -> Price | None:
        """None where it is unknown."""
        return None

    def price(self, request: Json) -> Price | None:
        configured = self.settings.price_per_hour
        return self.list_price(request) if configured is None else Price(configured, "the config")

    def billed_ms(self, duration_ms: int) -> int:
        return duration_ms

    def hints(self, hints: Hints) -> Hints:
        """Return a clip's own hints, overridden by the config's `language` and `speakers`."""
        languages, forced, speakers = (
            hints.languages,
            self.settings.language,
            self.settings.speakers,
        )
        if forced is not None:
            languages = () if forced.lower() == "auto" else language_codes(forced)
        return Hints(languages, hints.speakers if speakers is None else speakers)

    def info(self) -> ProviderInfo:
        settings = self.request(Hints(speakers=bool(self.settings.speakers)))
        price = self.price(settings)
        if self.settings.language:
            settings = {**settings, "language": self.settings.language}
        return ProviderInfo(self.name, self.type, settings, self.latency_kind, self.notes(), price)


class Local(Provider):
    """A model that runs in worker processes."""

    latency_kind: ClassVar[LatencyKind] = "local"
    sample_rate: ClassVar[int] = 16_000
    default_device: ClassVar[str] = "cpu"

    @cached_property
    def device(self) -> str:
        """Which of a cluster's workers it needs: `cpu`, a GPU's name, or `auto` for the best."""
        return str(self.settings.options.get("device") or self.default_device)

    def list_price(self, request: Json) -> Price | None:
        return Price(0, "runs on this machine")

    def prepare(self) -> int | None:
        """Do what the workers shouldn't each do, such as converting a model: once a machine.

        It may give the most workers that the model should have, such as 1 on a GPU.
        """

    @abstractmethod
    def load(self, threads: int) -> Engine:
        """Load the model, once in each worker. The engine takes mono samples and a request."""


def json_object(raw: bytes | str) -> Json:
    """The JSON object in a body, or an empty one if it holds anything else."""
    try:
        return msgspec.json.decode(raw, type=dict)
    except (ValueError, RecursionError):
        return {}


def to_ms(time: float | str | None, unit_ms: int = 1000) -> int | None:
    """None for a time that no recording has: the words still count, and no metric overflows."""
    if time is None:
        return None
    number = float(time) if isinstance(time, str) else time
    return round(number * unit_ms) if abs(number) < 1e12 else None
