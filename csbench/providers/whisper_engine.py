"""The loaded Whisper model. Only worker processes import this."""

import threading
from typing import TYPE_CHECKING, Any

import ctranslate2
import faster_whisper
import msgspec
from tqdm import tqdm

from csbench.records import Json

if TYPE_CHECKING:
    from csbench.audio.samples import Samples

tqdm.set_lock(threading.RLock())  # its own lock is a semaphore, which a stopped worker would leak


class WhisperEngine(faster_whisper.WhisperModel):  # type: ignore[misc]
    def __call__(self, samples: "Samples", request: Json) -> bytes:
        options = {
            k: v for k, v in request["options"].items() if k not in ("compute_type", "device")
        }
        ctranslate2.set_random_seed(options.pop("seed"))  # hard clips fall back to sampling
        detecting = options["language"] not in self.supported_languages
        if detecting:
            # Given no language, faster-whisper runs the encoder an extra time to find one. In
            # multilingual mode it detects each window's language for free, and ignores this one.
            multilingual = options.setdefault("multilingual", True)
            options["language"] = "en" if multilingual else None
        self._languages: list[str] = []
        segments = list(self.transcribe(samples, **options)[0])
        reply = {
            "engine": f"faster-whisper {faster_whisper.__version__}",
            "languages": self._languages if detecting and segments else [],
            "segments": segments,
        }
        return msgspec.json.encode(reply, enc_hook=lambda number: number.item())

    def get_prompt(self, tokenizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Called once for each window, which is the only place to see its language."""
        self._languages.append(tokenizer.language_code)
        return super().get_prompt(tokenizer, *args, **kwargs)
