"""The kind of adapter whose vendor takes a job, and is then asked until that is done."""

from abc import abstractmethod
from enum import Enum, auto
from typing import TYPE_CHECKING, ClassVar

from csbench.providers.remote import Batch, Upload
from csbench.records import Json, LatencyKind

if TYPE_CHECKING:
    import httpx


class State(Enum):
    RUNNING = auto()
    DONE = auto()
    SILENT = auto()
    """It ended in an error that means only that nobody spoke. That reply is the answer."""


class Polled(Batch):
    """Every path is below the base URL, with `{}` for an id: a vendor's own links are not used."""

    latency_kind: ClassVar[LatencyKind] = "job"
    upload_field: ClassVar[str | None] = None
    """What names the audio in the reply to `upload`. None if the audio goes with the job."""
    poll_path: ClassVar[str]
    transcript_path: ClassVar[str | None] = None
    """None if the last poll holds the transcript."""
    delete_job_path: ClassVar[str]
    delete_upload_path: ClassVar[str | None] = None
    """None if the audio is deleted with its job."""

    @property
    def account(self) -> str:
        """Where its jobs can be found again."""
        return f"{self.endpoint} {self.key_env}"

    async def upload(self, upload: Upload) -> "httpx.Response":
        raise NotImplementedError("an adapter with an upload_field must say how to upload")

    @abstractmethod
    async def submit(self, request: Json, upload: Upload, uploaded: str | None) -> "httpx.Response":
        """Start a job. The reply has its `id`."""

    @abstractmethod
    def state(self, poll: Json) -> State | None:
        """None if this is no word of a job at all. Raises `Failure` for a job that has failed."""

    def answer(self, poll: Json, transcript: bytes) -> bytes:
        """What to keep of a finished job."""
        return transcript
