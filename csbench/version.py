"""The release, and hashes that tell two states of the code apart within one."""

from functools import cache

__version__ = "0.1.0"


@cache
def code_version(*parts: str) -> str:
    """Return a version that changes with the source of these packages and modules, or of any.

    Installs from git share a release number, so a stored result is keyed by the code that made it.

    >>> code_version("scoring") == code_version("scoring") != code_version("scoring", "text")
    True
    """
    import hashlib
    from pathlib import Path

    home, kinds = Path(__file__).parent, (".py", ".toml", ".sql", ".html", ".css", ".js")
    places = [home / part for part in parts] or [home]
    files = {f for place in places for f in (place, *place.rglob("*")) if f.suffix in kinds}
    files -= set((home / "demo").rglob("*"))  # only a wheel has it
    source = b"".join(file.read_bytes() for file in sorted(files)).replace(b"\r\n", b"\n")
    return f"{__version__}+{hashlib.sha256(source).hexdigest()[:12]}"
