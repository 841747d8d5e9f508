"""report.md."""

import re

from csbench.errors import counted
from csbench.report import tables
from csbench.report.summary import DISCLAIMER, Summary
from csbench.report.tables import Table

# An underscore inside a word is no markup, and ids are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def render_markdown(summary: Summary) -> str:
    about = summary.provenance
    dataset = f"{counted(about.clips, 'clip')}, {about.audio_seconds / 60:,.1f} minutes"
    blocks = [
        "# Speech-to-text benchmark",
        f"> {DISCLAIMER}",
        _table(tables.headline(summary)),
        *map(_text, tables.caveats(summary)),
    ]
    if (problems := tables.problems(summary)).rows:
        blocks += ["## Failed and pending trials", _table(problems)]
    blocks += [
        "## What each provider returned",
        _table(tables.capabilities(summary)),
        "## Provenance",
        "\n".join(
            f"- {_text(line)}"
            for line in (
                f"Report: {about.generated_at}, by csbench {about.csbench}",
                f"Dataset: {about.manifest} ({dataset})",
                f"Languages: {', '.join(about.languages) or 'not given'}",
                f"Signature: {summary.signature}",
            )
        ),
        _table(tables.settings(summary)),
        "## Metrics per provider and clip",
        _table(tables.per_clip(summary)),
    ]
    return "\n\n".join(blocks) + "\n"


def _table(table: Table) -> str:
    rule = ["---" if n < table.text_columns else "--:" for n in range(len(table.header))]
    rows = [table.header, rule, *(map(_text, row) for row in table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _text(text: str) -> str:
    """Ids, transcripts and servers' messages stay text, whatever they hold."""
    return text if text.isalnum() else _MARKUP.sub(r"\\\g<0>", _CONTROL.sub(" ", text))
