"""Websockets that follow no redirect, keep a refusal's body, and have their errors named."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import anyio
import httpx
import msgspec

from csbench.providers.failure import Cause, Failure
from csbench.providers.streaming import Outgoing
from csbench.runner.transport.bodies import ReplyLimit
from csbench.runner.transport.http import network_failure

_HELD_BYTES_A_SECOND = 256 << 10  # partials that repeat a long turn word by word come to this
_MESSAGE_BYTES_A_SECOND = 4 << 10  # one message may hold the whole transcript


class Closed(Exception):
    """The socket has closed, with this websocket close code and reason."""

    def __init__(self, code: int, reason: str) -> None:
        self.code = code
        self.reason = reason


class Socket:
    """An open websocket, whose incoming messages count against the limit on replies."""

    def __init__(
        self, socket: aiohttp.ClientWebSocketResponse, count: Callable[[int], None]
    ) -> None:
        self._socket = socket
        self._count = count
        self._received = 0

    async def send(self, message: Outgoing) -> bool:
        """Send a message. Return False if the socket has closed; `receive` will say why."""
        kind = aiohttp.WSMsgType.BINARY if isinstance(message, bytes) else aiohttp.WSMsgType.TEXT
        if not isinstance(message, bytes):
            message = message.encode() if isinstance(message, str) else msgspec.json.encode(message)
        try:
            await self._socket.send_frame(message, kind)
        except (aiohttp.ClientError, OSError):
            return False
        return True

    async def receive(self) -> str | bytes:
        """Return the next message, or raise `Closed`."""
        self._received += 1
        if self._received % 64 == 0:  # a flood is always ready, so no deadline would get its turn
            await anyio.lowlevel.checkpoint()
        message = await self._socket.receive()
        if message.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
            data: str | bytes = message.data
            self._count(1000 + 4 * len(data))  # about what it takes once parsed
            return data
        if message.type is aiohttp.WSMsgType.CLOSE:
            raise Closed(message.data, message.extra or "")
        if getattr(message.data, "code", None) == aiohttp.WSCloseCode.MESSAGE_TOO_BIG:
            raise Failure(Cause.REJECTED, f"a message went on too long: {message.data}")
        raise Closed(1006, str(message.data or ""))


class Sockets:
    """Opens websockets to one endpoint. Making it may block; entering it needs the event loop."""

    def __init__(
        self,
        endpoint: str,
        headers: Mapping[str, str],
        refusal: Callable[[httpx.Response], Failure],
    ) -> None:
        url, proxies = urlsplit(endpoint), getproxies()
        proxy = proxies.get(url.scheme.replace("ws", "http")) or proxies.get("all")
        self._proxy = None if proxy_bypass(url.netloc) else proxy
        self._headers = headers
        self._refusal = refusal
        self._reply_limit = ReplyLimit()
        self._ssl = httpx.create_ssl_context()  # trust what batch requests trust

    async def __aenter__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._ssl),
            timeout=aiohttp.ClientTimeout(sock_connect=20),
            middlewares=(self._only_upgrades,),
        )

    async def __aexit__(self, *_: object) -> None:
        with anyio.CancelScope(shield=True):
            await self._session.close()

    @asynccontextmanager
    async def opened(self, url: str, audio_seconds: float) -> AsyncIterator[Socket]:
        longest = (1 << 20) + int(audio_seconds * _MESSAGE_BYTES_A_SECOND)
        try:
            socket = await self._session.ws_connect(
                url, headers=self._headers, proxy=self._proxy, max_msg_size=longest
            )
        except (aiohttp.ClientError, OSError, UnicodeError) as error:
            raise network_failure(error) from None
        try:
            with self._reply_limit.reply(audio_seconds * _HELD_BYTES_A_SECOND) as count:
                yield Socket(socket, count)
        finally:
            with anyio.move_on_after(1, shield=True):  # an open socket can go on being billed
                await socket.close()

    async def _only_upgrades(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Raise a `Failure` for any reply to the handshake but an upgrade.

        aiohttp would follow a redirect with the key, and drop the body of a refusal.
        """
        reply = await send(request)
        if reply.status == 101:
            return reply
        async with reply:
            body = b""
            while len(body) < 1 << 16 and (more := await reply.content.readany()):
                body += more
        headers = [pair for pair in reply.raw_headers if pair[0].lower() != b"content-encoding"]
        raise self._refusal(httpx.Response(reply.status, headers=headers, content=body))
