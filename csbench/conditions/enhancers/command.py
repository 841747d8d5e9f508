"""A program that reads one audio file and writes another. No shell sees its arguments."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from csbench.audio.encode import to_wav
from csbench.audio.scratch import scratch_folder
from csbench.conditions.effects.levels import read
from csbench.conditions.recipe import Action
from csbench.conditions.rendering import Rendering
from csbench.conditions.resources import check_unchanged, resource
from csbench.errors import AudioError, InputError

_SECONDS_TO_START = 60
_TIMES_THE_AUDIO = 10
_LAST_BYTES = 400


def process(audio: Rendering, action: Action) -> Rendering:
    setup, seconds = action.setup, len(audio.samples) / audio.rate
    timeout = setup["timeout"] or _SECONDS_TO_START + _TIMES_THE_AUDIO * seconds
    with scratch_folder() as folder:
        files = {f"{{{name}}}": folder / f"{name}.wav" for name in ("input", "output")}
        files["{input}"].write_bytes(to_wav(audio.samples, audio.rate))
        arguments = [
            re.sub(r"\{(in|out)put\}", lambda found: str(files[found[0]]), argument)
            for argument in action.value["arguments"]
        ]
        _run([setup["program"], *arguments], setup["folder"], timeout)
        try:
            check_unchanged(action.resources)
        except InputError as error:
            raise InputError(f"{error}. If it writes that, list what it reads in `files`") from None
        output = files["{output}"]
        if not output.is_file():
            raise InputError("its command ended without writing {output}")
        try:
            return read(resource(str(output)))
        except AudioError as error:
            raise InputError(str(error).replace(str(output), "{output}")) from None


def _run(command: list[str], folder: str, timeout: float) -> None:
    # A file, since a pipe stays open for as long as any of the command's children does.
    with tempfile.TemporaryFile() as said, _process_group() as group:
        try:
            child = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=said,
                stderr=said,
                process_group=group,
            )
        except (OSError, ValueError) as error:
            raise InputError(f"its command can't be started ({error})") from None
        try:
            status = child.wait(timeout)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
            raise InputError(f"its command ran past its `timeout` of {timeout:.3g} s") from None
        if status:
            said.seek(max(said.seek(0, os.SEEK_END) - _LAST_BYTES, 0))
            last = " ".join(said.read().decode(errors="replace").split())
            raise InputError(f"its command ended with status {status}: {last or 'no message'}")


@contextmanager
def _process_group() -> Iterator[int | None]:
    """Make a process group that is killed if this block raises, or this process dies, even by -9.

    Its leader waits on a pipe from this process. If that closes with nothing said, it kills them.
    """
    if sys.platform == "win32":
        yield None
        return
    watch = ["/bin/sh", "-c", "read done || kill -s KILL 0"]
    with subprocess.Popen(watch, stdin=subprocess.PIPE, process_group=0) as leader:
        yield leader.pid
        leader.communicate(b"\n")
