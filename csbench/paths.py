"""Paths as users write them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. pathlib's own method fails on `~draft`, if that is no user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
