"""Providers that are not csbench's: `module:factory` in the config, or a package's entry point."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name

from csbench.errors import InputError
from csbench.providers.base import Local, Provider
from csbench.providers.polled import Polled
from csbench.providers.remote import Direct
from csbench.providers.settings import ProviderSettings
from csbench.providers.streaming import Streaming
from csbench.usercode import blaming, import_from

ENTRY_POINTS = "csbench.providers"


def installed() -> dict[str, str]:
    """Return the `module:factory` of each type that a package offers, importing none."""
    from importlib.metadata import entry_points

    return {point.name.lower(): point.value for point in entry_points(group=ENTRY_POINTS)}


def make_importable(folder: Path, entries: Mapping[str, ProviderSettings]) -> None:
    """Let a module beside the config be found, by workers too if they have not yet started."""
    if any(":" in (entry.type or "") for entry in entries.values()):
        import_from(folder)


def make_plugin(factory: str, name: str, settings: ProviderSettings) -> Provider:
    """Call `module:factory` with the name and settings, and check that it gives a provider."""
    with blaming(f"{name}: can't make a provider with {factory}"):
        provider = resolve_name(factory)(name, settings)
    if not isinstance(provider, Direct | Polled | Streaming | Local):
        raise InputError(
            f"{name}: {factory} must give a Direct, Polled, Streaming or Local provider"
        )
    if not hasattr(provider, "type"):
        raise InputError(
            f"{name}: give the class of {factory} a `type`, which names it in the cache"
        )
    return provider
