"""A reference and a transcript in, counts out. A metric per file, and no I/O."""
