"""Normalisers that others defined: the published recipes, and a user's own."""
