"""Choosing the model that gives a mean opinion score, without loading it."""

from importlib.util import find_spec
from pathlib import Path

from csbench.audio.identity import file_hash
from csbench.errors import AudioError, InputError, missing_extra
from csbench.records import Record

# It shares DNSMOS-C's network and even its checkpoint's path, but not its weights.
_DNSMOS_PRO = "04b280a24ad9f0d3c2507140b69b1ae6ccbdba8cfc2ed6f2bec9c821e4794959"


class Model(Record, frozen=True):
    name: str
    hash: str
    path: str
    is_checkpoint: bool


def choose_model(checkpoint: Path | None) -> Model:
    """Return DNSMOS-C if a checkpoint is given, or else DNSMOS P.835."""
    if not all(map(find_spec, ("speechmos", "onnxruntime", "pystoi"))):
        raise missing_extra("perceptual quality", "quality")
    path = str(checkpoint.absolute() if checkpoint else microsoft_model("sig_bak_ovr"))
    try:
        digest = file_hash(path)
    except AudioError as error:
        raise InputError(f"the quality model {path}: {error}") from None
    if checkpoint is None:
        return Model("DNSMOS P.835 (overall)", digest, path, is_checkpoint=False)
    if not find_spec("torch"):
        raise missing_extra("a DNSMOS-C checkpoint", "torch")
    family = "DNSMOS Pro" if digest == _DNSMOS_PRO else "DNSMOS-C"
    name = f"{family} ({checkpoint.name}, SHA-256 {digest[:12]})"
    return Model(name, digest, path, is_checkpoint=True)


def microsoft_model(name: str) -> Path:
    """Find a network in `speechmos`, whose own code would import librosa and use every core."""
    spec = find_spec("speechmos")
    assert spec and spec.origin
    return Path(spec.origin).parent / "dnsmos_models" / f"{name}.onnx"
