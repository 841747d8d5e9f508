from typing import TYPE_CHECKING

import click

from csbench.cli import options
from csbench.errors import InputError, counted

if TYPE_CHECKING:
    from csbench.storage.cache import Cache


@click.command()
@click.option("--clear", metavar="PROVIDER", help="Delete a provider's responses, after asking.")
@click.option("--yes", is_flag=True, help="Don't ask.")
@click.option("--export", is_flag=True, help="Print every response, old and new, as JSON Lines.")
@options.cache
@options.config
def cache(
    clear: str | None, yes: bool, export: bool, cache: str | None, config: str | None
) -> None:
    """Show what the cache holds, export it, or clear a provider's part of it."""
    from csbench.config import load_config
    from csbench.storage.cache import Cache

    folder = load_config(config).path(cache, "cache")
    if not Cache.exists(folder):
        click.echo(f"The cache in {folder} is empty.", err=export)
        return
    with Cache(folder) as opened:
        if export:
            _export(opened)
        elif clear:
            _clear(opened, clear, confirmed=yes)
        else:
            _show(opened)


def _show(cache: "Cache") -> None:
    from csbench.cli.terminal import print_table
    from csbench.report.tables import Table
    from csbench.storage.views import timestamp

    rows = [
        [
            name,
            f"{h.responses:,}",
            f"{h.superseded:,}",
            f"{h.size / 1e3:,.0f} kB",
            timestamp(h.newest),
        ]
        for name, h in cache.holdings().items()
    ]
    print_table(Table(["Provider", "Responses", "Superseded", "Size", "Newest"], rows))


def _export(cache: "Cache") -> None:
    import msgspec

    from csbench.storage.views import timestamp

    for key, superseded, held in cache.every_response():
        line = {
            "provider": held.provider,
            "key": key,
            "superseded": superseded,
            "fetchedAt": timestamp(held.response.fetched_at),
            "latencyMs": held.response.latency_ms,
            "costUsd": held.response.cost_usd,
            "raw": held.response.raw.decode(errors="replace"),
        }
        click.echo(msgspec.json.encode(line))


def _clear(cache: "Cache", provider: str, *, confirmed: bool) -> None:
    holdings = cache.holdings()
    if provider not in holdings:
        raise InputError(f"the cache holds nothing for {provider!r}, only for {list(holdings)}")
    held = counted(holdings[provider].responses + holdings[provider].superseded, "response")
    if not confirmed:
        click.confirm(f"Delete {held} from {provider}? Asking again may cost money", abort=True)
    cache.clear(provider)
    click.echo(f"Deleted {held}. Results folders keep their own copies.")
