import sys
from typing import Any

import click

from csbench.cli import options
from csbench.errors import counted


@click.command()
@options.manifest
@options.ground_truth
@options.columns
@click.option(
    "--condition",
    "conditions",
    metavar="SPEC",
    multiple=True,
    required=True,
    help="Such as gnoise:3, gnoise, room:2+g711 or srb; see `csbench conditions`. Repeatable.",
)
@click.option("--output", metavar="DIR", required=True, help="A new or empty folder.")
@click.option("--cache", metavar="DIR", help="Attacks are read from it.  [default: cache]")
@options.cluster
@options.config
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Write only the first N clips.")
def perturb(**arguments: Any) -> None:
    """Write the clips under each condition, as a dataset for csbench or Hugging Face."""
    from csbench.api.perturb import perturb
    from csbench.cli.signals import run_until_stopped
    from csbench.cli.terminal import printable, show_notices

    show_notices()
    done = run_until_stopped(perturb(**arguments))
    left_out = f", and left out {done.left_out:,}" if done.left_out else ""
    click.echo(printable(f"Wrote {counted(done.written, 'clip')}{left_out}: {done.manifest}"))
    sys.exit(1 if done.left_out else 0)
