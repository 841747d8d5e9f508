"""Audio that was processed beforehand."""

from csbench.conditions.effects.levels import read
from csbench.conditions.recipe import Action
from csbench.conditions.rendering import Rendering
from csbench.errors import InputError


def process(audio: Rendering, action: Action) -> Rendering:
    if not action.resources:
        raise InputError(action.setup["problem"])
    return read(action.resources[0])
