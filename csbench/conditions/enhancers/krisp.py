"""Krisp's Voice Isolation SDK. Written from its callers' code, and never run against the SDK."""

import os
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from csbench.audio.blocks import in_frames
from csbench.conditions.effects.levels import at_rate
from csbench.conditions.recipe import Action
from csbench.conditions.rendering import Rendering
from csbench.conditions.resources import check_unchanged
from csbench.errors import InputError

_RATES = (8000, 16_000, 24_000, 32_000, 44_100, 48_000)
_FLUSH_FRAMES = 20  # silence that pushes out whatever the model still holds


def process(audio: Rendering, action: Action) -> Rendering:
    audio = at_rate(audio, next((rate for rate in _RATES if rate >= audio.rate), _RATES[-1]))
    key = os.environ.get(action.setup["keyVariable"], "").strip()
    check_unchanged(action.resources)
    try:
        sdk, licence_errors = _start_sdk(key)
        session = _session(sdk, action.resources[0].source.path, audio.rate)
        found = sdk.getVersion()
        level = (float if (found.major, found.minor) >= (1, 11) else int)(action.value["level"])
        size = audio.rate // 100
        samples = in_frames(
            lambda frame: np.asarray(session.process(frame, level)),
            audio.samples,
            size,
            _FLUSH_FRAMES * size,
        )
        # An SDK without a licence may carry on, and hand the audio back as it came.
        if licence_errors:
            raise RuntimeError(f"the licence was refused: {licence_errors[-1]}")
    except Exception as error:  # the SDK's errors share no base
        said = f"{type(error).__name__}: {error}"
        hint = "" if key else f" ({action.setup['keyVariable']} is not set)"
        raise InputError(f"{said.replace(key, '***') if key else said}{hint}") from None
    return audio.sounding(samples)


@cache
def _start_sdk(key: str) -> tuple[Any, list[str]]:
    """Start the SDK, once in a process. Return it, and a list that collects its licence errors."""
    sdk, licence_errors = import_module("krisp_audio"), list[str]()

    def on_licence(error: object, message: str) -> None:
        licence_errors.append(f"{message} ({error})")

    try:
        sdk.globalInit("", key, on_licence, _ignore, sdk.LogLevel.Off)
    except TypeError:  # an older build, which takes no key
        sdk.globalInit("", _ignore, sdk.LogLevel.Off)
    return sdk, licence_errors


def _session(sdk: Any, model: str, rate: int) -> Any:
    """Make a new session, so that no clip's output depends on the clip before it."""
    info, config = sdk.ModelInfo(), sdk.NcSessionConfig()
    info.path = model
    config.inputSampleRate = config.outputSampleRate = getattr(sdk.SamplingRate, f"Sr{rate}Hz")
    config.inputFrameDuration = sdk.FrameDuration.Fd10ms
    config.modelInfo = info
    return sdk.NcFloat.create(config)


def _ignore(*_: object) -> None:
    pass
