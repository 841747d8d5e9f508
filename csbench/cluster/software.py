"""Whether two machines would give the same numbers."""

import hashlib
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from csbench.version import __version__

_BEHIND_THE_NUMBERS = (
    "av babel ctranslate2 faster-whisper jiwer langcodes nemo_text_processing noisereduce numpy "
    "onnxruntime opencc pesq piper-tts pyrnnoise pystoi rapidfuzz regex scipy soxr speechmos torch "
    "transformers unicode-rbnf whisper-normalizer"
)


@cache
def build() -> str:
    """Two clones may have one version and different code, so the source counts too."""
    home, source = Path(__file__).parents[1], hashlib.sha256()
    for file in sorted(home.rglob("*.py")):
        if file.relative_to(home).parts[0] != "demo":  # only a wheel has it
            source.update(file.read_bytes().replace(b"\r\n", b"\n"))
    python = "{}.{}".format(*sys.version_info)
    return f"csbench {__version__} (source {source.hexdigest()[:8]}) on Python {python}"


@cache
def libraries() -> dict[str, str]:
    """A build for GPUs is the same release, so what follows a `+` is left out."""
    found = {}
    for name in _BEHIND_THE_NUMBERS.split():
        with suppress(PackageNotFoundError):
            found[name] = version(name).partition("+")[0]
    return found
