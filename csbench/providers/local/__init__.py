"""Models that run in worker processes."""
