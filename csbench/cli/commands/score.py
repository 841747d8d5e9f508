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
    import asyncio

    from csbench.api.results import rescore
    from csbench.cli.terminal import finish, show_notices

    show_notices()
    finish(asyncio.run(rescore(**arguments)))
