"""An adapter per file. None of them retries, caches, reads a file or keeps time."""
