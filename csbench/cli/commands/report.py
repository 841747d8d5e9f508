from typing import Any

import click

from csbench.cli import options


@click.command()
@options.results
@options.by
@options.cluster_by
@click.option(
    "--include",
    metavar="DIR",
    multiple=True,
    help="A run with --scenario, to set against this one's clean audio. Repeatable.",
)
@options.embed_audio
@click.option(
    "--details",
    type=click.IntRange(0),
    metavar="N",
    help="Align the N worst clips in report.html.  [default: up to 300, in 4 MB]",
)
@options.config
def report(**arguments: Any) -> None:
    """Write a results folder's report again."""
    from csbench.api.results import write_report
    from csbench.cli.terminal import finish, show_notices

    show_notices()
    finish(write_report(**arguments))
