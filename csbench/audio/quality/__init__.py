"""How good audio sounds, as far as a model can tell. Everything here takes mono at `RATE`."""

RATE = 16_000
