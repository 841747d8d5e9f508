"""Calling a user's own function."""

import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np

from csbench.audio.identity import read_unchanged
from csbench.audio.samples import Samples
from csbench.conditions.recipe import Action, Resource
from csbench.conditions.rendering import Rendering
from csbench.errors import InputError


def call(audio: Rendering, action: Action) -> Rendering:
    (name, level), (code,) = action.value, action.resources
    what = f"the perturbation {action.key}"
    with user_errors(what, code):
        function = load_function(name, code)
        wants_rng = "rng" in inspect.signature(function).parameters
        extra = {"rng": np.random.default_rng(action.seed or 0)} if wants_rng else {}
        result = function(audio.samples.copy(), audio.rate, deepcopy(level), **extra)
        return audio.sounding(as_samples(result, what))


@contextmanager
def user_errors(what: str, code: Resource) -> Iterator[None]:
    """Whatever a user's code raises becomes a message with its file and line."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {f.lineno}" for f in frames if f.filename == code.source.path]
        raise InputError(
            f"{what} failed: {type(error).__name__}: {error} "
            f"({code.source.path}{''.join(lines[-1:])})"
        ) from None


def as_samples(result: object, what: str) -> Samples:
    samples = np.asarray(result)
    is_audio = samples.ndim == 1 and samples.size and samples.dtype.kind == "f"
    if not is_audio or not (abs(samples) < 1e30).all():
        raise InputError(
            f"{what} must return one channel of finite floats, but gave {result!r:.60}"
        )
    return samples.astype(np.float32)


def retiming(audio: Rendering, action: Action) -> Rendering:
    samples = call(audio, action).samples
    return audio.stretched(samples, len(samples) / len(audio.samples))


@cache
def load_function(name: str, code: Resource) -> Callable[..., object]:
    read_unchanged(code.source, code.hash)
    module, _, attribute = name.partition(":")
    path = Path(code.source.path)
    home = str(path.parents[module.count(".") + (bool(module) and path.stem == "__init__")])
    if home not in sys.path:
        sys.path.append(home)  # last, so that it hides none of our imports
    if module:
        found = getattr(import_module(module), attribute, None)
    else:  # from the source itself: cached bytecode can miss an edit that the hash has seen
        found = runpy.run_path(str(path)).get(attribute)
    if not callable(found):
        raise InputError(f"{path} has no function named {attribute!r}")
    function: Callable[..., object] = found
    return function
