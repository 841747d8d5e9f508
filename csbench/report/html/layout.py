"""Which of the report's tables and charts go where on the page."""

from collections.abc import Sequence

from csbench.analysis.summary import Summary
from csbench.errors import counted
from csbench.records import Record
from csbench.report import overview, robustness_tables
from csbench.report.html import charts, enhancement
from csbench.report.html.charts import Chart, Part
from csbench.report.html.clips import ClipList
from csbench.report.tables import Block, Table, where


class Section(Record, frozen=True):
    title: str
    parts: list[Part]

    @property
    def has_chart(self) -> bool:
        return any(isinstance(block, Chart) for _, blocks in self.parts for block in blocks)


def lay_out(summary: Summary, body: dict[str, list[Block]], clips: ClipList) -> list[Section]:
    """`body` is the Markdown report's. What is given no place of its own joins the overview."""
    rest = {title: each for title, each in body.items() if title != "Metrics per provider and clip"}

    def taken(title: str, drawn: Sequence[Chart] = (), heading: str | None = None) -> Part:
        blocks = rest.pop(title, [])
        return title if heading is None else heading, [*drawn, *blocks] if blocks else []

    rest.pop("Robustness", None)
    later: dict[str, list[Part]] = {
        "Code-switching": [
            taken("Code-switching", charts.code_switching(summary), ""),
            taken("Lost spans"),
        ],
        "Robustness": _robustness(summary),
        "Enhancement": [
            *enhancement.parts(summary, rest.pop("Enhancers", [])),
            taken("Perceptual quality", enhancement.sound_against_errors(summary)),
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


def _robustness(summary: Summary) -> list[Part]:
    """Each chart stands beside the table of its figures."""
    if not (found := summary.robustness):
        return []
    tables = robustness_tables
    explained = [tables.EXPLANATION] if found.conditions else []
    curves = list(charts.severities(summary)) if found.conditions else []
    return [
        ("By category", [*charts.heat_map(found), *explained, tables.categories(found)]),
        ("By condition", [*curves, *tables.conditions(found)]),
        ("Stability", [*charts.stability(found), tables.stability(found)]),
        ("Disparity between groups", [*charts.disparity(summary, found), tables.disparity(found)]),
    ]


def _has_rivals(summary: Summary) -> bool:
    return any(each.first[0] != each.second[0] for each in summary.comparisons)


def _has_content(part: Part) -> bool:
    return any(not isinstance(block, Table) or block.rows for block in part[1])


def _mistakes(clips: ClipList) -> list[Part]:
    found = clips.mistakes
    parts: list[Part] = [
        ("The commonest errors", [*found.commonest()]),
        ("Where the reference may be wrong", [*found.agreements()]),
    ]
    if not any(map(_has_content, parts)):
        return []
    which = "all " if found.clips == clips.total > 1 else ""
    scope = (
        f"The words below are from {which}{counted(found.clips, 'clip')}, {where(clips.condition)}"
    )
    if found.clips < clips.total:
        scope += f": those of the {clips.total:,} whose alignments are on this page"
    (heading, commonest), doubtful = parts
    return [(heading, [f"{scope}.", *commonest]), doubtful]
