from typing import TYPE_CHECKING

import click

from csbench.cli import options

if TYPE_CHECKING:
    from csbench.providers.base import Provider


@click.command()
@options.config
def providers(config: str | None) -> None:
    """List the providers, what each can give, and whether its key is set."""
    from csbench.api.config import load_config
    from csbench.cli.terminal import print_table
    from csbench.errors import CsbenchError
    from csbench.providers.plugins import installed, make_importable
    from csbench.providers.registry import BUILT_IN, make_provider
    from csbench.report.tables import Table

    settings = load_config(config)
    make_importable(settings.folder, settings.providers)
    specs = [
        kind if mode == "batch" else f"{kind}@{mode}"
        for kind in BUILT_IN
        for mode in BUILT_IN[kind]
    ]
    rows = []
    for spec in dict.fromkeys([*settings.providers, *specs, *installed()]):
        try:
            rows.append([spec, *_describe(make_provider(spec, settings.providers))])
        except CsbenchError as error:
            rows.append([spec, *["-"] * 5, f"can't be used: {error}"])
    header = ["Provider", "Mode", "Model", "$/hour", "Key", "Set", "Gives"]
    print_table(Table(header, rows, text_columns=len(header)))
    click.echo("\nRun one with --provider NAME, NAME:MODEL or NAME:MODEL@streaming.")


def _describe(provider: "Provider") -> list[str]:
    from csbench.providers.base import Local
    from csbench.providers.hints import Hints
    from csbench.providers.remote import Remote

    if isinstance(provider, Local):
        return ["local", provider.model, "0", "none", "-", provider.gives]
    assert isinstance(provider, Remote)
    price = provider.price(provider.request(Hints()))
    is_set = "-" if not provider.key_env else "yes" if provider.key else "no"
    needs = "" if provider.base_url else f" (needs {provider.base_url_env or 'base_url'})"
    gives = provider.gives if provider.model == provider.default_model else "depends on the model"
    cost = f"{price.usd_per_hour:g}" if price else "unknown"
    return [provider.mode, provider.model, cost, provider.key_env or "none", is_set, gives + needs]
