"""Which of the report's tables and charts go where on the page."""

from collections.abc import Sequence

from csbench.errors import counted
from csbench.records import CLEAN, Record
from csbench.report import overview
from csbench.report.html import charts, enhancement
from csbench.report.html.charts import Chart, Part
from csbench.report.html.clips import Catalogue
from csbench.report.summary import Summary
from csbench.report.tables import Block, Table


class Section(Record, frozen=True):
    title: str
    parts: list[Part]

    @property
    def has_chart(self) -> bool:
        return any(isinstance(block, Chart) for _, blocks in self.parts for block in blocks)


def lay_out(summary: Summary, body: dict[str, list[Block]], clips: Catalogue) -> list[Section]:
    """`body` is the Markdown report's. What is given no place of its own joins the overview."""
    rest = {title: each for title, each in body.items() if title != "Metrics per provider and clip"}

    def taken(title: str, drawn: Sequence[Chart] = (), heading: str | None = None) -> Part:
        blocks = rest.pop(title, [])
        return title if heading is None else heading, [*drawn, *blocks] if blocks else []

    robustness = charts.robustness(summary, summary.robustness) if summary.robustness else []
    switching = taken("Code-switching", charts.code_switching(summary))[1]
    lost = [isinstance(block, Table) and "Lost" in block.header for block in switching]
    cut = [*lost, True].index(True)
    later: dict[str, list[Part]] = {
        "Code-switching": [("", switching[:cut]), ("Lost spans", switching[cut:])],
        "Robustness": [taken("Robustness", robustness, "")],
        "Enhancement": [
            *enhancement.parts(summary, rest.pop("Enhancers", [])),
            taken("Perceptual quality"),
        ],
        "Clips": [("", [" ".join(clips.notes)])] if clips.total else [],
        "Errors": [taken("Failed and pending trials"), *_mistakes(clips)],
        "Provenance": [taken("Provenance", heading=""), taken("Not scored")],
    }
    first: list[Part] = [
        ("", [*charts.headline(summary), overview.headline(summary)]),
        ("", [" ".join(overview.caveats(summary))]),
        taken("Paired differences", charts.differences(summary), "Which differences are real"),
        ("Accuracy, speed and cost", charts.trade_offs(summary)),
    ]
    if "Normalisers" in rest and not summary.order_changes() and _has_rivals(summary):
        rest["Normalisers"] = ["No normaliser here reverses an order.", *rest["Normalisers"]]
    every = {"Overview": [*first, *rest.items()], **later}
    filled = {title: list(filter(_has_content, parts)) for title, parts in every.items()}
    return [Section(title, parts) for title, parts in filled.items() if parts]


def _has_rivals(summary: Summary) -> bool:
    return any(each.first[0] != each.second[0] for each in summary.comparisons)


def _has_content(part: Part) -> bool:
    return any(not isinstance(block, Table) or block.rows for block in part[1])


def _mistakes(clips: Catalogue) -> list[Part]:
    found = clips.mistakes
    parts: list[Part] = [
        ("The commonest errors", [*found.commonest()]),
        ("Where the reference may be wrong", [*found.agreements()]),
    ]
    if not any(map(_has_content, parts)):
        return []
    which = "all " if found.clips == clips.total > 1 else ""
    where = "on clean audio" if clips.condition == CLEAN else f"under {clips.condition}"
    scope = f"The words below are from {which}{counted(found.clips, 'clip')}, {where}"
    if found.clips < clips.total:
        scope += f": those of the {clips.total:,} whose alignments are on this page"
    return [("", [f"{scope}."]), *parts]
