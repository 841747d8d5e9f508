"""A user's function of samples and their rate."""

from copy import deepcopy
from numbers import Integral

from csbench.conditions.effects.custom import as_samples, load_function
from csbench.conditions.recipe import Action
from csbench.conditions.rendering import Rendering
from csbench.conditions.resources import check_unchanged
from csbench.errors import InputError
from csbench.usercode import blaming


def process(audio: Rendering, action: Action) -> Rendering:
    code, rate = action.resources[0], audio.rate
    with blaming("its function failed"):
        function = load_function(action.value["function"], code)
        result = function(audio.samples.copy(), rate, **deepcopy(action.value["options"]))
        if isinstance(result, tuple) and len(result) == 2:
            result, given = result
            if not isinstance(given, Integral) or int(given) < 1000:
                raise InputError(f"its function gave {given!r:.40} for a sample rate")
            rate = int(given)
        samples = as_samples(result, "its function")
    check_unchanged(action.resources)
    return Rendering(samples, rate)
