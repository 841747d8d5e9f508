"""The files that users bring. A format per file."""
