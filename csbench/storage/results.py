"""A results folder: one SQLite store that is the record, and the files that show it."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from csbench.errors import InputError, StorageError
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
from csbench.storage.files import storage_errors
from csbench.storage.names import FolderNames
from csbench.storage.rows import Outcome, StoredClip, StoredRendering
from csbench.storage.views import remove_view
from csbench.version import __version__

T = TypeVar("T")

FORMAT_VERSION = 1
STORE = "results.sqlite"
REPORTS = ("report.json", "report.md", "errors.json", "report.html", "trials.csv")
_CELL = "clip_id = ? AND condition = ? AND draw = ?"
_TRIAL = f"provider = ? AND {_CELL}"
_NOT_ASKED = Problem("pending", "interrupted", "the run ended before this trial was answered")
_OTHER_AUDIO = Problem("pending", "changed", "its condition now gives other audio")


class Results:
    """Not safe for two threads at once: the runner gives it a thread of its own."""

    def __init__(self, folder: Path, db: sqlite3.Connection) -> None:
        self.folder = folder
        self._db = db
        self.clips = {
            row[0]: rows.to_clip(row) for row in db.execute("SELECT * FROM clips ORDER BY position")
        }
        self.renderings = {
            row[:3]: rows.to_rendering(row) for row in db.execute("SELECT * FROM renderings")
        }
        """By clip id, condition and draw."""
        self.quality_model = self.setting("qualityModel", str)
        self.providers: dict[str, ProviderInfo] = {}
        self._provider_folders: dict[str, str] = {}
        for name, own_folder, info in db.execute("SELECT * FROM providers ORDER BY rowid"):
            self.providers[name] = msgspec.json.decode(info, type=ProviderInfo)
            self._provider_folders[name] = own_folder

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / STORE).exists()

    def setting(self, name: str, kind: type[T]) -> T | None:
        row = self._db.execute("SELECT value FROM meta WHERE name = ?", [name]).fetchone()
        return msgspec.json.decode(row[0], type=kind) if row else None

    def set_setting(self, name: str, value: object) -> None:
        with self._db:
            self._db.execute("REPLACE INTO meta VALUES (?, ?)", [name, rows.to_json(value)])

    def conditions(self) -> dict[str, ConditionInfo]:
        return self.setting("conditions", dict[str, ConditionInfo]) or {}

    def set_scoring(self, settings: object) -> None:
        """Record how trials are scored. A change to that, or to csbench, voids every score."""
        scored_by = [__version__, rows.to_json(settings)]
        if self.setting("scoredBy", list) != scored_by:
            self.forget_scores()
            self.set_setting("scoring", settings)
            self.set_setting("scoredBy", scored_by)

    def forget_scores(self) -> None:
        with self._db:
            self._db.execute("UPDATE trials SET scores = NULL")

    def set_clips(self, clips: Sequence[StoredClip]) -> None:
        """Make these the dataset, and undo whatever was worked out from clips that differ."""
        names = FolderNames(clip.folder for clip in self.clips.values())
        new = {}
        with self._db:
            for clip in clips:
                old = self.clips.get(clip.id)
                folder = old.folder if old else names.claim(clip.id)
                new[clip.id] = msgspec.structs.replace(clip, folder=folder)
                if old and _as_heard(old) != _as_heard(clip):
                    self._forget_quality("clip_id = ?", clip.id)
                if old and (old.audio_hash, old.languages) != (clip.audio_hash, clip.languages):
                    changed = Problem("pending", "changed", "its audio or languages have changed")
                    self._reset(self._trials("clip_id = ?", clip.id), changed)
                elif old and old.reference != clip.reference:
                    self._db.execute("UPDATE trials SET scores = NULL WHERE clip_id = ?", [clip.id])
            for clip_id in self.clips.keys() - new.keys():
                self._delete("clip_id = ?", clip_id)
                self._forget_quality("clip_id = ?", clip_id)
                self._db.execute("DELETE FROM renderings WHERE clip_id = ?", [clip_id])
            if list(new.values()) != list(self.clips.values()):
                self._db.execute("DELETE FROM clips")
                self._insert("INSERT", "clips", map(rows.from_clip, enumerate(new.values())))
        self.clips = new

    def has_changed(self, info: ProviderInfo) -> bool:
        """Whether the rows under this provider's name came from other settings."""
        old, settings = self.providers.get(info.name), msgspec.json.encode(info.settings)
        new = info.type, msgspec.json.decode(settings)
        return old is not None and (old.type, old.settings) != new

    def set_renderings(self, renderings: Iterable[StoredRendering]) -> None:
        """Providers are only ever compared on identical audio, so a new hash voids every answer."""
        with self._db:
            for new in renderings:
                cell = new.clip_id, new.condition, new.draw
                old = self.renderings.get(cell)
                if old and old.rendered != new.rendered:
                    self._reset(self._trials(_CELL, *cell), _OTHER_AUDIO)
                if old != new:
                    self._forget_quality(_CELL, *cell)
                    self._insert(
                        "REPLACE", "renderings", [(*cell, new.path, rows.to_json(new.rendered))]
                    )
                    self.renderings[cell] = new

    def drop_renderings(self, cells: Iterable[Hearing]) -> None:
        with self._db:
            for cell in list(cells):
                self._reset(self._trials(_CELL, *cell), _OTHER_AUDIO)
                self._db.execute(f"DELETE FROM renderings WHERE {_CELL}", cell)
                self._forget_quality(_CELL, *cell)
                del self.renderings[cell]

    def set_qualities(self, model: str, qualities: Mapping[Hearing, Quality]) -> None:
        """Two models' scores don't compare, so another model's are dropped."""
        with self._db:
            if self.quality_model != model:
                self._db.execute("DELETE FROM quality")
            found = ((*cell, rows.to_json(each)) for cell, each in qualities.items())
            self._insert("REPLACE", "quality", found)
            self.set_setting("qualityModel", model)
        self.quality_model = model

    def qualities(self) -> dict[Hearing, Quality]:
        query = "SELECT quality.* FROM quality JOIN clips ON id = clip_id ORDER BY position"
        found = self._db.execute(query) if self.quality_model else ()
        return {row[:3]: msgspec.json.decode(row[3], type=Quality) for row in found}

    def set_provider(self, info: ProviderInfo) -> bool:
        """Add or update a provider. True if its settings changed, which starts its rows afresh."""
        changed = self.has_changed(info)
        info = msgspec.json.decode(msgspec.json.encode(info), type=ProviderInfo)
        if info.name not in self.providers:
            taken = [*self._provider_folders.values(), *REPORTS]
            names = FolderNames([*taken, STORE, f"{STORE}-journal"])
            self._provider_folders[info.name] = names.claim(info.name)
        with self._db:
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
        with self._db:
            self._insert("INSERT OR IGNORE", "trials", rows.unanswered(trials, _NOT_ASKED))

    def reopen(self, trials: Sequence[Trial]) -> None:
        """Make trials pending again, because their answers no longer stand."""
        with self._db:
            self._reset(trials, _NOT_ASKED)

    def save(self, entries: Iterable[Entry]) -> None:
        with self._db:
            self._insert("REPLACE", "trials", map(rows.from_entry, entries))

    def entries(self, trials: Iterable[Trial]) -> list[Entry]:
        query = f"SELECT * FROM trials WHERE {_TRIAL}"
        return [
            rows.to_entry(self._db.execute(query, msgspec.structs.astuple(trial)).fetchone())
            for trial in trials
        ]

    def responses(self, provider: str) -> Iterator[tuple[Trial, str, Response]]:
        """Each response that a provider has given, with its trial and its key."""
        query = f"""SELECT {rows.TRIAL}, request_key, raw, latency_ms, fetched_at, cost_usd
                    FROM trials WHERE provider = ? AND raw IS NOT NULL"""
        for row in self._db.execute(query, [provider]):
            yield Trial(*row[:4]), row[4], Response(*row[5:])

    def unscored(self) -> list[Trial]:
        return self._trials("scores IS NULL AND status != 'pending'")

    def outcomes(self) -> Iterator[Outcome]:
        """Every trial without its bulk, by provider and then in the manifest's order."""
        query = f"""SELECT {rows.OUTCOME} FROM trials
                    JOIN clips ON id = clip_id JOIN providers ON name = provider
                    ORDER BY providers.rowid, position, condition, draw"""
        return (Outcome(*row) for row in self._db.execute(query))

    def texts(self) -> dict[tuple[str, str, str, int], str]:
        """What was heard in each answered trial, by provider, clip id, condition and draw."""
        query = f"SELECT {rows.TRIAL}, text FROM trial_scores WHERE status = 'answered'"
        return {row[:4]: row[4] for row in self._db.execute(query)}

    def view_folder(self, trial: Trial) -> str | None:
        """Only clean audio has files of its own: a suite of conditions would make millions."""
        if trial.condition != CLEAN:
            return None
        provider, clip = self._provider_folders[trial.provider], self.clips[trial.clip_id].folder
        return f"{self.folder}/{provider}/{clip}"

    def _trials(self, where: str, *values: object) -> list[Trial]:
        found = self._db.execute(f"SELECT {rows.TRIAL} FROM trials WHERE {where}", values)
        return [Trial(*row) for row in found]

    def _reset(self, trials: Sequence[Trial], problem: Problem) -> None:
        self._remove_views(trials)
        self._insert("REPLACE", "trials", rows.unanswered(trials, problem))

    def _delete(self, where: str, value: str) -> None:
        self._remove_views(self._trials(where, value))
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


