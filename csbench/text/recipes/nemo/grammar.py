"""NeMo's compiled grammar, kept in the user's cache folder."""

import logging
import shutil
from pathlib import Path

import platformdirs

from csbench.errors import StorageError, missing_extra

log = logging.getLogger("csbench")

NEMO_VERSION = "1.2.0"
_LAYOUT = 2
"""Raised whenever the compiled files would differ."""


def grammar_folder() -> Path:
    """Where the grammar is. The first caller on a machine compiles it, and the rest wait."""
    home = platformdirs.user_cache_path("csbench", appauthor=False)
    folder = home / f"nemo-{NEMO_VERSION}-{_LAYOUT}"
    if folder.exists():
        return folder
    from filelock import FileLock

    try:
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                _compile(folder)
    except OSError as error:
        raise StorageError(
            f"can't keep NeMo's grammar in {home} ({error}): set XDG_CACHE_HOME to another folder"
        ) from error
    return folder


def _compile(folder: Path) -> None:
    from importlib.metadata import version

    if version("nemo_text_processing") != NEMO_VERSION:
        raise missing_extra(f"the krisp normaliser is defined on NeMo {NEMO_VERSION}, and", "krisp")
    # A warning, because a worker process shows nothing less.
    log.warning("Compiling NeMo's grammar into %s, once. It takes about a minute.", folder)
    from csbench.text.recipes.nemo.compile import compile_grammar

    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    compile_grammar(partial)
    partial.rename(folder)
