from typing import TYPE_CHECKING, Any

import click

from csbench.cli import options

if TYPE_CHECKING:
    from csbench.api.compare import Comparing

_ROWS_FOR_EACH_CLIP = 6


@click.command()
@click.argument("reference")
@click.argument("hypotheses", metavar="HYPOTHESIS...", nargs=-1, required=True)
@click.option(
    "--language", "languages", metavar="en,es", multiple=True, help="The languages spoken."
)
@options.scoring
@click.option("--json", "as_json", is_flag=True, help="Print JSON, in the shape of report.json.")
@click.option("--output", metavar="DIR", help="Write the full reports here.")
@click.option(
    "--show",
    metavar="N|all",
    default="3",
    show_default=True,
    help="Show the alignment of each system's N worst clips.",
)
@options.config
def compare(
    reference: str,
    hypotheses: tuple[str, ...],
    languages: tuple[str, ...],
    as_json: bool,
    output: str | None,
    show: str,
    config: str | None,
    **scoring: Any,
) -> None:
    """Score transcripts that you already have, as files or folders, pairing them by id."""
    from csbench.api.compare import Comparing
    from csbench.cli.terminal import finish, print_json, show_notices

    if show != "all" and not show.isdecimal():
        raise click.BadParameter("give a number, or all", param_hint="--show")
    show_notices()
    comparing = Comparing(reference, hypotheses, languages, output, config, **scoring)
    if as_json:
        print_json(comparing.summary)
    _show_alignments(comparing, None if show == "all" else int(show))
    finish(comparing.summary)


def _show_alignments(comparing: "Comparing", worst: int | None) -> None:
    import heapq
    import shutil

    from csbench.cli.alignment import alignment_lines
    from csbench.cli.terminal import printable
    from csbench.errors import counted

    width, most_rows = shutil.get_terminal_size().columns, worst and _ROWS_FOR_EACH_CLIP
    for system in comparing.summary.systems:
        scored = [
            (result.trial, result.scores.wer)
            for result in comparing.summary.trials
            if result.trial.provider == system.provider and result.status == "answered"
            if result.scores and result.scores.wer and (worst is None or result.scores.wer.errors)
        ]
        if worst is not None:
            scored = heapq.nlargest(worst, scored, key=lambda each: each[1].errors)
        for trial, wer in scored:
            errors = f"{counted(wer.errors, 'error')} in {counted(wer.reference_length, 'word')}"
            click.secho(printable(f"{trial.provider}, {trial.clip_id}: {errors}"), bold=True)
            for line in alignment_lines(comparing.alignment(trial), width, most_rows):
                click.echo(line)
