"""The release, and what tells two states of the code apart within one."""

from functools import cache

__version__ = "0.1.0"


@cache
def code_version() -> str:
    """Installs from git share a version, and what one has worked out need not hold for another."""
    import hashlib
    from pathlib import Path

    kinds = (".py", ".toml", ".html", ".css", ".js")
    files = sorted(file for file in Path(__file__).parent.rglob("*") if file.suffix in kinds)
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return f"{__version__}+{digest[:12]}"
