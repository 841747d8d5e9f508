from pathlib import Path
from typing import TYPE_CHECKING

import click

from csbench.cli import options
from csbench.errors import InputError, counted

if TYPE_CHECKING:
    from csbench.storage.cache import Cache


@click.command()
@click.option("--clear", metavar="PROVIDER", help="Delete a provider's responses, after asking.")
@click.option(
    "--clear-audio",
    type=click.Choice(["spare", "all"]),
    is_flag=False,
    flag_value="spare",
    help="Delete the rendered audio that is cheap to make again, or, after asking, all of it.",
)
@click.option("--yes", is_flag=True, help="Don't ask.")
@click.option("--export", is_flag=True, help="Print every response, old and new, as JSON Lines.")
@options.cache
@options.config
def cache(
    clear: str | None,
    clear_audio: str | None,
    yes: bool,
    export: bool,
    cache: str | None,
    config: str | None,
) -> None:
    """Show what the cache holds, export it, or clear a part of it."""
    from csbench.api.config import load_config
    from csbench.storage.cache import Cache

    folder = load_config(config).path(cache, "cache")
    if not Cache.exists(folder):
        click.echo(f"The cache in {folder} is empty.", err=export)
        return
    if clear_audio:  # which must work on a full disk, where the cache won't open
        _clear_audio(folder, kept_too=clear_audio == "all", confirmed=yes)
        if not (export or clear):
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
    from csbench.files import timestamp
    from csbench.report.tables import Table
    from csbench.storage.renderings import RenderingFiles

    rows = [
        [
            name,
            f"{h.responses:,}",
            f"{h.superseded:,}",
            f"{h.size / 1e3:,.0f} kB",
            timestamp(h.newest),
        ]
        for name, h in cache.usage().items()
    ]
    print_table(Table(["Provider", "Responses", "Superseded", "Size", "Newest"], rows))
    files = RenderingFiles(cache.folder)
    for keep, kind in (False, "cheap to make again"), (True, "from enhancers and other models"):
        if sizes := files.sizes(keep=keep):
            click.echo(f"Rendered audio, {kind}: {_amount(sizes)}.")


def _clear_audio(folder: Path, *, kept_too: bool, confirmed: bool) -> None:
    from csbench.storage.renderings import RenderingFiles

    files = RenderingFiles(folder)
    kept = files.sizes(keep=True) if kept_too else []
    if kept and not confirmed:
        click.confirm(
            f"Delete what enhancers and other models made ({_amount(kept)})? "
            "If it comes out differently next time, it is paid for again",
            abort=True,
        )
    spare = files.sizes(keep=False)
    files.clear(keep=False)
    if kept:
        files.clear(keep=True)
    click.echo(f"Deleted {_amount(spare + kept)}. Every response is kept.", err=True)


def _amount(sizes: list[int]) -> str:
    return f"{counted(len(sizes), 'file')}, {sum(sizes) / 1e6:,.1f} MB"


def _export(cache: "Cache") -> None:
    import msgspec

    from csbench.files import timestamp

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
    holdings = cache.usage()
    if provider not in holdings:
        raise InputError(f"the cache holds nothing for {provider!r}, only for {list(holdings)}")
    held = counted(holdings[provider].responses + holdings[provider].superseded, "response")
    if not confirmed:
        click.confirm(f"Delete {held} from {provider}? Asking again may cost money", abort=True)
    cache.clear(provider)
    click.echo(f"Deleted {held}. Results folders keep their own copies.")
