"""The robustness analysis, as tables."""

from collections.abc import Iterator, Sequence

from csbench.report.summary import Degradation, Robustness
from csbench.report.tables import MISSING, Block, Table, label
from csbench.scoring.statistics import Estimate

_EXPLANATION = (
    "WERD is WER less the clean WER, in points, on the same clips. NWER and NWERD are WER and WERD "
    "over the condition's difficulty, times 100. A category is the plain mean of its conditions, "
    "and leaves those with no difficulty out of NWER and NWERD."
)


def robustness_blocks(found: Robustness) -> Iterator[Block]:
    if found.conditions:
        yield _EXPLANATION
        yield categories(found)
        yield _degradations("Condition", "Difficulty", found.conditions)
    for name, fault in found.faults.items():
        yield f"The difficulty of {name} is faulty, and is used as published: {fault}."
    yield stability(found)
    yield disparity(found)


def categories(found: Robustness) -> Table:
    return _degradations("Category", "Conditions", found.categories)


def stability(found: Robustness) -> Table:
    rows = [
        [
            label((each.provider, each.condition)),
            f"{len(each.wer_by_draw):,}",
            f"{min(each.wer_by_draw):.1%} to {max(each.wer_by_draw):.1%}",
            f"{each.variance * 100**2:,.3f}",
        ]
        for each in found.stability
    ]
    return Table(["Stability of", "Draws", "WER", "Variance, in points²"], rows)


def disparity(found: Robustness) -> Table:
    rows = [
        [
            label((each.provider, each.condition)),
            f"{each.field}: {each.group} against {each.against}",
            _shown(each.log_wer_ratio, scale=1, digits=2),
        ]
        for each in found.disparity
    ]
    return Table(["Disparity of", "Groups", "log₂ of their WER ratio"], rows, 2)


def _degradations(kind: str, size: str, degradations: Sequence[Degradation]) -> Table:
    rows = [
        [
            each.provider,
            each.name,
            f"{each.scenarios:,}" if kind == "Category" else f"{each.difficulty or MISSING:.4}",
            *map(_shown, (each.wer, each.cer, each.werd, each.nwer, each.nwerd)),
        ]
        for each in degradations
    ]
    return Table(["Provider", kind, size, "WER %", "CER %", "WERD", "NWER", "NWERD"], rows, 2)


def _shown(estimate: Estimate | None, scale: int = 100, digits: int = 1) -> str:
    if estimate is None:
        return MISSING
    value, *ends = (
        f"{x * scale:,.{digits}f}" for x in (estimate.value, *(estimate.interval or ()))
    )
    return f"{value} ({ends[0]} to {ends[1]})" if ends else value
