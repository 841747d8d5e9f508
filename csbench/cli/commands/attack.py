import sys
from typing import Any

import click

from csbench.cli import options

_COUNT: dict[str, Any] = {"type": click.IntRange(1), "metavar": "N"}


@click.command()
@click.argument("spec", metavar="ATTACK")
@click.option(
    "--model",
    metavar="MODEL",
    required=True,
    help="A Hugging Face repository, a folder, or a Python file that defines a loss.",
)
@options.manifest
@options.ground_truth
@options.columns
@click.option("--name", metavar="NAME", help="Ends the condition's name.  [default: the model's]")
@click.option("--steps", **_COUNT, help="For each clip.  [default: 100 for pgd, 20 for universal]")
@click.option("--epochs", **_COUNT, help="For universal: passes over the clips.  [default: 10]")
@click.option("--period-ms", **_COUNT, help="For universal: when it repeats.  [default: 18000]")
@click.option(
    "--concurrency", **_COUNT, help="For pgd: clips at once on a machine.  [default: one a core]"
)
@click.option("--device", metavar="NAME", help="Such as cpu or cuda:1.  [default: any GPU]")
@click.option("--cache", metavar="DIR", help="Attacks are kept in it.  [default: cache]")
@options.cluster
@options.config
@click.option("--limit", **_COUNT, help="Use only the first N clips.")
def attack(**arguments: Any) -> None:
    """Make audio that fools a model, to run as a condition on any provider.

    ATTACK is pgd, which attacks each clip at four severities; one of those, from pgd:1 (40 dB SNR)
    to pgd:4 (10 dB); or universal, which fits one noise to these clips, for use on others.
    """
    from csbench.api.attack import attack
    from csbench.cli.signals import run_until_stopped
    from csbench.cli.terminal import printable, show_notices

    show_notices()
    done = run_until_stopped(attack(**arguments))
    click.echo(printable(f"Kept in {done.folder}\nUse: csbench run --condition {done.condition}"))
    sys.exit(1 if done.left_out else 0)
