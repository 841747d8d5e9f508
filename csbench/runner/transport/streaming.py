"""Streaming a request's audio at the pace of speech, for every vendor that takes a websocket."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import msgspec

from csbench.providers.streaming import Streaming
from csbench.records import Response
from csbench.runner.transport.backend import Attempt, Request
from csbench.runner.transport.remote import RemoteBackend
from csbench.runner.transport.retry import Retrier
from csbench.runner.transport.upload import Pcm, pcm_for


class StreamingBackend(RemoteBackend[Streaming]):
    def _connect(self) -> None:
        from csbench.runner.transport.session import Session
        from csbench.runner.transport.sockets import Sockets

        self._sockets = Sockets(self._provider.endpoint, self._provider.headers(), self._refusal)
        self._session = partial(Session, self._provider)

    @asynccontextmanager
    async def running(self, retrier: Retrier) -> AsyncIterator[None]:
        async with self._sockets:
            yield

    @asynccontextmanager
    async def prepared(self, request: Request) -> AsyncIterator[Attempt]:
        self._check_length(request)
        async with pcm_for(self._provider, request, self._pool) as pcm:
            yield partial(self._attempt, request, pcm)

    async def _attempt(self, request: Request, pcm: Pcm) -> Response:
        provider = self._provider
        patience, seconds = provider.settings.timeout or 60, request.audio.duration_ms / 1000
        async with AsyncExitStack() as stack:
            # Once audio has been sent, no failure gives its cost back.
            with self._budget.reserved(request.cost_usd), self._within(patience):
                socket = self._sockets.opened(provider.url(request.parameters), seconds)
                session = self._session(await stack.enter_async_context(socket))
                await session.begin(request.parameters)
            with self._within(seconds + provider.linger_seconds + patience):
                log = await session.stream(pcm)
        latency_ms = log.messages[-1].at_ms - log.audio_end_ms
        return self._response(request, msgspec.json.encode(log), latency_ms)
