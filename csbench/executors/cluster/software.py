"""Whether two machines would give the same numbers."""

import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from csbench.version import code_version

_BEHIND_THE_NUMBERS = (
    "av babel ctranslate2 faster-whisper jiwer langcodes nemo_text_processing noisereduce numpy "
    "onnxruntime opencc pesq piper-tts pyrnnoise pystoi rapidfuzz regex scipy soxr speechmos torch "
    "transformers unicode-rbnf whisper-normalizer"
)


def build() -> str:
    return f"csbench {code_version()} on Python {sys.version_info.major}.{sys.version_info.minor}"


@cache
def libraries() -> dict[str, str]:
    """A build for GPUs is the same release, so what follows a `+` is left out."""
    found = {}
    for name in _BEHIND_THE_NUMBERS.split():
        with suppress(PackageNotFoundError):
            found[name] = version(name).partition("+")[0]
    return found
