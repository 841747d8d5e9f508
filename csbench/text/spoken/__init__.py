"""`spoken`: two ways of writing the same speech are no error, and different speech is."""

from csbench.text.spoken.normalizer import Spoken

__all__ = ["Spoken"]
