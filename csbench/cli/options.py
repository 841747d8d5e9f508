"""Options that several commands take."""

import click

config = click.option("--config", metavar="FILE", help="Settings.  [default: csbench.toml]")
cache = click.option("--cache", metavar="DIR", help="Where responses are kept.  [default: cache]")
results = click.option("--results", metavar="DIR", help="A results folder.  [default: results]")
ground_truth = click.option(
    "--ground-truth",
    "--groundTruth",
    "ground_truth",
    metavar="DIR",
    help="References.  [default: ground-truth beside the manifest]",
)
scoring = click.option(
    "--normalizer", metavar="NAME", help="How text is normalised: basic (the default) or none."
)
