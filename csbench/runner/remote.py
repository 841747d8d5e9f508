"""Asking a remote provider: one HTTP request for each attempt."""

import re
import time
from collections.abc import AsyncIterator
from concurrent.futures import Executor
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from csbench.audio.identity import read_unchanged
from csbench.providers.base import Remote, Upload, json_object
from csbench.providers.failure import Cause, Failure, retry_after
from csbench.records import AudioSource, Response
from csbench.runner.backend import Attempt
from csbench.runner.plan import Job
from csbench.workers import in_pool

if TYPE_CHECKING:
    import httpx


class RemoteBackend:
    def __init__(self, provider: Remote, concurrency: int, pool: Executor) -> None:
        self.concurrency = concurrency
        self._provider = provider
        self._pool = pool

    async def warm_up(self) -> None:
        provider = self._provider
        if provider.lacks_key:
            raise Failure(Cause.KEY, f"set {provider.key_env} in the environment or in .env")
        if not re.fullmatch(r"[!-~]*", provider.key):
            raise Failure(Cause.KEY, f"{provider.key_env} holds a space or a stray character")
        await to_thread.run_sync(self._connect)

    def _connect(self) -> None:
        from csbench.runner.http import TimedClient

        self._http = TimedClient()
        self._provider.connect(self._http)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            with anyio.CancelScope(shield=True):
                await self._http.aclose()

    async def prepare(self, job: Job) -> Attempt:
        return partial(self._attempt, job, await self._upload(job))

    async def _upload(self, job: Job) -> Upload:
        """The file as it is where the vendor takes it, else as FLAC, which may also make it fit."""
        provider, audio = self._provider, job.audio
        limit_mb = provider.settings.max_upload_mb or provider.max_upload_mb
        upload = None
        if audio.extension and audio.extension in provider.extensions:
            data = await to_thread.run_sync(read_unchanged, job.source, audio.hash)
            upload = Upload(data, audio.extension)
        if upload is None or (len(upload.data) > limit_mb * 2**20 and audio.extension == "wav"):
            upload = Upload(await in_pool(self._pool, _as_flac, job.source, audio.hash), "flac")
        if (size_mb := len(upload.data) / 2**20) > limit_mb:
            raise Failure(
                Cause.TOO_LARGE,
                f"not sent: it is {size_mb:.1f} MB, and the limit is {limit_mb:g} MB "
                "(max_upload_mb in the config)",
            )
        return upload

    async def _attempt(self, job: Job, upload: Upload) -> Response:
        provider = self._provider
        deadline = provider.settings.timeout or 60 + 2 * job.audio.duration_ms / 1000
        try:
            with anyio.fail_after(deadline):
                reply = await provider.send(job.request, upload)
        except TimeoutError:
            raise Failure(Cause.TIMEOUT, f"no whole reply within {deadline:g} s") from None
        except Failure as failure:
            raise Failure(failure.cause, self._without_key(failure.message)) from None
        if reply.is_success and provider.is_answer(reply, job.request):
            raw = reply.content
            # A local server's key can be a plain word, which a transcript may fairly contain.
            if len(provider.key) >= 8 and not provider.key.isalpha():
                raw = raw.replace(provider.key.encode(), b"[key]")
            return Response(raw, round(reply.extensions["latency_ms"], 2), time.time())
        raise Failure(provider.classify(reply), self._describe(reply), retry_after(reply.headers))

    def _describe(self, reply: "httpx.Response") -> str:
        if reply.is_redirect:
            return f"HTTP {reply.status_code}: redirects are not followed; correct base_url"
        error = json_object(reply.content).get("error")
        said = error.get("message") if isinstance(error, dict) else error
        text = " ".join(self._without_key(str(said or reply.text)).split())[:400]
        kind = ", but no transcript" if reply.is_success else ""
        return f"HTTP {reply.status_code}{kind}: {text or '(no body)'}"

    def _without_key(self, text: str) -> str:
        """Servers echo a key that they refuse, whole or with its middle starred out."""
        key = self._provider.key
        return re.sub(rf"{re.escape(key)}|[\w-]{{1,20}}\*{{3,}}\w*", "[key]", text) if key else text


def _as_flac(source: AudioSource, audio_hash: str) -> bytes:
    from csbench.audio.encode import source_as_flac  # only workers pay for importing PyAV

    return source_as_flac(source, audio_hash)
