"""Normalisers, tokens and language codes."""
