"""Checking, decoding and encoding audio."""
