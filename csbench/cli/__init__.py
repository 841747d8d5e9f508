"""A file per command: read arguments, call, print. Whatever is slow to import is imported late."""

from typing import Any

import click

from csbench.cli.cache import cache
from csbench.cli.init import init
from csbench.cli.report import report
from csbench.cli.run import run
from csbench.cli.score import score
from csbench.errors import CsbenchError
from csbench.version import __version__


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Turn errors into messages and exit statuses."""
        try:
            return super().invoke(ctx)
        except CsbenchError as error:
            from csbench.cli.terminal import printable

            click.echo(f"Error: {printable(str(error))}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("Interrupted. The same command carries on from here.", err=True)
            ctx.exit(130)


@click.group(
    cls=_Commands,
    commands=[run, score, report, init, cache],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="csbench")
def main() -> None:
    """Find out which speech-to-text setup gets the words right on your own audio."""
