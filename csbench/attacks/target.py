"""The model to attack, named in a form that can be sent to a worker."""

from importlib.util import find_spec
from pathlib import Path

from csbench.audio.identity import file_hash
from csbench.errors import InputError, missing_extra
from csbench.providers.transformers_model import Checkpoint, find_checkpoint
from csbench.records import Record


class Target(Record, frozen=True):
    checkpoint: Checkpoint
    """For a user's own model: the Python file's name, its hash and its folder."""
    is_script: bool
    device: str | None
    threads: int = 1


def find_target(model: str, device: str | None) -> Target:
    """`model` is a Hugging Face repository, a folder, or a Python file that defines `loss`."""
    is_script = model.lower().endswith(".py")
    if not find_spec("torch") or not (is_script or find_spec("transformers")):
        raise missing_extra("csbench attack", "transformers")
    if not is_script:
        return Target(find_checkpoint(model), False, device)
    path = Path(model).expanduser().absolute()
    if not path.is_file():
        raise InputError(f"there is no file {model}")
    return Target(Checkpoint(path.name, file_hash(str(path)), path.parent), True, device)
