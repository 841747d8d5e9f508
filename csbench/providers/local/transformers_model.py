"""Finding a Hugging Face speech recogniser, on the hub or in a folder, without importing torch."""

import hashlib
import logging
import re
from fnmatch import fnmatch
from pathlib import Path

import msgspec

from csbench.audio.identity import file_hash
from csbench.errors import InputError, download_errors
from csbench.files import expanded
from csbench.providers.base import json_object
from csbench.records import Json

log = logging.getLogger("csbench")

# No pattern takes a .py file, so a repository's own code never reaches this machine.
_SETTINGS = ["*.json", "*.model", "merges.txt", "vocab.txt"]
_WEIGHTS = [
    ["model.safetensors", "model-?????-of-?????.safetensors"],
    ["pytorch_model.bin", "pytorch_model-?????-of-?????.bin"],
]


class Checkpoint(msgspec.Struct, frozen=True):
    name: str
    revision: str
    folder: Path

    def files_to_send(self) -> list[Path]:
        return _files(self.folder)

    def settings(self, file: str) -> Json:
        path = self.folder / file
        return json_object(path.read_bytes()) if path.is_file() else {}

    def languages(self) -> frozenset[str]:
        """Return the languages that it takes as a hint. Only a multilingual Whisper has any."""
        generation = self.settings("generation_config.json")
        tokens = generation.get("lang_to_id", ()) if generation.get("is_multilingual") else ()
        return frozenset(token.strip("<|>") for token in tokens)


def find_checkpoint(model: str, revision: str | None = None) -> Checkpoint:
    """Find a model in a folder, or download it. A folder's revision is a hash of its content."""
    folder = expanded(model)
    if _is_complete(folder):
        content = " ".join(f"{path.name}:{file_hash(str(path))}" for path in _files(folder))
        return Checkpoint("local", hashlib.sha256(content.encode()).hexdigest(), folder.absolute())
    if folder.is_absolute() or model.startswith(".") or (folder / "config.json").exists():
        raise InputError(
            f"{model} holds no whole model: save the model and its processor there, "
            "each with save_pretrained"
        )
    fix = "Name a Hugging Face repository, such as facebook/wav2vec2-base-960h, or a folder"
    with download_errors(f"the model {model}", fix):
        folder = _cached(model, revision) or _download(model, revision)
    if not _is_complete(folder):
        raise InputError(
            f"{model} is no speech recogniser that transformers can load: it needs weights, "
            "a feature extractor and a tokenizer"
        )
    return Checkpoint(model, folder.name, folder)


def _cached(repository: str, revision: str | None) -> Path | None:
    """Return the model's folder if it is downloaded already, so that a rerun needs no network."""
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(repository, "config.json", revision=revision)
    return (
        Path(config).parent
        if isinstance(config, str) and _is_complete(Path(config).parent)
        else None
    )


def _download(repository: str, revision: str | None) -> Path:
    """Download a model, the weights last, so that a folder which has them has the rest."""
    from huggingface_hub import snapshot_download

    log.info("Downloading %s, once.", repository)
    for patterns in (_SETTINGS, *_WEIGHTS):
        found = snapshot_download(
            repository, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
        )
        folder = Path(found)
        if not _has_processor(folder) or _is_complete(folder):
            break
    return folder


def _files(folder: Path) -> list[Path]:
    patterns = [*_SETTINGS, *_WEIGHTS[0], *_WEIGHTS[1]]
    return sorted(path for pattern in patterns for path in folder.glob(pattern))


def _is_complete(folder: Path) -> bool:
    return _has_processor(folder) and any(_has_weights(folder, *kind) for kind in _WEIGHTS)


def _has_processor(folder: Path) -> bool:
    names = [path.name for path in folder.glob("*.*")]
    needs = [["config.json"], ["*processor_config.json"], ["tokenizer.json", "vocab.*", "*.model"]]
    return all(any(fnmatch(name, one) for name in names for one in need) for need in needs)


def _has_weights(folder: Path, single: str, sharded: str) -> bool:
    shards = list(folder.glob(sharded))
    total = shards and re.search(r"of-(\d+)", shards[0].name)
    return (folder / single).exists() or bool(total and len(shards) == int(total[1]))
