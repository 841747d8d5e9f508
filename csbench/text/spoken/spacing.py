"""Compounds and spelled-out letters: the same letters, with the spaces in other places."""

from operator import itemgetter

from csbench.text.spoken.lexicon import Lexicon

_REACH = 16
_LONGEST = 24
_initial = itemgetter(0)


def respace(said: list[str], heard: list[str], lexicon: Lexicon) -> list[str]:
    """`heard`, with `health care` as `healthcare` if that is how the reference has it."""
    if set(map(_initial, said)).isdisjoint(map(_initial, heard)):
        return heard
    respaced: list[str] = []
    at = done = skipped = 0
    while at < len(said):
        initial = said[at][0]
        for start in range(done, min(done + skipped + _REACH, len(heard))):
            if heard[start][0] != initial:
                continue
            ours, theirs = _same_letters(said[at : at + _LONGEST], heard[start : start + _LONGEST])
            if ours and lexicon.may_respace(ours, theirs):
                respaced += heard[done:start] + ours
                at, done, skipped = at + len(ours), start + len(theirs), 0
                break
        else:
            at, skipped = at + 1, min(skipped + 1, _REACH)
    return respaced + heard[done:]


def _same_letters(said: list[str], heard: list[str]) -> tuple[list[str], list[str]]:
    """The shortest starts of the two that differ only in their spaces, if there are any."""
    ours, theirs = said[0].replace("'", ""), heard[0].replace("'", "")
    a = b = 1
    while ours != theirs:
        if a < len(said) and theirs.startswith(ours):
            ours, a = ours + said[a].replace("'", ""), a + 1
        elif b < len(heard) and ours.startswith(theirs):
            theirs, b = theirs + heard[b].replace("'", ""), b + 1
        else:
            return [], []
    # One word for one word is `well` for `we'll`.
    return (said[:a], heard[:b]) if a + b > 2 else ([], [])
