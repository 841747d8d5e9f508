"""Servers that reply without end, never finish, or point to another host."""

import asyncio
import gc
import gzip
import json
import re
import sys
import time
import tracemalloc
import zlib
from pathlib import Path

import httpx
import pytest
from aiohttp import web

from csbench.runner.transport.http import TimedClient
from tests.support.fake_openai import reply
from tests.support.server import LoopbackServer, wait_until
from tests.vendors.bench import JOBS, STREAMS, bench_for

MEGABYTE = bytes(1 << 20)


class Elsewhere(LoopbackServer):
    def __init__(self):
        self.calls = []

    def routes(self):
        async def note(request):
            self.calls.append(request.path)
            return web.Response()

        return [web.route("*", "/{path:.*}", note)]


def endless(blocks, **headers):
    async def send(request):
        response = web.StreamResponse(headers=headers)
        await response.prepare(request)
        for block in blocks():
            await response.write(block)
            await asyncio.sleep(0)

    return send


def plain():
    while True:
        yield MEGABYTE


def bomb():
    packer = zlib.compressobj(9, wbits=31)
    yield packer.compress(MEGABYTE) + packer.flush(zlib.Z_FULL_FLUSH)
    block = 64 * (packer.compress(MEGABYTE) + packer.flush(zlib.Z_FULL_FLUSH))
    while True:
        yield block


def peak_mb(project, *arguments):
    """Of a run in which some trials fail. Its rusage would count this process's memory too."""
    with project.start("run", *arguments) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            if found := re.search(r"VmHWM:\s*(\d+)", status):
                peak = int(found[1]) / 1024
            time.sleep(0.05)
        assert process.returncode == 1, process.stdout.read()
    return peak


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in Linux's unit")
def test_endless_replies_share_one_limit_and_spare_the_others(project, server):
    project.configure(fake={"type": "openai", "base_url": server.url, "retries": 0})
    project.add_clips(64)
    parts = bomb()
    nested = gzip.compress(next(parts) + 32 * next(parts))
    faults = (
        None,
        endless(plain),
        endless(bomb, **{"content-encoding": "gzip"}),
        reply(headers={"content-encoding": "gzip, gzip"}, body=nested),
    )
    server.behave = lambda call: faults[call.clip % 4]
    assert peak_mb(project, "--provider", "fake", "--concurrency", 64) < 900
    assert (project.system()["answered"], project.system()["failed"]) == (16, 48)
    assert sum("went on past" in each["message"] for each in project.read("errors.json")) == 32


@pytest.mark.parametrize(
    ("encoding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)]
)
async def test_a_compressed_reply_arrives_whole(encoding, pack):
    body = json.dumps(list(range(300_000))).encode() + b" " * 3_000_000

    class Packing(LoopbackServer):
        def routes(self):
            return [web.get("/", reply(headers={"content-encoding": encoding}, body=pack(body)))]

    with Packing() as server:
        async with TimedClient() as client:
            assert (await client.send(httpx.Request("GET", server.origin))).content == body


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in Linux's unit")
def test_a_stream_without_end_is_cut_off(tmp_path):
    def flood(size):
        async def send(request):
            await (socket := web.WebSocketResponse()).prepare(request)
            message = json.dumps({"type": "Other", "text": "x" * size})
            while True:
                await socket.send_str(message)
                await asyncio.sleep(0)

        return send

    with bench_for(tmp_path, ["deepgram-streaming"]) as bench:
        bench.add_clips(32)
        [fake] = bench.fakes.values()
        fake.fault = lambda step, count: (None, flood(2_000_000), *[flood(200_000)] * 2)[count % 4]
        assert peak_mb(bench, "--concurrency", 32) < 900
    system = bench.system("deepgram-streaming")
    assert (system["answered"], system["failed"]) == (8, 24)
    assert bench.causes() == {"deepgram-streaming": {("failed", "rejected")}}


def test_no_poll_or_handshake_follows_a_redirect_to_another_host(tmp_path):
    with Elsewhere() as elsewhere, bench_for(tmp_path, [*JOBS, *STREAMS]) as bench:
        bench.add_clips(2)
        moved = reply(307, {"location": f"{elsewhere.origin}/moved"})
        for fake in bench.fakes.values():
            fake.fault = lambda step, count: None if step in ("upload", "submit") else moved
        bench.run_all(status=1)
        assert all(bench.fakes[name].steps()["poll"] for name in JOBS)
    assert bench.causes() == {name: {("pending", "setup")} for name in bench.fakes}
    assert not elsewhere.calls


def test_a_job_that_never_ends_is_kept_and_its_links_are_not_followed(tmp_path):
    with Elsewhere() as elsewhere, bench_for(tmp_path, ["gladia-batch"]) as bench:
        [fake] = bench.fakes.values()
        bench.set_up(timeout=3)
        bench.set_clips([bench.clip(1)])
        running = reply(json={"status": "processing", "result_url": f"{elsewhere.origin}/result"})
        fake.fault = lambda step, count: running if step == "poll" else None
        bench.run_all(status=1)
        assert bench.causes() == {"gladia-batch": {("pending", "uncollected")}}
        fake.fault = lambda step, count: None
        bench.set_up()
        bench.run_all()
    assert len(fake.billed) == 1
    assert not elsewhere.calls


def test_two_runs_that_collect_the_same_job_pay_for_it_once(tmp_path):
    with bench_for(tmp_path, ["soniox-batch"]) as bench:
        [fake] = bench.fakes.values()
        bench.set_clips([bench.clip(1)])
        fake.outcome = lambda job: "running"
        with bench.start("run", "--output", "a") as first:
            wait_until(lambda: fake.steps()["poll"])
            with bench.start("run", "--output", "b") as second:
                wait_until(lambda: (tmp_path / "b/results.sqlite").exists())
                fake.outcome = lambda job: "done"
                assert (first.wait(), second.wait()) == (0, 0)
    assert len(fake.billed) == 1


@pytest.mark.parametrize("status", [200, 500])
async def test_no_upload_is_held_once_it_is_answered(status):
    class Reading(LoopbackServer):
        def routes(self):
            async def read(request):
                await request.release()
                return web.Response(status=status, text="a")

            return [web.post("/", read)]

    with Reading() as server:
        async with TimedClient() as client:
            gc.disable()
            tracemalloc.start()
            try:
                files = {"file": MEGABYTE}
                replies = [await client.post(server.origin, files=files) for _ in range(20)]
                held = tracemalloc.get_traced_memory()[0]
            finally:
                tracemalloc.stop()
                gc.enable()
    assert {each.status_code for each in replies} == {status}
    assert held < 4 * len(MEGABYTE)
