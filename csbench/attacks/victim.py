"""What an attack needs of a model, and a user's own model that gives it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache

import torch

from csbench import usercode
from csbench.attacks.target import Target
from csbench.audio.samples import Samples
from csbench.errors import InputError
from csbench.executors import threads
from csbench.records import Record

Loss = Callable[[torch.Tensor], torch.Tensor]


class Example(Record, frozen=True):
    """A clip, or a piece of a long one."""

    samples: Samples
    loss: Loss
    """Of the true text, given any audio of this length."""
    hear: Callable[[Samples], str] | None


class Victim(ABC):
    @abstractmethod
    def examples(self, samples: Samples, text: str | None, language: str | None) -> list[Example]:
        """Pieces that follow each other and cover the clip."""


class Script(Victim):
    """A file that defines `loss(samples, text)`, and perhaps `transcribe(samples)`."""

    def __init__(self, code: usercode.Code) -> None:
        with usercode.blaming(f"{code.file} can't be loaded"):
            names = vars(usercode.load(code))
        if not callable(names.get("loss")):
            raise InputError(f"{code.path} has to define loss(samples, text)")
        self._loss, self._transcribe = names["loss"], names.get("transcribe")

    def examples(self, samples: Samples, text: str | None, language: str | None) -> list[Example]:
        hear = self._hear if self._transcribe else None
        if text is None:
            if hear is None:
                raise InputError("a clip with no reference needs a model that defines transcribe")
            text = hear(samples)
        return [Example(samples, lambda audio: self._loss(audio, text), hear)]

    def _hear(self, samples: Samples) -> str:
        assert self._transcribe
        with torch.no_grad():
            return str(self._transcribe(torch.tensor(samples)))


@lru_cache(maxsize=1)
def load(target: Target) -> Victim:
    torch.set_num_threads(threads())
    if isinstance(target.model, usercode.Code):
        return Script(target.model)
    from csbench.attacks.hugging_face import HuggingFace

    return HuggingFace(target.model, target.device)


def with_gradient(loss: Loss, at: torch.Tensor) -> tuple[float, torch.Tensor]:
    at = at.detach().requires_grad_()
    value = loss(at)
    if not isinstance(value, torch.Tensor) or value.numel() != 1 or not value.requires_grad:
        raise InputError(
            "the loss has to be one number, as a tensor with a gradient to the samples"
        )
    (gradient,) = torch.autograd.grad(value, at)
    if not (value.isfinite() and gradient.isfinite().all()):
        raise InputError("the loss is not finite. Is the reference too long for the audio?")
    return value.item(), gradient
