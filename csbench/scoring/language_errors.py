"""Error rates over parts of the reference: each language, embedded words, and switch points."""

from collections import defaultdict
from collections.abc import Collection

from csbench.scoring.counts import ErrorRate
from csbench.scoring.language_tags import MIXED, NEUTRAL, LanguageView


def errors_by_language(view: LanguageView) -> dict[str, ErrorRate]:
    positions = defaultdict(list)
    for at, tag in enumerate(view.tags):
        if tag and (tag == MIXED or tag not in NEUTRAL):
            positions[tag].append(at)
    return {language: _errors_at(view, own) for language, own in positions.items()}


def point_of_interest_errors(view: LanguageView, matrix: str) -> ErrorRate | None:
    """PIER (Ugan et al., 2025), which skips a clip with no embedded words, or with no others."""
    embedded = [at for at, tag in view.tagged.items() if tag != matrix]
    return _errors_at(view, embedded) if 0 < len(embedded) < len(view.tagged) else None


def errors_around_switches(view: LanguageView) -> tuple[ErrorRate | None, ErrorRate | None]:
    """At the words on either side of a switch, and at the other words of a clip that has one."""
    near = {at for switch in view.switches for at in switch}
    if not near:
        return None, None
    return _errors_at(view, near), _errors_at(view, view.tagged.keys() - near)


def _errors_at(view: LanguageView, positions: Collection[int]) -> ErrorRate:
    return ErrorRate(sum(map(view.errors.__getitem__, positions)), len(positions))
