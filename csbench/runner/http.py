"""The HTTP client: httpx on aiohttp, timed from send to last byte, with its errors named."""

import ssl
import time
from typing import Any

import aiohttp
import httpx
from httpx_aiohttp import HttpxAiohttpClient

from csbench.providers.failure import Cause, Failure
from csbench.runner.request_body import body_ready

MAX_REPLY_BYTES = 256 << 20
_NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.InvalidURL,
    ssl.SSLCertVerificationError,
)


def network_failure(error: Exception) -> Failure:
    reason = str(error) or type(error).__name__
    if isinstance(error, _NEVER_CONNECTED) or isinstance(error.__cause__, _NEVER_CONNECTED):
        return Failure(Cause.UNREACHABLE, f"can't connect: {reason}")
    return Failure(Cause.CONNECTION, f"the exchange broke off: {reason}")


class TimedClient(HttpxAiohttpClient):
    """Reads every reply whole, and adds `latency_ms` to its extensions. Follows no redirect."""

    def __init__(self) -> None:
        super().__init__(limits=httpx.Limits(max_connections=None, keepalive_expiry=4))

    async def send(self, request: httpx.Request, **_: Any) -> httpx.Response:
        async with body_ready(request):
            return await self._exchange(request)

    async def _exchange(self, request: httpx.Request) -> httpx.Response:
        request.extensions["timeout"] = {"connect": 20}  # the whole attempt has its own deadline
        started = time.perf_counter()
        try:
            reply = await super().send(request, stream=True, follow_redirects=False)
            try:
                body = bytearray()
                async for chunk in reply.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise Failure(Cause.REJECTED, "the reply went on past 256 MB")
                latency_ms = (time.perf_counter() - started) * 1000
            finally:
                await reply.aclose()
        except (httpx.HTTPError, aiohttp.ClientError, OSError, UnicodeError) as error:
            raise network_failure(error) from None
        finally:
            # httpx ties a request and its reply in a cycle, which would hold on to the upload.
            request.__dict__.update(_content=b"", stream=httpx.ByteStream(b""))
        reply.headers.pop("content-encoding", None)  # the body is already decoded
        return httpx.Response(
            reply.status_code,
            headers=reply.headers,
            content=bytes(body),
            request=request,
            extensions={"latency_ms": latency_ms},
        )
