"""Putting the page together."""

import hashlib
from base64 import b64encode
from pathlib import Path

import jinja2

from csbench.analysis.summary import DISCLAIMER, Summary
from csbench.report.html import lead
from csbench.report.html.audio import Players
from csbench.report.html.chart_library import plotly_script
from csbench.report.html.clips import ClipList
from csbench.report.html.filters import FILTERS
from csbench.report.html.layout import lay_out
from csbench.report.tables import Block

_ASSETS = Path(__file__).with_name("assets")
_STYLES = ("page.css", "clips.css")
_SCRIPTS = ("dom.js", "alignment.js", "clip.js", "list.js", "plots.js", "charts.js", "page.js")
_POLICY = (
    "default-src 'none'; script-src {}; style-src 'unsafe-inline'; img-src data: blob:; "
    "media-src {}; base-uri 'none'; form-action 'none'"
)


def render_page(
    summary: Summary, body: dict[str, list[Block]], clips: ClipList, players: Players, mark: str
) -> bytes:
    """Return report.html. `body` is the Markdown report's, and `mark` its fingerprint."""
    layout = lay_out(summary, body, clips)
    scripts = ['"use strict";\n' + _assets(_SCRIPTS)]
    if any(section.has_chart for section in layout):
        scripts.append(plotly_script())
    hashes = (b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in scripts)
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= FILTERS
    page = environment.from_string(_assets(("page.html",))).render(
        fingerprint=mark,
        policy=_POLICY.format(
            " ".join(f"'sha256-{each}'" for each in hashes),
            "data:" if players.embeds else "'self' file:",
        ),
        style=_assets(_STYLES),
        scripts=scripts,
        about=summary.provenance,
        tested=lead.tested(summary),
        findings=lead.findings(summary),
        disclaimer=DISCLAIMER,
        sections=layout,
        clips=clips.data,
        embedded=players.embedded,
    )
    return page.encode()


def _assets(names: tuple[str, ...]) -> str:
    return "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in names)
