"""An OpenAI-shaped server that answers a fixed time after a request's last byte.

    python benchmarks/slow_server.py SECONDS      # prints its port

It is a bare protocol, because it shares the machine with the client under test.
GET /stats gives the delays that it really took, and forgets them.
"""

import asyncio
import json
import re
import sys
import time

TEXT = "Let's review the roadmap porque necesitamos terminarlo esta semana."
delays = []


class Transcriber(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.head, self.missing = transport, b"", None

    def data_received(self, data):
        if self.missing is None:
            self.head, complete, data = (self.head + data).partition(b"\r\n\r\n")
            if not complete:
                return
            length = re.search(rb"(?i)content-length: (\d+)", self.head)
            self.missing = int(length[1]) if length else 0
        self.missing -= len(data)
        if self.missing == 0:
            if self.head.startswith(b"GET"):
                self.reply(delays)
                delays.clear()
            else:
                loop = asyncio.get_running_loop()
                loop.call_later(float(sys.argv[1]), self.transcribe, time.perf_counter())
            self.head, self.missing = b"", None

    def transcribe(self, arrived):
        delays.append(time.perf_counter() - arrived)
        self.reply({"text": TEXT})

    def reply(self, value):
        body = json.dumps(value).encode()
        head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
        self.transport.write(head % len(body) + body)


async def main():
    loop = asyncio.get_running_loop()
    server = await loop.create_server(Transcriber, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
