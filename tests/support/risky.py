"""A user's code that ends its process on request. Tests import it, or save it as their own."""

import ctypes
import os
import signal
from pathlib import Path

from csbench.providers.base import Local
from csbench.records import Transcript


def risk(word):
    if word == "exit":
        os._exit(9)
    if word == "segfault":
        ctypes.string_at(0)
    if word == "memory":
        bytearray(1 << 60)
    if word == "killed once" and not Path("killed").exists():
        Path("killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    if word == "kill the worker":
        assert "CSBENCH_FILES_ROOT" in os.environ, "its parent is no Dask worker"
        os.kill(os.getppid(), signal.SIGKILL)
        signal.pause()
    return word


def number(samples):
    return round(samples[0] * 32_768)


def effect(samples, rate, level):
    if number(samples) == level and not Path("mended").exists():
        risk("exit")
    return samples


class Engine(Local):
    """Its options say what it hears in a clip, by number."""

    type = "risky"

    def request(self, hints):
        return self.settings.options

    def load(self, threads):
        def hear(samples, request):
            return risk(
                request.get(str(number(samples)), f"clip number {number(samples)}")
            ).encode()

        return hear

    @staticmethod
    def parse(raw, request):
        return Transcript(risk(raw.decode().removeprefix("parse ")))
