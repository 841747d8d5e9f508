"""The errors that users see."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


class CsbenchError(Exception):
    """An error whose message says all that the user needs: it is shown without a traceback."""


class InputError(CsbenchError):
    """A file, setting or argument is wrong."""


class DatasetError(InputError):
    """Everything that is wrong with a dataset, found in one pass."""

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        listed = "".join(f"\n  {problem}" for problem in self.problems)
        return f"the dataset has {counted(len(self.problems), 'problem')}:{listed}"


class AudioError(InputError):
    """Audio can't be read or decoded."""


class EnhancerError(InputError):
    """An enhancer gave no audio for a clip."""


class StorageError(CsbenchError):
    """The cache or the results folder can't be used."""


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 clip`, `2,000 clips`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def dollars(usd: float | None) -> str:
    """Small sums keep two figures, so that nothing paid reads as free."""
    if usd is None:
        return "unknown"
    return f"${usd:,.{max(2, 1 - math.floor(math.log10(usd))) if usd else 2}f}"


def about_settings(error: Exception) -> str:
    """msgspec's complaint about a table, in the config's terms."""
    message = str(error).replace("Object contains unknown field", "there is no setting")
    return message.replace("`$.", "`")


def first_few(names: Iterable[str]) -> str:
    """The first five names, and how many more there are."""
    every = list(names)
    shown = ", ".join(every[:5])
    return shown if len(every) <= 5 else f"{shown} and {len(every) - 5:,} more"


def is_unicode(text: str) -> bool:
    """False for a file's name or an argument whose bytes aren't UTF-8. Neither can be stored."""
    return text.isascii() or not re.search("[\ud800-\udfff]", text)


def missing_extra(feature: str, extra: str) -> InputError:
    """The error for an optional package that isn't installed."""
    return InputError(
        f"{feature} needs the {extra!r} extra. In a clone of csbench: pip install '.[{extra}]'"
    )


@contextmanager
def download_errors(what: str, fix: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's errors and its HTTP client's share no base
        reason = str(error).strip().split("\n")[0]
        raise InputError(f"can't download {what} ({reason}). {fix}") from None
