import click


@click.command()
@click.argument("folder", metavar="DIR", default=".")
def init(folder: str) -> None:
    """Write the demo dataset and a commented config into DIR."""
    import shlex

    from csbench.api.demo import init

    init(folder)
    click.echo(f"Wrote the demo. Next:\n  cd {shlex.quote(folder)}\n  csbench run")
