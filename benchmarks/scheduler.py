"""The main job against a slow server, beside a thread pool on the plain SDK.

python benchmarks/scheduler.py [CLIPS [CONCURRENCY [DELAY_SECONDS]]]

It is run on two-second WAV clips, and then on ten-second FLAC clips.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import wave
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from measure import measure, print_table
from slow_server import TEXT

from csbench.audio.encode import to_flac

# It checks nothing, caches nothing, scores nothing and writes nothing.
THREAD_POOL = """
import statistics, sys, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from openai import OpenAI

client = OpenAI(api_key="none", base_url=sys.argv[1])

def transcribe(path):
    started = time.perf_counter()
    client.audio.transcriptions.create(file=path, model="gpt-transcribe")
    return time.perf_counter() - started

with ThreadPoolExecutor(int(sys.argv[2])) as pool:
    print(1000 * statistics.median(pool.map(transcribe, Path("audio").iterdir())))
"""


def write_dataset(folder, url, clips, kind="wav"):
    (folder / "csbench.toml").write_text(f'[providers.slow]\ntype = "openai"\nbase_url = "{url}"\n')
    (folder / "audio").mkdir()
    noise, rows = random.Random(0), []
    for number in range(clips):
        path = folder / f"audio/{number}.{kind}"
        if kind == "flac":  # 16-bit noise that takes 187 kB, as ten seconds of LibriSpeech do
            levels = np.random.default_rng(number).normal(0, 145, (1, 10 * 16_000)).round()
            path.write_bytes(to_flac((levels / 32_768).astype(np.float32), 16_000))
        else:
            with wave.open(str(path), "wb") as file:
                file.setparams((1, 2, 16_000, 0, "NONE", ""))
                file.writeframes(noise.randbytes(2 * 2 * 16_000))
        text = TEXT.replace("roadmap", f"plan {number}")
        rows.append({"file_name": f"audio/{path.name}", "text": text, "languages": ["en", "es"]})
    (folder / "manifest.jsonl").write_text("\n".join(map(json.dumps, rows)))
    os.sync()


def compare(folder, url, clips, concurrency, delay):
    csbench = [sys.executable, "-m", "csbench", "run", "--manifest", "manifest.jsonl"]
    csbench += ["--provider", "slow", "--concurrency", concurrency]
    ideal = clips * delay / concurrency

    def row(name, command):
        run = measure(command, folder)
        with urlopen(f"{url}/stats") as reply:
            delays = json.load(reply)
        latency = "–"
        if delays:
            if command is csbench:
                report = json.loads((folder / "results/report.json").read_bytes())
                seen = report["systems"][0]["latencyMs"]["p50"]
            else:
                seen = float(run.output)
            true = 1000 * statistics.median(delays)
            latency = f"{seen:.1f} ms ({seen / true - 1:+.1%})"
        figures = f"{run.seconds:.2f} s", f"{run.seconds / ideal:.3f}", latency
        return name, len(delays), *figures, f"{run.peak_mb:.0f} MB"

    print(f"{clips} clips, concurrency {concurrency}, {delay} s a request: {ideal:.2f} s at best\n")
    print_table(
        ["", "Requests", "Time", "× ideal", "Median latency (error)", "Memory"],
        [
            row("csbench", csbench),
            row("csbench, rerun", csbench),
            row("thread pool on the SDK", [sys.executable, "-c", THREAD_POOL, url, concurrency]),
        ],
    )


@contextmanager
def slow_server(delay):
    command = [sys.executable, Path(__file__).with_name("slow_server.py"), str(delay)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


def main(clips=5000, concurrency=128, delay=0.5):
    for kind in ("wav", "flac"):
        with slow_server(delay) as url, tempfile.TemporaryDirectory() as scratch:
            write_dataset(Path(scratch), url, clips, kind)
            print(f"{kind.upper()}: ", end="")
            compare(Path(scratch), url, clips, concurrency, delay)


if __name__ == "__main__":
    main(*map(json.loads, sys.argv[1:]))
