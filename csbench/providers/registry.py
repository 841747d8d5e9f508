"""From a SPEC such as `openai:whisper-1`, a name in the config, or `all`, to providers."""

import logging
from collections.abc import Mapping, Sequence
from pkgutil import resolve_name

import msgspec

from csbench.errors import InputError
from csbench.providers.base import Provider, Remote
from csbench.providers.settings import ProviderSettings

log = logging.getLogger("csbench")

DEFAULT_PROVIDER = "whisper"
BUILT_IN = {
    "openai": "csbench.providers.openai:OpenAI",
    "whisper": "csbench.providers.whisper:Whisper",
}

Entries = Mapping[str, ProviderSettings]


def select_providers(specs: Sequence[str], entries: Entries) -> list[Provider]:
    chosen: dict[str, Provider] = {}
    for spec in specs:
        for provider in _all(entries) if spec == "all" else [make_provider(spec, entries)]:
            chosen.setdefault(provider.name, provider)
    return list(chosen.values())


def make_provider(spec: str, entries: Entries) -> Provider:
    """`NAME:MODEL` takes the settings of the entry NAME, if there is one, with another model."""
    name, _, model = (spec, "", "") if spec in entries else spec.partition(":")
    settings = entries.get(name, ProviderSettings())
    if model:
        settings = msgspec.structs.replace(settings, model=model)
    kind = (settings.type or name).lower()
    if kind not in BUILT_IN:
        known = BUILT_IN if name in entries else dict.fromkeys([*entries, *BUILT_IN, "all"])
        what = f"{name}: there is no provider type" if name in entries else "there is no provider"
        raise InputError(f"{what} {kind!r}: choose from {', '.join(known)}")
    provider: Provider = resolve_name(BUILT_IN[kind])(spec, settings)
    return provider


def _all(entries: Entries) -> list[Provider]:
    """Every provider that has its key, saying first where the audio will go."""
    # A type that the config sets up is run as it is set up, not once more with its defaults.
    configured = {entry.type for entry in entries.values() if not entry.base_url}
    names = dict.fromkeys([*entries, *(kind for kind in BUILT_IN if kind not in configured)])
    chosen, receivers, skipped = [], [], []
    for provider in (make_provider(name, entries) for name in names):
        if isinstance(provider, Remote) and provider.lacks_key:
            skipped.append(f"{provider.name} ({provider.key_env} is not set)")
        else:
            chosen.append(provider)
            place = provider.base_url if isinstance(provider, Remote) else "on this machine"
            receivers.append(f"{provider.name} ({place})")
    log.info("The audio will go to: %s.", ", ".join(receivers))
    if skipped:
        log.info("Skipped: %s.", ", ".join(skipped))
    return chosen
