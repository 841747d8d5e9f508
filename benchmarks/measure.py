"""Timing whole processes, and printing the figures as a Markdown table."""

import os
import platform
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Measured(NamedTuple):
    seconds: float
    peak_mb: float
    """Of the main process alone."""
    output: str


def measure(command, cwd=None):
    peak = 0

    def watch():
        nonlocal peak
        with suppress(psutil.Error):
            watched = psutil.Process(process.pid)
            while process.returncode is None:
                peak = max(peak, watched.memory_info().rss)
                time.sleep(0.02)

    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=out, stderr=err)
        threading.Thread(target=watch, daemon=True).start()
        status = process.wait()
        seconds = time.perf_counter() - started
        out.seek(0)
        err.seek(0)
        if status:
            raise SystemExit(f"{command} exited with {status}:\n{out.read()}{err.read()}")
        return Measured(seconds, peak / 1e6, out.read())


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(map(str, row))} |")
    print(f"\n{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
