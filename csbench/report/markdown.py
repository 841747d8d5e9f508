"""report.md."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from csbench.analysis.summary import DISCLAIMER, Summary
from csbench.report import overview
from csbench.report.tables import Block, Table

# An underscore inside a word is no markup, and ids are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def render_markdown(summary: Summary, body: Mapping[str, Sequence[Block]]) -> str:
    parts = ["# Speech-to-text benchmark", render_overview(summary)]
    for title, blocks in body.items():
        parts += [f"## {title}", *map(_block, blocks)]
    return "\n\n".join(parts) + "\n"


def render_overview(summary: Summary) -> str:
    parts = [f"> {DISCLAIMER}"]
    parts += [_table(overview.headline(summary))] if summary.systems else []
    parts += map(_text, overview.findings(summary) + overview.caveats(summary))
    return "\n\n".join(parts)


def _block(block: Block) -> str:
    return _text(block) if isinstance(block, str) else _table(block)


def _table(table: Table) -> str:
    rule = ["---" if n < table.text_columns else "--:" for n in range(len(table.header))]
    rows = [map(_text, table.header), rule, *(map(_text, row) for row in table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


@lru_cache(maxsize=4096)  # the cells of a long table repeat
def _text(text: str) -> str:
    """Ids, transcripts and servers' messages stay text, whatever they hold."""
    return text if text.isalnum() else _MARKUP.sub(r"\\\g<0>", _CONTROL.sub(" ", text))
