"""Scoring many transcripts at once: in worker processes, where there is enough to repay them."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from functools import partial

import msgspec

from csbench.records import Transcript
from csbench.scoring.scorer import Scorer
from csbench.scoring.scores import Scores
from csbench.scoring.settings import ScoringSettings
from csbench.storage.packed import in_parts

Item = tuple[Transcript, list[Transcript | None], tuple[str, ...]]
"""A reference, each system's hypothesis, and the languages."""

_CHARACTERS_WORTH_A_POOL = 2_000_000
_SLOW_NORMALIZERS = {"whisper": 10, "krisp": 4}


class BulkScorer(ExitStack):
    def __init__(self, settings: ScoringSettings) -> None:
        super().__init__()
        self._settings = settings
        self._pool: Executor | None = None

    def expect(self, characters: int) -> None:
        """Start the workers if this much text calls for them. They load while it is being read."""
        effort = max(_SLOW_NORMALIZERS.get(name, 1) for name in self._settings.normalizers)
        if self._pool is None and characters * effort >= _CHARACTERS_WORTH_A_POOL:
            from csbench.executors import cores, process_pool

            self._pool = self.enter_context(process_pool())
            for _ in range(cores()):
                self._pool.submit(_score, self._settings, [])

    def score(self, items: Sequence[Item]) -> list[list[Scores]]:
        self.expect(sum([len(item[0].text) * (1 + len(item[1])) for item in items]))
        if self._pool is None:
            return _score(self._settings, items)
        from csbench.executors import cores

        size = min(max(len(items) // (8 * cores()), 1), 4000)
        packed = map(msgspec.msgpack.encode, in_parts(items, size))  # a tenth of pickle's time
        scored = self._pool.map(partial(_score_packed, self._settings), packed)
        decode = msgspec.msgpack.Decoder(list[list[Scores]]).decode
        return [scores for batch in scored for scores in decode(batch)]


def _score(settings: ScoringSettings, items: Sequence[Item]) -> list[list[Scores]]:
    score = Scorer(settings).score
    return [[score(said, each, languages)[0] for each in heard] for said, heard, languages in items]


def _score_packed(settings: ScoringSettings, packed: bytes) -> bytes:
    return msgspec.msgpack.encode(_score(settings, msgspec.msgpack.decode(packed, type=list[Item])))
