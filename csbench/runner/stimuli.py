"""What providers are to hear: every clip under every condition, held in little memory."""

import logging
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import islice

from anyio.lowlevel import checkpoint

from csbench.conditions.condition import Condition
from csbench.conditions.planner import Planner
from csbench.conditions.recipe import Recipe
from csbench.errors import first_few
from csbench.files import relative_path
from csbench.records import AudioInfo, AudioSource, Clip, Hearing, Problem, Record, Rendered
from csbench.runner.check import Unchecked
from csbench.runner.render import Renderer
from csbench.storage.packed import Packed, in_parts
from csbench.storage.results import Results
from csbench.storage.rows import StoredRendering

log = logging.getLogger("csbench")


class Stimulus(Record, frozen=True):
    """One clip, under one condition, in one draw."""

    clip: Clip
    condition: str
    draw: int
    source: AudioSource
    audio: AudioInfo
    rendered: Rendered | None = None
    problem: Problem | None = None
    """Set if it couldn't be checked or rendered. Then no provider is sent anything in its place."""

    @property
    def hearing(self) -> Hearing:
        return self.clip.id, self.condition, self.draw


class _Note(Record, frozen=True, array_like=True):
    """All that is kept of a stimulus. The rest is looked up, and a recipe is made anew."""

    hearing: Hearing
    rendered: Rendered | None = None
    problem: Problem | None = None


class Stimuli:
    """In the manifest's order. A plan refers to them by position."""

    def __init__(
        self,
        clips: Sequence[Clip],
        audio: Mapping[str, AudioInfo],
        conditions: Sequence[Condition],
        planner: Planner,
        renderer: Renderer,
    ) -> None:
        self._clips = {clip.id: clip for clip in clips}
        self._audio = audio
        self._conditions = {condition.name: condition for condition in conditions}
        self._kept = {each.name for each in conditions if each.keep}
        self._planner = planner
        self._renderer = renderer
        self._notes = Packed(_Note)

    def __iter__(self) -> Iterator[Stimulus]:
        return map(self._stimulus, self._notes)

    def take(self, positions: Iterable[int]) -> Iterator[Stimulus]:
        return map(self._stimulus, self._notes.take(positions))

    def recipe(self, hearing: Hearing) -> Recipe:
        clip_id, condition, draw = hearing
        return self._planner.recipe(self._conditions[condition], self._clips[clip_id], draw)

    async def render(self, draws: int) -> None:
        """Find what each recipe gave before, and carry out the others."""
        conditions, clips = list(self._conditions.values()), list(self._clips.values())
        unknown, spare_ms = array("L"), 0
        for part in in_parts(self._planner.recipes(conditions, clips, draws)):
            known = self._renderer.known([recipe for *_, recipe in part])
            for (clip, condition, draw, recipe), rendered in zip(part, known, strict=True):
                if recipe.actions and not rendered:
                    unknown.append(len(self._notes))
                    spare_ms += 0 if recipe.keep else self._audio[clip.id].duration_ms
                self._notes.append(_Note((clip.id, condition, draw), rendered))
            await checkpoint()
        if unknown:
            await self._fill_in(unknown, spare_ms)
        self._warn_of_lost_times()

    def record(self, results: Results) -> None:
        """Record the conditions and what they gave, which all the providers share."""
        known = results.conditions()
        for name, condition in self._conditions.items():
            info = self._planner.describe(condition)
            if known.setdefault(name, info).version != info.version:
                # What an earlier enhancer gave must not stand in for this one's beyond --limit.
                planned = {note.hearing for note in self._notes if note.hearing[1] == name}
                results.drop_renderings(set(results.rendered_under(name)) - planned)
                known[name] = info
        results.set_setting("conditions", known)
        results.set_setting("voicePool", self._planner.pool)
        way_to = cache(partial(relative_path, start=results.folder.resolve()))

        def stored(note: _Note, rendered: Rendered) -> StoredRendering:
            folder, _, name = self._path(note.hearing, rendered).rpartition("/")
            return StoredRendering(*note.hearing, f"{way_to(folder)}/{name}", rendered)

        for part in in_parts(self._notes):
            results.drop_renderings(note.hearing for note in part if note.problem)
            results.set_renderings([stored(note, note.rendered) for note in part if note.rendered])

    async def _fill_in(self, unknown: Sequence[int], spare_ms: int) -> None:
        hearings = (note.hearing for note in self._notes.take(unknown))
        work = ((self.recipe(each), self._audio[each[0]].duration_ms) for each in hearings)
        notes, before, positions = Packed(_Note), iter(self._notes), iter(unknown)
        async for outcome in self._renderer.render(work, len(unknown), spare_ms):
            notes.extend(islice(before, next(positions) - len(notes)))
            hearing = next(before).hearing
            if isinstance(outcome, Problem):
                notes.append(_Note(hearing, problem=outcome))
            else:
                notes.append(_Note(hearing, outcome))
        notes.extend(before)
        self._notes = notes

    def _stimulus(self, note: _Note) -> Stimulus:
        clip_id, condition, draw = note.hearing
        clip = self._clips[clip_id]
        source, audio = clip.source, self._audio[clip_id]
        problem = audio.problem if isinstance(audio, Unchecked) else note.problem
        if note.rendered:
            source = AudioSource(self._path(note.hearing, note.rendered))
            audio = note.rendered.audio
        return Stimulus(clip, condition, draw, source, audio, note.rendered, problem)

    def _path(self, hearing: Hearing, rendered: Rendered) -> str:
        return self._renderer.files.path(rendered.audio.hash, keep=hearing[1] in self._kept)

    def _warn_of_lost_times(self) -> None:
        if not (enhanced := [each for each in self._conditions.values() if each.enhancers]):
            return
        timeless = defaultdict[str, dict[str, None]](dict)
        for note in self._notes:
            if note.rendered and note.rendered.time_scale is None:
                timeless[note.hearing[1]][note.hearing[0]] = None
        for each in enhanced:
            if ids := [key for key in timeless[each.name] if key not in timeless[each.twin.name]]:
                shown = first_few(ids)
                log.warning("%s changes the length of %s: no times fit there.", each.name, shown)
