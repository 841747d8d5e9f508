import click

from csbench.cli import options
from csbench.errors import InputError


@click.command()
@options.results
@options.cache
@options.config
def repair(results: str | None, cache: str | None, config: str | None) -> None:
    """Check the cache and a results folder, and mend any damage."""
    from csbench.api.config import load_config
    from csbench.storage.cache import Cache
    from csbench.storage.repair import repair_cache, repair_results
    from csbench.storage.results import Results

    settings = load_config(config)
    cache_folder, folder = settings.path(cache, "cache"), settings.path(results, "output")
    if not (Cache.exists(cache_folder) or Results.exists(folder)):
        raise InputError(
            f"there is no cache in {cache_folder}, and there are no results in {folder}"
        )
    if Cache.exists(cache_folder):
        click.echo(repair_cache(cache_folder))
    if Results.exists(folder):
        click.echo(repair_results(folder, cache_folder))
