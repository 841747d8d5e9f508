"""One stream: audio out on absolute deadlines, and each message in with its time."""

import asyncio
from time import perf_counter

import anyio

from csbench.providers.base import json_object
from csbench.providers.failure import Cause, Failure
from csbench.providers.remote import as_text
from csbench.providers.stream_log import Received, StreamLog
from csbench.providers.streaming import Streaming
from csbench.records import Json
from csbench.runner.tasks import task_group
from csbench.runner.transport.sockets import Closed, Socket
from csbench.runner.transport.upload import Pcm

FRAME_MS = 100


class Session:
    """One clip's exchange on an open socket: `begin`, then `stream`."""

    def __init__(self, provider: Streaming, socket: Socket) -> None:
        self._provider = provider
        self._socket = socket
        self._times: list[float] = []
        self._before: list[Json] = []
        self._after: list[Json] = []
        self._audio_end: float | None = None
        self._late = 0.0

    async def begin(self, request: Json) -> None:
        """Send the opening messages, and wait until the vendor is ready for audio."""
        for message in self._provider.opening(request):
            await self._socket.send(message)
        try:
            while not self._provider.is_ready(self._before):
                await self._receive()
        except Closed as closed:
            raise self._ended_early(closed) from None

    async def stream(self, pcm: Pcm) -> StreamLog:
        """Send the audio in real time, and return every message once the vendor has finished."""
        start = perf_counter()
        async with task_group() as tasks:
            tasks.start_soon(self._send_audio, pcm, start)
            await self._receive_until_over()
            tasks.cancel_scope.cancel()

        def since_start(moment: float) -> float:
            return round((moment - start) * 1000, 2)

        assert self._audio_end is not None
        timed = map(Received, map(since_start, self._times), self._before + self._after)
        return StreamLog(since_start(self._audio_end), round(self._late * 1000, 2), list(timed))

    async def _send_audio(self, pcm: Pcm, start: float) -> None:
        """Send each frame when a microphone would have it, so that delays don't add up."""
        provider = self._provider
        per_second = 2 * provider.sample_rate
        size = per_second * FRAME_MS // 1000
        frames = max(len(pcm) // size, 1)
        for number in range(1, frames + 1):
            end = number * size if number < frames else len(pcm)  # vendors refuse a tiny last one
            frame, due = provider.frame(pcm[(number - 1) * size : end]), start + end / per_second
            await asyncio.sleep(due - perf_counter())
            if not await self._socket.send(frame):
                return
            self._late = max(self._late, perf_counter() - due)
        self._audio_end = perf_counter()
        for message in provider.closing(frames):
            await self._socket.send(message)

    async def _receive_until_over(self) -> None:
        provider, over = self._provider, False
        try:
            while not over:
                await self._receive()
                over = bool(self._after) and provider.is_over(self._before, self._after)
                while over and provider.linger_seconds:
                    with anyio.move_on_after(provider.linger_seconds) as quiet:
                        await self._receive()
                    if quiet.cancelled_caught:
                        return
                    over = provider.is_over(self._before, self._after)
        except Closed as closed:
            if not over:
                raise self._ended_early(closed) from None

    async def _receive(self) -> None:
        data = await self._socket.receive()
        self._times.append(perf_counter())
        if not (message := json_object(data)):
            raise Failure(Cause.GARBAGE, f"a message is no JSON object: {data!r}")
        if cause := self._provider.error(message):
            said = as_text(message)
            raise Failure(self._provider.cause_in(said, cause), f"the stream failed: {said}")
        (self._before if self._audio_end is None else self._after).append(message)

    def _ended_early(self, closed: Closed) -> Failure:
        cause = self._provider.cause_in(closed.reason, self._provider.close_cause(closed.code))
        return Failure(cause, f"the stream ended early, with code {closed.code} {closed.reason}")
