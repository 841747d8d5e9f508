"""TOML whose every value can go into a path, a request and the results."""

import re
import tomllib
from pathlib import Path

from csbench.errors import InputError
from csbench.formats.files import read_text
from csbench.formats.limits import DEEPEST, LARGEST_SETTINGS, LONGEST_NUMBER, too_deep
from csbench.records import Json

# tomllib's time and memory grow with the square of the parts of a dotted key.
_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.){0,200}+"|'[^'\n]*+'"""
_LONG_KEY = rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{DEEPEST}}}"


def read_toml(path: Path) -> Json:
    """Return a file's table, or raise InputError if it is invalid or is past a limit."""
    text = read_text(path, LARGEST_SETTINGS)
    if text.count(".") >= DEEPEST and (key := re.search(_LONG_KEY, text)):
        line = text.count("\n", 0, key.start()) + 1
        raise too_deep(f"{path}:{line}")
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error!s:.300}") from None
    except RecursionError:
        raise too_deep(path) from None
    except ValueError:  # from `int`
        raise _too_many_digits(path) from None
    for name, value in table.items():
        _check(value, f"{path}: {name}", 1)
    return table


def _check(value: object, where: str, depth: int) -> None:
    if isinstance(value, dict | list) and depth >= DEEPEST:
        raise too_deep(f"{where:.200}")
    if isinstance(value, dict):
        for name, inner in value.items():
            _check(name, where, depth)
            _check(inner, f"{where}.{name:.80}", depth + 1)
    elif isinstance(value, list):
        for inner in value:
            _check(inner, where, depth + 1)
    elif isinstance(value, str) and "\0" in value:
        raise InputError(f"{where}: a setting can't hold a NUL character")
    elif isinstance(value, int) and abs(value) >= 10**LONGEST_NUMBER:
        raise _too_many_digits(where)


def _too_many_digits(where: object) -> InputError:
    return InputError(f"{where}: a number can have up to {LONGEST_NUMBER} digits")
