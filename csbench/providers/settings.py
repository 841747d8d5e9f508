"""A provider's entry in the config."""

import os
import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec

from csbench.records import Json

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Mode = Literal["batch", "streaming"]


class ProviderSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    type: str | None = None
    """The adapter, or `module:factory` for one's own. Left out, it is the entry's own name."""
    model: str | None = None
    mode: Mode | None = None
    speakers: bool | None = None
    """Whether to ask who spoke. Left out, each clip's row in the manifest decides."""
    language: str | None = None
    """A hint for every clip in place of the clip's own languages, or `auto` for none."""
    options: Json = {}
    """Passed to the vendor or the engine as they are."""
    base_url: str | None = None
    api_key_env: str | None = None
    concurrency: Annotated[int, msgspec.Meta(ge=1)] | None = None
    requests_per_minute: Positive | None = None
    timeout: Positive | None = None
    """Seconds for one whole attempt."""
    retries: Annotated[int, msgspec.Meta(ge=0)] = 4
    max_upload_mb: Positive | None = None
    price_per_hour: Annotated[float, msgspec.Meta(ge=0, le=1e9)] | None = None
    """Dollars for an hour of audio, in place of the list price."""

    def __post_init__(self) -> None:
        if self.base_url is not None:
            check_base_url(self.base_url)
        if self.api_key_env is not None and not _names_a_variable(self.api_key_env):
            raise ValueError("api_key_env takes the name of a variable, such as GROQ_API_KEY")


def check_base_url(url: str) -> None:
    """Endpoints are published with the results, so one can't be allowed to carry a secret."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("the base URL should look like https://host/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("the base URL can't hold a password or a query; use api_key_env for a key")


def _names_a_variable(name: str) -> bool:
    """False for a pasted key, which a message about the missing variable would go on to print."""
    return name in os.environ or bool(re.fullmatch(r"[A-Z_][A-Z0-9_]*|[A-Za-z_]{1,24}", name))
