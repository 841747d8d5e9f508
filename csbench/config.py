"""csbench.toml and .env."""

import io
import os
import tomllib
from pathlib import Path
from typing import Annotated

import msgspec

from csbench.errors import InputError, about_settings
from csbench.formats.files import read_text
from csbench.providers.settings import ProviderSettings
from csbench.records import Json

DEFAULT_CONFIG = Path("csbench.toml")
_DEFAULT_PATHS = {"manifest": "data/manifest.json", "output": "results", "cache": "cache"}


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt setting is an error, since ignoring it would change a run in silence."""


class RunSection(Section, frozen=True):
    providers: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    draws: Annotated[int, msgspec.Meta(ge=1)] = 1
    concurrency: Annotated[int, msgspec.Meta(ge=1)] = 8
    max_cost: Annotated[float, msgspec.Meta(ge=0)] | None = None
    quality: bool = False
    quality_model: str | None = None
    manifest: str | None = None
    ground_truth: str | None = None
    output: str | None = None
    cache: str | None = None


class _File(Section, frozen=True):
    run: RunSection = RunSection()
    scoring: Json = {}
    providers: dict[str, Json] = {}
    conditions: Json = {}
    enhancers: dict[str, Json] = {}


class Config(msgspec.Struct, frozen=True):
    file: Path
    run: RunSection
    scoring: Json
    providers: dict[str, ProviderSettings]
    conditions: Json
    enhancers: dict[str, Json]

    @property
    def folder(self) -> Path:
        return self.file.parent

    def path(self, given: str | os.PathLike[str] | None, setting: str) -> Path:
        return self.optional_path(given, setting) or Path(_DEFAULT_PATHS[setting])

    def optional_path(self, given: str | os.PathLike[str] | None, setting: str) -> Path | None:
        """An argument is relative to the working folder, and a setting to the config file."""
        if given is not None:
            return Path(given).expanduser()
        configured: str | None = getattr(self.run, setting)
        return self.folder / Path(configured).expanduser() if configured else None


def load_config(given: str | os.PathLike[str] | None) -> Config:
    """Read the config, if there is one, and the .env beside it or in the working folder."""
    path = Path(given) if given else DEFAULT_CONFIG
    for env_file in (path.parent / ".env", Path(".env")):
        if env_file.is_file():
            from dotenv import load_dotenv

            load_dotenv(stream=io.StringIO(read_text(env_file)))
    where = str(path)
    try:
        text = read_text(path) if given or path.exists() else ""
        file = msgspec.convert(tomllib.loads(text), _File)
        providers = {}
        for name, entry in file.providers.items():
            where = f"{path}: [providers.{name}]"
            providers[name] = msgspec.convert(entry, ProviderSettings)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InputError(f"{where}: {_reworded(error, in_provider=where != str(path))}") from None
    return Config(path, file.run, file.scoring, providers, file.conditions, file.enhancers)


def _reworded(error: Exception, *, in_provider: bool) -> str:
    message = about_settings(error)
    if in_provider and "`api_key`" in message:
        return f"{message}. Keep the key in .env, and name its variable in api_key_env"
    if in_provider and "no setting" in message:
        known = ", ".join(ProviderSettings.__struct_fields__)
        return f"{message}. The settings are {known}; a vendor's own go under options"
    return message
