from typing import Any

import click

from csbench.cli import options


@click.command()
@options.results
@options.ground_truth
@options.scoring
@options.embed_audio
@options.cluster
@options.config
def score(**arguments: Any) -> None:
    """Score a results folder again and refresh its report, with no request."""
    from csbench.api.results import rescore
    from csbench.cli.signals import run_until_stopped
    from csbench.cli.terminal import finish, show_notices

    show_notices()
    finish(run_until_stopped(rescore(**arguments)))
