"""Listing what is wrong with a file, at a length that can be read."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from csbench.formats.limits import MOST_PROBLEMS

_OF_A_KIND = 50
_LONGEST = 1000  # characters


class _TooManyProblems(Exception):
    pass


class _BoundedList(list[str]):
    def append(self, problem: str) -> None:
        if len(self) >= MOST_PROBLEMS:
            raise _TooManyProblems
        super().append(problem)


@contextmanager
def collecting(problems: list[str], place: object) -> Iterator[list[str]]:
    """Give a list for one place's problems, and add the first few of each kind to `problems`.

    A file in another format has one on every line, so the block is left once there are too many.
    """
    found, ending = _BoundedList(), ""
    try:
        yield found
    except _TooManyProblems:
        ending = ", so the rest was not read"
    if found:
        shown = list(_first_of_each_kind(found))
        problems += shown
        if (more := len(found) - len(shown)) or ending:
            problems.append(f"{place}: and {more:,} more like those{ending}")


def _first_of_each_kind(problems: list[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for problem in map(_shortened, problems):
        kind = re.sub(r"'[^']*'|^\S+|(?<!\S)[^\s\d]*+\d\S*", "", problem)
        seen[kind] += 1
        if seen[kind] <= _OF_A_KIND:
            yield problem


def _shortened(problem: str) -> str:
    """Cut the middle out of a long message: it quotes its input, which can be of any length."""
    half = _LONGEST // 2
    return problem if len(problem) <= _LONGEST else f"{problem[:half]}…{problem[-half:]}"
