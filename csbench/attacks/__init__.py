"""Gradient attacks, which store audio for a condition to read.

`schedule` and `fit` work out what remains to be done, and hand `jobs` to worker processes. Those
import torch and the rest: the methods in `pgd` and `universal`, and the models in `victim` and
`hugging_face`. The coordinator imports no torch, so finished work is recognised at once.
"""
