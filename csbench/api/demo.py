"""Writing the demo into a folder."""

import shutil
from pathlib import Path

from csbench.api import AnyPath
from csbench.errors import InputError, first_few
from csbench.files import storage_errors

_FILES = (
    "csbench.toml",
    ".env.example",
    "data/README.md",
    "data/manifest.json",
    "data/make_demo.py",
    "data/*/demo-*",
)
_IGNORED = ".env\ncache/\nresults/\n"


def init(folder: AnyPath) -> None:
    """Write the demo dataset and a commented config. No existing file is ever overwritten.

    Args:
        folder: Where to write them. It is made if it doesn't exist.

    >>> init("demo")
    >>> Path("demo/data/manifest.json").exists()
    True
    """
    package = Path(__file__).parents[1]
    home = package / "demo" if (package / "demo").is_dir() else package.parent  # wheel, or clone
    target = Path(folder)
    copies = {path: target / path.relative_to(home) for glob in _FILES for path in home.glob(glob)}
    with storage_errors(f"the folder {target}"):
        if differing := [
            str(copy)
            for original, copy in copies.items()
            if copy.exists() and copy.read_bytes() != original.read_bytes()
        ]:
            raise InputError(f"this would overwrite {first_few(differing)}: choose another folder")
        for original, copy in copies.items():
            if not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(original, copy)
        if not (target / ".gitignore").exists():
            (target / ".gitignore").write_text(_IGNORED, encoding="utf-8")
