"""Carrying out a recipe. It is a function of the recipe alone, so any worker may do it."""

from functools import lru_cache
from importlib import import_module

from msgspec.structs import replace

from csbench.conditions.recipe import Action, Recipe, Resource
from csbench.conditions.rendering import Rendering


def render(recipe: Recipe) -> Rendering:
    """Raises InputError if a file can't be used or a user's function fails."""
    audio = _source(recipe.audio, recipe.actions[0].rate if recipe.actions else None)
    audio = replace(audio, labels=recipe.labels)
    for action in recipe.actions:
        audio = apply(audio, action)
    return audio


def apply(audio: Rendering, action: Action) -> Rendering:
    """One more step. It hears just what a provider would have heard without it."""
    from csbench.conditions.effects.levels import at_rate, in_16_bits

    module, _, name = action.effect.partition(":")
    effect = getattr(import_module(f"csbench.conditions.effects.{module}"), name)
    return in_16_bits(effect(at_rate(audio, action.rate), action))


@lru_cache(maxsize=2)  # a clip's conditions tend to follow each other
def _source(audio: Resource, rate: int | None) -> Rendering:
    from csbench.conditions.effects.levels import at_rate, in_16_bits, read

    source = in_16_bits(at_rate(read(audio), rate))
    source.samples.flags.writeable = False
    return source
