"""Rewriting a hypothesis into the reference's tokens, wherever the two are the same speech."""

from collections.abc import Container
from itertools import pairwise

from rapidfuzz.distance.Levenshtein import distance

from csbench.text.spoken.closest import Step, closest
from csbench.text.spoken.lexicon import Lexicon
from csbench.text.spoken.reading import Reading, Span, Text, plainest
from csbench.text.spoken.spacing import respace
from csbench.text.spoken.windows import spans_within, windows


def resolve(said: Text, heard: Text, lexicon: Lexicon) -> list[str]:
    """The hypothesis's tokens. They are never further from the reference than they were."""
    resolved: list[str] = []
    done = 0
    for said_start, said_end, start, end in windows(said, heard):
        ours, theirs = said.tokens[said_start:said_end], heard.tokens[start:end]
        if not ours or not theirs:
            continue
        our_spans = spans_within(said, said_start, said_end) if said.spans else []
        their_spans = spans_within(heard, start, end) if heard.spans else []
        our_items = _items(ours, our_spans, theirs, lexicon)
        their_items = _items(theirs, their_spans, ours, lexicon)
        best = theirs
        if our_items or their_items:
            best = _nearest(ours, our_items, theirs, their_items, lexicon)
        if len(ours) + len(best) > 2 and best != ours:
            best = _better(ours, best, respace(ours, best, lexicon))
        if best is not theirs:
            resolved += heard.tokens[done:start] + best
            done = end
    return resolved + heard.tokens[done:]


def _items(
    tokens: list[str], spans: list[Span], other: list[str], lexicon: Lexicon
) -> list[Reading] | None:
    """A window as readings, or None if there is only one way to say it."""
    if not spans and not any(lexicon.hints(token, other) for token in tokens):
        return None
    items: list[Reading] = []
    done = 0
    for start, end, reading in spans:
        items += [*map(lexicon.reading, tokens[done:start]), (reading,)]
        done = end
    return items + list(map(lexicon.reading, tokens[done:]))


def _nearest(
    said: list[str],
    said_items: list[Reading] | None,
    heard: list[str],
    heard_items: list[Reading] | None,
    lexicon: Lexicon,
) -> list[str]:
    best = settled = heard
    if heard_items:
        chosen = closest(heard_items, said)
        best = _better(said, best, [token for steps in chosen for token in _words(steps, said)])
        if best == said:
            return best
        # Reading both sides loosely at once would let `$2.50` and `250` meet at `two fifty`.
        settled = [
            token
            for item, steps in zip(heard_items, chosen, strict=True)
            for token in (_words(steps, said) if _is_whole(steps) else plainest(item))
        ]
    if said_items:
        best = _better(said, best, _as_reference(said_items, settled, lexicon.number_words))
    return best


def _better(said: list[str], old: list[str], new: list[str]) -> list[str]:
    return new if new != old and distance(said, new) < distance(said, old) else old


def _words(steps: list[Step], target: list[str]) -> list[str]:
    """A reading's tokens, spaced as the target spaces them."""
    return [token for word, found in steps for token in (target[found] if found else [word])]


def _is_whole(steps: list[Step]) -> bool:
    places = [found for _, found in steps if found]
    return len(places) == len(steps) and all(a.stop == b.start for a, b in pairwise(places))


def _as_reference(items: list[Reading], heard: list[str], numbers: Container[str]) -> list[str]:
    """`heard` as the reference's tokens, with the errors that it has against the nearest reading.

    Against `251`, `doscientos cincuenta y dos` becomes `two hundred fifty dos`.
    """
    rewritten: list[str] = []
    lost: set[str] = set()
    done = 0

    def wrong_words(end: int) -> list[str]:
        # `eleven` for `one` in `one thousand one hundred` must not mend `eleven hundred`.
        return [f"{token}*" if token in lost else token for token in heard[done:end]]

    for item, steps in zip(items, closest(items, heard), strict=True):
        tokens = plainest(item)
        is_reworded = tokens != [step.word for step in steps]
        if is_reworded and not any(step.found for step in steps):
            # A shorter reading counts only if a number was heard in its place.
            if any(token in numbers for token in heard[done : done + len(steps)]):
                rewritten += tokens[: -len(steps)]
            continue
        for step, share in zip(steps, _shares(tokens, steps), strict=True):
            if step.found:
                rewritten += wrong_words(step.found.start) + share
                done = step.found.stop
            elif is_reworded:
                lost.update(share)
    return rewritten + wrong_words(len(heard))


def _shares(tokens: list[str], steps: list[Step]) -> list[list[str]]:
    """Deals out the tokens: one to each word that was missed, and the rest evenly to the others."""
    found = sum(step.found is not None for step in steps)
    spare = max(len(tokens) - (len(steps) - found), 0)
    shares = []
    dealt = seen = 0
    for step in steps:
        size = 1
        if step.found:
            size = spare * (seen + 1) // found - spare * seen // found
            seen += 1
        shares.append(tokens[dealt : dealt + size])
        dealt += size
    return shares
