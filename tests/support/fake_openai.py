"""An OpenAI-shaped server that records what it is asked, and misbehaves on request."""

import asyncio
import time
from dataclasses import dataclass

from aiohttp import web
from multidict import MultiDict

from tests.support.audio import clip_number
from tests.support.server import LoopbackServer


@dataclass
class Call:
    clip: int
    attempt: int
    at: float
    fields: MultiDict
    headers: dict
    filename: str
    audio: bytes
    answered: bool = False


class FakeOpenAI(LoopbackServer):
    """Hears `clip number N` in clip N. `behave(call)` may give a fault, such as `reset`."""

    def __init__(self):
        self.calls = []
        self.delay = 0
        self.behave = lambda call: None
        self.say = lambda call: f"Clip number {call.clip}."
        self.in_flight = self.most_in_flight = 0

    @property
    def url(self):
        return f"{self.origin}/v1"

    def answered(self):
        return sorted(call.clip for call in self.calls if call.answered)

    def routes(self):
        return [web.post("/v1/audio/transcriptions", self._transcribe)]

    async def _transcribe(self, request):
        arrived = time.monotonic()
        fields = MultiDict(await request.post())
        upload = fields.pop("file")
        audio = upload.file.read()
        clip = clip_number(audio)
        attempt = sum(call.clip == clip for call in self.calls)
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = Call(clip, attempt, arrived, fields, headers, upload.filename, audio)
        self.calls.append(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            if fault := self.behave(call):
                return await fault(request)
            await asyncio.sleep(self.delay)
            call.answered = True
            return web.json_response({"text": self.say(call)})
        finally:
            self.in_flight -= 1


def reply(status=200, headers=None, **content):
    async def send(request):
        if "json" in content:
            return web.json_response(content["json"], status=status, headers=headers)
        return web.Response(status=status, headers=headers, **content)

    return send


def error(status, code=None, message="no", headers=None):
    return reply(status, headers, json={"error": {"code": code, "type": code, "message": message}})


def wire(data):
    """Write these bytes in place of a reply, and hang up."""

    async def send(request):
        request.transport.write(data)
        request.transport.close()
        return web.Response()

    return send


async def reset(request):
    request.transport.abort()
    return web.Response()


async def stall(request):
    await asyncio.sleep(120)


async def trickle(request):
    response = web.StreamResponse()
    await response.prepare(request)
    for _ in range(1200):
        await response.write(b" ")
        await asyncio.sleep(0.1)


FAULTS = {
    "500": error(500),
    "502 page": reply(502, text="<html>Bad gateway</html>"),
    "429": error(429, "rate_limit_exceeded", headers={"retry-after-ms": "20"}),
    "reset": reset,
    "stall": stall,
    "trickle": trickle,
    "200 page": reply(text="<html>Sign in to the Wi-Fi</html>"),
    "200 error": error(200),
    "200 empty": reply(json={}),
    "half JSON": reply(body=b'{"text": "Clip nu'),
    "bad UTF-8": reply(body=b'{"text": "\xff\xfe"}'),
    "bad gzip": reply(headers={"content-encoding": "gzip"}, body=b'{"text": "wrong"}'),
    "cut short": wire(b'HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{"text": "wrong"}'),
    "not HTTP": wire(b"\x00\x01 nonsense\r\n\r\n"),
    "Latin-1 status": wire(b"HTTP/1.1 503 Pas pr\xeat\r\ncontent-length: 0\r\n\r\n"),
}
