"""Whole commands on one long recording: cut into clips, sent as one clip, perturbed and scored.

python benchmarks/long_recordings.py [HOURS [PART...]]

The parts are `cut`, `whole`, `conditions` and `scoring`. Ten hours take 5 GB of disk, and
9 GB of memory.
"""

import json
import os
import shutil
import sys
import tempfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
from long_audio import write_compressed, write_wav
from long_transcripts import TERMS, transcripts
from measure import measure, print_table

CLIPS = 1000
ADAPTER = """
import msgspec
from csbench import Transcript
from csbench.providers.remote import Direct

class Annotated(Direct):
    type, path = "annotated", "/annotated"

    async def send(self, request, upload):
        return await self.http.post(self.path, files={"audio": upload.part})

    @staticmethod
    def parse(raw, request):
        return msgspec.json.decode(raw, type=Transcript)
"""


class Vendor(BaseHTTPRequestHandler):
    """It drops the audio as it comes. One reply serves as a transcript, an upload and a job."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    plain = b'{"text": "hello", "upload_url": "a", "id": "a", "status": "completed", "words": []}'
    annotated = b""

    def answer(self):
        left = int(self.headers.get("content-length", 0))
        while left and (chunk := self.rfile.read(min(left, 1 << 20))):
            left -= len(chunk)
        body = self.annotated if self.path == "/annotated" else self.plain
        self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))

    do_GET = do_POST = do_DELETE = answer


class Bench:
    def __init__(self, folder, url, hours):
        self.folder, self.minutes, self.rows = folder, round(hours * 60), []
        kinds = {"direct": "openai", "polled": "assemblyai", "annotated": "annotated:Annotated"}
        tables = (
            f'[providers.{name}]\ntype = "{kind}"\nbase_url = "{url}"\nmax_upload_mb = 2000\n'
            for name, kind in kinds.items()
        )
        (folder / "csbench.toml").write_text("".join(tables))
        (folder / "annotated.py").write_text(ADAPTER)

    def audio(self, name):
        if not (path := self.folder / name).exists():
            if name == "stereo.wav":
                write_wav(path, self.minutes, 48_000, 2, sounding=10)
            else:
                (write_wav if path.suffix == ".wav" else write_compressed)(path, self.minutes)
        return name

    def csbench(self, label, *arguments):
        for name in ("results", "cache"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        done, peaks = threading.Event(), [0]

        def watch():
            while not done.wait(0.1):
                for process in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        peaks.append(process.memory_info().rss / 1e6)

        threading.Thread(target=watch, daemon=True).start()
        before = sum(os.times()[2:4])
        run = measure([sys.executable, "-m", "csbench", *arguments], self.folder)
        done.set()
        times = (f"{seconds:.0f} s" for seconds in (run.seconds, sum(os.times()[2:4]) - before))
        self.rows.append([label, *times, f"{max(run.peak_mb, *peaks):,.0f} MB"])
        print(*self.rows[-1], file=sys.stderr)

    def run(self, label, clips, provider, *arguments):
        rows = [{"id": f"c{n}", "text": "hello", **clip} for n, clip in enumerate(clips)]
        (self.folder / "manifest.json").write_text(json.dumps(rows))
        self.csbench(
            label, "run", "--manifest", "manifest.json", "--provider", provider, *arguments
        )

    def cut(self):
        starts = [n * 7919 % CLIPS * self.minutes * 60 / CLIPS for n in range(CLIPS)]  # shuffled
        for name in ("mono.wav", "stereo.wav", "mono.flac", "mono.mp3", "mono.opus"):
            path = self.audio(name)
            clips = [{"audioPath": path, "start": at, "end": at + 3} for at in starts]
            self.run(f"{name} as {CLIPS:,} clips", clips, "direct")

    def whole(self):
        clips = [{"audioPath": self.audio("mono.wav")}]
        self.run("mono.wav as one clip", clips, "direct")
        self.run("the same, as a polled job", clips, "polled")
        self.run("the same, converted to FLAC", [clips[0] | {"offset": 1}], "direct")

    def conditions(self):
        clips = [{"audioPath": self.audio("mono.wav")}]
        self.run("mono.wav as one clip, under gnoise:1", clips, "direct", "--condition", "gnoise:1")

    def scoring(self):
        said, heard = transcripts(self.minutes)
        Vendor.annotated = json.dumps(heard).encode()
        for name, transcript in (("said", said), ("heard", heard)):
            (self.folder / name).mkdir()
            (self.folder / name / "c0.json").write_text(json.dumps(transcript))
        (self.folder / "terms.txt").write_text("\n".join(TERMS))
        words, terms = len(said["text"].split()), ["--terms", "terms.txt"]
        compare = ["compare", "said", "heard", "--output", "results", *terms]
        self.csbench(f"`compare` on {words:,} annotated words", *compare)
        write_wav(self.folder / "short.wav", 1)
        clips = [{"audioPath": "short.wav", "text": None, "languages": ["en", "es"]}]
        self.run("`run` on the same", clips, "annotated", "--ground-truth", "said", *terms)


def main(hours="10", *parts):
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Vendor) as server,
        tempfile.TemporaryDirectory() as at,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        bench = Bench(Path(at), f"http://127.0.0.1:{server.server_port}", float(hours))
        for part in parts or ("cut", "whole", "conditions", "scoring"):
            getattr(bench, part)()
        server.shutdown()
    print_table([f"{hours} hours", "Time", "CPU", "Largest process"], bench.rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
