"""Grouping clips by the manifest's fields: into clusters for intervals, and into slices."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

import msgspec

from csbench.errors import InputError, first_few
from csbench.formats.files import plain_name
from csbench.records import SPEAKER_FIELDS, Json
from csbench.scoring.settings import ScoringSettings

LANGUAGES = "languagePair"
_LANGUAGE_NAMES = {"languagepair", "languages", "language", "lang"}
_CLUSTER_FIELDS = {
    "speaker": (*SPEAKER_FIELDS, "originalspeakerid"),
    "recording": ("recording", "recordingid", "session", "sessionid"),
}
_MOST_GROUPS = 20
_NO_VALUE = "(none)"


class Described(Protocol):
    """A clip, as far as grouping goes."""

    @property
    def id(self) -> str: ...
    @property
    def languages(self) -> tuple[str, ...]: ...
    @property
    def fields(self) -> Json: ...


class Grouping:
    def __init__(self, clips: Collection[Described], settings: ScoringSettings) -> None:
        """Raises if the settings name a field that no clip has."""
        self._clips = clips
        self._spellings: dict[str, list[str]] = {}
        for name in {name: None for clip in clips for name in clip.fields}:
            self._spellings.setdefault(plain_name(name), []).append(name)
        self._by = [self._known(field) for field in settings.by]
        self._cluster_by = settings.cluster_by and self._known(settings.cluster_by, also="clip")

    def clusters(self, recordings: Mapping[str, str]) -> tuple[str, Mapping[str, str]]:
        """What a cluster is, and each clip's. A clip that isn't listed is a cluster by itself.

        `recordings` gives the file of each clip that is cut from a longer one.
        """
        if self._cluster_by:
            return self._cluster_by, self._values(self._cluster_by)
        for unit, names in _CLUSTER_FIELDS.items():
            for name in names:
                if values := self._values(name):
                    return unit, values
        return ("recording", recordings) if recordings else ("clip", {})

    def slices(self) -> dict[str, dict[str, str]]:
        """Each clip's value, for each field. A default field must have two values to be shown."""
        slices = {}
        for field in dict.fromkeys([*self._by, "scenario", LANGUAGES]):
            values = self._values(field)
            kinds = len(set(values.values())) + (len(values) < len(self._clips))
            if kinds > 1 or field in self._by:
                slices[field] = {clip.id: values.get(clip.id, _NO_VALUE) for clip in self._clips}
        return slices

    def groups(self) -> dict[str, dict[str, str]]:
        """The clips' values for each field whose groups are compared: `by`, sex and gender."""
        held = [self._spellings[name][0] for name in ("sex", "gender") if name in self._spellings]
        groups = {field: self._values(field) for field in [*self._by, *held]}
        return {f: each for f, each in groups.items() if len(set(each.values())) <= _MOST_GROUPS}

    def _known(self, field: str, also: str = "") -> str:
        name = plain_name(field)
        if name in self._spellings:
            return "scenario" if name == "scenario" else self._spellings[name][0]
        if name in _LANGUAGE_NAMES or name == also:
            return also if name == also else LANGUAGES
        fields = [LANGUAGES, *(names[0] for names in self._spellings.values())]
        raise InputError(f"no clip has the field {field!r}: there are {first_few(fields)}")

    def _values(self, field: str) -> dict[str, str]:
        if field == LANGUAGES:
            pairs = {clip.languages: "" for clip in self._clips}
            pairs = {languages: "+".join(sorted(languages)) for languages in pairs}
            return {clip.id: pairs[clip.languages] for clip in self._clips if clip.languages}
        spellings: Sequence[str] = self._spellings.get(plain_name(field), ())
        return {
            clip.id: text
            for name in spellings
            for clip in self._clips
            if name in clip.fields and (text := _as_text(clip.fields[name]))
        }


def _as_text(value: object) -> str:
    return value.strip() if isinstance(value, str) else msgspec.json.encode(value).decode()
