"""Gradient attacks, which store audio for a condition to read.

`target` and `jobs` import no torch, so that finished work is recognised at once. The jobs run in
worker processes, which import the rest.
"""
