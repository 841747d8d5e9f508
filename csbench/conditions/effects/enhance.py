"""Calling an enhancer, and putting its output back in step with its input."""

from importlib import import_module

from csbench.audio.delay import delay
from csbench.audio.samples import padded
from csbench.conditions.effects.levels import at_rate, in_16_bits
from csbench.conditions.recipe import Action
from csbench.conditions.rendering import Rendering
from csbench.errors import EnhancerError, InputError

_MOST_SLACK_SECONDS = 0.5


def enhance(audio: Rendering, action: Action) -> Rendering:
    """Run an enhancer, and remove its delay.

    The output has the input's rate, so a provider hears it and its twin alike.
    """
    kind = import_module(f"csbench.conditions.enhancers.{action.value['kind']}")
    try:
        made = kind.process(in_16_bits(at_rate(audio, action.value.get("rate"))), action)
    except InputError as error:
        raise EnhancerError(f"the enhancer {action.key} failed: {error}") from None
    made = at_rate(made, audio.rate)
    samples, length = made.samples, len(audio.samples)
    known = action.value["delayMs"]
    slack = _MOST_SLACK_SECONDS + abs(known or 0) / 1000
    if abs(len(samples) - length) > slack * audio.rate:
        return Rendering(samples, audio.rate, None)  # it cut or added something: no time fits
    if known is None:
        late = delay(audio.samples, samples, audio.rate)
    else:
        late = round(known * audio.rate / 1000)
    return audio.sounding(padded(samples, -late, length))
