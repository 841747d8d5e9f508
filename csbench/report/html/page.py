"""Putting the page together."""

import hashlib
from base64 import b64encode
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec

from csbench.errors import InputError
from csbench.records import Record
from csbench.report.evidence import Evidence
from csbench.report.summary import DISCLAIMER, Summary
from csbench.report.tables import Block
from csbench.storage.packed import in_parts
from csbench.version import code_version

_ASSETS = Path(__file__).with_name("assets")
_STYLES = ("page.css", "clips.css")
_SCRIPTS = ("dom.js", "alignment.js", "clip.js", "list.js", "plots.js", "charts.js", "page.js")
_POLICY = (
    "default-src 'none'; script-src {}; style-src 'unsafe-inline'; img-src data: blob:; "
    "media-src {}; base-uri 'none'; form-action 'none'"
)


class PageOptions(Record, frozen=True):
    embed_audio: bool = False
    details: int | None = None
    """How many clips get their alignments, whatever the size of the page."""

    def __post_init__(self) -> None:
        if self.details is not None and self.details < 0:
            raise InputError("details must be a number of clips")


def fingerprint(summary: Summary, evidence: Evidence, options: PageOptions) -> str:
    """Changes with anything that the page shows but the time."""
    about = msgspec.structs.replace(summary.provenance, generated_at="")
    shown = msgspec.structs.replace(summary, trials=(), provenance=about, folder=None)
    digest = hashlib.sha256(code_version().encode())
    for part in in_parts(chain([shown, options], summary.trials, evidence.records())):
        digest.update(msgspec.msgpack.encode(part))
    return digest.hexdigest()


def is_current(page: Path, mark: str) -> bool:
    with suppress(FileNotFoundError), page.open("rb") as file:
        return mark.encode() in file.read(400)
    return False


def render_page(
    summary: Summary,
    body: dict[str, list[Block]],
    evidence: Evidence,
    folder: Path,
    options: PageOptions,
    mark: str,
) -> bytes:
    # A run that changes nothing needs none of these.
    import jinja2

    from csbench.report.html import lead
    from csbench.report.html.audio import Players
    from csbench.report.html.chart_library import plotly_script
    from csbench.report.html.clips import ClipList
    from csbench.report.html.filters import FILTERS
    from csbench.report.html.layout import lay_out

    players = Players(evidence, folder, embed=options.embed_audio)
    clips = ClipList(summary, evidence, players, options.details)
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
            "data:" if options.embed_audio else "'self' file:",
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
