"""The robustness analysis, as tables."""

from collections.abc import Iterator, Sequence

from csbench.analysis.statistics import Estimate
from csbench.analysis.summary import Degradation, Robustness
from csbench.report.tables import MISSING, Block, Table, name_columns

EXPLANATION = (
    "WERD is WER less the clean WER, in points, on the same clips. NWER and NWERD are WER and WERD "
    "over the condition's difficulty, times 100. A category is the plain mean of its conditions, "
    "and leaves those with no difficulty out of NWER and NWERD."
)


def robustness_blocks(found: Robustness) -> Iterator[Block]:
    if found.conditions:
        yield EXPLANATION
    yield categories(found)
    yield from conditions(found)
    yield stability(found)
    yield disparity(found)


def categories(found: Robustness) -> Table:
    sizes = [f"{each.scenarios:,}" for each in found.categories]
    return Table.of(
        _names("Category", found.categories) | {"Conditions": sizes} | _figures(found.categories), 2
    )


def in_brief(found: Robustness) -> list[Table]:
    """Of each category, its WER and what the conditions add to it."""
    figures = _figures(found.categories)
    wanted = ("WER %", "WERD", "NWERD") if "WERD" in figures else ("WER %", "NWER")
    shown = {name: cells for name, cells in figures.items() if name in wanted}
    return [Table.of(_names("Category", found.categories) | shown, 2), stability(found)]


def conditions(found: Robustness) -> Iterator[Block]:
    difficulties = [f"{each.difficulty or MISSING:.4}" for each in found.conditions]
    columns = _names("Condition", found.conditions) | {"Difficulty": difficulties}
    yield Table.of(columns | _figures(found.conditions), 2)
    for name, fault in found.faults.items():
        yield f"The difficulty of {name} is faulty, and is used as published: {fault}."


def stability(found: Robustness) -> Table:
    rows = found.stability
    names = name_columns(((each.provider, each.condition) for each in rows), "Stability")
    figures = {
        "Draws": [f"{len(each.wer_by_draw):,}" for each in rows],
        "WER": [f"{min(each.wer_by_draw):.1%} to {max(each.wer_by_draw):.1%}" for each in rows],
        "Variance, in points²": [f"{each.variance * 100**2:,.3f}" for each in rows],
    }
    return Table.of(names | figures, len(names))


def disparity(found: Robustness) -> Table:
    rows = found.disparity
    names = name_columns(((each.provider, each.condition) for each in rows), "Disparity")
    names["Groups"] = [f"{each.field}: {each.group} against {each.against}" for each in rows]
    ratios = [_shown(each.log_wer_ratio, scale=1, digits=2) for each in rows]
    return Table.of(names | {"log₂ of their WER ratio": ratios}, len(names))


def _names(kind: str, rows: Sequence[Degradation]) -> dict[str, list[str]]:
    return {"Provider": [each.provider for each in rows], kind: [each.name for each in rows]}


def _figures(rows: Sequence[Degradation]) -> dict[str, list[str]]:
    """Without clean audio or difficulties, some have nothing to show."""
    fields = {"WER %": "wer", "CER %": "cer", "WERD": "werd", "NWER": "nwer", "NWERD": "nwerd"}
    columns = {
        name: [_shown(getattr(each, field)) for each in rows] for name, field in fields.items()
    }
    return {name: cells for name, cells in columns.items() if set(cells) - {MISSING}}


def _shown(estimate: Estimate | None, scale: int = 100, digits: int = 1) -> str:
    if estimate is None:
        return MISSING
    value, *ends = (
        f"{x * scale:,.{digits}f}" for x in (estimate.value, *(estimate.interval or ()))
    )
    return f"{value} ({ends[0]} to {ends[1]})" if ends else value
