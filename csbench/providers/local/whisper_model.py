"""Finding a Whisper checkpoint: one of OpenAI's, any on Hugging Face, or a folder."""

import hashlib
import logging
import tempfile
from pathlib import Path

import msgspec

from csbench.audio.identity import file_hash
from csbench.errors import InputError, download_errors
from csbench.files import expanded

log = logging.getLogger("csbench")

_FILES = ["*config.json", "tokenizer.json", "model.safetensors", "model-?????-of-*.safetensors"]
_CONVERTED_FILES = ["model.bin", "vocabulary.*"]


class Checkpoint(msgspec.Struct, frozen=True):
    name: str
    revision: str
    folder: Path

    def files_to_send(self) -> list[Path]:
        return _files(self.folder)

    def converted(self) -> Path:
        """Return a folder that CTranslate2 opens, made once beside Hugging Face's own cache."""
        from filelock import FileLock
        from huggingface_hub import cached_assets_path

        if (self.folder / "model.bin").exists():
            return self.folder
        home = cached_assets_path("csbench", "whisper", "ctranslate2")
        target = home / self.revision
        with FileLock(f"{target}.lock"):
            if not target.exists():
                from csbench.providers.local.whisper_convert import convert

                with tempfile.TemporaryDirectory(dir=home) as scratch:
                    convert(self.folder, Path(scratch, "model"))
                    Path(scratch, "model").rename(target)
        return target


def find_checkpoint(model: str) -> Checkpoint:
    """Find a model in a folder, or download it. `tiny` stands for `openai/whisper-tiny`.

    A folder's revision is a hash of its content.
    """
    folder = expanded(model)
    if _is_complete(folder):
        hashes = "".join(file_hash(str(path)) for path in _files(folder))
        return Checkpoint("local", hashlib.sha256(hashes.encode()).hexdigest(), folder.absolute())
    if folder.is_absolute() or model.startswith("."):
        raise InputError(
            f"{model} is no Whisper checkpoint: it needs config.json, tokenizer.json and "
            "model.safetensors or model.bin"
        )
    repository = model if "/" in model else f"openai/whisper-{model}"
    folder = _download(repository)
    return Checkpoint(repository, folder.name, folder)


def _download(repository: str) -> Path:
    """Return the model's folder, downloading it only if it is not in Hugging Face's cache."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    fix = "Name a size such as tiny, base or small, a Hugging Face repository, or a folder"
    with download_errors(f"the model {repository}", fix):
        held = try_to_load_from_cache(repository, "config.json")
        if isinstance(held, str) and _is_complete(Path(held).parent):
            return Path(held).parent
        log.info("Downloading %s, once.", repository)
        folder = Path(snapshot_download(repository, allow_patterns=_FILES + _CONVERTED_FILES))
    if not _is_complete(folder):
        raise InputError(f"{repository} has no tokenizer.json, or no weights in safetensors")
    return folder


def _files(folder: Path) -> list[Path]:
    return sorted(path for glob in _FILES + _CONVERTED_FILES for path in folder.glob(glob))


def _is_complete(folder: Path) -> bool:
    shards = list(folder.glob(_FILES[-1]))
    has_shards = bool(shards) and len(shards) == int(shards[0].stem[-5:])
    has_weights = has_shards or any((folder / name).exists() for name in (_FILES[2], "model.bin"))
    return has_weights and all((folder / n).exists() for n in ("config.json", "tokenizer.json"))