@contextmanager
def open_results(folder: Path, *, create: bool = False, write: bool = True) -> Iterator[Results]:
    """Open a results folder. Only one process at a time can have it open for writing."""
    store = folder / STORE
    with storage_errors(f"the results in {folder}"), ExitStack() as stack:
        if not store.exists():
            if not create:
                raise InputError(f"{folder} holds no results: run `csbench run` first")
            if own := [name for name in REPORTS if (folder / name).exists()]:
                raise InputError(f"{folder / own[0]} is not csbench's: choose another --output")
            folder.mkdir(parents=True, exist_ok=True)
        if write:
            stack.enter_context(_locked(folder))
        db = stack.enter_context(
            closing(sqlite3.connect(store, timeout=60, check_same_thread=False))
        )
        [version] = db.execute("PRAGMA user_version").fetchone()
        if version == 0:
            schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
            db.executescript(f"BEGIN; {schema} COMMIT;")
        elif version > FORMAT_VERSION:
            raise StorageError(f"{folder} was written by a newer csbench: upgrade")
        yield Results(folder.absolute(), db)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    import filelock

    try:
        held = filelock.FileLock(folder / ".lock", blocking=False).acquire()
    except filelock.Timeout:
        raise InputError(
            f"another csbench is writing to {folder}: wait for it, or choose another --output"
        ) from None
    with held:
        yield
