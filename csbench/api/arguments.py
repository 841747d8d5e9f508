"""Arguments that several functions take."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from csbench.api import AnyPath
from csbench.api.config import Config
from csbench.errors import InputError

if TYPE_CHECKING:
    from csbench.conditions.catalog import Catalog
    from csbench.conditions.condition import Condition

log = logging.getLogger("csbench")


def as_list(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < 1:
            raise InputError(f"{name} must be at least 1")


def make_catalog(settings: Config, cache: AnyPath | None = None) -> "Catalog":
    from csbench.conditions.catalog import Catalog

    named_cache = settings.optional_path(cache, "cache")
    return Catalog(settings.conditions, settings.folder, settings.enhancers, named_cache)


def choose_conditions(
    specs: str | Sequence[str], settings: Config, cache: AnyPath | None, *, twins: bool = True
) -> tuple["Catalog", Sequence["Condition"]]:
    """Return the conditions that the SPECs stand for, and log any that can't be run here."""
    catalog = make_catalog(settings, cache)
    selection = catalog.select(as_list(specs), twins=twins)
    for notice in selection.notices():
        log.info("%s", notice)
    return catalog, selection.conditions
