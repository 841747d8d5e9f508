"""A file per command: read arguments, call, print. Whatever is slow to import is imported late."""

import atexit
import gc
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from csbench.errors import CsbenchError
from csbench.version import __version__


class _Commands(click.Group):
    """The command NAME is the function NAME in commands/NAME.py."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(path.stem for path in Path(__file__).parent.glob("commands/[a-z]*.py"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(import_module(f"{__name__}.commands.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        """Turn errors into messages and exit statuses."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as a pipeline expects
        except (CsbenchError, OSError) as error:
            from csbench.cli.terminal import printable
            from csbench.files import explained

            said = explained(error) if isinstance(error, OSError) else str(error)
            click.echo(f"Error: {printable(said)}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("Interrupted. The same command carries on from here.", err=True)
            ctx.exit(130)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="csbench")
def main() -> None:
    """Find out which speech-to-text setup gets the words right on your own audio."""
    gc.set_threshold(50_000)  # collecting every 700 objects slows imports, and stalls the loop
    atexit.register(gc.freeze)  # and a last collection takes a tenth of a short command
