"""A results folder: one SQLite store that is the record, and the files that show it."""

import sqlite3
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import starmap
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import astuple

from csbench.files import check_writable
from csbench.records import (
    CLEAN,
    ConditionInfo,
    Entry,
    Hearing,
    Problem,
    ProviderInfo,
    Quality,
    Response,
    Trial,
)
from csbench.storage import rows
from csbench.storage.names import FolderNames
from csbench.storage.ownership import REPORTS
from csbench.storage.packed import PackedById, in_parts
from csbench.storage.rows import Answer, Outcome, StoredClip, StoredRendering
from csbench.storage.views import claim_views, remove_view
from csbench.version import code_version

T = TypeVar("T")

STORE = "results.sqlite"
_ROWS_AT_A_TIME = 128
_HEARING = "clip_id = ? AND condition = ? AND draw = ?"
_TRIAL = f"provider = ? AND {_HEARING}"
_NOT_ASKED = Problem("pending", "interrupted", "the run ended before this trial was answered")
_OTHER_AUDIO = Problem("pending", "changed", "its condition now gives other audio")


class Results:
    """Not safe for two threads at once: the runner gives it a thread of its own."""

    def __init__(self, folder: Path, db: sqlite3.Connection) -> None:
        self.folder = folder
        self._db = db
        stored = db.execute("SELECT * FROM clips ORDER BY position")
        self.clips = PackedById(StoredClip, ((row[0], rows.to_clip(row)) for row in stored))
        self.quality_model = self.setting("qualityModel", str)
        self.providers: dict[str, ProviderInfo] = {}
        self._provider_folders: dict[str, str] = {}
        for name, own_folder, info in db.execute("SELECT * FROM providers ORDER BY rowid"):
            self.providers[name] = msgspec.json.decode(info, type=ProviderInfo)
            self._provider_folders[name] = own_folder

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / STORE).exists()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is done within is stored, or none of it. One within another is part of it."""
        if self._db.in_transaction:
            yield
            return
        self._db.execute("BEGIN")
        with self._db:
            yield

    def setting(self, name: str, kind: type[T]) -> T | None:
        row = self._db.execute("SELECT value FROM meta WHERE name = ?", [name]).fetchone()
        return msgspec.json.decode(row[0], type=kind) if row else None

    def set_setting(self, name: str, value: object) -> None:
        with self.transaction():
            self._db.execute("REPLACE INTO meta VALUES (?, ?)", [name, rows.to_json(value)])

    def conditions(self) -> dict[str, ConditionInfo]:
        return self.setting("conditions", dict[str, ConditionInfo]) or {}

    def set_scoring(self, settings: object) -> None:
        """Record how trials are scored. A change to that, or to csbench, voids every score."""
        scored_by = [code_version(), rows.to_json(settings)]
        if self.setting("scoredBy", list) != scored_by:
            self.forget_scores()
            self.set_setting("scoring", settings)
            self.set_setting("scoredBy", scored_by)

    def forget_scores(self) -> None:
        with self.transaction():
            self._db.execute("UPDATE trials SET scores = NULL")

    def set_clips(self, clips: Iterable[StoredClip]) -> None:
        """Make these the dataset, and undo whatever was worked out from clips that differ."""
        names = FolderNames(clip.folder for clip in self.clips.values())

        def adopted(clip: StoredClip) -> tuple[str, StoredClip]:
            if old := self.clips.get(clip.id):
                self._undo(old, clip)
            folder = old.folder if old else names.claim(clip.id)
            return clip.id, msgspec.structs.replace(clip, folder=folder)

        with self.transaction():
            new = PackedById(StoredClip, map(adopted, clips))
            for clip_id in self.clips.keys() - new.keys():
                self._delete("clip_id = ?", clip_id)
                self._forget_quality("clip_id = ?", clip_id)
                self._db.execute("DELETE FROM renderings WHERE clip_id = ?", [clip_id])
            if new != self.clips:
                self._db.execute("DELETE FROM clips")
                self._insert("INSERT", "clips", map(rows.from_clip, enumerate(new.values())))
        self.clips = new

    def has_changed(self, info: ProviderInfo) -> bool:
        """Whether the rows under this provider's name came from other settings."""
        old, settings = self.providers.get(info.name), msgspec.json.encode(info.settings)
        new = info.type, msgspec.json.decode(settings)
        return old is not None and (old.type, old.settings) != new

    def renderings(self, hearings: Iterable[Hearing]) -> list[StoredRendering | None]:
        found = self._each(f"SELECT * FROM renderings WHERE {_HEARING}", hearings)
        return [rows.to_rendering(row) if row else None for row in found]

    def rendered_under(self, condition: str) -> list[Hearing]:
        query = "SELECT clip_id, condition, draw FROM renderings WHERE condition = ?"
        return self._db.execute(query, [condition]).fetchall()

    def set_renderings(self, renderings: Sequence[StoredRendering]) -> None:
        """Providers are only ever compared on identical audio, so a new hash voids every answer."""
        hearings = [(new.clip_id, new.condition, new.draw) for new in renderings]
        with self.transaction():
            before, changed = self.renderings(hearings), []
            for hearing, old, new in zip(hearings, before, renderings, strict=True):
                if old and old.rendered != new.rendered:
                    self._void(hearing)
                if old != new:
                    self._forget_quality(_HEARING, *hearing)
                    changed.append((*hearing, new.path, rows.to_json(new.rendered)))
            self._insert("REPLACE", "renderings", changed)

    def drop_renderings(self, hearings: Iterable[Hearing]) -> None:
        with self.transaction():
            for hearing in hearings:
                if self._db.execute(f"DELETE FROM renderings WHERE {_HEARING}", hearing).rowcount:
                    self._void(hearing)
                    self._forget_quality(_HEARING, *hearing)

    def set_qualities(self, model: str, qualities: Mapping[Hearing, Quality]) -> None:
        """Two models' scores don't compare, so another model's are dropped."""
        with self.transaction():
            if self.quality_model != model:
                self._db.execute("DELETE FROM quality")
            found = ((*hearing, rows.to_json(each)) for hearing, each in qualities.items())
            self._insert("REPLACE", "quality", found)
            self.set_setting("qualityModel", model)
        self.quality_model = model

    def qualities(self, condition: str) -> dict[Hearing, Quality]:
        """In the manifest's order."""
        query = """SELECT quality.* FROM clips CROSS JOIN quality
                   ON clip_id = id AND condition = ? ORDER BY position, draw"""
        found = self._db.execute(query, [condition]) if self.quality_model else ()
        return {row[:3]: msgspec.json.decode(row[3], type=Quality) for row in found}

    def set_provider(self, info: ProviderInfo) -> bool:
        """Add or update a provider. True if its settings changed, which starts its rows afresh."""
        changed = self.has_changed(info)
        info = msgspec.json.decode(msgspec.json.encode(info), type=ProviderInfo)
        if info.name not in self.providers:
            taken = [*self._provider_folders.values(), *REPORTS, "srb-export"]
            names = FolderNames([*taken, STORE, f"{STORE}-journal"])
            self._provider_folders[info.name] = claim_views(self.folder, names, info.name)
        check_writable(self.folder / self._provider_folders[info.name])
        with self.transaction():
            if changed:
                self._delete("provider = ?", info.name)
            self._db.execute(
                "INSERT INTO providers VALUES (?, ?, ?)"
                " ON CONFLICT (name) DO UPDATE SET info = excluded.info",
                [info.name, self._provider_folders[info.name], rows.to_json(info)],
            )
        self.providers[info.name] = info
        return changed

    def plan(self, trials: Iterable[Trial]) -> None:
        """Add trials as pending, unless they are already here."""
        with self.transaction():
            self._insert("INSERT OR IGNORE", "trials", rows.unanswered(trials, _NOT_ASKED))

    def reopen(self, trials: Iterable[Trial]) -> None:
        """Make trials pending again, because their answers no longer stand."""
        with self.transaction():
            for part in in_parts(trials):
                self._reset(part, _NOT_ASKED)

    def save(self, entries: Iterable[Entry]) -> None:
        with self.transaction():
            self._insert("REPLACE", "trials", map(rows.from_entry, entries))

    def entries(self, trials: Iterable[Trial]) -> list[Entry]:
        found = self._each(f"SELECT * FROM trials WHERE {_TRIAL}", map(astuple, trials))
        return list(map(rows.to_entry, found))

    def unscored(self) -> Sequence[int]:
        """Row ids, for `entries_at`. Saving an entry gives it another."""
        query = "SELECT rowid FROM trials WHERE scores IS NULL AND status != 'pending'"
        return array("q", (row_id for (row_id,) in self._db.execute(query)))

    def entries_at(self, row_ids: Iterable[int]) -> list[Entry]:
        found = self._each("SELECT * FROM trials WHERE rowid = ?", zip(row_ids))
        return list(map(rows.to_entry, found))

    def answers(self, trials: Iterable[Trial]) -> list[Answer | None]:
        """None for a trial that has no response."""
        query = f"SELECT {rows.ANSWER} FROM trials WHERE {_TRIAL} AND fetched_at IS NOT NULL"
        return [Answer(*row) if row else None for row in self._each(query, map(astuple, trials))]

    def answered_before(self, provider: str, time: float) -> Iterator[Trial]:
        found = self._of_provider(provider, rows.TRIAL, "fetched_at < ?", time)
        return (Trial(*row) for row in found)

    def count_responses(self, provider: str) -> int:
        query = "SELECT count(fetched_at) FROM trials WHERE provider = ?"
        return int(self._db.execute(query, [provider]).fetchone()[0])

    def responses(self, provider: str) -> Iterator[tuple[str, Response]]:
        """Each response that a provider has given, with its key."""
        columns = "request_key, raw, latency_ms, fetched_at, cost_usd"
        for row in self._of_provider(provider, columns, "raw IS NOT NULL"):
            yield row[0], Response(*row[1:])

    def outcomes(self) -> Iterator[Outcome]:
        """Every trial without its bulk, by provider and then in the manifest's order."""
        for provider in self.providers:
            yield from starmap(Outcome, self._of_provider(provider, rows.OUTCOME))

    def texts(self, trials: Iterable[Trial]) -> list[str | None]:
        """What was heard in each, if it was answered."""
        query = f"SELECT text FROM trial_scores WHERE {_TRIAL}"
        return [text for (text,) in self._each(query, map(astuple, trials))]

    def contents(self) -> Iterator[rows.Row]:
        """The clips, the renderings and the transcripts, as they are stored."""
        for what in ("* FROM clips", "* FROM renderings", "transcript FROM trials"):
            yield from self._db.execute(f"SELECT {what}")

    def view_folder(self, trial: Trial) -> str | None:
        """Only clean audio has files of its own: a suite of conditions would make millions."""
        if trial.condition != CLEAN:
            return None
        provider, clip = self._provider_folders[trial.provider], self.clips[trial.clip_id].folder
        return f"{self.folder}/{provider}/{clip}"

    def _each(self, query: str, keys: Iterable[rows.Row]) -> list[Any]:
        """The row that each key finds, or None."""
        with self.transaction():  # one lock for all of them
            return [self._db.execute(query, key).fetchone() for key in keys]

    def _of_provider(
        self, provider: str, columns: str, where: str = "true", *values: object
    ) -> Iterator[rows.Row]:
        """In the manifest's order, a few clips at a time, so that a reader holds up no run."""
        query = f"""SELECT {columns} FROM trials WHERE provider = ? AND clip_id = ? AND {where}
                    ORDER BY condition, draw"""
        clips = iter(self.clips if provider in self.providers else ())
        while True:
            with self.transaction():
                found: list[rows.Row] = []
                for clip in clips:
                    found += self._db.execute(query, [provider, clip, *values])
                    if len(found) >= _ROWS_AT_A_TIME:
                        break
            if not found:
                return
            yield from found

    def _undo(self, old: StoredClip, new: StoredClip) -> None:
        if _as_heard(old) != _as_heard(new):
            self._forget_quality("clip_id = ?", new.id)
        if (old.audio_hash, old.languages) != (new.audio_hash, new.languages):
            changed = Problem("pending", "changed", "its audio or languages have changed")
            self._reset(self._trials("clip_id = ?", new.id), changed)
        elif old.reference != new.reference:
            self._db.execute("UPDATE trials SET scores = NULL WHERE clip_id = ?", [new.id])

    def _void(self, hearing: Hearing) -> None:
        trials = (Trial(provider, *hearing) for provider in self.providers)
        self._reset([t for t in trials if self._trials(_TRIAL, *astuple(t))], _OTHER_AUDIO)

    def _trials(self, where: str, *values: object) -> list[Trial]:
        found = self._db.execute(f"SELECT {rows.TRIAL} FROM trials WHERE {where}", values)
        return [Trial(*row) for row in found]

    def _reset(self, trials: Sequence[Trial], problem: Problem) -> None:
        self._remove_views(trials)
        self._insert("REPLACE", "trials", rows.unanswered(trials, problem))

    def _delete(self, where: str, value: str) -> None:
        self._remove_views(self._trials(f"{where} AND condition = ?", value, CLEAN))
        self._db.execute(f"DELETE FROM trials WHERE {where}", [value])

    def _forget_quality(self, where: str, *values: object) -> None:
        if self.quality_model:
            self._db.execute(f"DELETE FROM quality WHERE {where}", values)

    def _remove_views(self, trials: Iterable[Trial]) -> None:
        for folder in filter(None, map(self.view_folder, trials)):
            remove_view(Path(folder))

    def _insert(self, verb: str, table: str, values: Iterable[tuple[Any, ...]]) -> None:
        marks = ", ".join("?" * rows.WIDTH[table])
        self._db.executemany(f"{verb} INTO {table} VALUES ({marks})", values)


def _as_heard(clip: StoredClip) -> object:
    return clip.audio_hash, clip.reference.labels if clip.reference else ()
