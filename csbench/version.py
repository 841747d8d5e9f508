"""The release, and what tells two states of the code apart within one."""

from functools import cache

__version__ = "0.1.0"


@cache
def code_version() -> str:
    """Installs from git share a version, and what one has worked out need not hold for another."""
    import hashlib
    from pathlib import Path

    home, kinds = Path(__file__).parent, (".py", ".toml", ".html", ".css", ".js")
    files = {file for file in home.rglob("*") if file.suffix in kinds}
    files -= set((home / "demo").rglob("*"))  # only a wheel has it
    source = b"".join(file.read_bytes() for file in sorted(files)).replace(b"\r\n", b"\n")
    digest = hashlib.sha256(source).hexdigest()
    return f"{__version__}+{digest[:12]}"
